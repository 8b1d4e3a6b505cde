// Package scheduler runs jobs, whatever they are for. It knows only jobs, tasks, fences, lanes and locks.
//
// A job is a set of tasks whose results take effect together. A task waits, runs as an attempt on one node, and is done:
//
//	waiting ──Assign──▶ running, under a new fence ──Report──▶ done
//	   ▲                    │
//	   └────────────────────┘ an error, a crash, or the loss of its node
//
// When the last task is done, the job's [Kind] concludes it. A large task runs as several partitions first; see partitions.go.
//
// Invariants:
//
//  1. A task has a fence only while it runs, and no fence is given twice. A report with another fence is refused.
//  2. A task runs only on a node that holds a lease, and is given only to one with room in its lane.
//  3. A job has the tasks numbered from 0 to Job.Tasks, and no task outlives its job.
//  4. Only crashes count toward giving a job up. Any other failure is retried without end.
package scheduler

import (
	"maps"

	"dossier/catalog"
	"dossier/coordinator/plan"
)

// Work is all that the planner needs to know of one kind of work.
type Work struct {
	// Advance runs after every command, and ten times a second without one.
	// It starts what is due, and must change nothing if nothing is.
	Advance func(*plan.Draft)
	// Jobs are the kinds of job that it opens.
	Jobs Kinds
}

// Kind says what becomes of the jobs of one kind. Only Conclude is required.
// The functions get shared records, and must Edit what they change.
type Kind struct {
	// Conclude is called when all tasks have results. It ends the job, adds the tasks of its next phase, or waits for a Lock.
	Conclude func(p *plan.Draft, job *catalog.Job, tasks []*catalog.Task)
	// Abandon is called when a task finds its input at fault. Without it, that is retried like any failure.
	Abandon func(p *plan.Draft, job *catalog.Job, problem *catalog.Problem)
	// GiveUp is called when a task has crashed MaxCrashes times. Without it, the task goes on being retried, and the status says so.
	GiveUp func(p *plan.Draft, job *catalog.Job, cause string)
	// Cancel ends the job for a person. Without it, only a job with Asked can be cancelled.
	Cancel func(p *plan.Draft, job *catalog.Job, by string)
	// Waits reports whether a task that could start must wait for other work.
	Waits func(p *plan.Draft, task *catalog.Task) bool
	// Failed is called after each failed attempt. It may end the job.
	Failed func(p *plan.Draft, task *catalog.Task)
}

// Kinds has the Kind of each job.
type Kinds map[catalog.JobKind]Kind

// KindsOf collects those of all the work.
func KindsOf(all []Work) Kinds {
	kinds := Kinds{}
	for _, work := range all {
		maps.Copy(kinds, work.Jobs)
	}
	return kinds
}
