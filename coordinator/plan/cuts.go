package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"dossier/catalog"
	"dossier/model"
)

func (p *planner) openDedupe(deliveries []*catalog.Delivery) *catalog.Job {
	first := deliveries[0]
	subject := fmt.Sprintf("delivery %d", first.ID)
	if first.Reverting {
		subject = "revert of " + subject
	} else if len(deliveries) > 1 {
		subject += fmt.Sprintf(" and %d more", len(deliveries)-1)
	}
	job := p.openJob(catalog.DedupeJob, subject)
	// corrected has the earliest delivery with which any of the rows rank.
	byTable, corrected := map[int]*catalog.DedupeTask{}, map[int]uint64{}
	for _, d := range deliveries {
		job.Deliveries, d.Job = append(job.Deliveries, d.ID), job.ID
		for _, part := range d.Parts {
			if p.Model().TableByID(part.Table) == nil { // an apply has removed it while this revert waited
				continue
			}
			for _, c := range part.Contents.Corrects {
				corrected[part.Table] = min(cmp.Or(corrected[part.Table], c.Delivery), c.Delivery)
			}
			task := cmp.Or(byTable[part.Table], &catalog.DedupeTask{Table: part.Table})
			task.History, task.Count = append(task.History, part.History...), slices.Compact(append(task.Count, d.ID))
			if byTable[part.Table] = task; d.Sender != "" && !d.Reverting {
				task.FromSenders = slices.Compact(append(task.FromSenders, d.ID))
			}
		}
	}
	job.Tables = slices.Sorted(maps.Keys(byTable))
	var tasks []catalog.DedupeTask
	for _, id := range job.Tables {
		task, declared, stored := *byTable[id], p.Model().TableByID(id), p.Table(id)
		task.Stored = stored.Indexes[model.KeyIndex]
		if first.Reverting {
			task.Reverted = []uint64{first.ID}
		} else if p.isWhole(first, id) {
			task.Whole, task.Replaces = true, []catalog.Replacement{replacementBy(first, declared)}
		}
		// A released delivery or a correction can come in below one whose result depended on what was there. All is then folded again, in order.
		oldest := task.Count[0]
		below := oldest < stored.Barrier || (oldest < stored.Latest && !declared.Commutes())
		if corrected[id] != 0 {
			below = oldest < stored.Latest || corrected[id] <= stored.Barrier || !declared.Commutes()
		}
		if first.Reverting || below {
			task.Whole, task.Replay = true, true
			task.History, task.Reverted = slices.Concat(stored.History, task.History), sortedUnion(stored.Reverted, task.Reverted)
			task.Replaces = slices.DeleteFunc(inOrder(stored.Replaces, task.Replaces), func(r catalog.Replacement) bool { return slices.Contains(task.Reverted, r.Delivery) })
		}
		tasks = append(tasks, task)
	}
	if len(deliveries) == 1 {
		p.allowOvertaking(job, tasks)
	}
	p.addDedupeTasks(job, tasks)
	return job
}

