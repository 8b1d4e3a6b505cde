package snapshot

import (
	"maps"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/scheduler"
	"dossier/coordinator/state"
)

func conclude(p *plan.Draft, job *catalog.Job, tasks []*catalog.Task) {
	gather := tasks[0]
	if len(tasks) == 1 && followGather(p, job, gather) {
		return
	}
	// After a recovery, every document is built again anyway.
	if job.Build.Trial && p.Cluster.Resuming == 0 && slices.ContainsFunc(tasks, foundDifference) {
		Flush(p, job.Build.Document)
		startAgain(p, p.Jobs.Edit(job.ID))
		return
	}
	scheduler.EndJob(p, job, "")
	if job.Kind == catalog.VerifyJob {
		return
	}
	document := p.Documents.Edit(job.Build.Document)
	document.Near = gather.Worker
	if job.Kind == catalog.SnapshotJob {
		addOrphans(p, job, gather.Result.Orphans)
		return
	}
	document.Orphans = addCounts(gather.Result.Orphans, job.Build.LaterOrphans)
	// A build that began before the store last lost records may have had its own writes lost too.
	if job.Build.Stamp >= document.Refill && !job.Build.Trial {
		document.Built = true
		noteSearchFormat(document, job.Build)
		document.SearchModel, document.SearchStamp = max(document.SearchModel, job.Model), job.Build.Stamp
	}
}

func foundDifference(task *catalog.Task) bool { return task.Result.Tally.Different > 0 }

// followGather starts what a gather task has left to do, and reports whether the job goes on.
func followGather(p *plan.Draft, job *catalog.Job, gather *catalog.Task) bool {
	result := gather.Result
	if result.SkippedRows {
		noteTrailing(p, job.Build.Changes)
	}
	if len(result.Wide) > 0 {
		openWide(p, p.Jobs.Edit(job.ID), result.Wide)
	}
	if len(result.Assemble) == 0 {
		return false
	}
	job = p.Jobs.Edit(job.ID)
	job.Build.Gathered = result.Gathered
	for _, task := range result.Assemble {
		scheduler.AddTask(p, job, catalog.Task{Lane: catalog.BulkLane, Near: gather.Worker, Assemble: &task})
	}
	// The job and its tasks have these now, and the entry need not have them twice.
	own := p.Tasks.Edit(state.KeyOf(gather)).Result
	own.Assemble, own.Gathered = nil, nil
	return true
}

// noteTrailing is for changes of which some rows made no difference to a document. Their
// deliveries show only through what earlier builds write, and so are served only after those.
func noteTrailing(p *plan.Draft, changes []catalog.Change) {
	for d := range p.Pending.All() {
		if slices.ContainsFunc(changes, func(c catalog.Change) bool { return c.Commit == d.Commit }) {
			p.Pending.Edit(d.ID).Trails = true
		}
	}
}

// addOrphans adds a snapshot job's difference to the counts. An earlier rebuild that
// still runs will set the counts as of its own commit, and so is given the difference too.
func addOrphans(p *plan.Draft, job *catalog.Job, difference map[string]int64) {
	if len(difference) == 0 {
		return
	}
	document := p.Documents.Edit(job.Build.Document)
	document.Orphans = addCounts(document.Orphans, difference)
	for _, other := range writersOf(p, document.Name) {
		if other.Kind == catalog.RebuildJob && other.Build.Stamp < job.Build.Stamp {
			build := p.Jobs.Edit(other.ID).Build
			build.LaterOrphans = addCounts(build.LaterOrphans, difference)
		}
	}
}

func addCounts(a, b map[string]int64) map[string]int64 {
	sum := map[string]int64{}
	maps.Copy(sum, a)
	for path, n := range b {
		sum[path] += n
		if sum[path] == 0 {
			delete(sum, path)
		}
	}
	return sum
}
