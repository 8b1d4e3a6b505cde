// Package view plans the work that runs SQL: materialised views, and checks.
//
// A view that follows its inputs changes in their own commits; see following.go. A refresh is a job of its own, for a view with `every`,
// and for one that is stale, damaged or asked for. One task runs its query whole, and dedupe tasks then compare the rows with those that it had.
//
// Invariants:
//
//  1. At every commit, a view that follows its inputs has exactly their rows, or else is marked as stale.
//  2. A view is worked out from its inputs as of one commit, after the views that it reads, and by one job at a time.
//  3. A view that fails keeps its rows as they were.
package view

import (
	"fmt"
	"slices"
	"time"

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
		Failed: func(p *plan.Draft, task *catalog.Task) {
			if problem := KeepsFailing(p, task); problem != nil && !p.Jobs.Get(task.Job).Repairs {
				EndRefresh(p, p.Jobs.Get(task.Job), problem)
			}
		},
		Cancel: func(p *plan.Draft, job *catalog.Job, by string) {
			EndRefresh(p, job, &catalog.Problem{Reason: "its refresh was cancelled by " + by})
		},
	}},
}

// Refresh has a view worked out as soon as it can be.
func Refresh(p *plan.Draft, c *plan.Refresh) error {
	t, err := materialised(p, c.View)
	if err == nil {
		p.EditTable(t.ID).Asked = true
	}
	return err
}

func materialised(p *plan.Draft, name string) (*model.Table, error) {
	t := p.Model().Relation(name)
	if t == nil || t.View == nil || !t.View.Materialize {
		return nil, plan.Refuse(plan.NotFound, "the model has no materialised view %q; see `dossier views`", name)
	}
	return t, nil
}

func openDueRefreshes(p *plan.Draft) {
	for _, t := range p.Model().Views {
		if !t.View.Materialize {
			continue
		}
		if p.HasVersion(2) && p.Table(t.ID).StaleSince.IsZero() && inputsHaveChanged(p.State, t) {
			p.EditTable(t.ID).StaleSince = p.Now
		}
		if !p.IsBeingAltered(t.ID) && !p.HasJob(catalog.RefreshJob, t.Name) && (isDue(p, t) || p.Table(t.ID).Asked) {
			OpenRefresh(p, t)
		}
	}
}

