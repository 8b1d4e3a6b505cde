// Package ledger keeps old deliveries in the lake, in three stacks of sorted
// runs: their records, the bytes of their small files, and the sightings by
// which repeats are recognised. The runs are compacted like any table's.
package ledger

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"maps"
	"os"
	"slices"

	"dossier/catalog"
	"dossier/storage/lake"
	"dossier/storage/table"
)

// Records sort newest first, as they are listed.
func recordKey(id uint64) []byte { return binary.BigEndian.AppendUint64(nil, ^id) }

// An original starts with the format's number, which also keeps an empty file from reading as no row.
var originalPrefix = []byte{byte(catalog.OriginalFormat.Latest())}

// Archive writes deliveries, given newest first, and sightings, given in order
// of their names. The result's History has the files that were too large to pack.
func Archive(w *table.Workspace, deliveries []*catalog.Delivery, sightings iter.Seq2[string, *catalog.FingerprintRecord]) *catalog.Result {
	result := &catalog.Result{Runs: map[string]catalog.Run{}}
	write := func(order string, fill func(*table.Writer)) {
		out := w.NewWriter(table.IndexLayout(nil, order))
		fill(out)
		result.Runs[order] = out.Close()
	}
	small := map[string]catalog.File{}
	write(catalog.DeliveriesIndex, func(out *table.Writer) {
		for _, shared := range deliveries {
			if shared.DryRun {
				continue
			}
			d := *shared
			d.Parts, d.Received = slices.Clone(d.Parts), slices.Clone(d.Received)
			stored := d.Stored()
			for i, file := range d.RetainedFiles() {
				switch {
				case file.Packed: // it was archived before it was reverted
				case file.Bytes <= w.Sizes.PackBytes && isSound(w, stored[i]):
					small[file.Name] = stored[i]
					file.Packed = true
				default:
					result.History = append(result.History, *file)
				}
			}
			text, _ := json.Marshal(d)
			out.Add(recordKey(d.ID), text)
		}
	})
	write(catalog.OriginalsIndex, func(out *table.Writer) {
		for _, name := range slices.Sorted(maps.Keys(small)) {
			out.Add([]byte(name), slices.Concat(originalPrefix, readWhole(w, small[name])))
		}
	})
	write(catalog.FingerprintsIndex, func(out *table.Writer) {
		for name, seen := range sightings {
			text, _ := json.Marshal(catalog.FingerprintRecord{Delivery: seen.Delivery, Digest: seen.Digest})
			out.Add([]byte(name), text)
		}
	})
	return result
}

// isSound keeps a damaged file out of the ledger, in a place where it can be put back.
func isSound(w *table.Workspace, kept catalog.File) bool {
	file, err := w.Open(w.Context(), kept)
	if err == nil {
		err = file.Close()
	}
	return !errors.As(err, new(*lake.DamageError)) && !w.Failed(err)
}

func readWhole(w *table.Workspace, kept catalog.File) []byte {
	file, err := Reader{Work: w}.Open(kept)
	if w.Failed(err) {
		return nil
	}
	defer file.Close()
	content, err := io.ReadAll(file)
	w.Failed(err)
	return content
}

// Reader reads one version of the archive. What it gives is valid only if its workspace has not failed.
type Reader struct {
	Work    *table.Workspace
	Archive catalog.Current
}

// Before yields the deliveries with IDs below the limit, newest first.
func (r Reader) Before(limit uint64) iter.Seq[*catalog.Delivery] {
	return func(yield func(*catalog.Delivery) bool) {
		records := r.Work.NewCursor(r.Archive.Indexes[catalog.DeliveriesIndex], 1)
		defer records.Close()
		for more := limit > 0 && records.Seek(recordKey(limit-1)); more; more = records.Next() {
			var d catalog.Delivery
			if r.Work.Failed(json.Unmarshal(records.Row(), &d)) || !yield(&d) {
				return
			}
		}
	}
}

// Delivery returns one delivery, or nil.
func (r Reader) Delivery(id uint64) *catalog.Delivery {
	for d := range r.Before(id + 1) {
		if d.ID == id {
			return d
		}
		break
	}
	return nil
}

// Fingerprints returns those of the names that the archive has.
func (r Reader) Fingerprints(names []string) map[string]catalog.FingerprintRecord {
	found, sightings := map[string]catalog.FingerprintRecord{}, r.Work.NewCursor(r.Archive.Indexes[catalog.FingerprintsIndex], int64(len(names)))
	defer sightings.Close()
	for _, name := range slices.Sorted(slices.Values(names)) {
		for _, text := range sightings.Prefix([]byte(name)) {
			var seen catalog.FingerprintRecord
			r.Work.Failed(json.Unmarshal(text, &seen))
			found[name] = seen
		}
	}
	return found
}

// Open opens a file that a delivery keeps, wherever its bytes are now, and checks them. It outlasts the workspace.
func (r Reader) Open(kept catalog.File) (*os.File, error) {
	if !kept.Packed {
		return r.Work.Open(r.Work.Context(), kept)
	}
	file, err := r.unpack(kept)
	if err != nil {
		return nil, err
	}
	if err := table.Verify(file, kept); err != nil {
		r.Work.Suspect(kept.Name)
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (r Reader) unpack(kept catalog.File) (*os.File, error) {
	local, err := r.Work.TempFile()
	if err != nil {
		return nil, err
	}
	defer os.Remove(local.Name())
	originals := r.Work.NewCursor(r.Archive.Indexes[catalog.OriginalsIndex], 1)
	defer originals.Close()
	for _, row := range originals.Prefix([]byte(kept.Name)) {
		_, err = local.Write(row[len(originalPrefix):])
		err = cmp.Or(catalog.OriginalFormat.Check(kept.Name, int(row[0])), err)
	}
	if err := errors.Join(err, local.Close(), r.Work.Err()); err != nil {
		return nil, err
	}
	return os.Open(local.Name())
}
