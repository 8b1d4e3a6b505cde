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

// incoming is a history row. It is valid until the next is read.
//
// A correction must rank as the quarantined row would have, had it been good. So it takes that row's delivery, file and line.
type incoming struct {
	// original is the row as history has it. row and fields differ from it only for a correction.
	original, row, key []byte
	fields             tuple.Fields
	// broughtBy is the delivery that brought it, and delivery the one with which it ranks.
	broughtBy, delivery uint64
	// isReverted says that either was reverted, so that reverting a delivery reverts its corrections too.
	isReverted bool
}

// set takes the reverted deliveries in order.
func (r *incoming) set(t *model.Table, reverted []uint64, row []byte) {
	r.original, r.row = row, row
	r.fields = r.fields.Split(row)
	system := r.fields[len(t.Stored):]
	r.broughtBy = uint64(system[table.Delivery].Int())
	r.delivery = r.broughtBy
	if note, corrects := table.CorrectionOf(t, r.fields); corrects {
		copy(system[table.Delivery:], tuple.Fields(nil).Split(note.AppendArrival(nil)))
		system[table.Absent] = tuple.Null
		if note.Absent != nil {
			system[table.Absent] = tuple.AppendText(nil, note.Absent)
		}
		r.row = r.fields.Append(nil)
		r.delivery = uint64(note.Mends[0])
	}
	r.key = table.AppendKey(r.key[:0], t, r.fields)
	r.isReverted = len(reverted) > 0 && (isAmong(reverted, r.broughtBy) || isAmong(reverted, r.delivery))
}

func isAmong(sorted []uint64, delivery uint64) bool {
	_, found := slices.BinarySearch(sorted, delivery)
	return found
}

// unsortedRows yields the files' rows that are in the task's range.
// Only a task that does not visit every stored key gets the reverted ones, whose keys may have to go.
func unsortedRows(w *table.Workspace, t *model.Table, task *catalog.DedupeTask, history []catalog.File) iter.Seq[*incoming] {
	row, rows := &incoming{}, table.History{Work: w, Table: t}.All(history)
	if count, _ := catalog.Totals(history); count > w.Sizes.BulkRows {
		rows = w.ReadAhead(rows)
	}
	return func(yield func(*incoming) bool) {
		for stored := range rows {
			row.set(t, task.Reverted, stored)
			if (!row.isReverted || !task.Whole) && task.Range.Contains(row.key) && !yield(row) {
				return
			}
		}
	}
}

// sortedRows yields the same rows by key, and then by arrival: delivery, file and line.
func sortedRows(w *table.Workspace, t *model.Table, task *catalog.DedupeTask, history []catalog.File) iter.Seq[*incoming] {
	inTask := unsortedRows(w, t, task, history)
	if ascending(history) {
		return inTask
	}
	return func(yield func(*incoming) bool) {
		sorter := w.NewSorter()
		for row := range inTask {
			row.key = table.AppendArrival(row.key, t, row.fields)
			if row.delivery != row.broughtBy { // of two corrections of one row, the later must come last
				row.key = tuple.AppendInt(row.key, int64(row.broughtBy))
			}
			sorter.Add(row.key, row.original)
		}
		row := &incoming{}
		for _, sorted := range sorter.Drain() {
			row.set(t, task.Reverted, sorted)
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
