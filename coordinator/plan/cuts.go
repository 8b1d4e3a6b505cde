package plan

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"

	"dossier/catalog"
	"dossier/model"
)

const (
	maxBatch = 200
	// A replace that removes more than this many rows, and more than this share of them, is held.
	shrinkRows    = 1000
	shrinkPercent = 20
)

// cutter groups converted deliveries into dedupe jobs. A table is in one job at
// a time, but jobs on different tables run side by side, each ending in a cut.
type cutter struct {
	*planner
	busy map[int]bool
	// Earlier deliveries that cannot go yet, by their tables and file names.
	passedTables map[int]bool
	passedNames  map[string]bool
	// Small deliveries share one job.
	batch   []*catalog.Delivery
	batched map[int]bool
}

func (p *planner) newCutter() *cutter {
	c := &cutter{planner: p, busy: map[int]bool{}, passedTables: map[int]bool{}, passedNames: map[string]bool{}, batched: map[int]bool{}}
	for job := range p.Jobs.All() {
		for _, table := range job.Tables {
			c.busy[table] = c.busy[table] || job.Kind != catalog.CompactJob
		}
	}
	return c
}

// passOver notes a delivery that stays behind while later ones are considered.
func (c *cutter) passOver(d *catalog.Delivery) {
	if d.Status != catalog.Accepted || (len(c.batch) > 0 && c.batch[len(c.batch)-1] == d) {
		return
	}
	for _, part := range d.Parts {
		c.passedTables[part.Table], c.passedNames[part.Name] = true, true
	}
}

// mustFollow reports whether an earlier delivery has to go first. Rows carry
// their rank, so most may overtake: a huge file does not hold up a small one.
func (c *cutter) mustFollow(part catalog.Part) bool {
	return c.passedTables[part.Table] && (c.passedNames[part.Name] || !c.Model().TableByID(part.Table).Commutes())
}

// offer puts a converted delivery in a job if it can go now.
func (c *cutter) offer(d *catalog.Delivery, earlier *repeats) *catalog.Delivery {
	if slices.ContainsFunc(d.Parts, c.mustFollow) {
		return d
	}
	alone := c.goesAlone(d)
	taken := func(part catalog.Part) bool { return c.busy[part.Table] || (alone && c.batched[part.Table]) }
	if slices.ContainsFunc(d.Parts, taken) || len(c.batch) == maxBatch {
		c.reserve(d) // or a stream of later ones could keep one of its tables busy for ever
		return d
	}
	if !slices.Contains(d.Waived, catalog.SameBytesGuard) {
		if reason, undecided := earlier.doubledRows(d); undecided {
			return d
		} else if reason != "" {
			d = c.Pending.Edit(d.ID)
			c.hold(d, catalog.SameBytesGuard, reason)
			return d
		}
	}
	if d = c.Pending.Edit(d.ID); alone {
		c.reserve(d)
		c.openDedupe([]*catalog.Delivery{d})
		return d
	}
	c.batch = append(c.batch, d)
	for _, part := range d.Parts {
		c.batched[part.Table] = true
	}
	return d
}

func (c *cutter) reserve(d *catalog.Delivery) {
	for _, part := range d.Parts {
		c.busy[part.Table] = true
	}
}

func (c *cutter) goesAlone(d *catalog.Delivery) bool {
	var rows int64
	for _, part := range d.Parts {
		// Whether a replace is held is known only after its dedupe, which must not take others with it.
		if rows += part.Rows; c.Model().TableByID(part.Table).Mode == model.Replace {
			return true
		}
	}
	return d.Alone || rows > c.sizes.BulkRows
}

func (c *cutter) close() {
	if len(c.batch) > 0 {
		c.openDedupe(c.batch)
	}
}

func (p *planner) openDedupe(deliveries []*catalog.Delivery) {
	subject := fmt.Sprintf("delivery %d", deliveries[0].ID)
	if len(deliveries) > 1 {
		subject += fmt.Sprintf(" and %d more", len(deliveries)-1)
	}
	job := p.openJob(catalog.DedupeJob, subject)
	byTable := map[int]*catalog.DedupeTask{}
	for _, d := range deliveries {
		job.Deliveries, d.Job = append(job.Deliveries, d.ID), job.ID
		for _, part := range d.Parts {
			task := cmp.Or(byTable[part.Table], &catalog.DedupeTask{Table: part.Table})
			task.History, task.Count = append(task.History, part.History...), slices.Compact(append(task.Count, d.ID))
			byTable[part.Table] = task
		}
	}
	job.Tables = slices.Sorted(maps.Keys(byTable))
	var tasks []catalog.DedupeTask
	for _, id := range job.Tables {
		task, declared, stored := *byTable[id], p.Model().TableByID(id), p.Table(id)
		task.Stored = stored.Orders[model.KeyOrder]
		if declared.Mode == model.Replace {
			task.Whole, task.Replaces = true, task.Count
		}
		// A released delivery can come in below one whose result depended on what was there. All is then folded again, in order.
		if first := task.Count[0]; first < stored.Barrier || (first < stored.Latest && !declared.Commutes()) {
			task.Whole, task.Replay = true, true
			task.History, task.Replaces = slices.Concat(stored.History, task.History), sortedUnion(stored.Replaces, task.Replaces)
		}
		tasks = append(tasks, task)
	}
	p.addDedupeTasks(job, tasks)
}

