// Package view plans the work that runs SQL: refreshes of materialised views, and checks.
//
// A refresh has two phases. One task runs the view's query whole, and then dedupe tasks compare its rows with those
// that the view had. So its cost follows its inputs, but only the rows that changed reach documents.
//
// Invariants:
//
//  1. A view has at most one refresh, which reads its inputs as of one commit.
//  2. A view that follows its inputs is refreshed after the views that it reads.
//  3. A refresh that fails leaves the view's rows as they were.
package view

import (
	"fmt"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/damage"
	"dossier/coordinator/plan/dedupe"
	"dossier/coordinator/plan/scheduler"
	"dossier/coordinator/plan/snapshot"
	"dossier/coordinator/state"
	"dossier/model"
)

// Refreshes keeps materialised views up to date.
var Refreshes = scheduler.Work{
	Advance: openDueRefreshes,
	Jobs: scheduler.Kinds{catalog.RefreshJob: {
		Conclude: concludeRefresh,
		Abandon:  EndRefresh,
		Cancel: func(p *plan.Draft, job *catalog.Job, by string) {
			EndRefresh(p, job, &catalog.Problem{Reason: "its refresh was cancelled by " + by})
		},
	}},
}

// Refresh has a view worked out as soon as it can be.
func Refresh(p *plan.Draft, c *plan.Refresh) error {
	t := p.Model().Relation(c.View)
	if t == nil || t.View == nil || !t.View.Materialize {
		return plan.Refuse(plan.NotFound, "the model has no materialised view %q; see `dossier views`", c.View)
	}
	p.EditTable(t.ID).Asked = true
	return nil
}

func openDueRefreshes(p *plan.Draft) {
	for _, t := range p.Model().Views {
		if t.View.Materialize && !p.IsBeingAltered(t.ID) && !p.HasJob(catalog.RefreshJob, t.Name) && (isDue(p, t) || p.Table(t.ID).Asked) {
			OpenRefresh(p, t)
		}
	}
}

func isDue(p *plan.Draft, t *model.Table) bool {
	stored := p.Table(t.ID)
	if t.View.Every > 0 {
		return p.Now.Sub(stored.TriedAt) >= t.View.Every
	}
	// It waits until the views that it reads have the commit at which it fell behind. Waiting for the latest could last for ever.
	if stored.Behind == 0 && inputsHaveChanged(p.State, t) {
		stored = p.EditTable(t.ID)
		stored.Behind = p.Cluster.Commit
	}
	return stored.Behind != 0 && inputsThrough(p.State, t) >= stored.Behind
}

// OpenRefresh starts a refresh now. If the view has damaged files, that is also their repair.
func OpenRefresh(p *plan.Draft, t *model.Table) {
	job, stored := scheduler.OpenJob(p, catalog.RefreshJob, t.Name), p.EditTable(t.ID)
	job.Tables, job.Engine = []int{t.ID}, t.View.Engine
	job.Repairs = len(damage.Of(p, t.ID)) > 0
	stored.Asked, stored.Behind = false, 0
	AddQuery(p, job, t, inputsThrough(p.State, t), p.Table)
}

// pin makes a task with copies of the records that some SQL reads, and counts their rows.
func pin(p *plan.Draft, m *model.Model, subject *model.Table, reads []string, stored func(int) *catalog.Table) (task *catalog.QueryTask, rows int64) {
	task = &catalog.QueryTask{Table: subject.ID, Commit: p.Cluster.Commit, Tables: map[int]*catalog.Table{}}
	for _, t := range m.Expanded(reads) {
		if !t.IsStored() {
			reads = slices.Concat(reads, t.View.Reads)
		}
	}
	for _, t := range m.Inputs(reads) {
		all, pinned := stored(t.ID), &catalog.Table{ID: t.ID}
		pinned.Indexes = map[string]catalog.Runs{model.KeyIndex: slices.Clone(all.Indexes[model.KeyIndex])}
		if slices.Contains(reads, model.HistoryPrefix+model.Fold(t.Name)) {
			pinned.History, pinned.Reverted = slices.Clone(all.History), all.Reverted
		}
		task.Tables[t.ID] = pinned
		history, _ := catalog.Totals(pinned.History)
		rows += all.Rows + history
	}
	return task, rows
}

