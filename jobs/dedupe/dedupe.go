// Package dedupe holds the jobs that keep current tables: folding history into
// sorted runs, and compacting runs and history files.
package dedupe

import (
	"bytes"
	"slices"

	"dossier/catalog"
	"dossier/model"
	"dossier/storage/table"
)

// Run folds the task's history into its key range of the table.
//
// It sorts the incoming rows by key and arrival and walks them beside the
// stored rows. An incremental task seeks to each incoming key, so its cost
// follows the change; a whole-table task visits every stored key too.
func Run(w *table.Workspace, t *model.Table, task *catalog.DedupeTask) *catalog.Result {
	history := slices.DeleteFunc(w.Expand(task.History), func(f catalog.File) bool { return !task.Range.Overlaps(f) })
	seeks, _ := catalog.Totals(history)
	if task.Whole {
		seeks = table.Everything
	}
	j := &job{table: t, task: task, stored: w.NewKeyCursor(t, task.Stored, seeks), resolver: newResolver(t, task), out: newOutput(w, t, task)}
	defer j.stored.Close()
	if task.Whole {
		j.moreStored = j.stored.Seek(task.Range.From)
	}
	j.stored.Expect(func(yield func([]byte) bool) {
		for row := range rowsOf(w, t, task, history) {
			if !yield(row.key) {
				return
			}
		}
	})
	var key []byte
	for row := range inOrder(w, t, task, history) {
		if !bytes.Equal(row.key, key) {
			j.finish(key)
			key = append(key[:0], row.key...)
			j.start(key)
		}
		j.resolver.apply(row)
	}
	j.finish(key)
	j.carryStored(nil)

	if j.resolver.problem != nil {
		return &catalog.Result{Problem: j.resolver.problem}
	}
	result := j.out.close()
	result.Counts, result.InScope, result.Turnover = j.resolver.counted(), j.resolver.inScope, j.resolver.turnover
	return result
}

type job struct {
	table      *model.Table
	task       *catalog.DedupeTask
	stored     *table.Cursor
	moreStored bool
	before     version // the stored row of the key in hand
	resolver   *resolver
	out        *output
}

func (j *job) start(key []byte) {
	if j.task.Whole {
		j.carryStored(key)
		j.takeStored(j.moreStored && bytes.Equal(j.stored.Key(), key))
		return
	}
	j.before.clear()
	for _, row := range j.stored.Prefix(key) {
		j.before.set(j.table, row)
		break
	}
	j.resolver.start(&j.before)
}

// takeStored starts a key of a whole-table task, with the stored row in hand if it is that key's.
func (j *job) takeStored(found bool) {
	j.before.clear()
	if found {
		j.before.set(j.table, j.stored.Row())
		j.moreStored = j.stored.Next()
	}
	j.resolver.start(&j.before)
}

// carryStored takes a whole-table task through the stored keys that got no new row, up to the limit.
func (j *job) carryStored(limit []byte) {
	var key []byte
	for j.moreStored && j.task.Range.Before(j.stored.Key()) && (catalog.KeyRange{To: limit}).Before(j.stored.Key()) {
		key = append(key[:0], j.stored.Key()...)
		j.takeStored(true)
		j.finish(key)
	}
}

func (j *job) finish(key []byte) {
	if key != nil {
		j.out.add(key, &j.before, j.resolver.finish())
	}
}
