package plan

import (
	"fmt"
	"slices"

	"dossier/catalog"
)

// A file that had bad rows, was rejected or was held is often mended and sent again. Its bytes
// then differ, so it is no repeat, and an append table would get most of its rows twice. Such
// a copy is known by the samples of the two files' rows, whatever it is called.

// copiedRows says why a part looks like such a copy of another delivery's, or the other like one of it.
func (p *planner) copiedRows(d *catalog.Delivery, part catalog.Part) string {
	if !p.has(2) || !isAppend(p.Model(), part) || d.Source != "" || part.Rows == 0 {
		return ""
	} else if part.Contents.Corrects != nil {
		return p.correctsAgain(d, part)
	}
	resembles := func(name string, sample catalog.Sample) bool {
		in, sure := sample.In(part.Contents.Sample)
		return in || (!sure && name == part.Name)
	}
	for q := range p.Quarantines.All() {
		if q.Table == part.Table && q.Sender == d.Sender && q.Delivery != d.ID && resembles(q.Name, q.Sample) {
			return fmt.Sprintf("%s has the rows that delivery %d has loaded already, and append table %s would get them twice; "+
				"send only that delivery's corrections, or undo it first with `dossier deliveries revert %[2]d`", part.Name, q.Delivery, part.TableName)
		}
	}
	copyIn := part.Contents.CopiedBy
	for _, other := range slices.AppendSeq(slices.Collect(p.Pending.All()), p.Ledger.All()) {
		counts := other.Status == catalog.Served || other.Status == catalog.Committed || (other.Status == catalog.Accepted && other.Job != 0)
		if other.ID == d.ID || other.Sender != d.Sender || other.DryRun || other.Reverting || !counts {
			continue
		}
		for _, theirs := range other.Parts {
			suspect := d.Late || other.Late || part.Quarantine.Rows+theirs.Quarantine.Rows > 0
			if in, _ := theirs.Contents.Sample.In(part.Contents.Sample); in && suspect && theirs.Table == part.Table && theirs.SHA256 != part.SHA256 {
				copyIn = other.ID
			}
		}
	}
	// A retry follows a change of the model, after which the same rows may have other hashes.
	if last := p.Sightings.Get(nameOf(d, part)); d.Late && d.Waived == nil && last != nil && last.Delivery > d.ID {
		copyIn = last.Delivery
	}
	if copyIn == 0 {
		return ""
	}
	return fmt.Sprintf("%s looks like a copy of a file of delivery %d, and append table %s would get its rows twice; check that this is meant",
		part.Name, copyIn, part.TableName)
}
