package iceberg

import (
	"bytes"
	"context"
	"slices"

	"dossier/catalog"
	"dossier/egress"
	"dossier/model/tuple"
	"dossier/storage/codec"
	"dossier/storage/table"
)

// Erasure names rows whose earlier versions must go from a replica.
type Erasure struct {
	// Keys are those of the table's key index, or for documents, each key as a tuple of one text.
	Keys [][]byte
	// Matches, if set, chooses rows by their values instead, which takes a scan of all files.
	// It asks for a value by its column's ID, and gets nil if the row lacks that column, or has it with an earlier type.
	Matches func(value func(column int) tuple.Field) bool
	// Columns are the IDs of those that become null, with egress.ExtraID for undeclared values. Without any, the rows go.
	Columns []int
}

// Purge is Replicate, and then erases from every snapshot, tagged ones too. It leaves alone the rows that are current, which Dossier's own tables
// decide, so call it after those have been erased. When it returns nil, no file has the erased values. It may be repeated.
//
// Snapshots keep their IDs, and only the data files that have such rows are written again.
// Keys cannot be found in a snapshot from before a change of the table's key, so that is removed.
func Purge(ctx context.Context, r *egress.Replication, erasure Erasure) error {
	return replicate(ctx, r, &erasure)
}

// eraser is the edit that carries out an erasure.
type eraser struct {
	*writer
	*Erasure
	// keys has them in order, by keying.Secret.
	keys map[string][][]byte
	// blanked has the fields that become null.
	blanked map[int]bool
	// current has the current snapshot's runs by their data files. Deleted are the rows which that snapshot lacks of the file that was met last.
	current map[string]*run
	file    string
	deleted []int64
}

func (w *writer) erase(ctx context.Context, erasure *Erasure) error {
	if erasure == nil || (len(erasure.Keys) == 0 && erasure.Matches == nil) {
		return nil
	}
	e := &eraser{writer: w, Erasure: erasure, blanked: map[int]bool{}, current: map[string]*run{}}
	for _, c := range slices.Concat(w.meta.contents.Columns, w.meta.contents.Retyped) {
		e.blanked[c.Field] = slices.Contains(erasure.Columns, c.ID)
	}
	for _, r := range w.runs {
		for _, file := range r.Files {
			e.current[file.Name] = r
		}
	}
	if erasure.Matches == nil {
		e.sortKeys()
		w.meta.removeSnapshots(e.hasOtherKeys)
	}
	w.rewrite(edit{e.touches, e.change})
	return w.commit(ctx, catalog.Progress{})
}

func (e *eraser) sortKeys() {
	var digests [][]byte
	digest := e.digester()
	for _, key := range e.Keys {
		digests = append(digests, bytes.Clone(digest(key)))
	}
	e.keys = map[string][][]byte{"": slices.Clone(e.Keys), e.secretOfDigests(): digests}
	for _, list := range e.keys {
		slices.SortFunc(list, bytes.Compare)
	}
}

// hasOtherKeys looks at one run. A snapshot's all have the same keying, since a new one starts a new copy.
func (e *eraser) hasOtherKeys(s *snapshot) bool {
	if len(s.records()) == 0 {
		return false
	}
	r, err := e.readRecord(s.records()[0])
	return !e.work.Failed(err) && (r.Key.Of != e.meta.contents.Key.Of || e.keys[r.Key.Secret] == nil)
}

func (e *eraser) isCurrent(file string, position int64) bool {
	if e.current[file] == nil {
		return false
	}
	if file != e.file {
		e.file, e.deleted = file, e.readDeletes(e.current[file], file)
	}
	_, isDeleted := slices.BinarySearch(e.deleted, position)
	return !isDeleted
}

func (e *eraser) isChosen(r *run, key []byte, row tuple.Fields) bool {
	if e.Matches == nil {
		_, found := slices.BinarySearchFunc(e.keys[r.Key.Secret], key, bytes.Compare)
		return found
	}
	columns := e.meta.contents.Columns
	return e.Matches(func(id int) tuple.Field {
		if i := slices.IndexFunc(columns, func(c column) bool { return c.ID == id }); i >= 0 {
			if slot := slices.IndexFunc(r.Columns, func(c codec.Column) bool { return c.ID == columns[i].Field }); slot >= 0 {
				return row[slot]
			}
		}
		return nil
	})
}

// touches passes over a file whose chosen rows are blank already, so that each erasure does not write the files of all earlier ones again.
func (e *eraser) touches(r *run, file catalog.File) bool {
	seeks := int64(1)
	if e.Matches != nil {
		seeks = table.Everything
	}
	in := e.work.NewCursor(catalog.Runs{{file}}, seeks)
	defer in.Close()
	var row tuple.Fields
	changes := func() bool {
		row = row.Split(in.Row())
		_, position := in.Position()
		return !e.work.Failed(nil) && e.isChosen(r, in.Key(), row) && !e.isCurrent(file.Name, position) && (len(e.Columns) == 0 || blank(r, row, e.blanked))
	}
	if e.Matches == nil {
		return slices.ContainsFunc(e.keys[r.Key.Secret], func(key []byte) bool { return in.Find(key) && changes() })
	}
	for more := in.Seek(nil); more; more = in.Next() {
		if changes() {
			return true
		}
	}
	return false
}

func (e *eraser) change(r *run, file string, position int64, key []byte, row tuple.Fields) (stays bool) {
	if !e.isChosen(r, key, row) || e.isCurrent(file, position) {
		return true
	}
	blank(r, row, e.blanked)
	return len(e.Columns) > 0
}
