package delivery

import (
	"cmp"
	"fmt"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/connector"
	"dossier/coordinator/plan/scheduler"
	"dossier/model"
)

// Settle gives a delivery its final status. Like all here that change a delivery, it takes one from Pending.Edit.
func Settle(p *plan.Draft, d *catalog.Delivery, status catalog.Status) {
	d.Status, d.SettledAt = status, p.Now
	// A duplicate is never read, and may repeat a file that has gone.
	if status == catalog.Duplicate && p.HasErased() && reachesSubjects(p, d) {
		d.MarkErased(func(string) bool { return true }, nil)
	}
	d.DropErased()
	if status == catalog.Rejected || status == catalog.Duplicate {
		if d.Received != nil {
			d.WasFor = d.Tables()
		}
		d.Parts, d.Received = d.Originals(), nil // what was unwrapped is of no more use
	}
	p.Pending.Delete(d.ID)
	p.Ledger.Put(d.ID, d)
}

// DropRows forgets what convert has made of a delivery, so that it is read again if it goes on.
func DropRows(d *catalog.Delivery) {
	d.Job, d.Model = 0, 0
	for i := range d.Parts {
		part := &d.Parts[i]
		part.History, part.Dead = nil, nil
		part.Quarantine, part.Redacted, part.Contents = catalog.File{}, catalog.File{}, catalog.Contents{}
	}
}

// Hold stops a delivery until a person decides on it.
func Hold(p *plan.Draft, d *catalog.Delivery, guard catalog.Guard, reason string) {
	if !d.DryRun {
		reason += fmt.Sprintf("; then run `dossier deliveries release %d` or `dossier deliveries discard %[1]d`", d.ID)
	}
	HoldWith(p, d, guard, &catalog.Problem{Reason: reason})
}

// HoldWith is Hold for a problem that has its own remedy.
func HoldWith(p *plan.Draft, d *catalog.Delivery, guard catalog.Guard, problem *catalog.Problem) {
	DropRows(d)
	endHandover(p, d)
	d.Status, d.HeldBy, d.Problem = catalog.Held, guard, problem
	for i := range d.Parts {
		d.Parts[i].SetAside = nil
	}
	if d.DryRun {
		Settle(p, d, catalog.Held)
	}
}

// reject is discard for a fault of the delivery's own, which the status reports.
func reject(p *plan.Draft, d *catalog.Delivery, problem *catalog.Problem) {
	tables := d.Tables()
	if problem.Table != 0 && d.Source == "" {
		tables = []int{problem.Table}
	}
	if !d.DryRun {
		noteRejection(p, d, tables)
	}
	discard(p, d, problem)
}

func discard(p *plan.Draft, d *catalog.Delivery, problem *catalog.Problem) {
	DropRows(d)
	endHandover(p, d)
	d.Problem, d.HeldBy = problem, ""
	if d.Calls != nil {
		forgetFingerprints(p, d) // so that the calls load if they are sent again
	}
	for _, part := range d.Parts {
		if part.Table == problem.Table && problem.BadRows > 0 {
			d.Counts = map[string]catalog.Counts{part.TableName: {Bad: problem.BadRows}}
		}
	}
	Settle(p, d, catalog.Rejected)
}

// DropJob ends a job unfinished, and leaves its deliveries free for another.
func DropJob(p *plan.Draft, job *catalog.Job, failure string) {
	scheduler.EndJob(p, job, failure)
	for _, id := range job.Deliveries {
		p.Pending.Edit(id).Job = 0
	}
}

// RejectIn ends a job, and rejects the one of its deliveries that is at fault.
func RejectIn(p *plan.Draft, job *catalog.Job, problem *catalog.Problem) {
	DropJob(p, job, problem.Error())
	d := p.Pending.Edit(cmp.Or(problem.Delivery, job.Deliveries[0]))
	if i := slices.IndexFunc(d.Parts, func(part catalog.Part) bool { return part.Table == problem.Table }); i >= 0 {
		problem.File = cmp.Or(problem.File, d.Parts[i].Name)
	}
	reject(p, d, problem)
}

// HoldAfterCrashes ends a job that keeps crashing its worker, and hands its delivery to a person.
func HoldAfterCrashes(p *plan.Draft, job *catalog.Job, cause string) {
	// A revert cannot be discarded, so it goes on being retried.
	if p.Pending.Get(job.Deliveries[0]).Reverting {
		return
	}
	DropJob(p, job, cause)
	if len(job.Deliveries) == 1 {
		Hold(p, p.Pending.Edit(job.Deliveries[0]), catalog.CrashGuard, cause+", so see the node's log and free memory")
		return
	}
	// Any delivery of a batch may be the cause, so each tries again by itself.
	for _, id := range job.Deliveries {
		p.Pending.Edit(id).Alone = true
	}
}

