package delivery

import (
	"fmt"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
	"dossier/model"
)

// The state has every quarantine with open rows, and this many without.
const closedQuarantinesListed = 500

// openQuarantine records a committed part's bad rows as open.
func openQuarantine(p *plan.Draft, d *catalog.Delivery, file int) {
	part := d.Parts[file]
	if part.Quarantine.Rows == 0 || !p.HasVersion(2) {
		return
	}
	p.Quarantines.Put(state.QuarantineKey(d.ID, file), &catalog.Quarantine{
		Delivery: d.ID, File: file, Table: part.Table, Sender: d.Sender, Name: part.Name,
		Rows: part.Quarantine.Rows, RowsFile: part.Quarantine.Name, Loaded: part.Rows,
		Sample: part.Contents.Sample, Keys: part.Contents.Keys, Restated: part.Contents.Restated,
	})
}

func editQuarantine(p *plan.Draft, q *catalog.Quarantine) *catalog.Quarantine {
	return p.Quarantines.Edit(state.QuarantineKey(q.Delivery, q.File))
}

// mayCorrect lets a sender correct only its own rows.
func mayCorrect(d *catalog.Delivery, part catalog.Part, q *catalog.Quarantine) bool {
	return q.Table == part.Table && (d.Sender == "" || d.Sender == q.Sender)
}

// correctedBy lists the quarantines that one of a part's corrections is for.
func correctedBy(p *plan.Draft, d *catalog.Delivery, part catalog.Part, c catalog.Correction) (found []*catalog.Quarantine) {
	for q := range p.QuarantinesOf(c.Delivery) {
		if mayCorrect(d, part, q) && (c.Vague || q.File == c.File) {
			found = append(found, q)
		}
	}
	return found
}

// namedCorrection is the delivery that a corrections file is named after, if that has a quarantine for it.
func namedCorrection(p *plan.Draft, d *catalog.Delivery, part catalog.Part) uint64 {
	id := model.CorrectedDelivery(part.Name)
	if correctedBy(p, d, part, catalog.Correction{Delivery: id, Vague: true}) == nil {
		return 0
	}
	return id
}

// strayCorrection says why a delivery may not correct the rows that it names, if so.
func strayCorrection(p *plan.Draft, d *catalog.Delivery) *catalog.Problem {
	for _, part := range d.Parts {
		for _, c := range part.Contents.Corrects {
			found := correctedBy(p, d, part, c)
			if found == nil || (!c.Vague && c.Rows.Union(catalog.AllRows(found[0].Rows)).Len() > found[0].Rows) {
				return &catalog.Problem{File: part.Name, Table: part.Table, Reason: fmt.Sprintf(
					"it corrects rows of delivery %d, which has no such rows of table %s in quarantine; it may have been reverted, or settled long ago; "+
						"if the rows are new, empty the column _mends", c.Delivery, part.TableName)}
			}
		}
	}
	return nil
}

// correctsAgain says why a part looks as if it corrected an append table's rows a second time.
func correctsAgain(p *plan.Draft, d *catalog.Delivery, part catalog.Part) string {
	for _, c := range part.Contents.Corrects {
		for _, q := range correctedBy(p, d, part, c) {
			for _, earlier := range q.Corrections {
				if c.Vague || earlier.Vague || c.Rows.Meets(earlier.Rows) {
					return fmt.Sprintf("%s corrects rows of delivery %d that delivery %d may have corrected already, "+
						"and append table %s could get them twice; "+
						"download the rows that are still open with `dossier deliveries bad-rows %[2]d --download`, or check that this is meant",
						part.Name, q.Delivery, earlier.Delivery, part.TableName)
				}
			}
		}
	}
	return ""
}

// noteCorrections closes the rows in quarantine that a committed part corrects.
func noteCorrections(p *plan.Draft, d *catalog.Delivery, part catalog.Part) {
	correct := func(q *catalog.Quarantine, c catalog.Correction) {
		own := editQuarantine(p, q)
		own.Corrections = append(own.Corrections, catalog.Correction{Delivery: d.ID, Rows: c.Rows, Vague: c.Vague})
	}
	for _, c := range part.Contents.Corrects {
		// Beside rows that say which they mend, those that do not were added to the file, and correct nothing.
		if c.Vague && len(part.Contents.Corrects) > 1 {
			continue
		}
		for _, q := range correctedBy(p, d, part, c) {
			// A file that does not say closes all rows, if it has enough for that.
			if c.Vague && part.Rows+part.Quarantine.Rows >= q.Uncorrected() {
				c.Rows = catalog.AllRows(q.Rows)
			}
			correct(q, c)
		}
	}
	// An ordinary file with exactly the keys of an earlier one is its mended copy, and closes all its rows.
	for q := range p.Quarantines.All() {
		if part.Contents.Corrects == nil && q.Keys != 0 && q.Keys == part.Contents.Keys && q.Delivery < d.ID && mayCorrect(d, part, q) && q.Open() > 0 {
			correct(q, catalog.Correction{Rows: catalog.AllRows(q.Rows)})
		}
	}
	noteRecurringRows(p, d, part)
}

// forgetClosedQuarantines removes the oldest.
func forgetClosedQuarantines(p *plan.Draft) {
	if p.Quarantines.Len() <= closedQuarantinesListed {
		return
	}
	closed := slices.DeleteFunc(slices.Collect(p.Quarantines.All()), func(q *catalog.Quarantine) bool { return q.Open() > 0 })
	for _, q := range closed[:max(0, len(closed)-closedQuarantinesListed)] {
		p.Quarantines.Delete(state.QuarantineKey(q.Delivery, q.File))
	}
}

// revertQuarantines drops a reverted delivery's rows, and opens those that it had corrected.
func revertQuarantines(p *plan.Draft, d *catalog.Delivery) {
	byIt := func(c catalog.Correction) bool { return c.Delivery == d.ID }
	for key, q := range p.Quarantines.Keyed() {
		if q.Delivery == d.ID {
			p.Quarantines.Delete(key)
		} else if slices.ContainsFunc(q.Corrections, byIt) {
			own := p.Quarantines.Edit(key)
			own.Corrections = slices.DeleteFunc(own.Corrections, byIt)
		}
	}
}

// DismissRows closes all of a delivery's open rows.
func DismissRows(p *plan.Draft, c *plan.DismissRows) error {
	found := slices.Collect(p.QuarantinesOf(c.Delivery))
	if found == nil {
		return plan.Refuse(plan.Conflict, "delivery %d has no open rows in quarantine; see `dossier status`", c.Delivery)
	}
	for _, q := range found {
		if q.Open() > 0 {
			editQuarantine(p, q).DismissedBy = c.By
		}
	}
	forgetClosedQuarantines(p)
	return nil
}
