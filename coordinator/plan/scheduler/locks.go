package scheduler

import (
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
)

// A job that works views out needs their inputs to stay as they are until it publishes. So it locks them, and so does every job that publishes.
//
// A job takes all that it asks for at once, and keeps it until it ends. Those that wait are served oldest first, so that none starves.
// Only a migration asks for more while it holds some. It passes the queue, and there is only one, so no two jobs can wait for each other.

// Lock is for a job whose tasks are all done. If it returns false, the job's Conclude is called again once it has the locks.
func Lock(p *plan.Draft, job *catalog.Job, ids []int) bool {
	job = p.Jobs.Get(job.ID)
	missing := slices.DeleteFunc(plan.SortedUnion(ids, nil), func(id int) bool { return slices.Contains(job.Locks, id) })
	if len(missing) == 0 || !p.HasVersion(2) {
		return true
	}
	job = p.Jobs.Edit(job.ID)
	job.Wants = missing
	return grant(p, job)
}

func shareAny(a, b []int) bool {
	return slices.ContainsFunc(a, func(id int) bool { return slices.Contains(b, id) })
}

func grant(p *plan.Draft, job *catalog.Job) bool {
	isInTheWay := func(other *catalog.Job) bool {
		comesFirst := len(job.Locks) == 0 && (other.ID < job.ID || len(other.Locks) > 0)
		return other.ID != job.ID && (shareAny(other.Locks, job.Wants) || (comesFirst && shareAny(other.Wants, job.Wants)))
	}
	if p.Jobs.Any(isInTheWay) {
		return false
	}
	job = p.Jobs.Edit(job.ID)
	job.Locks, job.Wants = plan.SortedUnion(job.Locks, job.Wants), nil
	return true
}

// GrantLocks goes on with the jobs whose locks have become free, and reports whether there were any.
func (k Kinds) GrantLocks(p *plan.Draft) (granted bool) {
	for listed := range p.Jobs.All() {
		if job := p.Jobs.Get(listed.ID); job != nil && job.Wants != nil && grant(p, job) {
			granted = true
			k[job.Kind].Conclude(p, p.Jobs.Get(job.ID), slices.Collect(p.TasksOf(job.ID)))
		}
	}
	return granted
}

// Involves reports whether the job holds or waits for a lock on any of them.
func Involves(job *catalog.Job, ids []int) bool {
	return shareAny(job.Locks, ids) || shareAny(job.Wants, ids)
}
