package bigquery

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"dossier/catalog"
	"dossier/egress"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/query/lookup"
	"dossier/storage/table"
)

// A batch has about this many times Sizes.FileBytes, before compression.
const batchFiles = 32

// tableRows are the difference between a table as it was sent and as it is. So whatever changed it, be that a whole file, a revert or a new model, the replica follows.
type tableRows struct{ *egress.Replication }

func (t tableRows) name() string {
	return safeName(t.Table.Name, t.Table.ID, func(name string) bool { return strings.HasSuffix(name, documentSuffix) })
}

func (tableRows) within() string { return "" }

func (t tableRows) key() string {
	key := fmt.Sprint(t.Table.Mode == model.Append)
	for _, c := range t.Table.KeyColumns() {
		key += fmt.Sprint(" ", c.ID, " ", c.Type)
	}
	return key
}

func (t tableRows) wanted() (columns []column) {
	for _, c := range t.Table.Columns {
		if t.Replica.Sends(c) {
			columns = append(columns, column{egress.Column{Name: c.Name, Type: c.Type}, c.ID})
		}
	}
	if t.Replica.Undeclared && t.Table.View == nil {
		columns = append(columns, column{egress.Column{Name: model.ExtraColumn, Type: model.Type{Kind: model.JSON}}, extraID})
	}
	return columns
}

// fits is false once a column has another type, or may no longer be there.
func (t tableRows) fits(at *position) bool {
	wanted := t.wanted()
	return at.Key == t.key() && !slices.ContainsFunc(at.Columns, func(had column) bool {
		return !slices.ContainsFunc(wanted, func(c column) bool { return c.ID == had.ID && c.Type == had.Type })
	})
}

func (t tableRows) begin(at *position) catalog.Pin {
	fresh, had := at.Key == "", slices.Clone(at.Columns)
	for _, c := range t.wanted() {
		if !slices.ContainsFunc(had, func(other column) bool { return other.ID == c.ID }) {
			c.Name = safeName(c.Name, c.ID, func(name string) bool {
				return slices.ContainsFunc(at.Columns, func(other column) bool { return strings.EqualFold(other.Name, name) })
			})
			at.Columns = append(at.Columns, c)
		}
	}
	at.Key, at.Known = t.key(), len(had)
	at.InRound = fresh || len(at.Columns) > len(had) || !reflect.DeepEqual(t.State.Sent.Rows, t.Stored(t.Table.ID).Indexes[model.KeyIndex])
	if fresh {
		return catalog.PinAfresh
	}
	return catalog.PinCurrent
}

// side reads one state of the table, as the columns that are sent.
type side struct {
	*table.Cursor
	table  *model.Table
	slots  []int // by column, or NoSlot
	fields tuple.Fields
	row    []byte
}

func (t tableRows) open(w *table.Workspace, pinned catalog.Pinned, columns []column, known int, seeks int64) *side {
	s := &side{table: t.Table}
	if pinned.Model != 0 {
		s.table = t.Model(pinned.Model).TableByID(t.Table.ID)
	}
	for i, c := range columns {
		slot := slices.IndexFunc(s.table.Stored, func(stored *model.Column) bool { return stored.ID == c.ID })
		if c.ID == extraID {
			slot = len(s.table.Stored) + table.Extra
		}
		s.slots = append(s.slots, slot)
		if i >= known {
			s.slots[i] = model.NoSlot
		}
	}
	s.Cursor = w.NewKeyCursor(s.table, pinned.Rows, seeks)
	return s
}

// at reports whether the key has a live row. Without one, row is all null.
func (s *side) at(key []byte) (live bool) {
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

// fill looks only at the keys of runs that the two states do not share, so its cost follows the change.
func (t tableRows) fill(w *table.Workspace, at *position, add func(key []byte, removed bool, row []byte)) (cursor, error) {
	sent, sending, shared := t.State.Sent, t.State.Sending, 0
	for at.Known == len(at.Columns) && shared < min(len(sent.Rows), len(sending.Rows)) && reflect.DeepEqual(sent.Rows[shared], sending.Rows[shared]) {
		shared++
	}
	differing := slices.Concat(sent.Rows[shared:], sending.Rows[shared:])
	seeks, _ := catalog.Totals(slices.Concat(differing...))
	keys, was, is := w.NewKeyCursor(t.Table, differing, table.Everything), t.open(w, sent, at.Columns, at.Known, seeks), t.open(w, sending, at.Columns, len(at.Columns), seeks)
	defer keys.Close()
	defer was.Close()
	defer is.Close()
	room := batchFiles * w.Sizes.FileBytes
	for more := keys.Seek(at.After); more; more = keys.Next() {
		if room <= 0 {
			return cursor{InRound: true, After: bytes.Clone(keys.Key()), Known: at.Known}, w.Err()
		}
		if lived, lives := was.at(keys.Key()), is.at(keys.Key()); lived != lives || !bytes.Equal(was.row, is.row) {
			add(keys.Key(), !lives, is.row)
			room -= int64(len(keys.Key()) + len(is.row))
		}
	}
	return cursor{}, w.Err()
}

const documentSuffix = "_documents"

// documentRows are the change feed.
type documentRows struct{ *egress.Replication }

func (d documentRows) name() string {
	return strings.ReplaceAll(d.Document.Name, "-", "__") + documentSuffix
}

func (documentRows) within() string { return ", changed_at DESC" }

func (documentRows) fits(*position) bool { return true }

func (d documentRows) begin(at *position) catalog.Pin {
	if at.Columns == nil {
		at.Position = d.Start()
		for _, c := range egress.ChangeColumns {
			at.Columns = append(at.Columns, column{Column: c})
		}
	}
	feed, _ := d.Feed(d.Document.Name)
	at.InRound, at.Until = true, feed.Written
	return ""
}

func (d documentRows) fill(w *table.Workspace, at *position, add func(key []byte, removed bool, row []byte)) (cursor, error) {
	var row []byte
	feed, _ := d.Feed(d.Document.Name)
	feed.Written = at.Until
	next, done, err := d.Collect(w.Context(), feed, at.Position, batchFiles*w.Sizes.FileBytes, func(c *lookup.Changed) {
		fit(c)
		row = egress.AppendChange(row[:0], c)
		add([]byte(c.Key), egress.Absent(c), row)
	})
	return cursor{InRound: !done && next != at.Position, Position: next, Until: at.Until}, err
}

// BigQuery fails a whole load for one row of 100 MB, and would do so at each attempt.
const largestDocument = 90_000_000

var errTooLarge = errors.New("the document is too large for a row in BigQuery; look it up")

func fit(c *lookup.Changed) {
	if len(c.Body) > largestDocument {
		c.Body, c.Unservable = nil, errTooLarge
	}
}
