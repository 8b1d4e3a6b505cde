package plan

import (
	"fmt"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/state"
	"dossier/model"
)

// The state keeps every quarantine with open rows, and this many without.
const closedQuarantinesKept = 500

// openQuarantine starts the life of a committed part's bad rows.
func (p *planner) openQuarantine(d *catalog.Delivery, file int) {
	part := d.Parts[file]
	if part.Quarantine.Rows == 0 || !p.has(2) {
		return
	}
	p.Quarantines.Put(state.QuarantineKey(d.ID, file), &catalog.Quarantine{
		Delivery: d.ID, File: file, Table: part.Table, Sender: d.Sender, Name: part.Name,
		Rows: part.Quarantine.Rows, RowsFile: part.Quarantine.Name, Loaded: part.Rows, Sample: part.Contents.Sample, Keys: part.Contents.Keys, Restated: part.Contents.Restated,
	})
}

// mayCorrect lets a sender correct only its own rows.
func mayCorrect(d *catalog.Delivery, part catalog.Part, q *catalog.Quarantine) bool {
	return q != nil && q.Table == part.Table && (d.Sender == "" || d.Sender == q.Sender)
}

// correctedBy lists the quarantines that one of a part's corrections is for.
func (p *planner) correctedBy(d *catalog.Delivery, part catalog.Part, c catalog.Correction) (found []*catalog.Quarantine) {
	for q := range p.QuarantinesOf(c.Delivery) {
		if mayCorrect(d, part, q) && (c.Vague || q.File == c.File) {
			found = append(found, q)
		}
	}
	return found
}

// namedCorrection is the delivery that a corrections file is named after, if that has a quarantine for it.
func (p *planner) namedCorrection(d *catalog.Delivery, part catalog.Part) uint64 {
	id := model.CorrectedDelivery(part.Name)
	if p.correctedBy(d, part, catalog.Correction{Delivery: id, Vague: true}) == nil {
		return 0
	}
	return id
}

// strayCorrection says why a delivery may not correct the rows that it names, if so.
func (p *planner) strayCorrection(d *catalog.Delivery) *catalog.Problem {
	for _, part := range d.Parts {
		for _, c := range part.Contents.Corrects {
			found := p.correctedBy(d, part, c)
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
func (p *planner) correctsAgain(d *catalog.Delivery, part catalog.Part) string {
	for _, c := range part.Contents.Corrects {
		for _, q := range p.correctedBy(d, part, c) {
			for _, earlier := range q.Corrections {
				if c.Vague || earlier.Vague || c.Rows.Meets(earlier.Rows) {
					return fmt.Sprintf("%s corrects rows of delivery %d that delivery %d may have corrected already, and append table %s could get them twice; "+
						"download the rows that are still open with `dossier deliveries bad-rows %[2]d --download`, or check that this is meant",
						part.Name, q.Delivery, earlier.Delivery, part.TableName)
				}
			}
		}
	}
	return ""
}

// noteCorrections closes the rows that a committed part corrects: one by one, or all at once if it has just the keys of their file.
func (p *planner) noteCorrections(d *catalog.Delivery, part catalog.Part) {
	correct := func(q *catalog.Quarantine, c catalog.Correction) {
		own := p.Quarantines.Edit(state.QuarantineKey(q.Delivery, q.File))
		own.Corrections = append(own.Corrections, catalog.Correction{Delivery: d.ID, Rows: c.Rows, Vague: c.Vague})
	}
	rows := part.Rows + part.Quarantine.Rows
	for _, c := range part.Contents.Corrects {
		for _, q := range p.correctedBy(d, part, c) {
			if c.Vague && len(part.Contents.Corrects) > 1 {
				continue // these are rows that were added to the file
			} else if c.Vague && rows >= q.Uncorrected() {
				c.Rows = catalog.AllRows(q.Rows)
			}
			correct(q, c)
		}
	}
	for q := range p.Quarantines.All() {
		if part.Contents.Corrects == nil && q.Keys != 0 && q.Keys == part.Contents.Keys && q.Delivery < d.ID && mayCorrect(d, part, q) && q.Open() > 0 {
			correct(q, catalog.Correction{Rows: catalog.AllRows(q.Rows)})
		}
	}
	p.noteRecurringRows(d, part)
}

// forgetClosedQuarantines removes the oldest.
func (p *planner) forgetClosedQuarantines() {
	if p.Quarantines.Len() <= closedQuarantinesKept {
		return
	}
	closed := slices.DeleteFunc(slices.Collect(p.Quarantines.All()), func(q *catalog.Quarantine) bool { return q.Open() > 0 })
	for _, q := range closed[:max(0, len(closed)-closedQuarantinesKept)] {
		p.Quarantines.Delete(state.QuarantineKey(q.Delivery, q.File))
	}
}

// revertQuarantines drops a reverted delivery's rows, and opens those that it had corrected.
func (p *planner) revertQuarantines(d *catalog.Delivery) {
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

// DismissRows is a person's word that a delivery's open rows in quarantine will not be corrected.
type DismissRows struct {
	Delivery uint64
	By       string
}

func (p *planner) dismissRows(c *DismissRows) error {
	found := slices.Collect(p.QuarantinesOf(c.Delivery))
	if found == nil {
		return refuse(Conflict, "delivery %d has no open rows in quarantine; see `dossier status`", c.Delivery)
	}
	for _, q := range found {
		if q.Open() > 0 {
			p.Quarantines.Edit(state.QuarantineKey(q.Delivery, q.File)).DismissedBy = c.By
		}
	}
	p.forgetClosedQuarantines()
	return nil
}
