package plan

import (
	"slices"

	"dossier/catalog"
	"dossier/model"
)

const maxBatch = 200

// cutter groups converted deliveries into dedupe jobs. Jobs on different tables run
// side by side, each ending in a cut. A table is in one job, and one more that overtakes it.
type cutter struct {
	*planner
	// busy tables take no job now. long ones are held or awaited by a long job, and take only small ones.
	busy, long map[int]bool
	// Earlier deliveries that cannot go yet, by their tables and file names.
	passedTables map[int]bool
	passedNames  map[string]bool
	// unwrapping has the senders of those whose tables are not known yet.
	unwrapping map[string]bool
	// Small deliveries share one job.
	batch   []*catalog.Delivery
	batched map[int]bool
}

func (p *planner) newCutter() *cutter {
	c := &cutter{planner: p, busy: map[int]bool{}, long: map[int]bool{}, passedTables: map[int]bool{}, passedNames: map[string]bool{}, unwrapping: map[string]bool{}, batched: map[int]bool{}}
	for job := range p.Jobs.All() {
		if job.Kind != catalog.CompactJob {
			c.occupy(job)
		}
	}
	return c
}

func (c *cutter) occupy(job *catalog.Job) {
	for _, table := range job.Tables {
		c.long[table] = c.long[table] || job.Long || job.Kind == catalog.MigrateJob
		c.busy[table] = c.busy[table] || !c.canOvertake(job, table)
	}
}

// passOver notes a delivery that stays behind while later ones are considered.
func (c *cutter) passOver(d *catalog.Delivery) {
	if d.Status != catalog.Accepted || d.DryRun || (len(c.batch) > 0 && c.batch[len(c.batch)-1] == d) {
		return
	}
	for _, part := range d.Parts {
		c.passedTables[part.Table], c.passedNames[part.Name] = true, true
	}
	c.unwrapping[d.Sender] = c.unwrapping[d.Sender] || d.IsWrapped()
}

// mustFollow reports whether an earlier delivery has to go first. Rows carry
// their rank, so most may overtake: a huge file does not hold up a small one.
func (c *cutter) mustFollow(d *catalog.Delivery) bool {
	return slices.ContainsFunc(d.Parts, func(part catalog.Part) bool {
		passed := c.passedTables[part.Table]
		// What is new in a file can be judged only against all the files before it.
		dependsOnEarlier := c.passedNames[part.Name] || len(c.newNames(d, part)) > 0
		return (passed && dependsOnEarlier) || ((passed || c.unwrapping[d.Sender]) && !c.commutes(part.Table))
	})
}

// offer puts a converted delivery in a job if it can go now.
func (c *cutter) offer(d *catalog.Delivery, earlier *repeats) *catalog.Delivery {
	if c.mustFollow(d) {
		return d
	}
	alone := c.goesAlone(d)
	taken := func(part catalog.Part) bool {
		replays := d.ID < c.Table(part.Table).Barrier
		return c.busy[part.Table] || (alone && c.batched[part.Table]) || ((alone || replays) && c.long[part.Table])
	}
	if slices.ContainsFunc(d.Parts, taken) || len(c.batch) == maxBatch {
		c.reserve(d)
		return d
	}
	if problem := c.strayCorrection(d); problem != nil {
		d = c.Pending.Edit(d.ID)
		c.reject(d, problem)
		return d
	}
	if guard, reason, undecided := c.guard(d, earlier); undecided {
		return d
	} else if reason != "" {
		d = c.Pending.Edit(d.ID)
		c.hold(d, guard, reason)
		return d
	}
	d = c.Pending.Edit(d.ID)
	if alone {
		job := c.openDedupe([]*catalog.Delivery{d})
		c.occupy(job)
		if job.Tasks == 0 { // a revert, all of whose tables have left the model
			c.publish(job, nil, nil)
		}
		return d
	}
	c.batch = append(c.batch, d)
	for _, part := range d.Parts {
		c.batched[part.Table] = true
	}
	return d
}

// commutes takes a table that has left the model, to which a revert only adds a note.
func (c *cutter) commutes(table int) bool {
	t := c.Model().TableByID(table)
	return t == nil || t.Commutes()
}

// guard finds a reason to hold the delivery that no person has waived. It is undecided while that depends on an earlier one.
func (c *cutter) guard(d *catalog.Delivery, earlier *repeats) (_ catalog.Guard, reason string, undecided bool) {
	applies := func(guard catalog.Guard) bool { return !d.Reverting && !slices.Contains(d.Waived, guard) }
	if applies(catalog.OlderGuard) {
		if reason = c.isOlder(d); reason != "" {
			return catalog.OlderGuard, reason, false
		}
	}
	if applies(catalog.SameBytesGuard) {
		if reason, undecided = earlier.doubledRows(d); reason != "" || undecided {
			return catalog.SameBytesGuard, reason, undecided
		}
	}
	for _, check := range []struct {
		guard catalog.Guard
		finds func(*catalog.Delivery, catalog.Part) string
	}{{catalog.SameBytesGuard, c.copiedRows}, {catalog.RenamedGuard, c.renamedField}, {catalog.UnendedGuard, c.cutOff}} {
		for i := 0; i < len(d.Parts) && applies(check.guard); i++ {
			if reason = check.finds(d, d.Parts[i]); reason != "" {
				return check.guard, reason, false
			}
		}
	}
	return "", "", false
}

// reserve keeps a stream of later deliveries from holding one of its tables for ever. If its wait is long, small ones still pass.
func (c *cutter) reserve(d *catalog.Delivery) {
	held := c.busy
	if slices.ContainsFunc(d.Parts, func(part catalog.Part) bool { return c.long[part.Table] }) {
		held = c.long
	}
	for _, part := range d.Parts {
		held[part.Table] = true
	}
}

func (c *cutter) goesAlone(d *catalog.Delivery) bool {
	if d.Alone || d.DryRun || d.Reverting {
		return true
	}
	var rows int64
	for _, part := range d.Parts {
		rows += part.Rows
		// Whether it removes too much is known only after its dedupe, which must not take others with it.
		removes := part.Whole || c.Model().TableByID(part.Table).Mode == model.Replace || (part.Captured == catalog.Gone && part.Rows > fewRows)
		// These are judged by what the deliveries before them have left.
		judged := part.Contents.Corrects != nil || len(c.newNames(d, part)) > 0
		if removes || judged {
			return true
		}
	}
	return rows > c.sizes.BulkRows
}

func (c *cutter) close() {
	if len(c.batch) > 0 {
		c.openDedupe(c.batch)
	}
}
