package propose

import (
	"fmt"
	"slices"

	"dossier/ingest/format"
	"dossier/model"
)

// columnIndex finds a table's columns without a search, since a file may name thousands.
type columnIndex struct {
	bySource map[model.Field]*column // by the folded name
	taken    map[string]bool
	// suffixes has the last number that was put after each name to make it unique.
	suffixes map[string]int
	// declared has the folded names of the only fields that are read, where the columns are known before the rows.
	declared map[string]bool
}

func newColumnIndex() columnIndex {
	return columnIndex{bySource: map[model.Field]*column{}, taken: map[string]bool{}, suffixes: map[string]int{}}
}

// declare adds a column for a field that no header names. One with a counter in its name stands for all that the table repeats.
func (t *table) declare(name, field string) *column {
	c := newColumn(t, t.index.claim(identifier(name, "value")), model.Field{Name: field})
	if t.index.declared == nil {
		t.index.declared = map[string]bool{}
	}
	for n := range max(1, t.records.Repeat) {
		folded := model.Fold(c.source.Numbered(n + 1).Name)
		t.index.bySource[model.Field{Name: folded}], t.index.declared[folded] = c, true
	}
	t.columns = append(t.columns, c)
	return c
}

// inherit adds a column for one that identifies the table's parent.
func (t *table) inherit(from *column, field string) {
	name := from.name
	if about, _ := subject(name); about == "" {
		name = singular(from.table.name) + "_" + name
	}
	c := t.declare(name, field)
	c.identifies, c.declared = true, from.declared
	t.columns = slices.Insert(t.columns[:len(t.columns)-1], len(t.inherited), c)
	t.inherited, t.records.ReplaceBy = append(t.inherited, c), append(t.records.ReplaceBy, c.name)
	if t.links == nil {
		t.links = []*link{{}}
	}
	t.links[0].from, t.links[0].to = append(t.links[0].from, c), append(t.links[0].to, from)
}

// claim returns the name, with a number after it if it is taken.
func (x columnIndex) claim(name string) string {
	free := name
	for x.taken[free] {
		x.suffixes[name] = max(x.suffixes[name], 1) + 1
		free = fmt.Sprint(name, "_", x.suffixes[name])
	}
	x.taken[free] = true
	return free
}

// columnsFor extends the list to all the header's fields. A field without a name of its own is known by its position.
func (t *table) columnsFor(header *format.Header, columns []*column) []*column {
	if len(columns) == len(header.Names) {
		return columns
	}
	// A header that has been seen before only gains fields without names, so the new ones need not be compared with the old.
	uses := map[string]int{}
	for _, name := range header.Names[len(columns):] {
		uses[model.Fold(name)]++
	}
	for i := len(columns); i < len(header.Names); i++ {
		name := header.Names[i]
		source := model.Field{Name: name}
		if !header.Grows && (name == "" || uses[model.Fold(name)] > 1) {
			source = model.Field{Position: i + 1}
		}
		folded := model.Field{Name: model.Fold(source.Name), Position: source.Position}
		c := t.index.bySource[folded]
		if c == nil && t.index.declared == nil {
			c = newColumn(t, t.index.claim(identifier(name, fmt.Sprint("column_", i+1))), source)
			c.unnamed = name == ""
			t.columns, t.index.bySource[folded] = append(t.columns, c), c
		}
		columns = append(columns, c)
	}
	return columns
}
