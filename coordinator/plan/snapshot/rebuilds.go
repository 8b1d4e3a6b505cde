package snapshot

import (
	"cmp"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/scheduler"
	"dossier/coordinator/state"
	"dossier/model"
)

// BuildAll starts the rebuild or verify job that a person has asked for.
func BuildAll(p *plan.Draft, c *plan.BuildAll) (uint64, error) {
	if p.Documents.Get(c.Document) == nil {
		return 0, plan.Refuse(plan.NotFound, "the model has no document %q; %s", c.Document, model.Suggest(c.Document, p.Model().DocumentNames()))
	}
	if p.Cluster.Resuming != 0 {
		return 0, plan.Refuse(plan.Outdated,
			"the cluster is still applying the deliveries from before its recovery; try again when `dossier status` shows no backlog")
	}
	kind := catalog.RebuildJob
	if c.Verify {
		kind = catalog.VerifyJob
	}
	job, document := OpenAskedBuild(p, kind, c.Document, false), p.Documents.Get(c.Document)
	job.Build.Trial = !c.Verify && document.Built && document.SearchModel != 0 && p.HasVersion(2)
	return job.ID, nil
}

// startAgain drops a build's tasks, and pins the tables as they are now.
func startAgain(p *plan.Draft, job *catalog.Job) {
	for task := range p.TasksOf(job.ID) {
		p.Tasks.Delete(state.TaskKey(job.ID, task.Number))
	}
	job.Tasks, job.Model = 0, p.Cluster.Model
	start(p, job, job.Build.Document)
}

// OpenAskedBuild starts a full build that may be cancelled. It must not take the waiting changes, so those get a build of their own.
func OpenAskedBuild(p *plan.Draft, kind catalog.JobKind, name string, slow bool) *catalog.Job {
	Flush(p, name)
	job := scheduler.OpenJob(p, kind, name)
	job.Asked, job.Slow = true, slow
	start(p, job, name)
	return job
}

// openFullRebuild writes every document anew although no row has changed, and records that for the change feed.
func openFullRebuild(p *plan.Draft, name string, modelBefore uint64) *catalog.Job {
	job, document := OpenBuild(p, catalog.RebuildJob, name), p.Documents.Edit(name)
	document.FullRebuilds = slices.DeleteFunc(document.FullRebuilds, func(r catalog.FullRebuild) bool { return r.Stamp <= document.Forgotten })
	document.FullRebuilds = append(document.FullRebuilds, catalog.FullRebuild{Stamp: job.Build.Stamp, Before: modelBefore})
	return job
}

// FollowModel is called when a new model has come into force, with the documents that it shapes differently.
func FollowModel(p *plan.Draft, rebuild []string, modelBefore uint64) {
	for document := range p.Documents.All() {
		if p.Model().Document(document.Name) == nil {
			p.Documents.Delete(document.Name)
		}
	}
	for job := range p.Jobs.All() {
		if job.Build == nil {
			continue
		}
		if declared := p.Model().Document(job.Build.Document); declared == nil {
			scheduler.EndJob(p, job, "cancelled, since the model no longer has the document")
		} else if declared.Engine == model.NodeEngine {
			takeFromSpark(p, job)
		}
	}
	for _, name := range rebuild {
		if p.Documents.Get(name) == nil {
			p.Documents.Put(name, &catalog.Document{Name: name, Since: p.Cluster.Stamp, Forgotten: p.Cluster.Stamp})
		}
		openFullRebuild(p, name, modelBefore).ForModel = true
	}
}

// endRecovery rebuilds all documents once the deliveries from before a recovery are applied. The store may show those
// already, so an earlier build would take documents back in time. It may also show some that were never acknowledged.
func endRecovery(p *plan.Draft) {
	if p.Cluster.Resuming == 0 {
		return
	}
	for d := range p.Pending.Before(p.Cluster.Resuming) {
		if d.Status == catalog.Accepted {
			return
		}
	}
	p.Cluster.Resuming = 0
	for _, d := range p.Model().Documents {
		OpenBuild(p, catalog.RebuildJob, d.Name)
	}
}

// Restart is for when a file that a document's builds or changes list is damaged. One full build, which
// needs none of those files, takes over all the changes. Full builds that people wait for keep their IDs.
func Restart(p *plan.Draft, name string) {
	document := p.Documents.Edit(name)
	var full []*catalog.Job
	for job := range p.Jobs.All() {
		if job.Build == nil || job.Build.Document != name {
			continue
		}
		document.Changes = append(document.Changes, job.Build.Changes...)
		switch {
		case job.Kind == catalog.SnapshotJob:
			scheduler.EndJob(p, job, "a full build takes its place, since a file that it read was damaged")
		case job.Build.Against != 0:
			scheduler.EndJob(p, job, "a stored file was damaged; try the model again once it is repaired")
		default:
			full = append(full, p.Jobs.Edit(job.ID))
		}
	}
	for i := range document.Changes {
		document.Changes[i].Added, document.Changes[i].Removed = nil, nil
	}
	// The first takes the changes, and so must be one that nobody can cancel. Verify jobs come last, since they compare what the others write.
	slices.SortStableFunc(full, func(a, b *catalog.Job) int {
		return cmp.Or(plan.FalseFirst(a.Kind == catalog.VerifyJob, b.Kind == catalog.VerifyJob), plan.FalseFirst(a.Asked, b.Asked))
	})
	if len(document.Changes) > 0 && (full == nil || full[0].Asked) {
		OpenBuild(p, catalog.RebuildJob, name)
	}
	for _, job := range full {
		startAgain(p, job)
	}
}
