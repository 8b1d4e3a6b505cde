package dedupe

import (
	"bytes"
	"slices"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/storage/extsort"
	"dossier/storage/table"
)

// output writes what a dedupe task decides: a run in each of the table's indexes, and the rows that changed.
type output struct {
	work  *table.Workspace
	table *model.Table
	whole bool
	// wasEmpty says that nothing was stored, so the key index's run is itself the list of added rows.
	wasEmpty bool

	keyIndex       *table.BackgroundWriter
	otherIndexes   []*extsort.Sorter
	added, removed *table.Writer
	growth         int64
	oldKey, newKey []byte
	// cause is the key under which a changed row is written: the delivery that changed it, if that is known.
	cause []byte
}

func newOutput(w *table.Workspace, t *model.Table, task *catalog.DedupeTask) *output {
	o := &output{
		work: w, table: t, whole: task.Whole, wasEmpty: len(task.Stored) == 0,
		keyIndex: w.NewBackgroundWriter(table.IndexLayout(t, model.KeyIndex)),
		added:    w.NewWriter(table.WorkLayout), removed: w.NewWriter(table.WorkLayout),
	}
	for range t.Indexes {
		o.otherIndexes = append(o.otherIndexes, w.NewSorter())
	}
	return o
}

func (o *output) add(key []byte, before, after *currentRow) {
	// A row that won without changing is written too: its later arrival decides the next tie.
	if after.exists() && (o.whole || !bytes.Equal(before.row, after.row)) {
		o.keyIndex.Add(key, after.row)
	} else if before.exists() && !after.exists() && !o.whole {
		o.keyIndex.Add(key, o.tombstoneFor(before))
	}
	changed := before.live != after.live || (after.live && !bytes.Equal(before.declared, after.declared))
	o.cause = o.cause[:0]
	if changed && after.exists() {
		o.cause = tuple.AppendInt(o.cause, int64(after.delivery))
	}
	if changed && before.live {
		o.growth--
		o.removed.Add(o.cause, before.declared)
	}
	if changed && after.live {
		o.growth++
		if !o.wasEmpty {
			o.added.Add(o.cause, after.declared)
		}
	}
	if changed || o.whole {
		o.addToOtherIndexes(key, before, after)
	}
}

// tombstoneFor keeps the key's columns, by which SQL engines match the row that it hides.
func (o *output) tombstoneFor(row *currentRow) []byte {
	fields := slices.Repeat(tuple.Fields{tuple.Null}, len(o.table.Stored))
	for _, slot := range o.table.KeySlots {
		fields[slot] = row.fields[slot]
	}
	return AppendArrival(fields.Append(nil), catalog.Tombstone, 0)
}

// addToOtherIndexes writes the row under its new values, and a tombstone under its old ones if those differ.
// A whole-table task needs no tombstones, because its runs replace all the old ones.
func (o *output) addToOtherIndexes(key []byte, before, after *currentRow) {
	for i, index := range o.table.Indexes {
		o.newKey = o.newKey[:0]
		if after.live {
			o.newKey = append(after.fields.Pick(o.newKey, index.Slots), key...)
			o.otherIndexes[i].Add(o.newKey, after.declared)
		}
		if before.live && !o.whole {
			o.oldKey = append(before.fields.Pick(o.oldKey[:0], index.Slots), key...)
			if !bytes.Equal(o.oldKey, o.newKey) {
				o.otherIndexes[i].Add(o.oldKey, nil)
			}
		}
	}
}

func (o *output) close() *catalog.Result {
	result := &catalog.Result{
		Runs:  map[string]catalog.Run{model.KeyIndex: o.keyIndex.Close()},
		Added: o.added.Close(), Removed: o.removed.Close(), Growth: o.growth,
	}
	if o.wasEmpty && o.growth > 0 {
		result.Added = result.Runs[model.KeyIndex]
	}
	for i, index := range o.table.Indexes {
		result.Runs[index.ID] = o.work.WriteSorted(table.IndexLayout(o.table, index.ID), o.otherIndexes[i])
	}
	return result
}
