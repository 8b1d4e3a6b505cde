// Package erasure takes people out of everything that is stored. Requests collect in a batch, and one batch at a time goes through these stages:
//
//  1. Finding: a task finds their rows in history, and copies them. From its end on, every delivery is read without them.
//  2. History: the files that have such rows are written again.
//  3. Originals: delivered files that hold them are let go of, and they are taken out of quarantine, dead letters and the audit log.
//  4. Tables: their keys are replayed from the new history, in a commit like any other, which views, documents and replicas follow.
//     The runs that still have their older rows are then written again.
//  5. Views: those that do not follow their inputs are refreshed, and the runs of all are merged, which drops their older rows.
//  6. Documents: once the builds for all that have ended, old versions are written again.
//  7. Purging: what was replaced is removed from the lake, the store's files, the journal and each node's folder. See purge.go and replicas.go.
//
// The package also removes what the model's `retain` and `due` say has had its time, by the same rewriting of files. See expiry.go.
//
// Invariants:
//
//  1. A stage's results take effect in one entry, and a stage can be done again. So one whose job is lost simply starts over.
//  2. From stage 1 to 6 no model is proposed, and nothing copies the files that are being rewritten: see State.IsRewriting.
//  3. An erasure ends only after a purge during which nothing kept their bytes in use. What it could not erase is in its Left.
package erasure

import (
	"maps"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/delivery"
	"dossier/coordinator/plan/scheduler"
	"dossier/coordinator/state"
	"dossier/model"
	"dossier/model/erased"
)

// Work takes the oldest batch through its stages, and purges those that are through.
var Work = scheduler.Work{
	Advance: advance,
	Jobs: scheduler.Kinds{
		catalog.EraseJob: {Conclude: conclude, Abandon: publishWithoutViews, Failed: leaveFailingViews},
		catalog.PurgeJob: {Conclude: concludePurge},
	},
}

func advance(p *plan.Draft) {
	if p.Erasing.Len() == 0 {
		return
	}
	for e := range p.Erasing.All() {
		if e.Stage < catalog.Purging {
			for stage := catalog.Stage(-1); stage != e.Stage; e = p.Erasing.Get(e.ID) {
				stage = e.Stage
				step(p, e)
			}
			break
		}
	}
	advancePurge(p)
}

// step starts what is due in the erasure's stage. A stage with nothing to do ends at once.
func step(p *plan.Draft, e *catalog.Erasure) {
	if job := p.Jobs.Get(e.Job); job != nil {
		if job.Tasks == 0 {
			replayWhenFree(p, e, job)
		}
		return
	}
	switch e.Stage {
	case catalog.Gathering:
		if p.Cluster.Proposed == 0 && p.Cluster.Resuming == 0 {
			nextStage(p, e)
		}
	case catalog.Finding:
		if !p.Jobs.Any(func(job *catalog.Job) bool { return copiesFiles(p, job) }) {
			open(p, e, "finding", catalog.EraseTask{Step: catalog.FindRows})
		}
	case catalog.ErasingHistory:
		open(p, e, "history", historyTasks(p)...)
	case catalog.ErasingOriginals:
		open(p, e, "originals", catalog.EraseTask{Step: catalog.EraseOriginals}, auditTask(p))
	case catalog.ErasingTables:
		openReplay(p, e)
	case catalog.ErasingViews:
		stepViews(p, e)
	case catalog.ErasingDocuments:
		stepDocuments(p, e)
	default:
	}
}

func nextStage(p *plan.Draft, e *catalog.Erasure) {
	e = p.Erasing.Edit(e.ID)
	e.Stage++
	e.Job, e.Began, e.Waits = 0, now(p), false
	switch e.Stage {
	case catalog.Finding:
		e.Model = p.Cluster.Model
	case catalog.ErasingTables:
		e.Stamp = p.NewStamp()
	case catalog.Purging:
		purgeReplicas(p, e)
	default:
	}
}

func now(p *plan.Draft) catalog.Moment {
	return catalog.Moment{Job: p.Cluster.Job, Commit: p.Cluster.Commit, Stamp: p.Cluster.Stamp, Delivery: p.Cluster.Delivery, At: p.Now}
}

func copiesFiles(p *plan.Draft, job *catalog.Job) bool {
	switch job.Kind {
	case catalog.CompactJob:
		return p.IsBeingRewritten(job.Tables[0])
	case catalog.ArchiveJob, catalog.CompressJob, catalog.RepairJob, catalog.ExpireJob:
		return true
	default:
		return false
	}
}

func openJob(p *plan.Draft, e *catalog.Erasure, what string) *catalog.Job {
	job := scheduler.OpenJob(p, catalog.EraseJob, what)
	p.Erasing.Edit(e.ID).Job = job.ID
	return job
}

func open(p *plan.Draft, e *catalog.Erasure, what string, tasks ...catalog.EraseTask) {
	if len(tasks) == 0 {
		nextStage(p, e)
		return
	}
	addTasks(p, openJob(p, e, what), []uint64{e.ID}, tasks...)
}

func addTasks(p *plan.Draft, job *catalog.Job, erasures []uint64, tasks ...catalog.EraseTask) {
	for _, task := range tasks {
		task.Erasures = erasures
		lane := catalog.BulkLane
		if task.Step == catalog.AwaitSweep || task.Step == catalog.FlushAudit {
			lane = catalog.OutsideLane
		}
		scheduler.AddTask(p, job, catalog.Task{Lane: lane, Near: p.Table(task.Table).Near, Erase: &task})
	}
}

