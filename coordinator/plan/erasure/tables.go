package erasure

import (
	"fmt"
	"maps"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/compaction"
	"dossier/coordinator/plan/dedupe"
	"dossier/coordinator/plan/scheduler"
	"dossier/coordinator/plan/snapshot"
	"dossier/coordinator/plan/view"
	"dossier/coordinator/state"
	"dossier/model"
)

// openReplay opens a job without tasks, which closes the tables to new commits. Those under way may have read the old history, and must end first.
func openReplay(p *plan.Draft, e *catalog.Erasure) {
	if len(e.Found) == 0 {
		nextStage(p, e)
		return
	}
	job := openJob(p, e, "tables")
	job.Tables = slices.Sorted(maps.Keys(e.Found))
	replayWhenFree(p, e, job)
}

func hasTablesToItself(p *plan.Draft, job *catalog.Job) bool {
	return !p.Jobs.Any(func(other *catalog.Job) bool {
		return other.ID != job.ID && slices.ContainsFunc(other.Tables, func(id int) bool { return slices.Contains(job.Tables, id) })
	})
}

func replayWhenFree(p *plan.Draft, e *catalog.Erasure, job *catalog.Job) {
	if !hasTablesToItself(p, job) {
		return
	}
	var tasks []catalog.DedupeTask
	for _, id := range job.Tables {
		stored := p.Table(id)
		rows, _ := catalog.Totals(e.Found[id])
		tasks = append(tasks, catalog.DedupeTask{
			Table: id, Replay: true, Reach: rows, Keys: e.Found[id],
			History: stored.History, Stored: stored.Indexes[model.KeyIndex], Replaces: stored.Replaces, Reverted: stored.Reverted,
		})
	}
	dedupe.AddTasks(p, job, tasks...)
}

func publishWithViews(p *plan.Draft, e *catalog.Erasure, job *catalog.Job, tasks []*catalog.Task) {
	update, outcomes := view.Update{Tables: map[int]*catalog.Table{}}, dedupe.OutcomesOf(tasks)
	for _, id := range job.Tables {
		updated := *p.Table(id)
		updated.Indexes = maps.Clone(updated.Indexes)
		outcomes[id].ApplyTo(p, &updated)
		update.Tables[id], update.Changes = &updated, append(update.Changes, outcomes[id].Change())
	}
	if view.Follow(p, job, tasks, update) {
		p.Cluster.Commit++
		view.Publish(p, job, tasks)
		publish(p, e, job, outcomes)
	}
}

// publishWithoutViews lets no view stop an erasure. The views are then stale, and the next stage has them refreshed.
func publishWithoutViews(p *plan.Draft, job *catalog.Job, _ *catalog.Problem) {
	if p.Tasks.Get(state.TaskKey(job.ID, job.Tasks-1)).Follow == nil {
		scheduler.EndJob(p, job, "it starts over")
		return
	}
	p.Cluster.Commit++
	publish(p, erasureIn(p, job), job, dedupe.OutcomesOf(slices.Collect(p.TasksOf(job.ID))))
}

func leaveFailingViews(p *plan.Draft, task *catalog.Task) {
	if task.Follow != nil && task.Failures >= scheduler.MaxCrashes {
		publishWithoutViews(p, p.Jobs.Get(task.Job), nil)
	}
}

// publish gives the tables their new runs. It pins them for the next job in the same entry, since later runs have nothing to take out.
func publish(p *plan.Draft, e *catalog.Erasure, job *catalog.Job, outcomes map[int]*dedupe.Outcome) {
	scheduler.EndJob(p, job, "")
	var tasks []catalog.EraseTask
	for _, id := range job.Tables {
		stored, change := p.EditTable(id), outcomes[id].Change()
		outcomes[id].ApplyTo(p, stored)
		stored.Changed, change.Commit = p.Cluster.Commit, p.Cluster.Commit
		snapshot.NoteChange(p, change)
		for _, index := range slices.Sorted(maps.Keys(stored.Indexes)) {
			tasks = append(tasks, catalog.EraseTask{Step: catalog.EraseRuns, Table: id, Index: index, Runs: slices.Clone(stored.Indexes[index])})
		}
	}
	open(p, e, "runs", tasks...)
}

