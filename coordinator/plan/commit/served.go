package commit

import (
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/delivery"
	"dossier/coordinator/plan/scheduler"
	"dossier/coordinator/plan/view"
)

// Served settles the committed deliveries that documents now show.
var Served = scheduler.Work{Advance: settleServed}

func settleServed(p *plan.Draft) {
	var unwritten []catalog.Change
	for document := range p.Documents.All() {
		unwritten = append(unwritten, document.Changes...)
	}
	for job := range p.Jobs.All() {
		if job.Build != nil {
			unwritten = append(unwritten, job.Build.Changes...)
		}
	}
	firstUnshown := view.FirstUnshown(p, unwritten)
	for d := range p.Pending.All() {
		waits := func(part catalog.Part) bool {
			first := firstUnshown[part.Table]
			return (first != 0 && first <= d.Commit) || waitsForChange(d, part, unwritten)
		}
		if d.Status != catalog.Committed || slices.ContainsFunc(d.Parts, waits) {
			continue
		}
		d = p.Pending.Edit(d.ID)
		status := catalog.Served
		if d.Reverting {
			status, d.Reverting = catalog.Reverted, false
		}
		delivery.Settle(p, d, status)
	}
}

// waitsForChange reports whether the part's own change is unwritten. A row that changed
// nothing reaches its document only through an earlier commit, so then those count too.
func waitsForChange(d *catalog.Delivery, part catalog.Part, unwritten []catalog.Change) bool {
	counts := d.Counts[part.TableName]
	needsEarlier := d.Trails || counts.Unchanged+counts.Superseded > 0
	return slices.ContainsFunc(unwritten, func(c catalog.Change) bool {
		return c.Table == part.Table && (c.Commit == d.Commit || (c.Commit < d.Commit && needsEarlier))
	})
}