// historyTasks give each task about one full file to read, or one manifest.
func historyTasks(p *plan.Draft) (tasks []catalog.EraseTask) {
	for _, t := range p.Model().SubjectTables() {
		size := p.Sizes.FileBytes
		for _, file := range p.Table(t.ID).History {
			if size >= p.Sizes.FileBytes/8 {
				tasks, size = append(tasks, catalog.EraseTask{Step: catalog.EraseHistory, Table: t.ID}), 0
			}
			last := &tasks[len(tasks)-1]
			last.Files, size = append(last.Files, file), size+file.Bytes
		}
	}
	return tasks
}

func auditTask(p *plan.Draft) catalog.EraseTask {
	return catalog.EraseTask{Step: catalog.EraseAudit, Table: model.Audit.ID, Files: slices.Clone(p.Table(model.Audit.ID).History)}
}

func erasureIn(p *plan.Draft, job *catalog.Job) *catalog.Erasure {
	all := slices.Collect(p.Erasing.All())
	return p.Erasing.Edit(all[slices.IndexFunc(all, func(e *catalog.Erasure) bool { return e.Job == job.ID })].ID)
}

func conclude(p *plan.Draft, job *catalog.Job, tasks []*catalog.Task) {
	e := erasureIn(p, job)
	switch {
	case tasks[0].Dedupe != nil:
		publishWithViews(p, e, job, tasks)
		return
	case tasks[0].Compact != nil:
		concludeViews(p, e, job, tasks)
		return
	}
	scheduler.EndJob(p, job, "")
	if !takeResults(p, []*catalog.Erasure{e}, tasks) {
		return
	}
	switch result := tasks[0].Result.Erase; e.Stage {
	case catalog.Finding:
		e.Hashes = append(e.Hashes, result.Hashes...)
		takeBack(p, e.Hashes)
		delivery.ReadAgain(p, 0)
	case catalog.ErasingOriginals:
		for i, reason := range result.Reasons {
			e.Requests[i].Reason = reason
		}
		dropOriginals(p, e, result)
	case catalog.ErasingDocuments:
		for name, stamp := range result.Keyed {
			if document := p.Documents.Edit(name); document != nil {
				document.Forgotten = max(document.Forgotten, stamp)
			}
		}
	default:
	}
	nextStage(p, e)
}

// takeResults takes records from Erasing.Edit. If a file that the tasks have rewritten was replaced meanwhile, it changes nothing and returns false.
func takeResults(p *plan.Draft, erasures []*catalog.Erasure, tasks []*catalog.Task) bool {
	if slices.ContainsFunc(tasks, func(task *catalog.Task) bool { return !canSwap(p, task) }) {
		return false
	}
	for _, task := range tasks {
		result := task.Result.Erase
		for _, table := range slices.Sorted(maps.Keys(result.Swaps)) {
			swap(p, table, result.Swaps[table])
		}
		for _, e := range erasures {
			e.Take(result)
		}
	}
	return true
}

// canSwap reports whether the tables still list all the files that a task has replaced.
func canSwap(p *plan.Draft, task *catalog.Task) bool {
	for table, swaps := range task.Result.Erase.Swaps {
		listed := state.FilesOf(p.Table(table))
		for name := range swaps {
			if listed[name].Name == "" {
				return false
			}
		}
	}
	return true
}

func swap(p *plan.Draft, table int, swaps map[string][]catalog.File) {
	swapIn := func(files []catalog.File) (swapped []catalog.File) {
		for _, file := range files {
			if replacements, found := swaps[file.Name]; found {
				swapped = append(swapped, replacements...)
			} else {
				swapped = append(swapped, file)
			}
		}
		return swapped
	}
	swapRuns := func(current catalog.Current) {
		for index, runs := range current.Indexes {
			for i := range runs {
				runs[i] = swapIn(runs[i])
			}
			current.Indexes[index] = slices.DeleteFunc(runs, func(run catalog.Run) bool { return len(run) == 0 })
		}
	}
	stored := p.Tables.Edit(table)
	stored.History = swapIn(stored.History)
	swapRuns(stored.Current)
	// Either of these jobs would bring the old files back when it ends.
	for job := range p.Jobs.All() {
		if _, hasBase := job.Base[table]; hasBase {
			swapRuns(p.Jobs.Edit(job.ID).Base[table])
		} else if job.Kind == catalog.CompactJob && job.Tables[0] == table {
			scheduler.EndJob(p, job, "it starts over after an erasure")
		}
	}
}

// takeBack drops the handovers of values that an erasure has just found to be its people's, since it has gone by all those deliveries.
func takeBack(p *plan.Draft, hashes []byte) {
	theirs := erased.NewList(nil, hashes)
	for h := range p.Handovers.All() {
		if gained, lost := theirs.Unlisted(h.Gained), theirs.Unlisted(h.Lost); len(gained)+len(lost) < len(h.Gained)+len(h.Lost) {
			p.Handovers.Put(h.Delivery, &catalog.Handover{Delivery: h.Delivery, Gained: gained, Lost: lost})
		}
	}
}
