package delivery

import (
	"bytes"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
)

// Convert erases the rows of erased people as it reads them. So a delivery must be read again if it is learnt, before its commit, that other rows are theirs.

// Each reading settles one more level of a subject's tree. The bound is for a table that is nested in itself.
const mostReadings = 8

func reachesSubjects(p *plan.Draft, d *catalog.Delivery) bool {
	return slices.ContainsFunc(d.Tables(), func(id int) bool { return p.Model().HoldingsIn(id) != nil })
}

// ReadAgain drops the rows of the deliveries from an ID on that have a file for a subject's table, and have not committed.
func ReadAgain(p *plan.Draft, from uint64) {
	for d := range p.Pending.All() {
		if d.ID < from || d.Status != catalog.Accepted || d.Reverting || d.IsWrapped() || !reachesSubjects(p, d) {
			continue
		}
		if job := p.Jobs.Get(p.Pending.Get(d.ID).Job); job != nil {
			DropJob(p, job, "it starts over, now that more is known of who has been erased")
		}
		DropRows(p.Pending.Edit(d.ID))
	}
}

// noteHandover records what a delivery's rows say has changed hands. It reports whether that is news, which has the delivery and later ones read again.
func noteHandover(p *plan.Draft, d *catalog.Delivery, tasks []*catalog.Task) (isNews bool) {
	var found, known catalog.Handover
	for _, task := range tasks {
		for _, result := range append([]catalog.Result{*task.Result}, task.Result.With...) {
			found.Gained, found.Lost = append(found.Gained, result.Handover.Gained...), append(found.Lost, result.Handover.Lost...)
		}
	}
	if recorded := p.Handovers.Get(d.ID); recorded != nil {
		known = *recorded
	}
	if d.DryRun || known.Readings == mostReadings || (bytes.Equal(found.Gained, known.Gained) && bytes.Equal(found.Lost, known.Lost)) {
		return false
	}
	found.Delivery, found.Readings = d.ID, known.Readings+1
	p.Handovers.Put(d.ID, &found)
	ReadAgain(p, d.ID)
	return true
}

// endHandover is for a delivery whose rows do not count, or no longer.
func endHandover(p *plan.Draft, d *catalog.Delivery) {
	if p.Handovers.Get(d.ID) != nil {
		p.Handovers.Delete(d.ID)
		if d.Commit == 0 {
			ReadAgain(p, d.ID+1)
		}
	}
}
