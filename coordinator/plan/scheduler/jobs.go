package scheduler

import (
	"cmp"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
)

const jobsLogged = 500

// OpenJob starts a job under the model in force. The caller may change it, and must give it a task, unless it waits for a Lock.
func OpenJob(p *plan.Draft, kind catalog.JobKind, subject string) *catalog.Job {
	p.Cluster.Job++
	job := &catalog.Job{
		JobSummary: catalog.JobSummary{ID: p.Cluster.Job, Kind: kind, Subject: subject, OpenedAt: p.Now},
		Model:      p.Cluster.Model,
	}
	p.Jobs.Put(job.ID, job)
	return job
}

// AddTask takes a job from OpenJob or Jobs.Edit.
func AddTask(p *plan.Draft, job *catalog.Job, task catalog.Task) {
	task.Job, task.Number = job.ID, job.Tasks
	if job.Slow {
		task.Lane = catalog.ScrubLane
	}
	job.Tasks++
	p.Tasks.Put(state.TaskKey(task.Job, task.Number), &task)
}

// LaneFor is the lane of a task that users wait for, and that handles so many rows.
func LaneFor(p *plan.Draft, rows int64) catalog.Lane {
	if rows > p.Sizes.BulkRows {
		return catalog.BulkLane
	}
	return catalog.QuickLane
}

// EndJob moves a job to the log, with a failure or "". Attempts that still run lose their fences.
func EndJob(p *plan.Draft, job *catalog.Job, failure string) {
	summary := job.JobSummary
	summary.EndedAt, summary.Error = p.Now, failure
	for task := range p.TasksOf(job.ID) {
		summarise(&summary, task)
		p.Tasks.Delete(state.KeyOf(task))
	}
	p.Jobs.Delete(job.ID)
	p.JobLog.Put(job.ID, &summary)
	if p.JobLog.Len() > jobsLogged {
		oldest := slices.MinFunc(slices.Collect(p.JobLog.All()), func(a, b *catalog.JobSummary) int { return a.EndedAt.Compare(b.EndedAt) })
		p.JobLog.Delete(oldest.ID)
	}
}

func summarise(summary *catalog.JobSummary, task *catalog.Task) {
	summary.Retries += task.Failures
	summary.LastRetry = cmp.Or(task.Error, summary.LastRetry)
	if task.Result != nil {
		summary.Tally = summary.Tally.Plus(task.Result.Tally)
		summary.Nodes = plan.SortedUnion(summary.Nodes, []string{task.Worker})
	}
}

// AllDone reports whether each of the job's tasks has a result.
func AllDone(p *plan.Draft, job *catalog.Job) bool {
	// The last task is the likeliest to be unfinished.
	for number := job.Tasks - 1; number >= 0; number-- {
		if p.Tasks.Get(state.TaskKey(job.ID, number)).Result == nil {
			return false
		}
	}
	return true
}

// Cancel ends a job on which nothing else depends.
func (k Kinds) Cancel(p *plan.Draft, c *plan.Cancel) error {
	job := p.Jobs.Get(c.Job)
	switch {
	case p.JobLog.Get(c.Job) != nil: // it has ended already
	case job == nil:
		return plan.Refuse(plan.NotFound, "there is no such job among the recent ones; see `dossier jobs`")
	case k[job.Kind].Cancel != nil:
		k[job.Kind].Cancel(p, job, c.By)
	case job.Asked:
		EndJob(p, job, "cancelled by "+c.By)
	default:
		return plan.Refuse(plan.Conflict,
			"job %d is needed; only a view's refresh, an `after` job and those that `apply`, `rebuild`, `verify` and `scrub` start can be cancelled", job.ID)
	}
	return nil
}
