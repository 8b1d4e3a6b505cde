package commit

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/dedupe"
	"dossier/coordinator/plan/delivery"
	"dossier/coordinator/plan/scheduler"
	"dossier/coordinator/plan/snapshot"
	"dossier/coordinator/plan/view"
	"dossier/model"
)

// outcomesOf puts a job's dedupe tasks together. Only a job that was overtaken has catchUps.
func outcomesOf(job *catalog.Job, tasks []*catalog.Task) (own, catchUps map[int]*dedupe.Outcome) {
	split := cmp.Or(job.CatchUpFrom, len(tasks))
	return dedupe.OutcomesOf(tasks[:split]), dedupe.OutcomesOf(tasks[split:])
}

// applyOutcome gives a table's record its new runs, and completes the outcome's change.
func applyOutcome(p *plan.Draft, job *catalog.Job, stored *catalog.Table, own, catchUp *dedupe.Outcome) {
	if catchUp != nil {
		applyUnderOvertakers(p, job, stored, own, catchUp)
	} else {
		own.ApplyTo(p, stored)
	}
}

// updateOf gives the job's tables as publish would leave them, and changes nothing.
func updateOf(p *plan.Draft, job *catalog.Job, tasks []*catalog.Task) view.Update {
	update := view.Update{Tables: map[int]*catalog.Table{}, Trial: p.Pending.Get(job.Deliveries[0]).DryRun}
	outcomes, catchUps := outcomesOf(job, tasks)
	for _, id := range job.Tables {
		updated, o := *p.Table(id), outcomes[id]
		updated.Indexes = maps.Clone(updated.Indexes)
		applyOutcome(p, job, &updated, o, catchUps[id])
		if o.Task.Replay {
			updated.Reverted = o.Task.Reverted
		}
		for _, d := range job.Deliveries {
			for _, part := range p.Pending.Get(d).Parts {
				if part.Table == id {
					updated.History = slices.Concat(updated.History, part.History)
				}
			}
		}
		update.Tables[id], update.Changes = &updated, append(update.Changes, o.Change())
	}
	return update
}

// publishWithViews is called until the job's views are ready too.
func publishWithViews(p *plan.Draft, job *catalog.Job, tasks []*catalog.Task) {
	if view.Follow(p, job, tasks, updateOf(p, job, tasks)) {
		publish(p, job, tasks)
	}
}

// publish makes a commit: the new runs of all the job's tables and of the views that follow them, in one entry.
func publish(p *plan.Draft, job *catalog.Job, tasks []*catalog.Task) {
	if job.Long {
		snapshot.FlushAll(p)
	}
	p.Cluster.Commit++
	view.Publish(p, job, tasks)
	outcomes, catchUps := outcomesOf(job, tasks)
	history := map[int][]catalog.File{}
	for _, id := range job.Deliveries {
		d := p.Pending.Edit(id)
		d.Status, d.Job, d.Commit = catalog.Committed, 0, p.Cluster.Commit
		d.Problem, d.Retries, d.RetryAt = nil, 0, time.Time{}
		if d.Reverting {
			delivery.NoteRevert(p, d)
			continue
		}
		setCounts(d, outcomes)
		delivery.NoteCommit(p, d)
		// From here on the tables list its files.
		for i := range d.Parts {
			part := &d.Parts[i]
			history[part.Table] = append(history[part.Table], part.History...)
			if part.Dead != nil {
				dead := p.EditTable(model.DeadLettersID(part.Table))
				dead.History = append(dead.History, part.Dead...)
			}
			part.History, part.Dead, part.SetAside = nil, nil, nil
		}
	}
	for _, id := range job.Tables {
		o, stored := outcomes[id], p.EditTable(id)
		applyOutcome(p, job, stored, o, catchUps[id])
		noteApplied(p, stored, o.Task)
		stored.History = append(stored.History, history[id]...)
		change := o.Change()
		change.Commit, change.Deliveries = p.Cluster.Commit, o.Task.Count
		snapshot.NoteChange(p, change)
		noteOvertake(p, job, catalog.Overtake{Change: change, History: history[id]})
	}
	scheduler.EndJob(p, job, "")
}

// noteApplied records what a later replay of the table needs, and what decides whether there must be one.
func noteApplied(p *plan.Draft, stored *catalog.Table, task *catalog.DedupeTask) {
	all := stored.Replays().With(catalog.Replays{Replaces: task.Replaces, Reverted: task.Reverted})
	stored.Replaces, stored.Reverted = all.Replaces, all.Reverted
	stored.Latest = max(stored.Latest, slices.Max(task.Count))
	if !p.Model().TableByID(stored.ID).Commutes() {
		stored.Barrier = stored.Latest
	}
	stored.UpdatedAt, stored.Changed = p.CommitTime(), p.Cluster.Commit
}

func setCounts(d *catalog.Delivery, outcomes map[int]*dedupe.Outcome) {
	d.Counts = map[string]catalog.Counts{}
	for _, part := range d.Parts {
		counts := outcomes[part.Table].Counts[d.ID]
		dead, _ := catalog.Totals(part.Dead)
		counts.Bad = d.Counts[part.TableName].Bad + part.Quarantine.Rows + dead
		d.Counts[part.TableName] = counts
	}
}
