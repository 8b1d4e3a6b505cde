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

// incoming is a history row, which lasts until the next. A correction is made to look like the row that it mends, had that been good.
type incoming struct {
	stored, bytes, key []byte
	fields             tuple.Fields
	// by is the delivery that brought it, and delivery the one with which it ranks.
	by, delivery uint64
}

func (r *incoming) set(t *model.Table, row []byte) {
	r.stored, r.bytes, r.fields = row, row, r.fields.Split(row)
	system := r.fields[len(t.Stored):]
	r.by = uint64(system[table.Delivery].Int())
	r.delivery = r.by
	if note, corrects := table.CorrectionOf(t, r.fields); corrects {
		copy(system[table.Delivery:], tuple.Fields(nil).Split(note.AppendArrival(nil)))
		system[table.Absent] = tuple.Null
		if note.Absent != nil {
			system[table.Absent] = tuple.AppendText(nil, note.Absent)
		}
		r.bytes, r.delivery = r.fields.Append(nil), uint64(note.Mends[0])
	}
	r.key = table.AppendKey(r.key[:0], t, r.fields)
}

// rowsOf yields the task's rows of these files, as they are stored.
func rowsOf(w *table.Workspace, t *model.Table, task *catalog.DedupeTask, history []catalog.File) iter.Seq[*incoming] {
	row := &incoming{}
	return func(yield func(*incoming) bool) {
		for stored := range w.Scan(history...) {
			row.set(t, stored)
			reverted := slices.Contains(task.Reverted, row.by) || (row.delivery != row.by && slices.Contains(task.Reverted, row.delivery))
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
			if row.delivery != row.by { // two may correct one row
				row.key = tuple.AppendInt(row.key, int64(row.by))
			}
			sorter.Add(row.key, row.stored)
		}
		row := &incoming{}
		for _, sorted := range sorter.Drain() {
			row.set(t, sorted)
			if !yield(row) {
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
