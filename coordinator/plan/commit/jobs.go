package commit

import (
	"fmt"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/dedupe"
	"dossier/coordinator/plan/delivery"
	"dossier/coordinator/plan/scheduler"
	"dossier/coordinator/plan/view"
	"dossier/model"
)

// openDedupe takes deliveries from Pending.Edit, in order. Only small ones come several at once.
func openDedupe(p *plan.Draft, deliveries []*catalog.Delivery) *catalog.Job {
	first := deliveries[0]
	subject := fmt.Sprintf("delivery %d", first.ID)
	if first.Reverting {
		subject = "revert of " + subject
	} else if len(deliveries) > 1 {
		subject += fmt.Sprintf(" and %d more", len(deliveries)-1)
	}
	job := scheduler.OpenJob(p, catalog.DedupeJob, subject)
	for _, d := range deliveries {
		d.Job = job.ID
		job.Deliveries = append(job.Deliveries, d.ID)
		job.Tables = plan.SortedUnion(job.Tables, d.Tables())
	}
	// An apply may have removed a table while a revert waited.
	job.Tables = slices.DeleteFunc(job.Tables, func(id int) bool { return p.Model().TableByID(id) == nil })
	var tasks []catalog.DedupeTask
	for _, id := range job.Tables {
		tasks = append(tasks, taskFor(p, p.Model().TableByID(id), deliveries))
	}
	if len(deliveries) == 1 {
		allowOvertaking(p, job, tasks)
	}
	dedupe.AddTasks(p, job, tasks...)
	return job
}

// taskFor is the dedupe of one table, before it is split by key.
func taskFor(p *plan.Draft, declared *model.Table, deliveries []*catalog.Delivery) catalog.DedupeTask {
	stored, first := p.Table(declared.ID), deliveries[0]
	task := catalog.DedupeTask{Table: declared.ID, Stored: stored.Indexes[model.KeyIndex]}
	var corrected []uint64
	for _, d := range deliveries {
		for _, part := range d.Parts {
			if part.Table != declared.ID {
				continue
			}
			for _, c := range part.Contents.Corrects {
				corrected = append(corrected, c.Delivery)
			}
			task.History = append(task.History, part.History...)
			task.Count = slices.Compact(append(task.Count, d.ID))
			if d.Sender != "" && !d.Reverting {
				task.FromSenders = slices.Compact(append(task.FromSenders, d.ID))
			}
		}
	}
	for _, index := range declared.Groups {
		if index.ID != model.KeyIndex && replacesGroups(task.History) {
			if task.ByGroup == nil {
				task.ByGroup = map[string]catalog.Runs{}
			}
			task.ByGroup[index.ID] = stored.Indexes[index.ID]
		}
	}
	if first.Reverting {
		task.Reverted = []uint64{first.ID}
	} else if delivery.IsWhole(p, first, declared.ID) {
		task.Whole = true
		task.Replaces = []catalog.Replacement{delivery.ReplacementBy(first, declared)}
	}
	if first.Reverting || ranksTooLow(declared, stored, task.Count[0], corrected) {
		task.Replay, task.Reach = true, reachOf(p, declared.ID, deliveries)
		task.Whole = task.Reach == 0
		task.History = slices.Concat(stored.History, task.History)
		all := stored.Replays().With(catalog.Replays{Replaces: task.Replaces, Reverted: task.Reverted})
		task.Replaces, task.Reverted = all.Replaces, all.Reverted
	}
	return task
}

// reachOf counts the deliveries' rows for a table, if it is enough to replay the keys that those reach, and quicker. Otherwise it is 0.
// A delivery that replaces the table reaches every key. The corrections of one with bad rows are reverted with it, and may have any key.
func reachOf(p *plan.Draft, table int, deliveries []*catalog.Delivery) (rows int64) {
	for _, d := range deliveries {
		hasReplaced := slices.ContainsFunc(d.Parts, func(part catalog.Part) bool { return part.Table == table && len(part.Scopes) > 0 })
		if delivery.IsWhole(p, d, table) || hasReplaced || p.Table(table).Replays().HasReplacement(d.ID) || (d.Reverting && d.Total().Bad > 0) {
			return 0
		}
		for _, part := range d.Parts {
			if part.Table == table {
				rows += max(1, part.Rows)
			}
		}
	}
	if rows > p.Sizes.ReplayKeys || !p.HasVersion(2) {
		return 0
	}
	return rows
}

func replacesGroups(history []catalog.File) bool {
	return slices.ContainsFunc(history, func(f catalog.File) bool { return f.Groups > 0 })
}

// ranksTooLow reports whether new rows rank below a delivery whose result depended on what was there, so that all history must be replayed.
// That can happen to a delivery that was held or rejected for a while, and to corrections, which rank with the deliveries that they correct.
func ranksTooLow(declared *model.Table, stored *catalog.Table, oldest uint64, corrected []uint64) bool {
	if corrected != nil {
		return oldest < stored.Latest || slices.Min(corrected) <= stored.Barrier || !declared.Commutes()
	}
	return oldest < stored.Barrier || (oldest < stored.Latest && !declared.Commutes())
}

func conclude(p *plan.Draft, job *catalog.Job, tasks []*catalog.Task) {
	if job.CatchUpFrom != 0 {
		publishWithViews(p, job, tasks)
		return
	}
	outcomes, d := dedupe.OutcomesOf(tasks), p.Pending.Edit(job.Deliveries[0])
	if guard, reason := guardOutcomes(p, job, outcomes); reason != "" {
		scheduler.EndJob(p, job, "")
		delivery.Hold(p, d, guard, reason)
		return
	}
	switch {
	case d.DryRun:
		if !view.Follow(p, job, tasks, updateOf(p, job, tasks)) {
			return
		}
		scheduler.EndJob(p, job, "")
		d.Problem = nil
		setCounts(d, outcomes)
		d.Job = 0
		for i := range d.Parts {
			d.Parts[i].History, d.Parts[i].Contents = nil, catalog.Contents{} // its bad rows stay, to be listed
		}
		delivery.Settle(p, d, catalog.Checked)
	case len(job.Base) > 0:
		p.Jobs.Edit(job.ID).CatchUpFrom = len(tasks)
	default:
		publishWithViews(p, job, tasks)
	}
}
