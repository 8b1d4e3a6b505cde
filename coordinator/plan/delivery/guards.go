package delivery

import (
	"fmt"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/damage"
	"dossier/model"
)

// A guard holds a converted delivery that is valid but looks like a mistake. A person who releases it waives that guard alone.

var partGuards = []struct {
	guard catalog.Guard
	// reason is "" for a part that passes.
	reason func(*plan.Draft, *catalog.Delivery, catalog.Part) string
}{
	{catalog.SameBytesGuard, copiedRows},
	{catalog.RenamedGuard, renamedField},
	{catalog.UnendedGuard, cutOff},
}

// Applies reports whether a guard may hold the delivery.
func Applies(guard catalog.Guard, d *catalog.Delivery) bool {
	return !d.Reverting && !slices.Contains(d.Waived, guard)
}

// PassesGuards reports whether a converted delivery may go into a dedupe job.
// If not, it has now been held or rejected, or must wait for the outcome of an earlier one.
func PassesGuards(p *plan.Draft, d *catalog.Delivery, earlier *Earlier) bool {
	if problem := strayCorrection(p, d); problem != nil {
		reject(p, p.Pending.Edit(d.ID), problem)
		return false
	}
	holds := func(guard catalog.Guard, reason string) bool {
		if reason != "" {
			Hold(p, p.Pending.Edit(d.ID), guard, reason)
		}
		return reason != ""
	}
	if Applies(catalog.OlderGuard, d) && holds(catalog.OlderGuard, olderFile(p, d)) {
		return false
	}
	if Applies(catalog.SameBytesGuard, d) {
		if reason, undecided := sameBytes(p, d, earlier); undecided || holds(catalog.SameBytesGuard, reason) {
			return false
		}
	}
	for _, g := range partGuards {
		for _, part := range d.Parts {
			if Applies(g.guard, d) && holds(g.guard, g.reason(p, d, part)) {
				return false
			}
		}
	}
	return true
}

// sameBytes says why the delivery looks as if it would add an append table's rows a second time.
func sameBytes(p *plan.Draft, d *catalog.Delivery, earlier *Earlier) (reason string, undecided bool) {
	own := map[string]bool{}
	for _, part := range d.Parts {
		if d.Source != "" || !isAppend(p.Model(), part) || part.Rows == 0 {
			continue
		}
		content, name := byBytes(d, part), byName(d, part)
		known := p.Fingerprints.Get(content)
		if known != nil && (known.Delivery == 0 || damage.HasLost(p, part.Table, known.Delivery, part.SHA256)) {
			known = nil // it was reverted, or given up
		}
		// Corrections that say which rows they mend are judged by those rows. Others can be judged only by their file's name.
		saysWhich := slices.ContainsFunc(part.Contents.Corrects, func(c catalog.Correction) bool { return !c.Vague })
		vagueCorrections := model.IsCorrections(part.Name) && !saysWhich
		if vagueCorrections {
			name = byDownloadedName(d, part)
		}
		switch {
		case own[content]:
			return fmt.Sprintf("%s has the same bytes as another file of this delivery, and append table %s would get its rows twice; "+
				"check that this is meant", part.Name, part.TableName), false
		case earlier.isUndecided(content) || (vagueCorrections && earlier.isUndecided(name)):
			return "", true
		case vagueCorrections && earlier.last(name).Digest != "":
			return fmt.Sprintf("%s came before as delivery %d, and append table %s would get the rows that were good then twice; "+
				"send that delivery's corrections instead, or check that this is meant", part.Name, earlier.last(name).Delivery, part.TableName), false
		case known != nil:
			return fmt.Sprintf("%s has the same bytes as a file of delivery %d, and append table %s would get its rows twice; "+
				"check that this is meant", part.Name, known.Delivery, part.TableName), false
		}
		own[content] = true
	}
	return "", false
}
