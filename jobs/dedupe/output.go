package dedupe

import (
	"bytes"

	"dossier/catalog"
	"dossier/model"
	"dossier/storage/extsort"
	"dossier/storage/table"
)

// output writes what a dedupe task decides: a run in each of the table's orders, and the rows that changed.
type output struct {
	work  *table.Workspace
	table *model.Table
	whole bool
	// fresh says that nothing was stored, so the run in key order is itself the list of added rows.
	fresh bool

	keyIndex       *table.Writer
	otherIndexes   []*extsort.Sorter
	added, removed *table.Writer
	growth         int64
	was, now       []byte
}

func newOutput(w *table.Workspace, t *model.Table, task *catalog.DedupeTask) *output {
	o := &output{
		work: w, table: t, whole: task.Whole, fresh: len(task.Stored) == 0,
		keyIndex: w.NewWriter(table.IndexLayout(t, model.KeyIndex)),
		added:    w.NewWriter(table.WorkLayout), removed: w.NewWriter(table.WorkLayout),
	}
	for range t.Indexes {
		o.otherIndexes = append(o.otherIndexes, w.NewSorter())
	}
	return o
}

func (o *output) add(key []byte, before, after *version) {
	// A row that won without changing is written too: its later arrival decides the next tie.
	if after.exists() && (o.whole || !bytes.Equal(before.row, after.row)) {
		o.keyIndex.Add(key, after.row)
	}
	changed := before.live != after.live || (after.live && !bytes.Equal(before.declared, after.declared))
	if changed && before.live {
		o.growth--
		o.removed.Add(nil, before.declared)
	}
	if changed && after.live {
		o.growth++
		if !o.fresh {
			o.added.Add(nil, after.declared)
		}
	}
	if changed || o.whole {
		o.addToOtherIndexes(key, before, after)
	}
}

func (o *output) addToOtherIndexes(key []byte, before, after *version) {
	for i, order := range o.table.Indexes {
		o.now = o.now[:0]
		if after.live {
			o.now = append(after.fields.Pick(o.now, order.Slots), key...)
			o.otherIndexes[i].Add(o.now, after.declared)
		}
		if before.live && !o.whole {
			o.was = append(before.fields.Pick(o.was[:0], order.Slots), key...)
			if !bytes.Equal(o.was, o.now) {
				o.otherIndexes[i].Add(o.was, nil)
			}
		}
	}
}

func (o *output) close() *catalog.Result {
	result := &catalog.Result{
		Runs:  map[string]catalog.Run{model.KeyIndex: o.keyIndex.Close()},
		Added: o.added.Close(), Removed: o.removed.Close(), Growth: o.growth,
	}
	if o.fresh && o.growth > 0 {
		result.Added = result.Runs[model.KeyIndex]
	}
	for i, order := range o.table.Indexes {
		result.Runs[order.ID] = o.work.WriteSorted(table.IndexLayout(o.table, order.ID), o.otherIndexes[i])
	}
	return result
}
