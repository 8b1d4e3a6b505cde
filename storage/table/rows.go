package table

import (
	"iter"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/storage/extsort"
)

// Rows finds a current table's live rows by the first columns of one index.
type Rows struct {
	cursor  *Cursor
	table   *model.Table
	fields  tuple.Fields
	widened []byte
	// leading is the number of fields that come before the table's key in the index's keys.
	leading int
}

// NewRows opens one of a table's indexes, for about that many seeks. Only the values at the slots can be relied on. Close it when done.
func (w *Workspace) NewRows(t *model.Table, current catalog.Current, index model.Index, seeks int64, slots []int) *Rows {
	wanted := make([]bool, len(t.Stored))
	for _, slot := range slots {
		wanted[slot] = true
	}
	if t.DeletedSlot != model.NoSlot {
		wanted[t.DeletedSlot] = true
	}
	r := &Rows{table: t}
	if runs := current.Indexes[index.ID]; index.ID == model.KeyIndex {
		r.cursor = w.newCursor(runs, seeks, len(t.Stored), wanted)
	} else {
		r.cursor, r.leading = w.NewCursor(runs, seeks), len(index.Slots)
	}
	return r
}

// With yields, in key order, the declared columns of the rows that start with the value,
// in one piece and taken apart. No value yields all rows. A row lasts until the next.
func (r *Rows) With(value []byte) iter.Seq2[[]byte, tuple.Fields] {
	return func(yield func([]byte, tuple.Fields) bool) {
		for _, row := range r.cursor.Prefix(value) {
			r.fields = r.fields.Split(row)
			if IsDeleted(r.table, r.fields) {
				continue
			}
			declared := len(r.table.Stored)
			if len(r.fields) > declared {
				row = row[:len(row)-len(r.fields[declared])]
			} else if len(r.fields) < declared { // it was packed before the table's last columns were added
				r.widened = append(r.widened[:0], row...)
				for row = r.widened; len(r.fields) < declared; row = r.widened {
					r.widened, r.fields = tuple.AppendNull(r.widened), append(r.fields, tuple.Null)
				}
			}
			if !yield(row, r.fields[:declared]) {
				return
			}
		}
	}
}

// Key is the table's key of the row that With has just yielded.
func (r *Rows) Key() []byte {
	key := r.cursor.Key()
	for range r.leading {
		_, key = tuple.Next(key)
	}
	return key
}

// Expect is Cursor.Expect for the keys that a sorter has in memory, each without its last trim bytes.
func (r *Rows) Expect(values *extsort.Sorter, trim int) {
	r.cursor.Expect(func(yield func([]byte) bool) {
		for key := range values.UnsortedKeys {
			if !yield(key[:len(key)-trim]) {
				return
			}
		}
	})
}

// Close returns the cursor's buffers.
func (r *Rows) Close() { r.cursor.Close() }
