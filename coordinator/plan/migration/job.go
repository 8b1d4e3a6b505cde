package migration

import (
	"fmt"
	"maps"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/damage"
	"dossier/coordinator/plan/dedupe"
	"dossier/coordinator/plan/delivery"
	"dossier/coordinator/plan/scheduler"
	"dossier/coordinator/plan/snapshot"
	"dossier/coordinator/plan/view"
	"dossier/model"
)

// Work starts the migration once nothing is ahead of it.
var Work = scheduler.Work{
	Advance: openJob,
	Jobs: scheduler.Kinds{catalog.MigrateJob: {
		Conclude: conclude,
		Abandon:  func(p *plan.Draft, _ *catalog.Job, problem *catalog.Problem) { Refuse(p, problem) },
		Cancel: func(p *plan.Draft, _ *catalog.Job, by string) {
			Refuse(p, &catalog.Problem{Reason: "it was cancelled by " + by})
		},
		GiveUp: func(p *plan.Draft, _ *catalog.Job, cause string) {
			Refuse(p, &catalog.Problem{Reason: "deriving the tables failed: " + cause + "; see the node's log"})
		},
	}},
}

func isAffected(p *plan.Draft, d *catalog.Delivery) bool {
	return d.Status == catalog.Accepted && slices.ContainsFunc(d.Tables(), p.IsBeingAltered)
}

func openJob(p *plan.Draft) {
	proposal := p.Proposal()
	if proposal == nil || p.JobOfKind(catalog.MigrateJob) != nil {
		return
	}
	// A delivery that goes first may bring the field of a new column.
	if proposal.Diff.Widen != nil {
		if now := compare(p.State, proposal.Model); !slices.Equal(now.Widen, proposal.Diff.Widen) {
			proposal = p.Models.Edit(proposal.Version)
			proposal.Diff = now
		}
	}
	// A delivery that waits for a view may never pass under the old model, and the new one may be the remedy.
	for d := range p.Pending.All() {
		if d.Retries > 0 && d.ID <= proposal.After && isAffected(p, d) {
			proposal = p.Models.Edit(proposal.Version)
			proposal.After = d.ID - 1
		}
	}
	goesFirst := func(d *catalog.Delivery) bool {
		return d.ID <= proposal.After && isAffected(p, d)
	}
	if p.Pending.Any(goesFirst) || p.Jobs.Any(func(job *catalog.Job) bool { return slices.ContainsFunc(job.Tables, p.IsBeingAltered) }) {
		return
	}
	for d := range p.Pending.All() {
		if isAffected(p, d) && !d.Reverting && (d.Model != 0 || d.Job != 0) && !d.IsWrapped() {
			if job := p.Jobs.Get(d.Job); job != nil {
				delivery.DropJob(p, job, "it starts over under the new model")
			}
			delivery.DropRows(p.Pending.Edit(d.ID))
		}
	}
	job := scheduler.OpenJob(p, catalog.MigrateJob, fmt.Sprintf("model %d", proposal.Version))
	job.Model, job.Tables = proposal.Version, proposal.Diff.Altered
	delivery.AddRereading(p, job, proposal.Diff.Derive)
	if job.Tasks == 0 {
		conclude(p, job, nil)
	}
}

// derivation is what a migration's finished tasks have made so far.
type derivation struct {
	p        *plan.Draft
	next     *catalog.ModelVersion
	job      *catalog.Job
	tasks    []*catalog.Task
	history  map[int][]catalog.File
	outcomes map[int]*dedupe.Outcome
}

// conclude is called after each phase, and tells from the tasks so far which comes next.
func conclude(p *plan.Draft, job *catalog.Job, tasks []*catalog.Task) {
	d := derivation{p, p.Proposal(), job, tasks, map[int][]catalog.File{}, dedupe.OutcomesOf(tasks)}
	for _, task := range tasks {
		if task.Convert != nil {
			d.history[task.Convert.Table] = append(d.history[task.Convert.Table], task.Result.History...)
		}
	}
	// A commit to an input would change a view while it gets its new index.
	if !scheduler.Lock(p, job, d.next.Diff.Reindex) || d.dedupeTables() {
		return
	}
	if !scheduler.Lock(p, job, d.mustStay()) || d.makeNextView() {
		return
	}
	if loss := d.emptied(); loss != "" {
		Refuse(p, &catalog.Problem{Reason: loss + orConfirm})
		return
	}
	scheduler.EndJob(p, job, "")
	if d.next.Trial {
		d.compareDocuments()
	} else {
		d.activate()
	}
}

// compareDocuments ends a trial. Its jobs pin the tables that it has made, and hold nothing up.
func (d derivation) compareDocuments() {
	tried := d.p.Models.Edit(d.next.Version)
	for _, name := range tried.Diff.Rebuild {
		if served := d.p.Documents.Get(name); served != nil && served.Built {
			tried.Comparisons = append(tried.Comparisons, snapshot.OpenComparison(d.p, tried, name, d.table))
		}
	}
	tried.Status, d.p.Cluster.Proposed = catalog.Refused, 0
}

// mustStay lists what no commit may change from the making of the first view until the model is in force.
func (d derivation) mustStay() []int {
	ids := slices.Clone(d.next.Diff.Altered)
	for _, t := range d.next.Model.Views {
		if t.Follows() && slices.Contains(d.next.Diff.Refresh, t.ID) {
			for _, input := range d.next.Model.Inputs(t.View.Reads) {
				ids = append(ids, input.ID)
			}
		}
	}
	return ids
}

// dedupeTables adds the tasks that follow the converts, and reports whether it has.
func (d derivation) dedupeTables() bool {
	if slices.ContainsFunc(d.tasks, func(t *catalog.Task) bool { return t.Convert == nil }) {
		return false
	}
	var tables []catalog.DedupeTask
	for _, id := range slices.Sorted(maps.Keys(d.history)) {
		tables = append(tables, damage.ReplayAfter(d.p, d.tasks, id, d.history[id]))
	}
	for _, id := range d.next.Diff.Reindex {
		if stored := d.p.Table(id).Indexes[model.KeyIndex]; len(stored) > 0 {
			tables = append(tables, catalog.DedupeTask{Table: id, Whole: true, Stored: stored})
		}
	}
	dedupe.AddTasks(d.p, d.job, tables...)
	return len(tables) > 0
}

// makeNextView adds the next phase of the first view that is not done, or refuses the model for it. It reports whether there is such a view.
func (d derivation) makeNextView() bool {
	for _, id := range d.next.Diff.Refresh {
		t := d.next.Model.TableByID(id)
		query := slices.IndexFunc(d.tasks, func(task *catalog.Task) bool { return task.Refresh != nil && task.Refresh.Table == id })
		switch {
		case query < 0:
			view.AddQuery(d.p, d.job, t, 0, d.table)
		case d.outcomes[id] == nil:
			view.AddDedupe(d.p, d.job, d.tasks[query], nil)
		case view.RepeatedKeys(t, d.outcomes[id]) != nil:
			Refuse(d.p, view.RepeatedKeys(t, d.outcomes[id]))
		default:
			continue
		}
		return true
	}
	return false
}

// table gives a table's record as it will be under the new model.
func (d derivation) table(id int) *catalog.Table {
	stored := *d.p.Table(id)
	if slices.Contains(d.next.Diff.Derive, id) {
		stored.Current, stored.History = catalog.Current{}, d.history[id]
	}
	if o := d.outcomes[id]; o != nil {
		stored.Current = catalog.Current{Rows: max(stored.Rows, o.Growth), Indexes: o.Indexes}
	}
	return &stored
}