// AddQuery adds the first phase of a refresh to a job. The function stored gives the records of the view's inputs.
func AddQuery(p *plan.Draft, job *catalog.Job, t *model.Table, through uint64, stored func(int) *catalog.Table) {
	task, rows := pin(p, p.ModelAt(job.Model), t, t.View.Reads, stored)
	task.Through, task.Spark = through, t.View.Engine == model.SparkEngine
	lane := scheduler.LaneFor(p, rows)
	if task.Spark {
		lane = catalog.BulkLane
	}
	scheduler.AddTask(p, p.Jobs.Edit(job.ID), catalog.Task{Lane: lane, Near: p.Table(t.ID).Near, Refresh: task})
}

// AddDedupe adds the second phase, which compares the query's rows with the stored ones.
func AddDedupe(p *plan.Draft, job *catalog.Job, query *catalog.Task, stored catalog.Runs) {
	dedupe.AddTasks(p, job, catalog.DedupeTask{
		Table: query.Refresh.Table, Whole: true, Replay: true, History: query.Result.History, Stored: stored, Count: []uint64{catalog.ViewDelivery},
	})
}

// RepeatedKeys finds the fault of a query that gives several rows for one key.
func RepeatedKeys(t *model.Table, o *dedupe.Outcome) *catalog.Problem {
	repeated := o.Counts[catalog.ViewDelivery].Superseded
	if repeated == 0 {
		return nil
	}
	return &catalog.Problem{Reason: fmt.Sprintf("view %s gives %d rows whose key another row has; group by its key, or declare a longer one", t.Name, repeated)}
}

func concludeRefresh(p *plan.Draft, job *catalog.Job, tasks []*catalog.Task) {
	m := p.ModelAt(job.Model)
	t, query := m.TableByID(job.Tables[0]), tasks[0]
	if len(tasks) == 1 {
		before := p.Table(t.ID).Indexes[model.KeyIndex]
		if job.Repairs {
			before = nil
		}
		AddDedupe(p, job, query, before)
		return
	}
	o := dedupe.OutcomesOf(tasks)[t.ID]
	if problem := RepeatedKeys(t, o); problem != nil {
		EndRefresh(p, job, problem)
		return
	}
	stored := p.EditTable(t.ID)
	stored.UpdatedAt = p.Now
	if job.Repairs {
		stored.Current = catalog.Current{}
	}
	if len(o.Added)+len(o.Removed) > 0 {
		p.Cluster.Commit++
		stored.Changed = p.Cluster.Commit
		o.Commit, o.After = p.Cluster.Commit, stored.Through
		o.Deliveries = deliveriesBehind(p, m, t, query.Refresh)
		o.ApplyTo(p, stored)
		snapshot.NoteChange(p, o.Change)
	}
	if job.Repairs {
		snapshot.NoteUnknownChange(p, t.ID)
	}
	EndRefresh(p, job, nil)
}

// deliveriesBehind lists the pending deliveries that a refresh is the first to have seen.
func deliveriesBehind(p *plan.Draft, m *model.Model, t *model.Table, query *catalog.QueryTask) (ids []uint64) {
	read := m.Ancestors(t.View.Reads)
	for d := range p.Pending.All() {
		isNew := d.Commit > p.Table(t.ID).Through && d.Commit <= query.Commit
		if isNew && slices.ContainsFunc(read, func(input *model.Table) bool { return slices.Contains(d.Tables(), input.ID) }) {
			ids = append(ids, d.ID)
		}
	}
	return ids
}

// EndRefresh takes the problem of one that has failed, or nil. Either way the view counts
// as done until its inputs change again, since deliveries would otherwise wait for ever.
func EndRefresh(p *plan.Draft, job *catalog.Job, problem *catalog.Problem) {
	query, stored := p.Tasks.Get(state.TaskKey(job.ID, 0)).Refresh, p.EditTable(job.Tables[0])
	stored.ReadAt, stored.Through = query.Commit, query.Through
	stored.TriedAt, stored.Problem = p.Now, problem
	failure := ""
	if problem != nil {
		failure = problem.Error()
		damage.FailRepair(p, stored.ID, failure+"; see `dossier views`")
	}
	scheduler.EndJob(p, job, failure)
}
