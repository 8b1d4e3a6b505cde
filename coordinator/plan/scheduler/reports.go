package scheduler

import (
	"fmt"
	"slices"
	"time"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
)

const (
	// MaxCrashes is how often one task may take its worker down before its job is given up.
	MaxCrashes   = 3
	firstRetry   = 250 * time.Millisecond
	longestRetry = 30 * time.Second
)

// Report ends an attempt. A good result is shown to inspect before it is stored.
func (k Kinds) Report(p *plan.Draft, r *plan.Report, inspect func(*plan.Draft, *catalog.Result)) error {
	key := state.PartitionKey(r.Job, r.Task, r.Partition)
	if task := p.Tasks.Get(key); task == nil || task.Fence != r.Fence || r.Fence == 0 {
		return plan.Refuse(plan.Conflict, "attempt %d is no longer the one running task %d of job %d", r.Fence, r.Task, r.Job)
	}
	task, job := p.Tasks.Edit(key), p.Jobs.Get(r.Job)
	task.Fence = 0
	switch kind := k[job.Kind]; {
	case r.Result == nil:
		k.countFailure(p, task, task.Worker, r.Error, r.Crashed)
	case r.Result.Problem != nil && kind.Abandon == nil:
		k.countFailure(p, task, task.Worker, r.Result.Problem.Error(), false)
	case r.Result.Problem != nil:
		kind.Abandon(p, job, r.Result.Problem)
	case len(r.Result.Partitions) > 0:
		addPartitions(p, task, r.Result.Partitions)
	default:
		inspect(p, r.Result)
		task.Result = r.Result
		dropPartitions(p, task)
		if AllDone(p, job) {
			kind.Conclude(p, p.Jobs.Get(job.ID), slices.Collect(p.TasksOf(job.ID)))
		}
	}
	return nil
}

func (k Kinds) countFailure(p *plan.Draft, task *catalog.Task, node, cause string, crashed bool) {
	task.FailedOn, task.Error = node, cause
	task.NotBefore = p.RetryAt(task.Failures, firstRetry, longestRetry)
	task.Failures++
	if crashed {
		task.Crashes++
	}
	kind := k[p.Jobs.Get(task.Job).Kind]
	if kind.Failed != nil {
		kind.Failed(p, task)
	}
	if job := p.Jobs.Get(task.Job); job != nil && crashed && task.Crashes >= MaxCrashes && kind.GiveUp != nil {
		kind.GiveUp(p, job, fmt.Sprintf("it crashed its worker %d times (%s)", task.Crashes, cause))
	}
}
