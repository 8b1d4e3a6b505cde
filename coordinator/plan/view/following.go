package view

import (
	"maps"
	"slices"
	"time"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/scheduler"
	"dossier/coordinator/plan/snapshot"
	"dossier/model"
)

// A job that changes tables or a view takes the views that follow them into its own commit:
//
//  1. When its own runs are ready, it locks what it changes and all those views. Any other job
//     that changes one of their inputs needs one of the same locks, so from here on the inputs stay as they are.
//  2. One task works out the views' new runs, from the tables as they will be. It is left out if no row has changed.
//  3. One entry publishes the job's runs and the views'.
//
// Until the cluster has version 2 of the state, views catch up afterwards, by refreshes of their own.

// Update is what a job is about to publish.
type Update struct {
	// Tables has its tables as they will be, and Changes an entry for each.
	Tables  map[int]*catalog.Table
	Changes []catalog.Change
	// Trial says that it will publish nothing, and so needs no locks.
	Trial bool
}

func followersOf(p *plan.Draft, ids []int) []*model.Table {
	if !p.HasVersion(2) {
		return nil
	}
	return p.Model().Followers(ids)
}

// WithFollowers adds to some tables and views those that follow them.
func WithFollowers(p *plan.Draft, ids []int) []int {
	ids = slices.Clone(ids)
	for _, t := range followersOf(p, ids) {
		ids = append(ids, t.ID)
	}
	return ids
}

func followTaskIn(tasks []*catalog.Task) *catalog.Task {
	if len(tasks) > 0 && tasks[len(tasks)-1].Follow != nil {
		return tasks[len(tasks)-1]
	}
	return nil
}

// Follow is steps 1 and 2, and reports whether they are done. If not, the job's Conclude is called again.
func Follow(p *plan.Draft, job *catalog.Job, tasks []*catalog.Task, update Update) (done bool) {
	if followTaskIn(tasks) != nil {
		return true
	}
	if !update.Trial && !scheduler.Lock(p, job, WithFollowers(p, job.Tables)) {
		return false
	}
	task, m := PinFollowers(p, job.Tables), p.Model()
	rows, needed := catalog.RowsOf(update.Changes), len(task.Stale) > 0
	needed = needed || (rows > 0 && len(task.Views) > 0)
	task.Changes, task.Updated = update.Changes, map[int]*catalog.Table{}
	for _, id := range task.Views {
		view := m.TableByID(id).View
		for _, input := range m.Inputs(view.Reads) {
			if updated := update.Tables[input.ID]; updated != nil {
				task.Updated[input.ID] = pinForView(m, view, input, updated, task.Updated[input.ID])
				needed = needed || m.ReadsHistory(view.Reads, input)
			}
			if !view.Plan.IsIncremental() || slices.Contains(task.Stale, id) {
				rows += p.Table(input.ID).Rows
			}
		}
	}
	if !needed {
		return true
	}
	// The model may have changed since the job opened, though not for the job's own tables.
	job = p.Jobs.Edit(job.ID)
	job.Model = p.Cluster.Model
	scheduler.AddTask(p, job, catalog.Task{Lane: laneFor(p, rows, task.Spark), Near: p.Table(task.Views[0]).Near, Follow: &task})
	return false
}

// PinFollowers makes a task, with no changes yet, for the views that follow these tables.
func PinFollowers(p *plan.Draft, ids []int) catalog.FollowTask {
	task, m := catalog.FollowTask{Tables: map[int]*catalog.Table{}, Commit: p.Cluster.Commit}, p.Model()
	for _, t := range followersOf(p, ids) {
		task.Views = append(task.Views, t.ID)
		if isStale(p.State, t) {
			task.Stale = append(task.Stale, t.ID)
		}
		task.Spark = task.Spark || t.View.Engine == model.SparkEngine
		for _, read := range append(m.Inputs(t.View.Reads), t) {
			task.Tables[read.ID] = pinForView(m, t.View, read, p.Table(read.ID), task.Tables[read.ID])
		}
	}
	return task
}

