// Package ledger writes and reads the archive: the older part of the ledger, which has left the state for the lake.
//
// The runs of its indexes are compacted like any table's. They have deliveries by ID, newest first; the bytes of their small files, by name;
// the fingerprints by which repeats are recognised; the tables' older replacements and reverts; and the older versions of the model.
//
// Invariants:
//   - A small file is checked before it is packed, and again when it is read. A damaged one is not packed.
//   - Every retained file that is not packed is listed in the archive's History, so that the sweeper leaves it.
//   - The fingerprints and History can be derived again from the deliveries; see Relist.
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
	"strings"

	"dossier/catalog"
	"dossier/storage/lake"
	"dossier/storage/table"
)

// Records sort newest first, as they are listed.
func recordKey(id uint64) []byte { return binary.BigEndian.AppendUint64(nil, ^id) }

// An original starts with the format's number, which also keeps an empty file from reading as no row.
var originalPrefix = []byte{byte(catalog.OriginalFormat.Latest())}

// Archive writes deliveries, given newest first, and fingerprints, given in order
// of their names. The result's History has the files that were too large to pack.
func Archive(w *table.Workspace, deliveries []*catalog.Delivery, fingerprints iter.Seq2[string, *catalog.FingerprintRecord]) *catalog.Result {
	result := &catalog.Result{Runs: map[string]catalog.Run{}}
	write := func(index string, fill func(*table.Writer)) {
		out := w.NewWriter(table.IndexLayout(nil, index))
		fill(out)
		result.Runs[index] = out.Close()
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
					file.Packed, file.CompressedBytes = true, 0
				default:
					result.History = append(result.History, *file)
				}
			}
			text, _ := json.Marshal(d)
			out.Add(recordKey(d.ID), text)
		}
	})
	result.History = eachOnce(result.History)
	write(catalog.OriginalsIndex, func(out *table.Writer) {
		for _, name := range slices.Sorted(maps.Keys(small)) {
			out.Add([]byte(name), slices.Concat(originalPrefix, readWhole(w, small[name])))
		}
	})
	write(catalog.FingerprintsIndex, func(out *table.Writer) {
		for name, record := range fingerprints {
			text, _ := json.Marshal(catalog.FingerprintRecord{Delivery: record.Delivery, Digest: record.Digest})
			out.Add([]byte(name), text)
		}
	})
	return result
}

// eachOnce is for lists that have a file once for each table that shares it.
func eachOnce(files []catalog.File) []catalog.File {
	slices.SortFunc(files, func(a, b catalog.File) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(files, func(a, b catalog.File) bool { return a.Name == b.Name })
}

// isSound checks a file before it is packed. A damaged one stays a file of its own, so that an operator can put a good copy back.
func isSound(w *table.Workspace, retained catalog.File) bool {
	file, err := w.Open(w.Context(), retained)
	if err == nil {
		err = file.Close()
	}
	return !errors.As(err, new(*lake.DamageError)) && !w.Failed(err)
}

func readWhole(w *table.Workspace, retained catalog.File) []byte {
	file, err := Reader{Work: w}.Open(retained)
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
	found := map[string]catalog.FingerprintRecord{}
	fingerprints := r.Work.NewCursor(r.Archive.Indexes[catalog.FingerprintsIndex], int64(len(names)))
	defer fingerprints.Close()
	for _, name := range slices.Sorted(slices.Values(names)) {
		for _, text := range fingerprints.Prefix([]byte(name)) {
			var record catalog.FingerprintRecord
			r.Work.Failed(json.Unmarshal(text, &record))
			found[name] = record
		}
	}
	return found
}

// GoneError says why a delivery's file has been removed.
type GoneError struct{ Why string }

func (e *GoneError) Error() string { return "the file has been removed, since " + e.Why }

// Open opens a file that a delivery retains, packed or not, and checks its bytes. The file stays readable after the workspace is closed.
func (r Reader) Open(retained catalog.File) (*os.File, error) {
	if retained.Gone != "" {
		return nil, &GoneError{retained.Gone}
	}
	if !retained.Packed {
		return r.openLarge(retained)
	}
	file, err := r.unpack(retained)
	if err != nil {
		return nil, err
	}
	if err := table.Verify(file, retained); err != nil {
		r.Work.Suspect(retained.Name)
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (r Reader) unpack(retained catalog.File) (*os.File, error) {
	local, err := r.Work.TempFile()
	if err != nil {
		return nil, err
	}
	defer os.Remove(local.Name())
	originals := r.Work.NewCursor(r.Archive.Indexes[catalog.OriginalsIndex], 1)
	defer originals.Close()
	for _, row := range originals.Prefix([]byte(retained.Name)) {
		_, err = local.Write(row[len(originalPrefix):])
		err = cmp.Or(catalog.OriginalFormat.Check(retained.Name, int(row[0])), err)
	}
	if err := errors.Join(err, local.Close(), r.Work.Err()); err != nil {
		return nil, err
	}
	return os.Open(local.Name())
}
