// Package snapshot plans the builds that bring documents up to date with their tables.
//
// A commit adds its change to each document that nests the table. A build takes all the changes that wait, pins the tables as they
// are, and gets a stamp. Its gather task finds the affected documents, and either writes them or hands ranges to assemble tasks.
//
// Invariants:
//
//  1. A change waits on its document or is in a build, until a build that covers it has ended.
//  2. A later build has a higher stamp, and the store serves the highest. So builds of one document may run side by side, and end in any order.
//  3. A full build starts only after the earlier ones, since it lists the store's keys to find the documents that are gone.
//  4. After a recovery nothing is built until the deliveries from before it are applied.
package snapshot

import (
	"maps"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/hook"
	"dossier/coordinator/plan/scheduler"
	"dossier/coordinator/state"
	"dossier/model"
)

const (
	// Past this many unfinished builds of one document, changes collect and go together.
	maxBuildsAtOnce = 8
	// Enough tasks that all slots end together, and few enough for the state.
	assembleTasksPerSlot = 8
	mostAssembleTasks    = 1024
)

// Builds opens the builds that changes call for.
var Builds = scheduler.Work{
	Advance: func(p *plan.Draft) {
		endRecovery(p)
		upgradeSearch(p)
		openDueBuilds(p)
	},
	Jobs: scheduler.Kinds{
		catalog.SnapshotJob: {Conclude: conclude, Waits: waitsForEarlierBuild, Failed: fallBackFromSpark},
		catalog.RebuildJob:  {Conclude: conclude, Waits: waitsForEarlierBuild, Failed: fallBackFromSpark},
		catalog.VerifyJob:   {Conclude: conclude, Waits: waitsForEarlierBuild, Failed: fallBackFromSpark, GiveUp: scheduler.EndJob},
	},
}

// NoteChange queues a table's change for the documents and hooks that follow it.
func NoteChange(p *plan.Draft, change catalog.Change) {
	if len(change.Added)+len(change.Removed) == 0 {
		return
	}
	hook.NoteNewData(p, p.Model().TableByID(change.Table), nil)
	for _, d := range p.Model().Documents {
		if d.Uses(change.Table) {
			document := p.Documents.Edit(d.Name)
			document.Changes = append(document.Changes, change)
		}
	}
}

// NoteUnknownChange is for a table that may have other rows now, which cannot be compared with those before. Its documents are rebuilt.
func NoteUnknownChange(p *plan.Draft, table int) {
	p.Cluster.Commit++
	p.EditTable(table).Changed = p.Cluster.Commit
	for _, d := range p.Model().Documents {
		if d.Uses(table) {
			OpenBuild(p, catalog.RebuildJob, d.Name)
		}
	}
}

// writersOf lists the snapshot and rebuild jobs of a document.
func writersOf(p *plan.Draft, document string) (jobs []*catalog.Job) {
	for job := range p.Jobs.All() {
		if job.Build != nil && job.Build.Document == document && job.Kind != catalog.VerifyJob {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// openDueBuilds lets small changes collect while a quick build runs. They do not wait for a slow one, and large changes start at once.
func openDueBuilds(p *plan.Draft) {
	isQuick := func(job *catalog.Job) bool {
		return job.Tasks == 1 && p.Tasks.Get(state.TaskKey(job.ID, 0)).Lane == catalog.QuickLane
	}
	for document := range p.Documents.All() {
		if len(document.Changes) == 0 {
			continue
		}
		running, large := writersOf(p, document.Name), catalog.RowsOf(document.Changes) > p.Sizes.BulkRows
		if len(running) < maxBuildsAtOnce && (large || !slices.ContainsFunc(running, isQuick)) {
			Flush(p, document.Name)
		}
	}
}

// FlushAll starts the changes that wait, so that they do not share a build with a large one that is about to come.
func FlushAll(p *plan.Draft) {
	for document := range p.Documents.All() {
		if len(writersOf(p, document.Name)) < maxBuildsAtOnce {
			Flush(p, document.Name)
		}
	}
}

// Flush starts a build for the changes that wait on a document, if any do.
func Flush(p *plan.Draft, name string) {
	if document := p.Documents.Get(name); document != nil && len(document.Changes) > 0 && p.Cluster.Resuming == 0 {
		OpenBuild(p, kindFor(p, document), name)
	}
}

// kindFor chooses a full build when most root rows are new: finding the keys would cost more than it saves.
func kindFor(p *plan.Draft, document *catalog.Document) catalog.JobKind {
	root := p.Model().Document(document.Name).Root.Table.ID
	var added int64
	for _, change := range document.Changes {
		if change.Table == root {
			after, _ := catalog.Totals(change.Added)
			before, _ := catalog.Totals(change.Removed)
			added += after - before
		}
	}
	if added > p.Sizes.BulkRows && added*2 > p.Table(root).Rows {
		return catalog.RebuildJob
	}
	return catalog.SnapshotJob
}

// OpenBuild starts a snapshot or rebuild job.
func OpenBuild(p *plan.Draft, kind catalog.JobKind, name string) *catalog.Job {
	job := scheduler.OpenJob(p, kind, name)
	start(p, job, name)
	return job
}

// start pins the tables for a job, which takes over the document's waiting changes.
func start(p *plan.Draft, job *catalog.Job, name string) {
	document := p.Documents.Edit(name)
	job.Build = &catalog.Build{
		Document: name, Commit: p.Cluster.Commit, Stamp: p.NewStamp(),
		Changes: document.Changes, First: !document.Built, SearchFormats: searchFormats(p, document),
	}
	document.Changes = nil

	rows, stored := catalog.RowsOf(job.Build.Changes), pinTables(job.Build, p.Model().Document(name), p.Table)
	if job.Kind != catalog.SnapshotJob {
		rows += stored
	}
	addGather(p, job, scheduler.LaneFor(p, rows), rows)
}

// pinTables gives a build the files of its document's tables, and counts their rows at each place.
func pinTables(build *catalog.Build, d *model.Document, table func(id int) *catalog.Table) (rows int64) {
	build.Tables = map[int]catalog.Current{}
	for _, place := range d.Places {
		current := table(place.Table.ID).Current
		current.Indexes = maps.Clone(current.Indexes)
		build.Tables[place.Table.ID], rows = current, rows+current.Rows
	}
	return rows
}

func addGather(p *plan.Draft, job *catalog.Job, lane catalog.Lane, rows int64) {
	job.Engine = chooseEngine(p, job, lane, rows)
	if job.Engine == model.SparkEngine {
		lane = catalog.BulkLane
	}
	gather := &catalog.GatherTask{MostTasks: min(assembleTasksPerSlot*p.Slots(), mostAssembleTasks)}
	scheduler.AddTask(p, job, catalog.Task{Lane: lane, Near: p.Documents.Get(job.Build.Document).Near, Gather: gather})
}

// waitsForEarlierBuild holds back a full build until earlier ones have written their keys. Wide builds go one at a time.
func waitsForEarlierBuild(p *plan.Draft, task *catalog.Task) bool {
	if task.Gather == nil || task.Fence != 0 || task.Result != nil {
		return false
	}
	job := p.Jobs.Get(task.Job)
	return slices.ContainsFunc(writersOf(p, job.Build.Document), func(other *catalog.Job) bool {
		return other.Build.Stamp < job.Build.Stamp && (job.Kind != catalog.SnapshotJob || (job.Build.Wide && other.Build.Wide))
	})
}
