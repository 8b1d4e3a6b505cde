// Package compaction rewrites a table's files as fewer: it merges runs, joins small history files, or lists large ones in a manifest.
//
// Invariants:
//
//  1. A reader finds the same rows before and after.
//  2. A table's row that deletes its key is never dropped, so that an older row that comes late still loses to it.
//  3. A tombstone is dropped only when no older run lies below, since it must go on hiding the row there.
package compaction

import (
	"slices"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/storage/table"
)

// Run carries out the task. A nil table is the ledger.
func Run(w *table.Workspace, t *model.Table, task *catalog.CompactTask) *catalog.Result {
	switch {
	case task.Manifest && task.History == nil:
		return &catalog.Result{Runs: map[string]catalog.Run{task.Index: {w.WriteManifest(task.Runs[0])}}}
	case task.Manifest:
		return &catalog.Result{History: []catalog.File{w.WriteManifest(task.History)}}
	case task.History != nil:
		rows, groups := catalog.SplitGroups(task.History)
		return &catalog.Result{History: append(joinHistory(w, t, table.HistoryLayout(t), rows), joinHistory(w, t, table.GroupsLayout(t), groups)...)}
	}
	return &catalog.Result{Runs: map[string]catalog.Run{task.Index: mergeRuns(w, t, task)}}
}

func mergeRuns(w *table.Workspace, t *model.Table, task *catalog.CompactTask) catalog.Run {
	out, runs := w.NewWriter(table.IndexLayout(t, task.Index)), w.NewCursor(task.Runs, table.Everything)
	if task.Index == model.KeyIndex {
		runs = w.NewKeyCursor(t, task.Runs, table.Everything)
	}
	hasTypedTombstones := catalog.HasTombstones(slices.Concat(task.Runs...))
	defer runs.Close()
	var fields tuple.Fields
	for more := runs.Seek(task.Range.From); more && task.Range.Before(runs.Key()); more = runs.Next() {
		// An empty row is a tombstone, unless reading it has failed.
		row := runs.Row()
		isTombstone := len(row) == 0
		if hasTypedTombstones && !isTombstone {
			fields = fields.Split(row)
			isTombstone = table.IsTombstone(t, fields)
		}
		if !isTombstone || (!task.Bottom && !w.Failed(nil)) {
			out.Add(runs.Key(), row)
		}
	}
	return out.Close()
}

func joinHistory(w *table.Workspace, t *model.Table, layout *table.Layout, files []catalog.File) []catalog.File {
	out := w.NewWriter(layout)
	var key []byte
	var fields tuple.Fields
	for row := range (table.History{Work: w, Table: t}).All(files) {
		fields = fields.Split(row)
		key = table.AppendKey(key[:0], t, fields)
		out.Add(key, row)
	}
	joined := out.Close()
	for i := range joined {
		joined[i].Spare = table.Summary(files).SpareNames()
	}
	return joined
}
