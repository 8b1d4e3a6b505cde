package plan

import (
	"maps"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/state"
	"dossier/model"
)

// Past this many unfinished jobs for one document, changes collect and go together.
const maxBuildsAtOnce = 8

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

func changedRows(changes []catalog.Change) (rows int64) {
	for _, change := range changes {
		changed, _ := catalog.Totals(slices.Concat(change.Added, change.Removed))
		rows += changed
	}
	return rows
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
		running, large := p.buildsOf(document.Name), changedRows(document.Changes) > p.sizes.BulkRows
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

	rows := changedRows(job.Build.Changes)
	for _, place := range p.Model().Document(name).Places {
		current := p.Table(place.Table.ID).Current
		current.Orders = maps.Clone(current.Orders)
		if job.Build.Tables[place.Table.ID] = current; kind != catalog.SnapshotJob {
			rows += current.Rows
		}
	}
	p.addTask(job, catalog.Task{Lane: p.laneFor(rows), Near: document.Near, Gather: &catalog.GatherTask{}})
	return job
}

// waitsForEarlierBuild holds back a job that lists the store's keys until earlier ones have written theirs.
func (p *planner) waitsForEarlierBuild(task *catalog.Task) bool {
	if task.Gather == nil {
		return false
	}
	job := p.Jobs.Get(task.Job)
	earlier := func(other *catalog.Job) bool { return other.ID < job.ID }
	return job.Kind != catalog.SnapshotJob && slices.ContainsFunc(p.buildsOf(job.Build.Document), earlier)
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

func (p *planner) concludeBuild(job *catalog.Job, tasks []*catalog.Task) {
	gathered := tasks[0].Result
	if len(tasks) == 1 && gathered.Ranges > 0 {
		job = p.Jobs.Edit(job.ID)
		job.Build.Gathered = gathered.Gathered
		for number := range gathered.Ranges {
			p.addTask(job, catalog.Task{Lane: catalog.BulkLane, Near: tasks[0].Worker, Assemble: &catalog.AssembleTask{Range: number}})
		}
		return
	}
	p.endJob(job, "")
	if job.Kind == catalog.VerifyJob || p.Documents.Get(job.Build.Document) == nil {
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
