package snapshot

import (
	"bytes"
	"iter"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/model/value"
	"dossier/storage/store"
	"dossier/storage/table"
)

func (a *attempt) findKeys() *table.Sorter {
	if a.Kind == catalog.SnapshotJob {
		return a.touched(a.Document.Root)
	}
	return a.allKeys()
}

// joins reports whether the row can be reached at its place. Null joins
// nothing, but a document's key may have null parts as long as one is not.
func joins(p *model.Place, row tuple.Fields) bool {
	nulls := row.Nulls(p.Own.Slots)
	return nulls == 0 || (p.Parent == nil && nulls < len(p.Own.Slots))
}

// touched walks changes up the tree. It returns the join values of the rows at
// this place that changed or have a change below them: at the root, document keys.
//
// It needs only today's tables. On any path that a changed row had to its
// document, the changed row nearest the root has unchanged rows above it, and
// its old image is among the changes.
func (a *attempt) touched(p *model.Place) *table.Sorter {
	values := a.work.NewSorter()
	var joinValue []byte
	add := func(row tuple.Fields) {
		if joins(p, row) {
			joinValue = row.Pick(joinValue[:0], p.Own.Slots)
			values.Add(joinValue, nil)
		}
	}
	for row := range a.changedRows(p.Table) {
		add(row)
	}
	for _, child := range p.Nest {
		parents := a.rows(p, child.Above)
		for below := range a.touched(child).DrainKeys() {
			for row := range parents.With(below) {
				add(row)
			}
		}
		parents.Close()
	}
	return values
}

// changedRows yields the table's rows that the job's changes added, with 1, and removed, with -1.
func (a *attempt) changedRows(t *model.Table) iter.Seq2[tuple.Fields, int64] {
	return func(yield func(tuple.Fields, int64) bool) {
		var fields tuple.Fields
		for _, change := range a.Build.Changes {
			if change.Table != t.ID {
				continue
			}
			for i, files := range [][]catalog.File{change.Added, change.Removed} {
				for row := range a.work.Scan(files...) {
					if fields = fields.Split(row); !table.IsDeleted(t, fields) && !yield(fields, int64(1-2*i)) {
						return
					}
				}
			}
		}
	}
}

// allKeys returns the keys of all root rows, and those in the store, which may have to go.
func (a *attempt) allKeys() *table.Sorter {
	keys, root := a.work.NewSorter(), a.Document.Root
	roots := a.rows(root, root.Own)
	defer roots.Close()
	var key []byte
	for row := range roots.With(nil) {
		if joins(root, row) {
			key = row.Pick(key[:0], root.Own.Slots)
			keys.Add(key, nil)
		}
	}
	for scan := (store.Scan{AsOf: a.Build.Stamp, NoBodies: true}); ; {
		page, err := a.Store.Scan(a.work.Context(), a.Document.Name, scan)
		if a.work.Failed(err) || len(page) == 0 {
			return keys
		}
		for _, record := range page {
			if scan.After = record.Key; record.State != store.Removed {
				a.addStoredKey(keys, record.Key)
			}
		}
	}
}

func (a *attempt) addStoredKey(keys *table.Sorter, stored string) {
	columns := a.Document.KeyColumns
	key, err := value.ParseDocumentKey(columns, value.DocumentKeyParts(columns, stored))
	if err == nil && value.DocumentKey(columns, key) == stored && !bytes.Equal(key, bytes.Repeat(tuple.Null, len(columns))) {
		keys.Add(key, nil)
	} else {
		a.out.add(stored, store.Removed, nil) // an earlier model's key, which no row can have now
	}
}
