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

const (
	// MaxCrashes is how often one task may take its worker down before its job is given up.
	MaxCrashes = 3
	firstRetry = 250 * time.Millisecond
	lastRetry  = 30 * time.Second
	jobsKept   = 500
)

func (p *planner) openJob(kind catalog.JobKind, subject string) *catalog.Job {
	p.Cluster.Job++
	job := &catalog.Job{JobSummary: catalog.JobSummary{ID: p.Cluster.Job, Kind: kind, Subject: subject, OpenedAt: p.now}, Model: p.Cluster.Model}
	p.Jobs.Put(job.ID, job)
	return job
}

// addTask takes a job that the draft owns.
func (p *planner) addTask(job *catalog.Job, task catalog.Task) {
	task.Job, task.Number = job.ID, job.Tasks
	if job.Slow {
		task.Lane = catalog.ScrubLane
	}
	job.Tasks++
	p.Tasks.Put(state.TaskKey(task.Job, task.Number), &task)
}

func (p *planner) laneFor(rows int64) catalog.Lane {
	if rows > p.sizes.BulkRows {
		return catalog.BulkLane
	}
	return catalog.QuickLane
}

// endJob moves a job to the log. Attempts still running lose their fences.
func (p *planner) endJob(job *catalog.Job, failure string) {
	summary := job.JobSummary
	summary.EndedAt, summary.Error = p.now, failure
	for task := range p.TasksOf(job.ID) {
		if summary.Retries += task.Failures; task.Error != "" {
			summary.LastRetry = task.Error
		}
		if task.Result != nil {
			summary.Tally, summary.Nodes = summary.Tally.Plus(task.Result.Tally), sortedUnion(summary.Nodes, []string{task.Worker})
		}
		p.Tasks.Delete(state.TaskKey(task.Job, task.Number))
	}
	for number := range slices.Collect(p.OvertakesOf(job.ID)) {
		p.Overtakes.Delete(state.TaskKey(job.ID, number))
	}
	p.Jobs.Delete(job.ID)
	p.JobLog.Put(job.ID, &summary)
	if p.JobLog.Len() > jobsKept {
		first := slices.MinFunc(slices.Collect(p.JobLog.All()), func(a, b *catalog.JobSummary) int { return a.EndedAt.Compare(b.EndedAt) })
		p.JobLog.Delete(first.ID)
	}
}

// Report ends an attempt at a task, with a result or an error.
type Report struct {
	Job    uint64
	Task   int
	Fence  uint64
	Result *catalog.Result
	Error  string
	// Crashed says that the task itself broke. Other errors, such as an outage of the lake, are retried without end.
	Crashed bool
}

func (p *planner) report(r *Report) error {
	key := state.TaskKey(r.Job, r.Task)
	if task := p.Tasks.Get(key); task == nil || task.Fence != r.Fence || r.Fence == 0 {
		return refuse(Conflict, "attempt %d is no longer the one running task %d of job %d", r.Fence, r.Task, r.Job)
	}
	task, job := p.Tasks.Edit(key), p.Jobs.Get(r.Job)
	switch {
	case r.Result == nil:
		task.Fence = 0
		p.countFailure(task, task.Worker, r.Error, r.Crashed)
	case r.Result.Problem != nil:
		p.abandon(job, r.Result.Problem)
	default:
		p.Cluster.Repairs += r.Result.Tally.Repaired
		r.Result.Tally.Repaired = 0 // a scrub takes its count from the cluster's
		if r.Result.Findings != nil {
			p.noteFindings(r.Result.Findings)
			r.Result.Findings = nil // the state would otherwise list their files
		}
		task.Fence, task.Result = 0, r.Result
		if p.allDone(job) {
			p.conclude(job, slices.Collect(p.TasksOf(job.ID)))
		}
	}
	return nil
}

func (p *planner) allDone(job *catalog.Job) bool {
	// The last task is the likeliest to be unfinished.
	for number := job.Tasks - 1; number >= 0; number-- {
		if p.Tasks.Get(state.TaskKey(job.ID, number)).Result == nil {
			return false
		}
	}
	return true
}

// retryAt doubles the first pause for each earlier failure, up to the last.
func (p *planner) retryAt(failures int, first, last time.Duration) time.Time {
	return p.now.Add(min(first<<min(failures, 10), last))
}