func sortedUnion(a, b []uint64) []uint64 {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

func dedupeRows(task catalog.DedupeTask) int64 {
	rows, _ := catalog.Totals(task.History)
	if task.Whole {
		stored, _ := catalog.Totals(slices.Concat(task.Stored...))
		return max(rows, stored)
	}
	return rows
}

// addDedupeTasks splits each table's work by key range, largest table first.
func (p *planner) addDedupeTasks(job *catalog.Job, tables []catalog.DedupeTask) {
	slices.SortStableFunc(tables, func(a, b catalog.DedupeTask) int { return cmp.Compare(dedupeRows(b), dedupeRows(a)) })
	for _, whole := range tables {
		var samples [][]byte
		for _, file := range whole.History {
			samples = append(samples, file.Samples...)
		}
		if len(samples) == 0 {
			samples = firstKeys(whole.Stored)
		}
		rows := dedupeRows(whole)
		for _, keys := range p.split(samples, rows) {
			task := whole
			task.Range = keys
			task.History = slices.DeleteFunc(slices.Clone(whole.History), func(f catalog.File) bool { return !keys.Overlaps(f) })
			p.addTask(job, catalog.Task{Lane: p.laneFor(rows), Dedupe: &task})
		}
	}
}

func firstKeys(stack catalog.Stack) (keys [][]byte) {
	for _, file := range slices.Concat(stack...) {
		keys = append(keys, file.Low)
	}
	return keys
}

// split cuts the key space at evenly spaced samples, into ranges of about Sizes.PartitionRows.
func (p *planner) split(samples [][]byte, rows int64) []catalog.KeyRange {
	slices.SortFunc(samples, bytes.Compare)
	parts := min(int((rows+p.sizes.PartitionRows-1)/p.sizes.PartitionRows), len(samples))
	ranges := []catalog.KeyRange{{}}
	for i := 1; i < parts; i++ {
		if last, at := &ranges[len(ranges)-1], samples[i*len(samples)/parts]; bytes.Compare(at, last.From) > 0 {
			last.To = at
			ranges = append(ranges, catalog.KeyRange{From: at})
		}
	}
	return ranges
}

// outcome is what a job's dedupe tasks made of one table.
type outcome struct {
	catalog.Change
	task    *catalog.DedupeTask
	orders  map[string]catalog.Stack
	growth  int64
	counted map[uint64]catalog.Counts
}

func outcomesOf(tasks []*catalog.Task) map[int]*outcome {
	outcomes := map[int]*outcome{}
	for _, task := range tasks {
		if task.Dedupe == nil {
			continue
		}
		id, result := task.Dedupe.Table, task.Result
		if outcomes[id] == nil {
			outcomes[id] = &outcome{Change: catalog.Change{Table: id}, task: task.Dedupe, orders: map[string]catalog.Stack{}, counted: map[uint64]catalog.Counts{}}
		}
		o := outcomes[id]
		o.Added, o.Removed, o.growth = append(o.Added, result.Added...), append(o.Removed, result.Removed...), o.growth+result.Growth
		for delivery, counts := range result.Counts {
			o.counted[delivery] = o.counted[delivery].Plus(counts)
		}
		for order, run := range result.Runs {
			// Key ranges follow one another in key order. In any other they overlap, and each is a run.
			if stack := o.orders[order]; order == model.KeyOrder && len(stack) > 0 {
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
	if o.task.Whole || stored.Orders == nil {
		stored.Orders = map[string]catalog.Stack{}
	}
	for order, runs := range o.orders {
		if p.Model().TableByID(stored.ID).HasOrder(order) {
			stored.Orders[order] = append(stored.Orders[order], runs...)
		}
	}
	stored.Rows += o.growth
}

// concludeDedupe publishes a cut: the new runs of all the job's tables, in one entry.
func (p *planner) concludeDedupe(job *catalog.Job, tasks []*catalog.Task) {
	p.endJob(job, "")
	outcomes := outcomesOf(tasks)
	if d := p.Pending.Edit(job.Deliveries[0]); !slices.Contains(d.Waived, catalog.ShrinkGuard) {
		for _, id := range job.Tables {
			if reason := p.shrinksTooMuch(d, outcomes[id]); reason != "" {
				p.hold(d, catalog.ShrinkGuard, reason)
				return
			}
		}
	}
	p.Cluster.Cut++
	for _, id := range job.Tables {
		o, stored := outcomes[id], p.editTable(id)
		p.stackUp(stored, o)
		stored.Replaces, stored.UpdatedAt = sortedUnion(stored.Replaces, o.task.Replaces), p.now
		if stored.Latest = max(stored.Latest, slices.Max(o.task.Count)); !p.Model().TableByID(id).Commutes() {
			stored.Barrier = stored.Latest
		}
		o.Cut = p.Cluster.Cut
		p.noteChange(o.Change)
	}
	for _, id := range job.Deliveries {
		d := p.Pending.Edit(id)
		d.Status, d.Job, d.Cut, d.Counts = catalog.Committed, 0, p.Cluster.Cut, map[string]catalog.Counts{}
		for i := range d.Parts {
			part, stored := &d.Parts[i], p.Tables.Edit(d.Parts[i].Table)
			stored.History, part.History = append(stored.History, part.History...), nil
			d.Counts[part.TableName] = outcomes[part.Table].counted[id]
		}
		p.remember(d)
	}
}

func (p *planner) shrinksTooMuch(d *catalog.Delivery, o *outcome) string {
	t, before := p.Model().TableByID(o.Table), p.Table(o.Table).Rows
	if t.Mode != model.Replace {
		return ""
	}
	switch removed := min(before, o.counted[d.ID].Deleted); {
	case before > 0 && before+o.growth == 0:
		return fmt.Sprintf("it would empty table %s, which has %d rows; check that the file is complete", t.Name, before)
	case removed > shrinkRows && removed*100 > before*shrinkPercent:
		return fmt.Sprintf("it would remove %d of the %d rows of table %s; check that the file is complete", removed, before, t.Name)
	}
	return ""
}
