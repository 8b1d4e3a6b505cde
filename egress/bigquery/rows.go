package bigquery

import (
	"bytes"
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

// tableRows are the difference between a table as it was sent and as it is now.
// So the replica follows whatever changed the table, be that a delivery, a revert or a new model.
type tableRows struct{ *egress.Replication }

func (t tableRows) name() string {
	return safeName(t.Table.Name, t.Table.ID, func(name string) bool { return strings.HasSuffix(name, documentSuffix) })
}

func (tableRows) tieBreak() string { return "" }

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
			columns = append(columns, column{Column: egress.Column{Name: c.Name, Type: c.Type}, ID: c.ID})
		}
	}
	if t.Replica.Undeclared && t.Table.View == nil {
		columns = append(columns, column{Column: egress.Column{Name: model.ExtraColumn, Type: model.Type{Kind: model.JSON}}, ID: extraID})
	}
	return columns
}

// canContinue is false once the key has changed, or a column that was sent has another type or may no longer be sent.
func (t tableRows) canContinue(at *position) bool {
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
	at.Key = t.key()
	at.Known = len(had)
	at.InRound = fresh || len(at.Columns) > len(had) || !reflect.DeepEqual(t.State.Sent.Rows, t.Stored(t.Table.ID).Indexes[model.KeyIndex])
	if fresh {
		return catalog.PinAfresh
	}
	return catalog.PinCurrent
}

// stateReader reads one state of the table, as the columns that are sent.
type stateReader struct {
	*table.Cursor
	table  *model.Table
	slots  []int // by column, or NoSlot
	fields tuple.Fields
	row    []byte
}

func (t tableRows) open(w *table.Workspace, pinned catalog.Pinned, columns []column, known int, seeks int64) *stateReader {
	s := &stateReader{table: t.Table}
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

// fill looks only at the keys of runs that the two states do not share, so its cost follows the change.
func (t tableRows) fill(w *table.Workspace, at *position, add func(key []byte, removed bool, row []byte)) (cursor, error) {
	sent, sending, shared := t.State.Sent, t.State.Sending, 0
	for at.Known == len(at.Columns) && shared < min(len(sent.Rows), len(sending.Rows)) && reflect.DeepEqual(sent.Rows[shared], sending.Rows[shared]) {
		shared++
	}
	differing := slices.Concat(sent.Rows[shared:], sending.Rows[shared:])
	seeks, _ := catalog.Totals(slices.Concat(differing...))
	keys := w.NewKeyCursor(t.Table, differing, table.Everything)
	was := t.open(w, sent, at.Columns, at.Known, seeks)
	is := t.open(w, sending, at.Columns, len(at.Columns), seeks)
	defer keys.Close()
	defer was.Close()
	defer is.Close()
	room := batchFiles * w.Sizes.FileBytes
	for more := keys.Seek(at.After); more; more = keys.Next() {
		if room <= 0 {
			return cursor{InRound: true, After: bytes.Clone(keys.Key()), Known: at.Known}, w.Err()
		}
		lived, lives := was.load(keys.Key()), is.load(keys.Key())
		if lived != lives || !bytes.Equal(was.row, is.row) {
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

func (documentRows) tieBreak() string { return ", changed_at DESC" }

func (documentRows) canContinue(*position) bool { return true }

func (d documentRows) begin(at *position) catalog.Pin {
	if at.Columns == nil {
		at.Position = d.Start()
		for _, c := range egress.ChangeColumns {
			at.Columns = append(at.Columns, column{Column: c})
		}
	}
	feed, _ := d.Feed(d.Document.Name)
	at.InRound = true
	at.Until = feed.Written
	return ""
}

func (d documentRows) fill(w *table.Workspace, at *position, add func(key []byte, removed bool, row []byte)) (cursor, error) {
	var row []byte
	feed, _ := d.Feed(d.Document.Name)
	feed.Written = at.Until
	next, done, err := d.Collect(w.Context(), feed, at.Position, batchFiles*w.Sizes.FileBytes, func(c *lookup.Changed) {
		egress.DropIfOver(largestDocument, c)
		row = egress.AppendChange(row[:0], c)
		add([]byte(c.Key), egress.Absent(c), row)
	})
	return cursor{InRound: !done && next != at.Position, Position: next, Until: at.Until}, err
}

// Google asks for rows of at most 50 MB in a Parquet file. A larger one may fail the whole load, and would do so at each attempt.
const largestDocument = 49_000_000
