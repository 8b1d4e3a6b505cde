package dedupe

import (
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/model"
)

// Outcome is what a job's dedupe tasks have made of one table.
type Outcome struct {
	catalog.Joined
	// Task is the table's task. The first release planned one for each key range, and then it is the first.
	Task *catalog.DedupeTask

	worker string
}

// OutcomesOf puts the results of finished tasks together, by table. It passes over tasks of other kinds.
func OutcomesOf(tasks []*catalog.Task) map[int]*Outcome {
	outcomes := map[int]*Outcome{}
	for _, task := range tasks {
		if task.Dedupe == nil {
			continue
		}
		id := task.Dedupe.Table
		if outcomes[id] == nil {
			outcomes[id] = &Outcome{Task: task.Dedupe, worker: task.Worker}
		}
		outcomes[id].Add(task.Result, model.KeyIndex)
	}
	return outcomes
}

// Change is what it does to its table, as yet in no commit.
func (o *Outcome) Change() catalog.Change {
	return catalog.Change{Table: o.Task.Table, Added: o.Added, Removed: o.Removed}
}

// ApplyTo gives a table the new runs, in the indexes that the model still has: on top of its own, or after a Whole task, instead of them.
func (o *Outcome) ApplyTo(p *plan.Draft, stored *catalog.Table) {
	if o.Task.Whole || stored.Indexes == nil {
		stored.Indexes = map[string]catalog.Runs{}
	}
	for index, runs := range o.Indexes {
		if p.Model().TableByID(stored.ID).HasIndex(index) {
			stored.Indexes[index] = slices.Concat(stored.Indexes[index], runs)
		}
	}
	stored.Rows += o.Growth
	stored.Near = o.worker
}