func sortedUnion[T cmp.Ordered](a, b []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// outcome is what a job's dedupe tasks made of one table.
type outcome struct {
	catalog.Change
	task            *catalog.DedupeTask
	worker          string
	orders          map[string]catalog.Runs
	growth, inScope int64
	turnover        []catalog.Turnover
	counted         map[uint64]catalog.Counts
}

func outcomesOf(tasks []*catalog.Task) map[int]*outcome {
	outcomes := map[int]*outcome{}
	for _, task := range tasks {
		if task.Dedupe == nil {
			continue
		}
		id, result := task.Dedupe.Table, task.Result
		if outcomes[id] == nil {
			outcomes[id] = &outcome{Change: catalog.Change{Table: id}, task: task.Dedupe, worker: task.Worker, orders: map[string]catalog.Runs{}, counted: map[uint64]catalog.Counts{}}
		}
		o := outcomes[id]
		o.Added, o.Removed, o.growth = append(o.Added, result.Added...), append(o.Removed, result.Removed...), o.growth+result.Growth
		o.inScope += result.InScope
		for scope, rows := range result.Turnover {
			if scope == len(o.turnover) {
				o.turnover = append(o.turnover, catalog.Turnover{})
			}
			o.turnover[scope].Before += rows.Before
			o.turnover[scope].After += rows.After
		}
		for delivery, counts := range result.Counts {
			o.counted[delivery] = o.counted[delivery].Plus(counts)
		}
		for order, run := range result.Runs {
			// Key ranges follow one another in key order. In any other they overlap, and each is a run.
			if stack := o.orders[order]; order == model.KeyIndex && len(stack) > 0 {
				stack[0] = slices.Concat(stack[0], run)
			} else if len(run) > 0 {
				o.orders[order] = append(stack, run)
			}
		}
	}
	return outcomes
}

func (p *planner) editTable(id int) *catalog.Table {
	if p.Tables.Get(id) == nil {
		p.Tables.Put(id, &catalog.Table{ID: id})
	}
	return p.Tables.Edit(id)
}

// stackUp puts an outcome's runs on the table, in the orders that the model still has.
func (p *planner) stackUp(stored *catalog.Table, o *outcome) {
	if o.task.Whole || stored.Indexes == nil {
		stored.Indexes = map[string]catalog.Runs{}
	}
	for order, runs := range o.orders {
		if p.Model().TableByID(stored.ID).HasIndex(order) {
			stored.Indexes[order] = slices.Concat(stored.Indexes[order], runs)
		}
	}
	stored.Rows, stored.Near = stored.Rows+o.growth, o.worker
}

func (p *planner) concludeDedupe(job *catalog.Job, tasks []*catalog.Task) {
	if job.CatchUpFrom != 0 {
		p.publish(job, outcomesOf(tasks[:job.CatchUpFrom]), outcomesOf(tasks[job.CatchUpFrom:]))
		return
	}
	outcomes := outcomesOf(tasks)
	d := p.Pending.Edit(job.Deliveries[0])
	if len(job.Deliveries) == 1 && !d.Reverting && !slices.Contains(d.Waived, catalog.ShrinkGuard) {
		for _, id := range job.Tables {
			if reason := p.shrinksTooMuch(d, outcomes[id]); reason != "" {
				p.endJob(job, "")
				p.hold(d, catalog.ShrinkGuard, reason)
				return
			}
		}
	}
	if d.DryRun {
		p.endJob(job, "")
		count(d, outcomes)
		d.Job = 0
		for i := range d.Parts {
			d.Parts[i].History, d.Parts[i].Contents = nil, catalog.Contents{} // its bad rows stay, to be listed
		}
		p.settle(d, catalog.Checked)
		return
	}
	if len(job.Base) > 0 {
		p.Jobs.Edit(job.ID).CatchUpFrom = len(tasks)
		return
	}
	p.publish(job, outcomes, nil)
}

func count(d *catalog.Delivery, outcomes map[int]*outcome) {
	d.Counts = map[string]catalog.Counts{}
	for _, part := range d.Parts {
		counts := outcomes[part.Table].counted[d.ID]
		dead, _ := catalog.Totals(part.Dead)
		counts.Bad = d.Counts[part.TableName].Bad + part.Quarantine.Rows + dead
		d.Counts[part.TableName] = counts
	}
}

// publish makes a cut: the new runs of all the job's tables, in one entry.
func (p *planner) publish(job *catalog.Job, outcomes, catchUps map[int]*outcome) {
	if job.Long {
		p.flushChanges()
	}
	p.Cluster.Commit++
	history := map[int][]catalog.File{}
	for _, id := range job.Deliveries {
		d := p.Pending.Edit(id)
		d.Status, d.Job, d.Commit = catalog.Committed, 0, p.Cluster.Commit
		if d.Reverting {
			p.forget(d)
			continue
		}
		count(d, outcomes)
		for i := range d.Parts {
			part := &d.Parts[i]
			p.noteCorrections(d, *part)
			p.openQuarantine(d, i)
			p.noteFields(d, *part)
			part.Contents = catalog.Contents{Sample: part.Contents.Sample}
			history[part.Table], part.History = append(history[part.Table], part.History...), nil
			if part.Dead != nil {
				dead := p.editTable(model.DeadLettersID(part.Table))
				dead.History, part.Dead = append(dead.History, part.Dead...), nil
			}
		}
		p.remember(d)
		p.noteSuccess(d)
		p.noteDelivered(d)
		if d.Total().Bad > 0 {
			p.forgetClosedQuarantines()
		}
	}
	for _, id := range job.Tables {
		o, stored := outcomes[id], p.editTable(id)
		if catchUp := catchUps[id]; catchUp != nil {
			p.stackUnderOvertakers(job, stored, o, catchUp)
		} else {
			p.stackUp(stored, o)
		}
		if o.task.Replay {
			stored.Replaces, stored.Reverted = nil, o.task.Reverted
		}
		stored.Replaces, stored.UpdatedAt = trimmed(inOrder(stored.Replaces, o.task.Replaces)), p.now
		if stored.Latest = max(stored.Latest, slices.Max(o.task.Count)); !p.Model().TableByID(id).Commutes() {
			stored.Barrier = stored.Latest
		}
		stored.History, stored.Changed, o.Commit, o.Deliveries = append(stored.History, history[id]...), p.Cluster.Commit, p.Cluster.Commit, o.task.Count
		p.noteChange(o.Change)
		p.noteOvertake(job, catalog.Overtake{Change: o.Change, History: history[id]})
	}
	p.endJob(job, "")
}
