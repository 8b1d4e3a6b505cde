package snapshot

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"iter"
	"slices"

	"dossier/catalog"
	"dossier/model/tuple"
	"dossier/model/value"
	"dossier/query/search"
	"dossier/storage/extsort"
	"dossier/storage/store"
)

// One build may take several deliveries. To tell which of them changed a document, the walk passes causes up beside its join values.

// cause is a delivery, or below zero what one commit did to one table. It is the latter where a row does not say which delivery changed it,
// as a view's row does not, nor one that has gone because a file lacked it.
type cause int64

func (c cause) appendTo(dst []byte) []byte { return binary.AppendVarint(dst, int64(c)) }

// causeOf takes the delivery that a changed row names. A row that a revert has brought back names an older one, which is no cause.
func causeOf(change catalog.Change, named tuple.Field) cause {
	if len(named) > 0 && slices.Contains(change.Deliveries, uint64(named.Int())) {
		return cause(named.Int())
	}
	return wholeOf(change)
}

func wholeOf(change catalog.Change) cause { return -cause(change.Commit<<20 | uint64(change.Table)) }

// deliveriesOf lists those of some changes in order, each once.
func deliveriesOf(changes []catalog.Change) (ids []uint64) {
	for _, change := range changes {
		ids = append(ids, change.Deliveries...)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// withCauses drains a sorter of keys and causes, and gives each key once, with all its causes.
func withCauses(sorter *extsort.Sorter) iter.Seq2[[]byte, []cause] {
	return func(yield func([]byte, []cause) bool) {
		var key []byte
		var causes []cause
		for next, encoded := range sorter.Drain() {
			if key != nil && !bytes.Equal(next, key) {
				if !yield(key, causes) {
					return
				}
				causes = causes[:0]
			}
			key = append(key[:0], next...)
			for len(encoded) > 0 {
				c, size := binary.Varint(encoded)
				encoded = encoded[size:]
				if !slices.Contains(causes, cause(c)) {
					causes = append(causes, cause(c))
				}
			}
		}
		if key != nil {
			yield(key, causes)
		}
	}
}

// deliveriesBehind takes a whole change for all its deliveries, unless one of them is known to have changed the document, and so explains it.
func deliveriesBehind(causes []cause, byChange map[cause][]uint64) (ids []uint64) {
	isKnown := func(id uint64) bool { return slices.Contains(causes, cause(id)) }
	for _, c := range causes {
		if c > 0 {
			ids = append(ids, uint64(c))
		} else if !slices.ContainsFunc(byChange[c], isKnown) {
			ids = append(ids, byChange[c]...)
		}
	}
	return ids
}

// recordCauses drains the root's sorter, and gives one with the same keys. It stores the deliveries behind each document that not all
// of the build's have changed. Those of wide changes count for every document, since another job walks them.
func (a *attempt) recordCauses(walked *extsort.Sorter, wide []catalog.Change) *extsort.Sorter {
	keys, builds, all, ofWide := a.work.NewSorter(), search.Builds(a.Document.Name), deliveriesOf(a.Build.Changes), deliveriesOf(wide)
	byChange := map[cause][]uint64{}
	for _, change := range a.Build.Changes {
		byChange[wholeOf(change)] = append(byChange[wholeOf(change)], change.Deliveries...)
	}
	var records []store.Record
	flush := func() {
		if len(records) > 0 && !a.work.Failed(a.Store.Prepare(a.work.Context(), builds)) {
			a.work.Failed(a.Store.Put(a.work.Context(), builds, records))
		}
		records = nil
	}
	for key, causes := range withCauses(walked) {
		keys.Add(key, nil)
		ids := append(deliveriesBehind(causes, byChange), ofWide...)
		slices.Sort(ids)
		ids = slices.Compact(ids)
		if len(ids) < len(all) {
			text, _ := json.Marshal(ids)
			name := search.CausesKey(a.Build.Stamp, value.DocumentKey(a.Document.KeyColumns, key))
			records = append(records, store.NewRecord(name, a.Build.Stamp, store.Live, a.Model, text))
		}
		if len(records) == sinkRecords {
			flush()
		}
	}
	flush()
	return keys
}