func (p *planner) countFailure(task *catalog.Task, node, cause string, crashed bool) {
	task.FailedOn, task.Error = node, cause
	task.NotBefore = p.retryAt(task.Failures, firstRetry, lastRetry)
	task.Failures++
	if p.leaveSpark(task); !crashed {
		return
	}
	if task.Crashes++; task.Crashes >= MaxCrashes {
		p.giveUp(p.Jobs.Get(task.Job), fmt.Sprintf("it crashed its worker %d times (%s)", task.Crashes, cause))
	}
}

func (p *planner) conclude(job *catalog.Job, tasks []*catalog.Task) {
	switch job.Kind {
	case catalog.UnwrapJob:
		p.concludeUnwrap(job, tasks[0])
	case catalog.ConvertJob:
		p.concludeConvert(job, tasks)
	case catalog.DedupeJob:
		p.concludeDedupe(job, tasks)
	case catalog.CompactJob:
		p.concludeCompaction(job, tasks)
	case catalog.MigrateJob:
		p.concludeMigration(job, tasks)
	case catalog.ArchiveJob:
		p.concludeArchive(job, tasks[0])
	case catalog.RefreshJob:
		p.concludeRefresh(job, tasks)
	case catalog.CheckJob:
		p.concludeChecks(job, tasks[0])
	case catalog.AfterJob:
		p.concludeAfter(job, nil)
	case catalog.RepairJob:
		p.concludeRepair(job, tasks)
	case catalog.ScrubJob:
		p.Jobs.Edit(job.ID).Scrub.Read = true
	case catalog.PruneJob:
		p.endJob(job, "")
	default:
		p.concludeBuild(job, tasks)
	}
}

// abandon ends a job whose input is at fault.
func (p *planner) abandon(job *catalog.Job, problem *catalog.Problem) {
	switch job.Kind {
	case catalog.MigrateJob:
		p.refuseModel(problem)
	case catalog.RefreshJob:
		p.endRefresh(job, problem)
	case catalog.AfterJob:
		p.concludeAfter(job, problem)
	case catalog.RepairJob:
		p.failRepair(job.Tables[0], problem.Error())
		p.endJob(job, problem.Error())
	case catalog.ScrubJob:
		p.endJob(job, problem.Error())
	default:
		p.rejectIn(job, problem)
	}
}

// dropJob ends a job unfinished, and leaves its deliveries free for another.
func (p *planner) dropJob(job *catalog.Job, failure string) {
	p.endJob(job, failure)
	for _, id := range job.Deliveries {
		p.Pending.Edit(id).Job = 0
	}
}

func (p *planner) rejectIn(job *catalog.Job, problem *catalog.Problem) {
	p.dropJob(job, problem.Error())
	d := p.Pending.Edit(cmp.Or(problem.Delivery, job.Deliveries[0]))
	if i := slices.IndexFunc(d.Parts, func(part catalog.Part) bool { return part.Table == problem.Table }); i >= 0 {
		problem.File = cmp.Or(problem.File, d.Parts[i].Name)
	}
	p.reject(d, problem)
}

// giveUp ends a job that keeps crashing, if there is a person to hand it to.
// Documents and upkeep have none: they go on being retried, and health says so.
func (p *planner) giveUp(job *catalog.Job, cause string) {
	switch job.Kind {
	case catalog.MigrateJob:
		p.refuseModel(&catalog.Problem{Reason: "deriving the tables failed: " + cause + "; see the node's log"})
	case catalog.VerifyJob, catalog.ScrubJob:
		p.endJob(job, cause)
	case catalog.RepairJob:
		p.abandon(job, &catalog.Problem{Reason: "the repair failed: " + cause + "; see the node's log"})
	case catalog.AfterJob:
		p.Hooks.Edit(model.Fold(job.Subject)).Failed = job.ID
		p.endJob(job, cause)
	case catalog.UnwrapJob, catalog.ConvertJob, catalog.DedupeJob:
		if p.Pending.Get(job.Deliveries[0]).Reverting {
			return
		}
		p.dropJob(job, cause)
		for _, id := range job.Deliveries {
			// In a batch, any of them may be the cause.
			if d := p.Pending.Edit(id); len(job.Deliveries) > 1 {
				d.Alone = true
			} else {
				p.hold(d, catalog.CrashGuard, cause+", so see the node's log and free memory")
			}
		}
	default:
	}
}
