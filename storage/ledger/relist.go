package ledger

import (
	"bytes"
	"encoding/json"
	"iter"
	"math"

	"dossier/catalog"
	"dossier/storage/table"
)

// Relist derives again what the ledger keeps beside its deliveries: the run of their fingerprints, and in History, the list of their large files.
// The recent deliveries are those that the state still has. Their fingerprints may have been archived before them.
func Relist(
	r Reader, recent map[uint64]*catalog.Delivery, fingerprintsOf func(*catalog.Delivery) iter.Seq2[string, catalog.FingerprintRecord],
) *catalog.Result {
	result, sorter := &catalog.Result{}, r.Work.NewSorter()
	addFingerprints := func(d *catalog.Delivery) {
		for name, record := range fingerprintsOf(d) {
			text, _ := json.Marshal(record)
			sorter.Add(append([]byte(name), recordKey(d.ID)...), text)
		}
	}
	for _, d := range recent {
		addFingerprints(d)
	}
	for d := range r.Before(math.MaxUint64) {
		if recent[d.ID] == nil {
			addFingerprints(d)
		}
		for _, file := range d.RetainedFiles() {
			if !file.Packed {
				result.History = append(result.History, *file)
			}
		}
	}
	out := r.Work.NewWriter(table.IndexLayout(nil, catalog.FingerprintsIndex))
	var last []byte
	for key, text := range sorter.Drain() {
		// The newest delivery with a name comes first, and is the one remembered.
		if name := key[:len(key)-len(recordKey(0))]; !bytes.Equal(name, last) {
			out.Add(name, text)
			last = append(last[:0], name...)
		}
	}
	result.Runs = map[string]catalog.Run{catalog.FingerprintsIndex: out.Close()}
	if len(result.History) > 0 {
		result.History = []catalog.File{r.Work.WriteManifest(eachOnce(result.History))}
	}
	return result
}
