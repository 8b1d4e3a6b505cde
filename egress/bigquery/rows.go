package bigquery

import (
	"bytes"
	"reflect"
	"slices"
	"strings"

	"dossier/catalog"
	"dossier/egress"
	"dossier/model"
	"dossier/query/lookup"
	"dossier/storage/table"
)

// A batch has about this many times Sizes.FileBytes, before compression.
const batchFiles = 32

// tableRows are the difference between a table as it was sent and as it is now.
type tableRows struct{ *egress.Replication }

func (t tableRows) name() string {
	return safeName(t.Table.Name, t.Table.ID, func(name string) bool { return strings.HasSuffix(name, documentSuffix) })
}

func (tableRows) tieBreak() string { return "" }

// canContinue is false once the key has changed, or a column that was sent has another type or may no longer be sent.
func (t tableRows) canContinue(at *position) bool {
	wanted := t.TableColumns()
	return at.Key == egress.KeyOf(t.Table) && !slices.ContainsFunc(at.Columns, func(had column) bool {
		return !slices.ContainsFunc(wanted, func(c column) bool { return c.ID == had.ID && c.Type == had.Type })
	})
}

func (t tableRows) begin(at *position) catalog.Pin {
	fresh, had := at.Key == "", slices.Clone(at.Columns)
	for _, c := range t.TableColumns() {
		if !slices.ContainsFunc(had, func(other column) bool { return other.ID == c.ID }) {
			c.Name = safeName(c.Name, c.ID, func(name string) bool {
				return slices.ContainsFunc(at.Columns, func(other column) bool { return strings.EqualFold(other.Name, name) })
			})
			at.Columns = append(at.Columns, c)
		}
	}
	at.Key = egress.KeyOf(t.Table)
	at.Known = len(had)
	at.InRound = fresh || len(at.Columns) > len(had) || !reflect.DeepEqual(t.State.Sent.Rows, t.Stored(t.Table.ID).Indexes[model.KeyIndex])
	if fresh {
		return catalog.PinAfresh
	}
	return catalog.PinCurrent
}

func (t tableRows) fill(w *table.Workspace, at *position, add func(key []byte, removed bool, row []byte)) (cursor, error) {
	room := batchFiles * w.Sizes.FileBytes
	for change := range t.NewDifference(w, at.Columns, func(column int) bool { return column < at.Known }).From(at.After) {
		if room <= 0 {
			return cursor{InRound: true, After: bytes.Clone(change.Key), Known: at.Known}, w.Err()
		}
		add(change.Key, change.Removed, change.Row)
		room -= int64(len(change.Key) + len(change.Row))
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
