// Package hook runs the calls and commands under `after` in the model, when the tables that they follow have new data.
//
// Invariants:
//
//  1. A hook has at most one job. All data that comes while it runs leads to one more run.
//  2. It starts only once the data can be seen: in documents, or in the replica that it follows.
package hook

import (
	"cmp"
	"slices"
	"time"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/scheduler"
	"dossier/coordinator/state"
	"dossier/model"
)

const longestRetry = 10 * time.Minute

// Work opens the hooks' jobs.
var Work = scheduler.Work{
	Advance: openJobs,
	Jobs:    scheduler.Kinds{catalog.HookJob: {Conclude: succeed, Abandon: retry, GiveUp: fail}},
}

// NoteNewData is told of rows that have changed in a table or, with a replica, have arrived there.
func NoteNewData(p *plan.Draft, t *model.Table, in *model.Replica) {
	for _, a := range p.Model().Hooks {
		if p.Model().Replica(a.Replica) != in || !a.Follows(t) {
			continue
		}
		key := model.Fold(a.Name)
		if due := p.Hooks.Get(key); due != nil && slices.Contains(due.Tables, t.Name) {
			continue
		}
		due := cmp.Or(p.Hooks.Edit(key), &catalog.HookState{})
		due.Tables = append(due.Tables, t.Name)
		due.Commit, due.At = cmp.Or(due.Commit, p.Cluster.Commit), cmp.Or(due.At, p.Now)
		p.Hooks.Put(key, due)
	}
}

// FollowModel is called when a new model has come into force.
func FollowModel(p *plan.Draft, before *model.Model) {
	for _, a := range before.Hooks {
		if p.Model().Hook(a.Name) == nil {
			p.Hooks.Delete(model.Fold(a.Name))
		}
	}
	for job := range p.Jobs.All() {
		if job.Kind != catalog.HookJob {
			continue
		}
		if p.Model().Hook(job.Subject) == nil {
			scheduler.EndJob(p, job, "cancelled, since the model no longer has it")
		} else {
			p.Jobs.Edit(job.ID).Model = p.Cluster.Model // so that its next attempt gets a corrected URL or command
		}
	}
}

func openJobs(p *plan.Draft) {
	for _, a := range p.Model().Hooks {
		due := p.Hooks.Get(model.Fold(a.Name))
		if due == nil || due.Tables == nil || p.Now.Sub(due.RanAt) < a.Every || p.HasJob(catalog.HookJob, a.Name) || isArriving(p, a, due) {
			continue
		}
		job := scheduler.OpenJob(p, catalog.HookJob, a.Name)
		job.Asked = true
		scheduler.AddTask(p, job, catalog.Task{Lane: catalog.OutsideLane, Hook: &catalog.HookTask{Tables: due.Tables}})
		p.Hooks.Put(model.Fold(a.Name), &catalog.HookState{RanAt: p.Now, Failed: due.Failed})
	}
}

// isArriving reports whether the new data is still on its way. In a replica, that includes the hook's other tables that were due by then.
func isArriving(p *plan.Draft, a *model.Hook, due *catalog.HookState) bool {
	replica := p.Model().Replica(a.Replica)
	if replica == nil {
		return p.Pending.Any(func(d *catalog.Delivery) bool { return d.Status == catalog.Committed && d.Commit == due.Commit })
	}
	return slices.ContainsFunc(p.Model().Connectors, func(c *model.Connector) bool {
		stored := p.Connectors.Get(c.Name)
		return c.Replica == replica && c.Table != nil && a.Follows(c.Table) && !stored.Paused && (stored.Error != "" || !stored.NextAt.After(due.At))
	})
}

func succeed(p *plan.Draft, job *catalog.Job, tasks []*catalog.Task) {
	job = p.Jobs.Edit(job.ID)
	job.Output = tasks[0].Result.Output
	p.Hooks.Edit(model.Fold(job.Subject)).Failed = 0
	scheduler.EndJob(p, job, "")
}

// retry follows a call or command that has run and failed. It has as many more tries as the model gives it.
func retry(p *plan.Draft, job *catalog.Job, problem *catalog.Problem) {
	job = p.Jobs.Edit(job.ID)
	job.Output = problem.Output
	task := p.Tasks.Edit(state.TaskKey(job.ID, 0))
	if task.Failures >= p.Model().Hook(job.Subject).Retries {
		fail(p, job, problem.Reason+", and it has no retries left")
		return
	}
	task.FailedOn, task.Error = task.Worker, problem.Reason
	task.NotBefore = p.RetryAt(2*task.Failures, time.Second, longestRetry)
	task.Failures++
}

func fail(p *plan.Draft, job *catalog.Job, cause string) {
	p.Hooks.Edit(model.Fold(job.Subject)).Failed = job.ID
	scheduler.EndJob(p, job, cause)
}