// Decide releases or discards a held delivery.
func Decide(p *plan.Draft, c *plan.Decide) error {
	found := p.Delivery(c.Delivery)
	switch {
	case found == nil && (c.Delivery == 0 || c.Delivery > p.Cluster.Delivery):
		return plan.Refuse(plan.NotFound, "there is no delivery %d; see `dossier deliveries`", c.Delivery)
	case found == nil:
		return plan.Refuse(plan.Conflict, "delivery %d is not held", c.Delivery)
	case found.DryRun || found.Reverting:
		return plan.Refuse(plan.Conflict, "delivery %d is a dry run or is reverted, so there is nothing to decide", found.ID)
	case found.Status == catalog.Held:
	case found.Status == catalog.Accepted && !c.Release: // the way out for one whose job fails again and again
	default:
		return plan.Refuse(plan.Conflict, "delivery %d is %s, not held", found.ID, found.Status)
	}
	d := p.Pending.Edit(c.Delivery)
	if c.Release {
		d.Waived = append(d.Waived, d.HeldBy)
		d.Status, d.Late = catalog.Accepted, true
		d.HeldBy, d.Problem = "", nil
		return nil
	}
	problem := &catalog.Problem{Reason: "discarded by " + c.By}
	if job := p.Jobs.Get(d.Job); job != nil {
		DropJob(p, job, fmt.Sprintf("delivery %d was %s", d.ID, problem.Reason))
	}
	discard(p, d, problem)
	// A discarded pull has moved its position past rows that the table never got.
	for _, table := range d.Tables() {
		if d.Source != "" && p.IsPulled(table) {
			connector.Backfill(p, model.ConnectorOf(table), plan.Backfill)
		}
	}
	return nil
}

// NoteCommit records all that later deliveries are judged by, once this one's rows are in its tables.
func NoteCommit(p *plan.Draft, d *catalog.Delivery) {
	d.CommittedAt = p.CommitTime()
	for i := range d.Parts {
		part := &d.Parts[i]
		noteCorrections(p, d, *part)
		openQuarantine(p, d, i)
		noteFields(p, d, *part)
		part.Contents = catalog.Contents{Sample: part.Contents.Sample}
	}
	recordFingerprints(p, d)
	endRejections(p, d)
	noteOnTime(p, d)
	if d.Total().Bad > 0 {
		forgetClosedQuarantines(p)
	}
}

// Revert makes a served delivery pending again, for a commit that takes its rows out.
func Revert(p *plan.Draft, c *plan.Revert) error {
	if err := takeLookup(p, c.FingerprintLookup); err != nil {
		return err
	}
	d := *cmp.Or(p.Delivery(c.Delivery.ID), c.Delivery)
	switch {
	case d.Reverting || d.Status == catalog.Reverted:
		return nil
	case d.Status != catalog.Served:
		return plan.Refuse(plan.Conflict, "delivery %d is %s, and only a served one can be reverted", d.ID, d.Status)
	}
	if slices.ContainsFunc(d.Tables(), func(id int) bool { return d.ID <= p.Table(id).Expiry.Through }) {
		return plan.Refuse(plan.Conflict, "the rows from before delivery %d have expired, so it cannot be reverted; send the right rows instead", d.ID)
	}
	d.Status, d.Reverting, d.RevertedBy, d.Problem = catalog.Accepted, true, c.By, nil
	d.Parts = slices.Clone(d.Parts)
	return makePending(p, &d)
}

// CallOffRevert leaves a delivery served.
func CallOffRevert(p *plan.Draft, d *catalog.Delivery, problem *catalog.Problem) {
	d.Reverting, d.RevertedBy, d.Problem = false, "", problem
	Settle(p, d, catalog.Served)
}

// NoteRevert undoes NoteCommit, so that the same files may be sent again.
func NoteRevert(p *plan.Draft, d *catalog.Delivery) {
	d.RevertedAt = p.CommitTime()
	if d.CommittedAt.IsZero() {
		d.ServedAt = d.SettledAt
	}
	revertQuarantines(p, d)
	endHandover(p, d)
	forgetFingerprints(p, d)
	// A table that has left the model is read again without the delivery, if it comes back.
	for _, id := range d.Tables() {
		if p.Model().TableByID(id) == nil {
			stored := p.EditTable(id)
			stored.UpdatedAt = d.RevertedAt
			stored.Reverted = plan.SortedUnion(stored.Reverted, []uint64{d.ID})
			stored.Replaces = slices.DeleteFunc(stored.Replaces, func(r catalog.Replacement) bool { return r.Delivery == d.ID })
		}
	}
}
