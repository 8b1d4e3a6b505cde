package compaction

import (
	"dossier/catalog"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/storage/table"
)

// Run rewrites the task's runs or history files as fewer. No row changes. A nil table is the ledger.
func Run(w *table.Workspace, t *model.Table, task *catalog.CompactTask) *catalog.Result {
	if task.Manifest {
		return &catalog.Result{History: []catalog.File{w.Manifest(t, task.History)}}
	} else if task.History != nil {
		return &catalog.Result{History: joinHistory(w, t, task.History)}
	}
	out, runs := w.NewWriter(table.IndexLayout(t, task.Index)), w.NewCursor(task.Runs, table.Everything)
	defer runs.Close()
	for more := runs.Seek(task.Range.From); more && task.Range.Before(runs.Key()); more = runs.Next() {
		// Deletes are whole rows in key order and stay for good, so that an older row that comes late stays dead.
		if row := runs.Row(); len(row) > 0 || (!task.Bottom && !w.Failed(nil)) {
			out.Add(runs.Key(), row)
		}
	}
	return &catalog.Result{Runs: map[string]catalog.Run{task.Index: out.Close()}}
}

func joinHistory(w *table.Workspace, t *model.Table, files []catalog.File) []catalog.File {
	out := w.NewWriter(table.HistoryLayout(t))
	var key []byte
	var fields tuple.Fields
	for row := range w.Scan(files...) {
		fields = fields.Split(row)
		key = table.AppendKey(key[:0], t, fields)
		out.Add(key, row)
	}
	return out.Close()
}
