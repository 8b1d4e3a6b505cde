package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"dossier/catalog"
	"dossier/coordinator/state"
	"dossier/model"
)

const lastAfterRetry = 10 * time.Minute

// noteNewData is told of rows that have changed in a table, or arrived in its replica.
func (p *planner) noteNewData(t *model.Table, in *model.Replica) {
	for _, a := range p.Model().Afters {
		if p.Model().Replica(a.Replica) != in || !a.Follows(t) {
			continue
		}
		if sequel := p.Hooks.Get(model.Fold(a.Name)); sequel == nil || !slices.Contains(sequel.Tables, t.Name) {
			sequel = cmp.Or(p.Hooks.Edit(model.Fold(a.Name)), &catalog.HookState{})
			sequel.Tables, sequel.Commit, sequel.At = append(sequel.Tables, t.Name), cmp.Or(sequel.Commit, p.Cluster.Commit), cmp.Or(sequel.At, p.now)
			p.Hooks.Put(model.Fold(a.Name), sequel)
		}
	}
}

func (p *planner) adoptAfters(before *model.Model) {
	for _, a := range before.Afters {
		if p.Model().After(a.Name) == nil {
			p.Hooks.Delete(model.Fold(a.Name))
		}
	}
	for job := range p.Jobs.All() {
		if job.Kind != catalog.AfterJob {
			continue
		}
		if p.Model().After(job.Subject) == nil {
			p.endJob(job, "cancelled, since the model no longer has it")
		} else {
			p.Jobs.Edit(job.ID).Model = p.Cluster.Model // its next attempt gets any correction
		}
	}
}

// openAfters runs each once at a time. What comes meanwhile becomes one more run.
func (p *planner) openAfters() {
	for _, a := range p.Model().Afters {
		sequel := p.Hooks.Get(model.Fold(a.Name))
		if sequel == nil || sequel.Tables == nil || p.now.Sub(sequel.RanAt) < a.Every || p.hasJob(catalog.AfterJob, a.Name) || p.isArriving(a, sequel) {
			continue
		}
		job := p.openJob(catalog.AfterJob, a.Name)
		job.Asked = true
		p.addTask(job, catalog.Task{Lane: catalog.OutsideLane, After: &catalog.AfterTask{Tables: sequel.Tables}})
		p.Hooks.Put(model.Fold(a.Name), &catalog.HookState{RanAt: p.now, Failed: sequel.Failed})
	}
}

// isArriving reports whether the new data has yet to be served, or the replica's other tables that were due by then to be loaded.
func (p *planner) isArriving(a *model.After, sequel *catalog.HookState) bool {
	if r := p.Model().Replica(a.Replica); r != nil {
		return slices.ContainsFunc(p.Model().Connectors, func(f *model.Connector) bool {
			flow := p.Connectors.Get(f.Name)
			return f.Replica == r && f.Table != nil && a.Follows(f.Table) && !flow.Paused && (flow.Error != "" || !flow.NextAt.After(sequel.At))
		})
	}
	return p.Pending.Any(func(d *catalog.Delivery) bool { return d.Status == catalog.Committed && d.Commit == sequel.Commit })
}

// concludeAfter takes the problem of an attempt, or nil.
func (p *planner) concludeAfter(job *catalog.Job, problem *catalog.Problem) {
	job = p.Jobs.Edit(job.ID)
	task, sequel := p.Tasks.Edit(state.TaskKey(job.ID, 0)), p.Hooks.Edit(model.Fold(job.Subject))
	if problem == nil {
		job.Output, sequel.Failed = task.Result.Output, 0
		p.endJob(job, "")
	} else if job.Output = problem.Output; task.Failures >= p.Model().After(job.Subject).Retries {
		sequel.Failed = job.ID
		p.endJob(job, fmt.Sprintf("%s, and it has no retries left", problem.Reason))
	} else {
		task.Fence, task.FailedOn, task.Error = 0, task.Worker, problem.Reason
		task.NotBefore, task.Failures = p.retryAt(2*task.Failures, time.Second, lastAfterRetry), task.Failures+1
	}
}