func isDue(p *plan.Draft, t *model.Table) bool {
	stored := p.Table(t.ID)
	if !stored.RetryAt.IsZero() && !stored.RetryAt.After(p.Now) {
		return true
	}
	if t.View.Every > 0 {
		return p.Now.Sub(stored.TriedAt) >= t.View.Every
	}
	if t.View.Plan != nil && t.View.Plan.ReadsClock && p.Now.Truncate(time.Hour).After(stored.TriedAt) {
		return true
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
	stored.Asked, stored.Behind, stored.RetryAt = false, 0, time.Time{}
	concludeRefresh(p, job, nil)
}

// pin makes a task with copies of the records that some SQL reads, and counts their rows.
// Pin gives the files that a query for a table or view reads, and counts their rows.
func Pin(p *plan.Draft, m *model.Model, subject *model.Table, reads []string, stored func(int) *catalog.Table) (task *catalog.QueryTask, rows int64) {
	task = &catalog.QueryTask{Table: subject.ID, Commit: p.Cluster.Commit, Tables: map[int]*catalog.Table{}}
	for _, t := range m.Inputs(reads) {
		all := stored(t.ID)
		task.Tables[t.ID] = pinTable(m, reads, t, all)
		history, _ := catalog.Totals(task.Tables[t.ID].History)
		rows += all.Rows + history
	}
	return task, rows
}

func pinTable(m *model.Model, reads []string, t *model.Table, stored *catalog.Table) *catalog.Table {
	pinned := &catalog.Table{ID: t.ID}
	pinned.Indexes = map[string]catalog.Runs{model.KeyIndex: slices.Clone(stored.Indexes[model.KeyIndex])}
	if m.ReadsHistory(reads, t) {
		pinned.History, pinned.Reverted = slices.Clone(stored.History), stored.Reverted
	}
	return pinned
}

func laneFor(p *plan.Draft, rows int64, onSpark bool) catalog.Lane {
	if onSpark {
		return catalog.BulkLane
	}
	return scheduler.LaneFor(p, rows)
}

// AddQuery adds the first phase of a refresh to a job. The function stored gives the records of the view's inputs.
func AddQuery(p *plan.Draft, job *catalog.Job, t *model.Table, through uint64, stored func(int) *catalog.Table) {
	task, rows := Pin(p, p.ModelAt(job.Model), t, t.View.Reads, stored)
	task.Through, task.Spark = through, t.View.Engine == model.SparkEngine
	scheduler.AddTask(p, p.Jobs.Edit(job.ID), catalog.Task{Lane: laneFor(p, rows, task.Spark), Near: p.Table(t.ID).Near, Refresh: task})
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

// concludeRefresh is called after each phase, and tells from the tasks so far which comes next.
func concludeRefresh(p *plan.Draft, job *catalog.Job, tasks []*catalog.Task) {
	m := p.ModelAt(job.Model)
	t := m.TableByID(job.Tables[0])
	switch len(tasks) {
	case 0:
		// Commits change a view that follows its inputs, and so must wait from the start. For any other they need not.
		if !t.Follows() || scheduler.Lock(p, job, WithFollowers(p, job.Tables)) {
			AddQuery(p, job, t, inputsThrough(p.State, t), p.Table)
		}
		return
	case 1:
		before := p.Table(t.ID).Indexes[model.KeyIndex]
		if job.Repairs {
			before = nil
		}
		AddDedupe(p, job, tasks[0], before)
		return
	}
	o := dedupe.OutcomesOf(tasks)[t.ID]
	if problem := RepeatedKeys(t, o); problem != nil {
		EndRefresh(p, job, problem)
		return
	}
	changes := len(o.Added)+len(o.Removed) > 0
	// A repair cannot tell what has changed, so the views after it catch up by themselves.
	if changes && !job.Repairs {
		updated := *p.Table(t.ID)
		o.ApplyTo(p, &updated)
		if !Follow(p, job, tasks, Update{Tables: map[int]*catalog.Table{t.ID: &updated}, Changes: []catalog.Change{o.Change()}}) {
			return
		}
	}
	stored := p.EditTable(t.ID)
	stored.UpdatedAt = p.Now
	if job.Repairs {
		stored.Current = catalog.Current{}
	}
	if changes {
		p.Cluster.Commit++
		if !job.Repairs {
			Publish(p, job, tasks)
		}
		stored.Changed = p.Cluster.Commit
		change := o.Change()
		change.Commit, change.After = p.Cluster.Commit, stored.Through
		change.Deliveries = deliveriesBehind(p, m, t, tasks[0].Refresh)
		o.ApplyTo(p, stored)
		snapshot.NoteChange(p, change)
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
	stored := p.EditTable(job.Tables[0])
	if first := p.Tasks.Get(state.TaskKey(job.ID, 0)); first != nil {
		stored.ReadAt, stored.Through = first.Refresh.Commit, first.Refresh.Through
	}
	stored.TriedAt, stored.Problem = p.Now, problem
	failure := ""
	switch {
	case problem == nil && p.HasVersion(2) && inputsHaveChanged(p.State, p.ModelAt(job.Model).TableByID(stored.ID)):
		stored.StaleSince = job.OpenedAt
	case problem == nil:
		stored.StaleSince = time.Time{}
	case problem.Passing && !stored.StaleSince.IsZero():
		stored.RetryAt = RetryAt(p, job, 0)
	}
	if problem != nil {
		failure = problem.Error()
		damage.FailRepair(p, stored.ID, failure+"; see `dossier views`")
	}
	scheduler.EndJob(p, job, failure)
}
