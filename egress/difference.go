package egress

import (
	"bytes"
	"fmt"
	"iter"
	"reflect"
	"slices"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/storage/table"
)

// TableColumn is a column that a replica gets, with the ID that it has in the model.
type TableColumn struct {
	Column
	ID int `json:"id,omitempty"`
}

// ExtraID stands for the column of undeclared values.
const ExtraID = -1

// TableColumns lists those that the replica may get of its table.
func (r *Replication) TableColumns() (columns []TableColumn) {
	for _, c := range r.Table.Columns {
		if r.Replica.Sends(c) {
			columns = append(columns, TableColumn{Column{c.Name, c.Type}, c.ID})
		}
	}
	if r.Replica.Undeclared && r.Table.View == nil {
		columns = append(columns, TableColumn{Column{model.ExtraColumn, model.Type{Kind: model.JSON}}, ExtraID})
	}
	return columns
}

// KeyOf describes a table's key. If that changes, a replica needs a new copy.
func KeyOf(t *model.Table) string {
	key := fmt.Sprint(t.Mode == model.Append)
	for _, c := range t.KeyColumns() {
		key += fmt.Sprint(" ", c.ID, " ", c.Type)
	}
	return key
}

// Difference is between a table as it was sent and as it is being sent.
// So a replica follows whatever changed the table, be that a delivery, a revert or a new model.
type Difference struct {
	// Keys is the most that may differ.
	Keys int64

	r         *Replication
	work      *table.Workspace
	columns   []TableColumn
	wasSent   func(column int) bool
	differing catalog.Runs
}

// RowChange is a key's new row, with a field for each column. That of a removal is all null.
type RowChange struct {
	Key, Row []byte
	Removed  bool
}

// NewDifference compares the connector's Sent and Sending. In a column that was not sent before, the replica has null.
// Unless there is such a column, it looks only at the keys of runs that the two do not share, so its cost follows the change.
func (r *Replication) NewDifference(w *table.Workspace, columns []TableColumn, wasSent func(column int) bool) *Difference {
	sent, sending, shared := r.State.Sent.Rows, r.State.Sending.Rows, 0
	for shared < min(len(sent), len(sending)) && reflect.DeepEqual(sent[shared], sending[shared]) {
		shared++
	}
	for i := range columns {
		if !wasSent(i) {
			shared = 0
		}
	}
	d := &Difference{r: r, work: w, columns: columns, wasSent: wasSent, differing: slices.Concat(sent[shared:], sending[shared:])}
	d.Keys, _ = catalog.Totals(slices.Concat(d.differing...))
	return d
}

// From yields the changes from a key on, in key order. Each lasts until the next, and none counts if the workspace has failed.
func (d *Difference) From(key []byte) iter.Seq[RowChange] {
	return func(yield func(RowChange) bool) {
		keys := d.work.NewKeyCursor(d.r.Table, d.differing, table.Everything)
		was := d.open(d.r.State.Sent, d.wasSent)
		is := d.open(d.r.State.Sending, func(int) bool { return true })
		defer keys.Close()
		defer was.Close()
		defer is.Close()
		for more := keys.Seek(key); more; more = keys.Next() {
			lived, lives := was.load(keys.Key()), is.load(keys.Key())
			if (lived != lives || !bytes.Equal(was.row, is.row)) && !yield(RowChange{keys.Key(), is.row, !lives}) {
				return
			}
		}
	}
}

// stateReader reads one state of the table, as the columns that are sent.
type stateReader struct {
	*table.Cursor
	table  *model.Table
	slots  []int // by column, or NoSlot
	fields tuple.Fields
	row    []byte
}

func (d *Difference) open(pinned catalog.Pinned, has func(column int) bool) *stateReader {
	s := &stateReader{table: d.r.Table}
	if pinned.Model != 0 {
		s.table = d.r.Model(pinned.Model).TableByID(d.r.Table.ID)
	}
	for i, c := range d.columns {
		slot := slices.IndexFunc(s.table.Stored, func(stored *model.Column) bool { return stored.ID == c.ID })
		if c.ID == ExtraID {
			slot = len(s.table.Stored) + table.Extra
		}
		if !has(i) {
			slot = model.NoSlot
		}
		s.slots = append(s.slots, slot)
	}
	s.Cursor = d.work.NewKeyCursor(s.table, pinned.Rows, d.Keys)
	return s
}

// load reads a key's row into s.row, and reports whether it is live. If it is not, s.row is all null.
func (s *stateReader) load(key []byte) (live bool) {
	live = s.Seek(key) && bytes.Equal(s.Key(), key) && len(s.Row()) > 0
	if live {
		s.fields = s.fields.Split(s.Row())
		live = !table.IsDeleted(s.table, s.fields)
	}
	s.row = s.row[:0]
	for _, slot := range s.slots {
		if live && slot != model.NoSlot {
			s.row = append(s.row, s.fields[slot]...)
		} else {
			s.row = tuple.AppendNull(s.row)
		}
	}
	return live
}
