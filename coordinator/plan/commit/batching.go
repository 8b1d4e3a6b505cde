// Package commit puts converted deliveries into their tables. A dedupe job works out the new runs,
// and a commit publishes those of all its tables in one entry. A revert goes the same way.
//
// Invariants:
//
//  1. A delivery's rows become visible in all its tables, and in the views that follow those, at once, and only once.
//  2. Tables end up as if deliveries had been applied in the order of their IDs. Rows carry their rank, so most deliveries
//     may commit in any order. One whose result depends on what is stored waits for the earlier ones, or has history replayed.
//  3. A table is in one dedupe job at a time, and in one more that overtakes it; see overtaking.go.
//  4. A delivery is served only when no document is left that has yet to show it.
package commit

import (
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/delivery"
	"dossier/coordinator/plan/scheduler"
	"dossier/coordinator/state"
	"dossier/model"
)

const maxBatch = 200

// Work gives converted deliveries to dedupe jobs.
var Work = scheduler.Work{
	Advance: openJobs,
	Jobs: scheduler.Kinds{
		catalog.DedupeJob:   {Conclude: conclude, Abandon: abandon, Failed: stepAsideIfFailing, GiveUp: delivery.HoldAfterCrashes},
		catalog.DiagnoseJob: {Conclude: concludeDiagnosis, Failed: holdIfFailing},
	},
}

// batcher walks the pending deliveries in order. Each large one gets a job of its own, and the small ones share one.
type batcher struct {
	p       *plan.Draft
	earlier *delivery.Earlier
	// A busy table takes no job now. A long one is held or awaited by a long job, and takes only small deliveries.
	busy, long map[int]bool
	// The tables and file names of the earlier deliveries that cannot go yet.
	// One that waits for a view may do so for good, so its tables are in retrying instead, which holds up only its own sender.
	skippedTables map[int]bool
	skippedNames  map[string]bool
	retrying      map[string]bool
	// unwrapping has the senders of those whose tables are not known yet.
	unwrapping map[string]bool
	// undecided has the tables of those that have yet to be converted, or whose handovers may yet be held or rejected.
	undecided map[int]bool
	// batch is the small deliveries so far, and batched their tables.
	batch   []*catalog.Delivery
	batched map[int]bool
}

func openJobs(p *plan.Draft) {
	b := &batcher{
		p: p, earlier: delivery.NewEarlier(p), busy: map[int]bool{}, long: map[int]bool{}, batched: map[int]bool{}, undecided: map[int]bool{},
		skippedTables: map[int]bool{}, skippedNames: map[string]bool{}, retrying: map[string]bool{}, unwrapping: map[string]bool{},
	}
	for job := range p.Jobs.All() {
		if job.Kind != catalog.CompactJob {
			b.occupy(job)
		}
	}
	for d := range p.Pending.All() {
		d = p.Delivery(d.ID) // one before it may have had it read again
		joinedBatch := delivery.IsConverted(p, d) && !d.RetryAt.After(p.Now) && b.offer(d)
		d = p.Delivery(d.ID)
		b.earlier.Add(d)
		if !joinedBatch {
			b.skip(d)
		}
	}
	if len(b.batch) > 0 {
		openDedupe(p, b.batch)
	}
	dropEndedOvertakes(p)
}

func (b *batcher) occupy(job *catalog.Job) {
	for _, table := range job.Tables {
		b.long[table] = b.long[table] || job.Long || job.Kind == catalog.MigrateJob
		b.busy[table] = b.busy[table] || !canOvertake(b.p, job, table)
	}
}

// skip notes a delivery that stays behind while later ones are considered.
func (b *batcher) skip(d *catalog.Delivery) {
	if d.Status != catalog.Accepted || d.DryRun {
		return
	}
	for _, part := range d.Parts {
		// Those that follow such a delivery wait for the view too.
		if own := senderTable(d, part); d.Retries > 0 || b.retrying[own] {
			b.retrying[own] = true
		} else {
			b.skippedTables[part.Table] = true
		}
		b.skippedNames[part.Name] = true
		b.undecided[part.Table] = b.undecided[part.Table] || d.Model == 0 || b.p.Handovers.Get(d.ID) != nil
	}
	b.unwrapping[d.Sender] = b.unwrapping[d.Sender] || d.IsWrapped()
}

