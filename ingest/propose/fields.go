package propose

import (
	"fmt"

	"dossier/ingest/format"
	"dossier/model"
)

// columnIndex finds a table's columns without a search, since a file may name thousands.
type columnIndex struct {
	bySource map[model.Field]*column // by the folded name
	taken    map[string]bool
	// suffixes has the last number that was put after each name to make it unique.
	suffixes map[string]int
}

func newColumnIndex() columnIndex {
	return columnIndex{map[model.Field]*column{}, map[string]bool{}, map[string]int{}}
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
		if c == nil {
			c = newColumn(t, t.index.claim(identifier(name, fmt.Sprint("column_", i+1))), source)
			c.unnamed = name == ""
			t.columns, t.index.bySource[folded] = append(t.columns, c), c
		}
		columns = append(columns, c)
	}
	return columns
}