// pinForView copies what a view needs of one record: the indexes of its plan too. It keeps what other views have pinned, if any.
func pinForView(m *model.Model, view *model.View, t *model.Table, stored, earlier *catalog.Table) *catalog.Table {
	pinned := pinTable(m, view.Reads, t, stored)
	pinned.Rows = stored.Rows
	for _, l := range view.Plan.Lookups() {
		if l.Table == t {
			pinned.Indexes[l.Index.ID] = slices.Clone(stored.Indexes[l.Index.ID])
		}
	}
	if earlier != nil {
		maps.Copy(pinned.Indexes, earlier.Indexes)
		if earlier.History != nil {
			pinned.History, pinned.Reverted = earlier.History, earlier.Reverted
		}
	}
	return pinned
}

// Publish is the views' part of step 3. Call it when the commit has its number, and before the job's own tables are changed.
func Publish(p *plan.Draft, job *catalog.Job, tasks []*catalog.Task) {
	task, m := followTaskIn(tasks), p.Model()
	if task == nil {
		for _, t := range followersOf(p, job.Tables) {
			noteCurrent(p, p.EditTable(t.ID))
		}
		return
	}
	for _, id := range task.Follow.Views {
		t, stored := m.TableByID(id), p.EditTable(id)
		// Only a repair can change an input without a lock.
		wasRepaired := slices.ContainsFunc(m.Inputs(t.View.Reads), func(input *model.Table) bool {
			return task.Follow.Commit < p.Table(input.ID).Changed && p.Table(input.ID).Changed < p.Cluster.Commit
		})
		var problem *catalog.Problem
		if at := slices.IndexFunc(task.Result.Views, func(u catalog.ViewUpdate) bool { return u.Table == id }); at >= 0 {
			problem = task.Result.Views[at].Problem
			stored.Problem, stored.TriedAt, stored.Near = problem, p.Now, task.Worker
			apply(p, t, task.Result.Views[at], deliveriesTo(p, job, m.Ancestors(t.View.Reads)))
		}
		switch since := stored.StaleSince; {
		case wasRepaired: // it stays behind, and so gets a refresh
		case problem != nil:
			noteCurrent(p, stored)
			stored.StaleSince = earliest(since, p.Now)
		default:
			noteCurrent(p, stored)
		}
	}
}

func earliest(since, now time.Time) time.Time {
	if since.IsZero() {
		return now
	}
	return since
}

func noteCurrent(p *plan.Draft, stored *catalog.Table) {
	stored.ReadAt, stored.Through, stored.Behind = p.Cluster.Commit, p.Cluster.Commit, 0
	stored.StaleSince, stored.RetryAt = time.Time{}, time.Time{}
}

func apply(p *plan.Draft, t *model.Table, update catalog.ViewUpdate, deliveries []uint64) {
	if update.Problem != nil {
		return
	}
	stored := p.EditTable(t.ID)
	stored.UpdatedAt = p.Now
	if len(update.Added)+len(update.Removed) == 0 {
		return
	}
	if update.Whole {
		stored.Indexes = nil
	}
	stored.Current = stored.With(update.Runs, update.Growth)
	maps.DeleteFunc(stored.Indexes, func(index string, _ catalog.Runs) bool { return !t.HasIndex(index) })
	stored.Changed = p.Cluster.Commit
	update.Commit, update.After, update.Deliveries = p.Cluster.Commit, stored.Through, deliveries
	snapshot.NoteChange(p, update.Change)
}

// deliveriesTo lists the job's deliveries that have rows for any of the tables.
func deliveriesTo(p *plan.Draft, job *catalog.Job, tables []*model.Table) []uint64 {
	return slices.DeleteFunc(slices.Clone(job.Deliveries), func(id uint64) bool {
		return !slices.ContainsFunc(tables, func(t *model.Table) bool { return slices.Contains(p.Pending.Get(id).Tables(), t.ID) })
	})
}

const (
	firstRetry   = time.Second
	longestRetry = time.Minute
)

// RetryAt is when to try again what a job could not finish. Others wait while it has its locks, so they first get as long as it had.
func RetryAt(p *plan.Draft, job *catalog.Job, retries int) time.Time {
	return p.RetryAt(retries, firstRetry, longestRetry).Add(min(p.Now.Sub(job.OpenedAt), time.Hour))
}

// KeepsFailing gives the problem of a task that has failed twice while its job has locks, which it should then give up. It is nil for any other.
func KeepsFailing(p *plan.Draft, task *catalog.Task) *catalog.Problem {
	if task.Failures < 2 || task.Crashes > 0 || len(p.Jobs.Get(task.Job).Locks) == 0 {
		return nil
	}
	return &catalog.Problem{Reason: "a view could not be worked out", Output: task.Error, Passing: true}
}
