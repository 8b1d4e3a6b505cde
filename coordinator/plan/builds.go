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
		if len(document.Changes) == 0 {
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
		if len(document.Changes) > 0 && len(p.buildsOf(document.Name)) < maxBuildsAtOnce {
			p.openBuild(p.kindFor(document), document.Name)
		}
	}
}

// kindFor chooses a full build when most root rows changed: finding the keys would cost more than it saves.
func (p *planner) kindFor(document *catalog.Document) catalog.JobKind {
	root := p.Model().Document(document.Name).Root.Table.ID
	var added int64
	for _, change := range document.Changes {
		if rows, _ := catalog.Totals(change.Added); change.Table == root {
			added += rows
		}
	}
	if added > p.sizes.BulkRows && added*2 > p.Table(root).Rows {
		return catalog.RebuildJob
	}
	return catalog.SnapshotJob
}

// openBuild pins the current cut for a job, which takes over the document's waiting changes.
func (p *planner) openBuild(kind catalog.JobKind, name string) *catalog.Job {
	job, document := p.openJob(kind, name), p.Documents.Edit(name)
	job.Build = &catalog.Build{Document: name, Cut: p.Cluster.Cut, Stamp: p.stamp(), Tables: map[int]catalog.Current{}, Changes: document.Changes}
	document.Changes = nil

	rows := catalog.RowsOf(job.Build.Changes)
	for _, place := range p.Model().Document(name).Places {
		current := p.Table(place.Table.ID).Current
		current.Orders = maps.Clone(current.Orders)
		if job.Build.Tables[place.Table.ID] = current; kind != catalog.SnapshotJob {
			rows += current.Rows
		}
	}
	p.addGather(job, p.laneFor(rows), rows)
	return job
}

func (p *planner) addGather(job *catalog.Job, lane catalog.Lane, rows int64) {
	if job.Engine = p.chooseEngine(job, lane, rows); job.Engine == model.SparkEngine {
		lane = catalog.BulkLane
	}
	gather := &catalog.GatherTask{MostTasks: min(assembleTasksPerSlot*p.slots(), mostAssembleTasks)}
	p.addTask(job, catalog.Task{Lane: lane, Near: p.Documents.Get(job.Build.Document).Near, Gather: gather})
}

// openWide gives the changes that a quick job left out to a slow one, with the same cut and stamp.
// It takes over from an earlier one that has not begun, so a stream of them cannot pile up.
func (p *planner) openWide(quick *catalog.Job, wide []int) {
	build := &catalog.Build{Document: quick.Build.Document, Cut: quick.Build.Cut, Stamp: quick.Build.Stamp, Tables: quick.Build.Tables, Wide: true}
	var narrow []catalog.Change
	for i, change := range quick.Build.Changes {
		if slices.Contains(wide, i) {
			build.Changes = append(build.Changes, change)
		} else {
			narrow = append(narrow, change)
		}
	}
	quick.Build.Changes = narrow
	for _, other := range p.buildsOf(build.Document) {
		waits := other.Build.Wide && other.Build.Stamp < build.Stamp && p.waitsForEarlierBuild(p.Tasks.Get(state.TaskKey(other.ID, 0)))
		// A verify job may count on the earlier stamp.
		if waits && other.Model == quick.Model && !p.hasJob(catalog.VerifyJob, build.Document) {
			build.Changes = slices.Concat(other.Build.Changes, build.Changes)
			p.endJob(other, "")
		}
	}
	job := p.openJob(catalog.SnapshotJob, build.Document)
	job.Model, job.Build = quick.Model, build
	p.addGather(job, catalog.BulkLane, catalog.RowsOf(build.Changes))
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

// BuildAll asks for all documents of one name to be built, and written or only compared.
type BuildAll struct {
	Document string
	Verify   bool
}

func (p *planner) buildAll(c *BuildAll) (uint64, error) {
	document := p.Documents.Get(c.Document)
	if document == nil {
		return 0, refuse(NotFound, "the model has no document %q; %s", c.Document, model.Suggest(c.Document, p.Model().DocumentNames()))
	}
	if len(document.Changes) > 0 {
		p.openBuild(p.kindFor(document), c.Document)
	}
	if c.Verify {
		return p.openBuild(catalog.VerifyJob, c.Document).ID, nil
	}
	return p.openBuild(catalog.RebuildJob, c.Document).ID, nil
}

// Cancel ends a rebuild or verify job that a person asked for.
type Cancel struct {
	Job uint64
	By  string
}

// cancel is safe, since such a job writes only what is served already, or else corrects it.
func (p *planner) cancel(c *Cancel) error {
	switch job, ended := p.Jobs.Get(c.Job), p.JobLog.Get(c.Job); {
	case ended != nil:
	case job == nil:
		return refuse(NotFound, "there is no such job among the recent ones; see `dossier jobs`")
	case (job.Kind != catalog.RebuildJob && job.Kind != catalog.VerifyJob) || job.ForModel || len(job.Build.Changes) > 0:
		return refuse(Conflict, "job %d is needed; only those that `rebuild` and `verify` start can be cancelled", job.ID)
	default:
		p.endJob(job, "cancelled by "+c.By)
	}
	return nil
}

// followGather starts what a gather task has left to do, and reports whether the job goes on.
func (p *planner) followGather(job *catalog.Job, gather *catalog.Task) bool {
	result := gather.Result
	for d := range p.Pending.All() {
		if result.Passed && slices.ContainsFunc(job.Build.Changes, func(c catalog.Change) bool { return c.Cut == d.Cut }) {
			p.Pending.Edit(d.ID).Trails = true
		}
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
		document.Built, document.Orphans = true, addCounts(gathered.Orphans, job.Build.LaterOrphans)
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
