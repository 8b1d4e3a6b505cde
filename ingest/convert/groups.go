package convert

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"dossier/catalog"
	"dossier/ingest/format"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/storage/table"
)

// With replace_by, a file stands for all the rows of each group that it names, in this table or in any other that shares it.
// So a policy that comes with no covers still names the group of its covers. Package dedupe removes what the file then lacks.

// groups writes a row of history for each group that one file names, for one table.
type groups struct {
	out   rowWriter
	table *model.Table
	// rows builds the same file's rows for the table.
	rows *rowBuilder
	// named are the columns of replace_by, and names what they were called when the file came.
	named []*model.Column
	names []string
	// fields is a history row that has all but their values.
	fields tuple.Fields
	// values are those of the record in hand, and last those of the last group that was written.
	values, last, row []byte
	split             tuple.Fields
}

// newGroups takes the lines of the part's earlier files, by which dedupe tells its files apart. It gives nil if the file replaces none.
func newGroups(out rowWriter, rows *rowBuilder, linesBefore int64) (*groups, error) {
	t, how := rows.table, rows.binding.reading
	set, named := how.first.Group()
	if set == nil && named == nil {
		return nil, nil
	}
	g := &groups{out: out, table: t, rows: rows, fields: slices.Repeat(tuple.Fields{tuple.Null}, len(t.Stored)+table.Absent+1)}
	var ids table.Group
	for i, then := range slices.Concat(set, named) {
		at := slices.IndexFunc(t.Stored, func(c *model.Column) bool { return how.earliest[c] == then })
		if at < 0 {
			return nil, &catalog.Problem{
				Reason: fmt.Sprintf("the file has replaced rows by column %s, which table %s no longer has; keep it", then.Name, t.Name),
			}
		}
		c := t.Stored[at]
		if i >= len(set) {
			ids.Named, g.named, g.names = append(ids.Named, c.ID), append(g.named, c), append(g.names, then.Name)
			continue
		}
		field, cell, err := rows.appendColumn(nil, c, nil)
		if err != nil {
			return nil, badValue(c, cell, 0, err)
		}
		ids.Set, g.fields[at] = append(ids.Set, c.ID), field
	}
	note, _ := json.Marshal(ids)
	system := g.fields[len(t.Stored):]
	copy(system, tuple.Fields(nil).Split(tuple.AppendInt(bytes.Clone(rows.origin), linesBefore)))
	system[table.LoadedAt], system[table.Absent] = rows.loadedAt, tuple.AppendText(nil, note)
	// If the sender sets all its columns, the one group needs no record to name it.
	if named == nil {
		g.write()
	}
	return g, nil
}

// groupFeed finds the groups in one table's records. Its columns are that table's, with the types of the group's.
type groupFeed struct {
	*groups
	columns []*model.Column
}

// feedFrom reports false for a table that lacks one of the columns.
func (g *groups) feedFrom(rows *rowBuilder) (groupFeed, bool) {
	feed := groupFeed{groups: g}
	for i, name := range g.names {
		at := slices.IndexFunc(rows.table.Stored, func(c *model.Column) bool {
			then := rows.binding.earliest[c]
			return then != nil && model.SameName(then.Name, name)
		})
		if at < 0 {
			return feed, false
		}
		column := *rows.table.Stored[at]
		column.Type = g.named[i].Type
		feed.columns = append(feed.columns, &column)
	}
	return feed, feed.columns != nil
}

// add takes a record, for the binding in hand. A value that is null or bad names no group.
func (f groupFeed) add(rows *rowBuilder, cells []format.Cell) {
	f.values = f.values[:0]
	for _, c := range f.columns {
		start := len(f.values)
		var err error
		f.values, _, err = rows.appendColumn(f.values, c, cells)
		if err != nil || tuple.Field(f.values[start:]).IsNull() {
			return
		}
	}
	if !bytes.Equal(f.values, f.last) {
		f.last = append(f.last[:0], f.values...)
		f.write()
	}
}

func (g *groups) write() {
	g.split = g.split.Split(g.values)
	for i, c := range g.named {
		g.fields[c.Slot] = g.split[i]
	}
	// A group may be named by an erased person's key, which is PII. They have no rows left for it to replace.
	if g.rows.judge != nil && g.table.HasPIIKey() && g.rows.judge.Owns(g.fields) {
		g.rows.metErased = true
		return
	}
	g.row = g.fields.Append(g.row[:0])
	g.out.Add(nil, g.row)
}

// checkRow refuses a row that is in no group, since no later file could replace it.
func (g *groups) checkRow(row tuple.Fields, line int64) *catalog.Problem {
	for _, c := range g.named {
		if row[c.Slot].IsNull() {
			return &catalog.Problem{
				Line:   line,
				Column: c.Name,
				Reason: "this is empty, and is in the table's replace_by; fill it in, or correct the column's `from`",
			}
		}
	}
	return nil
}
