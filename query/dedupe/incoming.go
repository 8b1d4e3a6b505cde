package dedupe

import (
	"bytes"
	"iter"
	"slices"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/storage/table"
)

// incoming is a history row, which lasts until the next.
type incoming struct {
	bytes, key []byte
	fields     tuple.Fields
}

func (r *incoming) set(t *model.Table, row []byte) {
	r.bytes, r.fields = row, r.fields.Split(row)
	r.key = table.AppendKey(r.key[:0], t, r.fields)
}

// rowsOf yields the task's rows of these files, as they are stored.
func rowsOf(w *table.Workspace, t *model.Table, task *catalog.DedupeTask, history []catalog.File) iter.Seq[*incoming] {
	row := &incoming{}
	return func(yield func(*incoming) bool) {
		for stored := range w.Scan(history...) {
			row.set(t, stored)
			reverted := len(task.Reverted) > 0 && slices.Contains(task.Reverted, uint64(row.fields[len(t.Stored)+table.Delivery].Int()))
			if !reverted && task.Range.Contains(row.key) && !yield(row) {
				return
			}
		}
	}
}

// inOrder is rowsOf by key, and then by arrival.
func inOrder(w *table.Workspace, t *model.Table, task *catalog.DedupeTask, history []catalog.File) iter.Seq[*incoming] {
	inTask := rowsOf(w, t, task, history)
	if ascending(history) {
		return inTask
	}
	return func(yield func(*incoming) bool) {
		sorter := w.NewSorter()
		for row := range inTask {
			row.key = table.AppendArrival(row.key, t, row.fields)
			sorter.Add(row.key, row.bytes)
		}
		row := &incoming{}
		for _, sorted := range sorter.Drain() {
			if row.set(t, sorted); !yield(row) {
				return
			}
		}
	}
}

// ascending reports whether the rows are in order as they are, as a database's export often is.
func ascending(history []catalog.File) bool {
	for i, file := range history {
		if !file.Ascending || (i > 0 && bytes.Compare(history[i-1].High, file.Low) >= 0) {
			return false
		}
	}
	return true
}
