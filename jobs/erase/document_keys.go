package erase

import (
	"maps"
	"slices"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/model/value"
	"dossier/storage/table"
)

// Walk takes some people's rows up to the documents that have had them, through every version of the rows on the way.
type Walk struct {
	Work   *table.Workspace
	Rows   map[*model.Table][]tuple.Fields
	Stored func(table int) *catalog.Table
}

// Keys gives those of one kind of document, in order.
func (f Walk) Keys(d *model.Document) (keys []string) {
	for joined := range f.joinValues(d.Root) {
		keys = append(keys, value.DocumentKey(d.KeyColumns, []byte(joined)))
	}
	slices.Sort(keys)
	return keys
}

func (f Walk) joinValues(p *model.Place) map[string]bool {
	values := map[string]bool{}
	add := func(row tuple.Fields) {
		if row.Nulls(p.Own.Slots) < len(p.Own.Slots) {
			values[string(row.Pick(nil, p.Own.Slots))] = true
		}
	}
	for _, row := range f.Rows[p.Table] {
		add(row)
	}
	for _, child := range p.Nest {
		below, stored := f.joinValues(child), f.Stored(p.Table.ID)
		if len(below) == 0 {
			continue
		}
		if p.Table.View != nil { // which has no history
			parents := f.Work.NewRows(p.Table, stored.Current, child.Above, int64(len(below)), p.Own.Slots)
			for joined := range below {
				for _, row := range parents.With([]byte(joined)) {
					add(row)
				}
			}
			parents.Close()
			continue
		}
		var joined []byte
		files, _ := catalog.SplitGroups(f.Work.Expand(stored.History))
		for row := range (table.History{Work: f.Work, Table: p.Table}).Where(files, child.Above.Slots, func(row tuple.Fields) bool {
			joined = row.Pick(joined[:0], child.Above.Slots)
			return below[string(joined)]
		}) {
			add(tuple.Fields(nil).Split(row))
		}
	}
	return values
}

// WriteKeys stores documents' keys for catalog.Erasure.Documents. True marks one that is itself a value of theirs.
func WriteKeys(w *table.Workspace, keys map[string]bool) []catalog.File {
	out := w.NewWriter(table.WorkLayout)
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		var row []byte
		if keys[key] {
			row = tuple.Null
		}
		out.Add(tuple.AppendText(nil, []byte(key)), row)
	}
	return w.Shorten(out.Close())
}
