package iceberg

import (
	"bytes"
	"context"
	"slices"

	"dossier/catalog"
	"dossier/model/tuple"
	"dossier/storage/codec"
	"dossier/storage/table"
)

// eraser is the edit that carries out an erasure in every snapshot, tagged ones too. It may be repeated.
//
// Snapshots keep their IDs, and only the data files that have chosen rows are written again.
// Keys cannot be found in a snapshot from before a change of the table's key, so that is removed.
type eraser struct {
	*writer
	// keys has them in order, by keying.Secret. Gone has those whose rows go, in both their forms.
	keys map[string][][]byte
	gone map[string]bool
	// columns has the model's ID of each field.
	columns map[int]int
	// current has the current snapshot's runs by their data files. Deleted are the rows which that snapshot lacks of the file that was met last.
	current map[string]*run
	file    string
	deleted []int64
}

func (w *writer) erase(ctx context.Context) error {
	if w.Erasure == nil {
		return nil
	}
	e := &eraser{writer: w, columns: map[int]int{}, current: map[string]*run{}}
	for _, c := range slices.Concat(w.meta.contents.Columns, w.meta.contents.Retyped) {
		e.columns[c.Field] = c.ID
	}
	for _, r := range w.runs {
		for _, file := range r.Files {
			e.current[file.Name] = r
		}
	}
	if w.Erasure.Matches == nil {
		e.sortKeys()
		w.meta.removeSnapshots(e.hasOtherKeys)
	}
	w.rewrite(edit{e.touches, e.change})
	return w.commit(ctx, catalog.Progress{})
}

func (e *eraser) sortKeys() {
	var keys, digests [][]byte
	digest := e.digester()
	e.gone = map[string]bool{}
	for key, goes := range e.Erasure.Keys {
		keys, digests = append(keys, []byte(key)), append(digests, bytes.Clone(digest([]byte(key))))
		e.gone[key], e.gone[string(digests[len(digests)-1])] = goes, goes
	}
	e.keys = map[string][][]byte{"": keys, e.secretOfDigests(): digests}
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
	return !e.work.Failed(err) && (r.Key.Of != e.meta.contents.Key.Of || (r.Key.Secret != "" && r.Key.Secret != e.secretOfDigests()))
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
	if e.Erasure.Matches == nil {
		_, found := slices.BinarySearchFunc(e.keys[r.Key.Secret], key, bytes.Compare)
		return found
	}
	columns := e.meta.contents.Columns
	return e.Erasure.Matches(func(id int) tuple.Field {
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
	if e.Erasure.Matches != nil {
		seeks = table.Everything
	}
	in := e.work.NewCursor(catalog.Runs{{file}}, seeks)
	defer in.Close()
	var row tuple.Fields
	changes := func() bool {
		row = row.Split(in.Row())
		_, position := in.Position()
		return !e.work.Failed(nil) && e.isChosen(r, in.Key(), row) && !e.isCurrent(file.Name, position) && (e.goes(in.Key()) || e.eraseRow(r, row))
	}
	if e.Erasure.Matches == nil {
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
	e.eraseRow(r, row)
	return !e.goes(key)
}

func (e *eraser) goes(key []byte) bool { return e.Erasure.MatchesGo || e.gone[string(key)] }

func (e *eraser) eraseRow(r *run, row tuple.Fields) (changed bool) {
	for slot, c := range r.Columns {
		if id, isDeclared := e.columns[c.ID]; isDeclared {
			erased := e.Erasure.Erase(id, row[slot])
			changed, row[slot] = changed || !bytes.Equal(erased, row[slot]), erased
		}
	}
	return changed
}