func senderTable(d *catalog.Delivery, part catalog.Part) string {
	return state.SenderTableKey(d.Sender+" "+d.Source, part.Table)
}

// offer starts a converted delivery if it can go now, and reports whether it has joined the batch.
func (b *batcher) offer(d *catalog.Delivery) bool {
	if b.mustFollow(d) {
		return false
	}
	alone := goesAlone(b.p, d)
	isTaken := func(part catalog.Part) bool {
		replays := d.ID < b.p.Table(part.Table).Barrier
		return b.busy[part.Table] || (alone && b.batched[part.Table]) || ((alone || replays) && b.long[part.Table])
	}
	if slices.ContainsFunc(d.Parts, isTaken) || len(b.batch) == maxBatch {
		b.reserve(d)
		return false
	}
	if !delivery.PassesGuards(b.p, d, b.earlier) {
		return false
	}
	d = b.p.Pending.Edit(d.ID)
	if alone {
		job := openDedupe(b.p, []*catalog.Delivery{d})
		b.occupy(job)
		if job.Tasks == 0 { // a revert, all of whose tables have left the model
			publish(b.p, job, nil)
		}
		return false
	}
	b.batch = append(b.batch, d)
	for _, part := range d.Parts {
		b.batched[part.Table] = true
	}
	return true
}

// mustFollow reports whether a skipped delivery has to go first. Most need not, so a huge file does not hold up a small one.
func (b *batcher) mustFollow(d *catalog.Delivery) bool {
	return slices.ContainsFunc(d.Parts, func(part catalog.Part) bool {
		skipped := b.skippedTables[part.Table] || b.retrying[senderTable(d, part)]
		// Whether a file is a repeat, or has a new field, can be judged only against all the files before it.
		if skipped && (b.skippedNames[part.Name] || len(delivery.NewNames(b.p, d, part)) > 0) {
			return true
		}
		if b.p.HasErased() && b.mayChangeHands(d, part) {
			return true
		}
		// A revert may be for a table that has left the model, where order does not matter.
		t := b.p.Model().TableByID(part.Table)
		return (skipped || b.unwrapping[d.Sender]) && t != nil && !t.Commutes()
	})
}

// mayChangeHands reports whether a skipped delivery may say that the part's rows are an erased person's, or are not.
func (b *batcher) mayChangeHands(d *catalog.Delivery, part catalog.Part) bool {
	return slices.ContainsFunc(b.p.Model().HoldingsIn(part.Table), func(h *model.Holding) bool {
		return slices.ContainsFunc(h.DecidedBy(), func(t *model.Table) bool { return b.undecided[t.ID] || b.unwrapping[d.Sender] })
	})
}

// reserve closes a waiting delivery's tables to later ones, since a stream of those could otherwise keep
// one of them busy for ever. If it waits for a long job anyway, small deliveries may still pass.
func (b *batcher) reserve(d *catalog.Delivery) {
	closed := b.busy
	if slices.ContainsFunc(d.Parts, func(part catalog.Part) bool { return b.long[part.Table] }) {
		closed = b.long
	}
	for _, part := range d.Parts {
		closed[part.Table] = true
	}
}

func goesAlone(p *plan.Draft, d *catalog.Delivery) bool {
	if d.Alone || d.DryRun || d.Reverting || p.Handovers.Get(d.ID) != nil {
		return true
	}
	var rows int64
	for _, part := range d.Parts {
		rows += part.Rows
		// Whether it removes too much is known only after its dedupe, and holding it must not hold others.
		removes := part.Whole || p.Model().TableByID(part.Table).Mode == model.Replace || (part.Captured == catalog.Gone && part.Rows > fewRows)
		// Its guards go by what the deliveries before it have left, so none of those may share its commit.
		dependsOnEarlier := part.Contents.Corrects != nil || len(delivery.NewNames(p, d, part)) > 0
		if removes || replacesGroups(part.History) || dependsOnEarlier {
			return true
		}
	}
	return rows > p.Sizes.BulkRows
}
