package delivery

import (
	"fmt"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
)

// A file that had bad rows, was rejected or was held is often mended and sent again. Its bytes
// then differ, so it is no repeat, and an append table would get most of its rows twice. Such
// a copy is known by the samples of the two files' rows, whatever it is called.

// copiedRows says why a part looks like such a copy of another delivery's file, or that one like a copy of it.
func copiedRows(p *plan.Draft, d *catalog.Delivery, part catalog.Part) string {
	if !p.HasVersion(2) || !isAppend(p.Model(), part) || d.Source != "" || part.Rows == 0 {
		return ""
	}
	if part.Contents.Corrects != nil {
		return correctsAgain(p, d, part)
	}
	for q := range p.Quarantines.All() {
		if mayCopy(d, part, q) {
			return fmt.Sprintf("%s seems to have the rows that delivery %d has loaded already, and append table %s would get them twice; "+
				"if it is a mended copy, send only that delivery's corrections, or undo that first with `dossier deliveries revert %[2]d`; "+
				"if its rows are new, release it", part.Name, q.Delivery, part.TableName)
		}
	}
	if other := findCopy(p, d, part); other != 0 {
		return fmt.Sprintf("%s looks like a copy of a file of delivery %d, and append table %s would get its rows twice; check that this is meant",
			part.Name, other, part.TableName)
	}
	return ""
}

// findCopy looks among the deliveries that have no quarantine to go by.
func findCopy(p *plan.Draft, d *catalog.Delivery, part catalog.Part) uint64 {
	// A retried file may have been mended in ways that change every row's sample, so a later one with its name counts as its copy.
	if last := p.Fingerprints.Get(byName(d, part)); d.Late && d.Waived == nil && last != nil && last.Delivery > d.ID {
		return last.Delivery
	}
	found := part.Contents.CopiedBy
	for _, other := range slices.AppendSeq(slices.Collect(p.Pending.All()), p.Ledger.All()) {
		loads := other.Status == catalog.Served || other.Status == catalog.Committed || (other.Status == catalog.Accepted && other.Job != 0)
		if other.ID == d.ID || !catalog.MayShareFiles(other.Sender, d.Sender) || other.DryRun || other.Reverting || !loads {
			continue
		}
		for _, theirs := range other.Parts {
			// Rows may well recur between ordinary files. They are suspect only if one of the two had a reason to be sent again.
			// A committed file with bad rows has been judged by its quarantine already.
			suspect := d.Late || part.Quarantine.Rows > 0 || (other.Late && !isKnownToRecur(other)) || (theirs.Quarantine.Rows > 0 && other.Commit == 0)
			if suspect && theirs.Table == part.Table && theirs.SHA256 != part.SHA256 && theirs.Contents.Sample.In(part.Contents.Sample) {
				found = other.ID
			}
		}
	}
	return found
}

// isKnownToRecur reports whether a person has said that the delivery's rows are meant to come again.
func isKnownToRecur(d *catalog.Delivery) bool {
	return slices.Contains(d.Waived, catalog.SameBytesGuard)
}

// From this many rows on, a file is unlikely to have another's count by chance.
const tellingRows = 20

// mayCopy reports whether a part may be a mended copy of a quarantine's file.
func mayCopy(d *catalog.Delivery, part catalog.Part, q *catalog.Quarantine) bool {
	if q.Table != part.Table || q.Delivery == d.ID || q.Recurs || !catalog.MayShareFiles(q.Sender, d.Sender) {
		return false
	}
	if q.Sample.Values != nil {
		return q.Sample.In(part.Contents.Sample)
	}
	// The first release took no samples, which leaves the name and the count of rows.
	rows := part.Rows + part.Quarantine.Rows
	return rows >= q.Loaded && rows <= q.Loaded+q.Rows && (q.Name == part.Name || (q.Loaded >= tellingRows && q.Open() > 0))
}

// noteRecurringRows spares a person from releasing every later file with the rows that they have let pass once.
func noteRecurringRows(p *plan.Draft, d *catalog.Delivery, part catalog.Part) {
	if !isKnownToRecur(d) || part.Contents.Corrects != nil {
		return
	}
	for key, q := range p.Quarantines.Keyed() {
		// A count of rows alone says nothing of what the person has let pass.
		if mayCopy(d, part, q) && (q.Sample.Values != nil || q.Name == part.Name) {
			p.Quarantines.Edit(key).Recurs = true
		}
	}
}