// stepViews has the views refreshed one after another, since each may read those before it.
func stepViews(p *plan.Draft, e *catalog.Erasure) {
	views := p.Model().SubjectViews()
	for ; e.View < len(views); e.View++ {
		t := views[e.View]
		stored := p.Table(t.ID)
		if e.Waits && (stored.Asked || stored.ReadAt < e.Began.Commit || stored.TriedAt.Before(e.Began.At)) {
			return
		}
		e = p.Erasing.Edit(e.ID)
		if !e.Waits && !hasFollowed(p, t) {
			p.EditTable(t.ID).Asked = true
			e.Began, e.Waits = now(p), true
			return
		}
		e.Waits = false
		if stored.Problem != nil {
			e.Leave(catalog.Leftover{Place: catalog.InViews, Detail: fmt.Sprintf(
				"view %s could not be worked out, and keeps its earlier rows; see `dossier views`, mend it, and erase them again", t.Name)})
		}
	}
	var job *catalog.Job
	for _, t := range views {
		for _, task := range compaction.MergeAll(p, p.Table(t.ID)) {
			if job == nil {
				job = openJob(p, e, "views")
			}
			task.Lane = catalog.BulkLane
			scheduler.AddTask(p, job, task)
		}
	}
	if job == nil {
		nextStage(p, e)
	}
}

// hasFollowed reports whether the erasure's commit has brought the view up to date. A change to history alone is no change that a view follows.
func hasFollowed(p *plan.Draft, t *model.Table) bool {
	m, stored := p.Model(), p.Table(t.ID)
	readsHistory := slices.ContainsFunc(m.SubjectTables(), func(read *model.Table) bool { return m.ReadsHistory(t.View.Reads, read) })
	return t.Follows() && !readsHistory && stored.Problem == nil && stored.StaleSince.IsZero() && view.Through(p.State, t) == p.Cluster.Commit
}

// concludeViews passes over runs that are no longer there, since only a view that was worked out whole can have replaced them.
func concludeViews(p *plan.Draft, e *catalog.Erasure, job *catalog.Job, tasks []*catalog.Task) {
	scheduler.EndJob(p, job, "")
	for _, task := range tasks {
		c := task.Compact
		compaction.ReplaceRuns(p.Tables.Edit(c.Table), c.Index, c.Runs, task.Result.Runs[c.Index])
		if c.Index == model.KeyIndex {
			e.Count(catalog.InViews, 1)
		}
	}
	nextStage(p, e)
}

// stepDocuments waits until the store has every document as it is without the people.
func stepDocuments(p *plan.Draft, e *catalog.Erasure) {
	if !e.Waits {
		if p.Cluster.Resuming != 0 || hasOlderBuilds(p, e.Began, (*catalog.Job).WritesDocuments) {
			return
		}
		e = p.Erasing.Edit(e.ID)
		e.Began, e.Waits = now(p), true
		hurryReplicas(p)
	}
	// A key that is PII is about to leave the feed. A replica that keeps up gets its removal first, and so needs no resync.
	for _, c := range p.Model().Connectors {
		if !p.Model().SendsSubjects(c) || c.Document == nil || c.Replica.Purge() == model.ByCopy ||
			!slices.ContainsFunc(c.Document.KeyColumns, (*model.Column).IsErased) {
			continue
		}
		if stored := p.Connectors.Get(c.Name); !stored.Paused && stored.Error == "" && stored.CurrentAt.Before(e.Began.At) {
			return
		}
	}
	open(p, e, "documents", catalog.EraseTask{Step: catalog.EraseDocuments})
}

// hasOlderBuilds reports whether a change from before the moment has yet to be built, or one of the builds that count has pinned tables before it.
func hasOlderBuilds(p *plan.Draft, moment catalog.Moment, counts func(*catalog.Job) bool) bool {
	isOlder := func(c catalog.Change) bool { return c.Commit <= moment.Commit }
	return p.Documents.Any(func(d *catalog.Document) bool { return slices.ContainsFunc(d.Changes, isOlder) }) ||
		p.Jobs.Any(func(job *catalog.Job) bool {
			return job.Build != nil && counts(job) && (job.Build.Stamp <= moment.Stamp || slices.ContainsFunc(job.Build.Changes, isOlder))
		})
}
