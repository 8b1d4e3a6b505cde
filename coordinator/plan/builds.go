package plan

import (
	"maps"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/state"
	"dossier/model"
)

const (
	// Past this many unfinished jobs for one document, changes collect and go together.
	maxBuildsAtOnce = 8
	// Enough tasks that all slots end together, and few enough for the state.
	assembleTasksPerSlot = 8
	mostAssembleTasks    = 4096
)

// Builds of one document may run side by side. Each covers the changes since
// the one before, reads its own cut and writes under a higher stamp, so the
// store ends up with the newest version of every key whichever finishes first.

func (p *planner) noteChange(change catalog.Change) {
	if len(change.Added)+len(change.Removed) == 0 {
		return
	}
	p.noteNewData(p.Model().TableByID(change.Table), nil)
	for _, d := range p.Model().Documents {
		if d.Uses(change.Table) {
			document := p.Documents.Edit(d.Name)
			document.Changes = append(document.Changes, change)
		}
	}
}

func (p *planner) buildsOf(document string) (jobs []*catalog.Job) {
	for job := range p.Jobs.All() {
		if job.Build != nil && job.Build.Document == document && job.Kind != catalog.VerifyJob {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// openSnapshots lets small changes collect while a quick job runs. They overtake slow ones, and large changes start at once.
func (p *planner) openSnapshots() {
	quick := func(job *catalog.Job) bool {
		return job.Tasks == 1 && p.Tasks.Get(state.TaskKey(job.ID, 0)).Lane == catalog.QuickLane
	}
	for document := range p.Documents.All() {
		if len(document.Changes) == 0 || p.Cluster.Resuming != 0 {
			continue
		}
		running, large := p.buildsOf(document.Name), catalog.RowsOf(document.Changes) > p.sizes.BulkRows
		if len(running) < maxBuildsAtOnce && (large || !slices.ContainsFunc(running, quick)) {
			p.openBuild(p.kindFor(document), document.Name)
		}
	}
}

// flushChanges starts the changes that wait, so that they do not go with a large one that is about to come.
func (p *planner) flushChanges() {
	for document := range p.Documents.All() {
		if len(document.Changes) > 0 && p.Cluster.Resuming == 0 && len(p.buildsOf(document.Name)) < maxBuildsAtOnce {
			p.openBuild(p.kindFor(document), document.Name)
		}
	}
}

// kindFor chooses a full build when most root rows are new: finding the keys would cost more than it saves.
func (p *planner) kindFor(document *catalog.Document) catalog.JobKind {
	root := p.Model().Document(document.Name).Root.Table.ID
	var added int64
	for _, change := range document.Changes {
		if change.Table == root {
			after, _ := catalog.Totals(change.Added)
			before, _ := catalog.Totals(change.Removed)
			added += after - before
		}
	}
	if added > p.sizes.BulkRows && added*2 > p.Table(root).Rows {
		return catalog.RebuildJob
	}
	return catalog.SnapshotJob
}

func (p *planner) openBuild(kind catalog.JobKind, name string) *catalog.Job {
	job := p.openJob(kind, name)
	p.startBuild(job, name)
	return job
}

// startBuild pins the current cut for a job, which takes over the document's waiting changes.
func (p *planner) startBuild(job *catalog.Job, name string) {
	document := p.Documents.Edit(name)
	job.Build = &catalog.Build{Document: name, Commit: p.Cluster.Commit, Stamp: p.stamp(), Tables: map[int]catalog.Current{}, Changes: document.Changes, First: !document.Built}
	document.Changes = nil

	rows := catalog.RowsOf(job.Build.Changes)
	for _, place := range p.Model().Document(name).Places {
		current := p.Table(place.Table.ID).Current
		current.Indexes = maps.Clone(current.Indexes)
		if job.Build.Tables[place.Table.ID] = current; job.Kind != catalog.SnapshotJob {
			rows += current.Rows
		}
	}
	p.addGather(job, p.laneFor(rows), rows)
}

func (p *planner) openRemake(name string, before uint64) *catalog.Job {
	job, document := p.openBuild(catalog.RebuildJob, name), p.Documents.Edit(name)
	document.FullRebuilds = slices.DeleteFunc(document.FullRebuilds, func(r catalog.FullRebuild) bool { return r.Stamp <= document.Forgotten })
	document.FullRebuilds = append(document.FullRebuilds, catalog.FullRebuild{Stamp: job.Build.Stamp, Before: before})
	return job
}

func (p *planner) addGather(job *catalog.Job, lane catalog.Lane, rows int64) {
	if job.Engine = p.chooseEngine(job, lane, rows); job.Engine == model.SparkEngine {
		lane = catalog.BulkLane
	}
	gather := &catalog.GatherTask{MostTasks: min(assembleTasksPerSlot*p.slots(), mostAssembleTasks)}
	p.addTask(job, catalog.Task{Lane: lane, Near: p.Documents.Get(job.Build.Document).Near, Gather: gather})
}

// waitsForEarlierBuild holds back a job that lists the store's keys until earlier ones have written theirs. Wide jobs go one at a time.
func (p *planner) waitsForEarlierBuild(task *catalog.Task) bool {
	if task.Gather == nil || task.Fence != 0 || task.Result != nil {
		return false
	}
	job := p.Jobs.Get(task.Job)
	return slices.ContainsFunc(p.buildsOf(job.Build.Document), func(other *catalog.Job) bool {
		return other.Build.Stamp < job.Build.Stamp && (job.Kind != catalog.SnapshotJob || (job.Build.Wide && other.Build.Wide))
	})
}

func (p *planner) markTrailing(changes []catalog.Change) {
	for d := range p.Pending.All() {
		if slices.ContainsFunc(changes, func(c catalog.Change) bool { return c.Commit == d.Commit }) {
			p.Pending.Edit(d.ID).Trails = true
		}
	}
}

// followGather starts what a gather task has left to do, and reports whether the job goes on.
func (p *planner) followGather(job *catalog.Job, gather *catalog.Task) bool {
	result := gather.Result
	if result.Passed {
		p.markTrailing(job.Build.Changes)
	}
	if len(result.Wide) > 0 {
		p.openWide(p.Jobs.Edit(job.ID), result.Wide)
	}
	if len(result.Assemble) == 0 {
		return false
	}
	job = p.Jobs.Edit(job.ID)
	job.Build.Gathered = result.Gathered
	for _, task := range result.Assemble {
		p.addTask(job, catalog.Task{Lane: catalog.BulkLane, Near: gather.Worker, Assemble: &task})
	}
	return true
}

func (p *planner) concludeBuild(job *catalog.Job, tasks []*catalog.Task) {
	if len(tasks) == 1 && p.followGather(job, tasks[0]) {
		return
	}
	gathered := tasks[0].Result
	p.endJob(job, "")
	if job.Kind == catalog.VerifyJob {
		return
	}
	document := p.Documents.Edit(job.Build.Document)
	if document.Near = tasks[0].Worker; job.Kind == catalog.RebuildJob {
		document.Orphans = addCounts(gathered.Orphans, job.Build.LaterOrphans)
		if job.Build.Stamp >= document.Refill {
			document.Built, document.SearchModel, document.SearchStamp = true, max(document.SearchModel, job.Model), job.Build.Stamp
		}
	} else if len(gathered.Orphans) > 0 {
		document.Orphans = addCounts(document.Orphans, gathered.Orphans)
		for _, other := range p.buildsOf(job.Build.Document) {
			if other.Kind == catalog.RebuildJob && other.ID < job.ID {
				build := p.Jobs.Edit(other.ID).Build
				build.LaterOrphans = addCounts(build.LaterOrphans, gathered.Orphans)
			}
		}
	}
}

func addCounts(a, b map[string]int64) map[string]int64 {
	sum := map[string]int64{}
	maps.Copy(sum, a)
	for path, n := range b {
		if sum[path] += n; sum[path] == 0 {
			delete(sum, path)
		}
	}
	return sum
}
