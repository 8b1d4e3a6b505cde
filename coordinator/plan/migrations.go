package plan

import (
	"maps"
	"slices"

	"dossier/catalog"
	"dossier/model"
)

// One convert task reads this many old files at most.
const maxInputs = 256

func (p *planner) migration() *catalog.Job {
	for job := range p.Jobs.All() {
		if job.Kind == catalog.MigrateJob {
			return job
		}
	}
	return nil
}

// addRereading converts every file that the tables have received again, from its original bytes.
func (p *planner) addRereading(job *catalog.Job, tables []int) {
	inputs := map[int][]catalog.Input{}
	for _, d := range slices.AppendSeq(slices.Collect(p.Ledger.All()), p.Pending.All()) {
		for _, table := range tables {
			inputs[table] = append(inputs[table], d.AppliedInputs(table)...)
		}
	}
	for _, table := range tables {
		p.addArchivedRereading(job, table)
		for rest := inputs[table]; len(rest) > 0; {
			count, bytes := 0, int64(0)
			for ; count < min(len(rest), maxInputs) && bytes < p.sizes.FileBytes; count++ {
				bytes += rest[count].Raw.Bytes
			}
			p.addTask(job, catalog.Task{Lane: p.laneFor(bytes / rawBytesPerRow), Convert: &catalog.ConvertTask{Table: table, Inputs: rest[:count], Reverted: p.Table(table).Reverted, Dead: p.DeadLetters(table)}})
			rest = rest[count:]
		}
	}
}

func (p *planner) concludeMigration(job *catalog.Job, tasks []*catalog.Task) {
	history := map[int][]catalog.File{}
	for _, task := range tasks {
		if task.Convert != nil {
			history[task.Convert.Table] = append(history[task.Convert.Table], task.Result.History...)
		}
	}
	outcomes := outcomesOf(tasks)
	if !slices.ContainsFunc(tasks, func(t *catalog.Task) bool { return t.Convert == nil }) {
		var folds []catalog.DedupeTask
		for _, id := range slices.Sorted(maps.Keys(history)) {
			folds = append(folds, p.replayAfter(tasks, id, history[id]))
		}
		for _, id := range p.proposal().Diff.Reindex {
			if stored := p.Table(id).Indexes[model.KeyIndex]; len(stored) > 0 {
				folds = append(folds, catalog.DedupeTask{Table: id, Whole: true, Stored: stored})
			}
		}
		if len(folds) > 0 {
			p.addDedupeTasks(p.Jobs.Edit(job.ID), folds)
			return
		}
	}
	if p.migrateViews(job, tasks, history, outcomes) {
		return
	}
	if loss := p.emptied(tasks, outcomes); loss != "" {
		p.refuseModel(&catalog.Problem{Reason: loss + orConfirm})
		return
	}
	p.endJob(job, "")
	// Changes that wait get a build of their own, or they would pass for the work of the new model.
	for _, name := range p.proposal().Diff.Rebuild {
		if document := p.Documents.Get(name); document != nil && len(document.Changes) > 0 && p.Cluster.Resuming == 0 {
			p.openBuild(p.kindFor(document), name)
		}
	}
	p.replaceDeadLetters(tasks)
	p.noteLostRows(tasks)
	for _, task := range tasks {
		if task.Refresh != nil {
			stored := p.editTable(task.Refresh.Table)
			stored.Current, stored.UpdatedAt, stored.ViewStatus = catalog.Current{}, p.now, catalog.ViewStatus{ReadAt: task.Refresh.Commit, TriedAt: p.now}
		}
	}
	p.activate(history, outcomes)
}

// replaceDeadLetters keeps those that still cannot be read.
func (p *planner) replaceDeadLetters(tasks []*catalog.Task) {
	left := map[int][]catalog.File{}
	for _, task := range tasks {
		if task.Convert != nil && len(task.Convert.Dead) > 0 {
			left[task.Convert.Table] = append(left[task.Convert.Table], task.Result.Dead...)
		}
	}
	for table, files := range left {
		before, _ := catalog.Totals(p.DeadLetters(table))
		after, _ := catalog.Totals(files)
		p.editTable(model.DeadLettersID(table)).History = files
		flow := p.Connectors.Edit(model.ConnectorOf(table))
		// A pulled row that can be read now may have changed back since, which no pull had to bring.
		if f := p.Model().Connector(model.ConnectorOf(table)); f != nil && f.Schedule != nil && after < before {
			flow.Position, flow.NextAt = nil, p.now
		}
		if flow.Dismissed == before {
			flow.Dismissed = after
		} else {
			flow.Dismissed = max(0, flow.Dismissed-(before-after))
		}
	}
}
