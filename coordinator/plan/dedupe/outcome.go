package dedupe

import (
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/model"
)

// Outcome is what a job's dedupe tasks have made of one table.
type Outcome struct {
	catalog.Change
	// Task is the first of them. All differ only in their ranges and files.
	Task *catalog.DedupeTask
	// Indexes has the new runs.
	Indexes map[string]catalog.Runs
	// These are the sums of the fields of catalog.Result with the same names.
	Growth, InScope, SendersRows, SplitGroups, Outdated int64
	Turnover                                            []catalog.Turnover
	Counts                                              map[uint64]catalog.Counts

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
			outcomes[id] = &Outcome{
				Change: catalog.Change{Table: id}, Task: task.Dedupe, worker: task.Worker,
				Indexes: map[string]catalog.Runs{}, Counts: map[uint64]catalog.Counts{},
			}
		}
		outcomes[id].add(task.Result)
	}
	return outcomes
}

func (o *Outcome) add(result *catalog.Result) {
	o.Added = append(o.Added, result.Added...)
	o.Removed = append(o.Removed, result.Removed...)
	o.Growth += result.Growth
	o.InScope += result.InScope
	o.SendersRows += result.SendersRows
	o.SplitGroups += result.SplitGroups
	o.Outdated += result.Outdated
	for scope, rows := range result.Turnover {
		if scope == len(o.Turnover) {
			o.Turnover = append(o.Turnover, catalog.Turnover{})
		}
		o.Turnover[scope].Before += rows.Before
		o.Turnover[scope].After += rows.After
	}
	for id, counts := range result.Counts {
		o.Counts[id] = o.Counts[id].Plus(counts)
	}
	for index, run := range result.Runs {
		// In the key's index the tasks' files follow one another, and make one run. In any other they overlap, so each is a run.
		if runs := o.Indexes[index]; index == model.KeyIndex && len(runs) > 0 {
			runs[0] = slices.Concat(runs[0], run)
		} else if len(run) > 0 {
			o.Indexes[index] = append(runs, run)
		}
	}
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
