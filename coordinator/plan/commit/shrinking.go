package commit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/dedupe"
	"dossier/coordinator/plan/delivery"
	"dossier/model"
)

const (
	// A replace that removes more than this many rows, and more than this share of them, is held.
	shrinkRows    = 1000
	shrinkPercent = 20
	// So is one that leaves under half as many rows as there were, unless it loses only this many.
	fewRows = 10
)

// guardOutcomes applies the guards that need the result of dedupe. A delivery that they can hold has a job of its own.
func guardOutcomes(p *plan.Draft, job *catalog.Job, outcomes map[int]*dedupe.Outcome) (_ catalog.Guard, reason string) {
	d := p.Pending.Get(job.Deliveries[0])
	if len(job.Deliveries) > 1 {
		return "", ""
	}
	for _, id := range job.Tables {
		if older := outcomes[id].OlderFile; older != nil && delivery.Applies(catalog.OlderGuard, d) {
			return catalog.OlderGuard, older.Reason(p.Model().TableByID(id).Name)
		}
		if reason := mixesGroups(p, d, outcomes[id]); reason != "" && delivery.Applies(catalog.MixedGuard, d) {
			return catalog.MixedGuard, reason
		}
		if reason := shrinksTooMuch(p, d, outcomes[id]); reason != "" && delivery.Applies(catalog.ShrinkGuard, d) {
			return catalog.ShrinkGuard, reason
		}
	}
	return "", ""
}

// mixesGroups says why a delivery would leave a policy with rows that its sender never sent together.
func mixesGroups(p *plan.Draft, d *catalog.Delivery, o *dedupe.Outcome) string {
	name := p.Model().TableByID(o.Task.Table).Name
	switch {
	case o.SplitGroups > 0:
		return fmt.Sprintf("several of its files stand for the same rows of table %s, in %d groups of its replace_by; "+
			"if the later files take the place of the earlier, discard it and send them one at a time; a release keeps the rows of all", name, o.SplitGroups)
	case o.Outdated > 0 && slices.ContainsFunc(d.Parts, func(part catalog.Part) bool { return replacesGroups(part.History) }):
		return fmt.Sprintf("it has %d rows of table %s in older versions than are stored, and its replace_by would put older rows in the place of newer; "+
			"discard it if it has come late", o.Outdated, name)
	}
	return ""
}

// shrinksTooMuch says why a delivery looks like an incomplete copy of a table.
func shrinksTooMuch(p *plan.Draft, d *catalog.Delivery, o *dedupe.Outcome) string {
	t, before := p.Model().TableByID(o.Task.Table), o.InScope
	// A policy that loses its covers is ordinary, so a file that replaces groups is held only if most of its sender's rows would go.
	if lost := -o.Growth; o.SendersRows > 0 && isMost(lost, o.SendersRows) {
		return fmt.Sprintf("it would leave %d of its sender's %d rows of table %s; check that the file is complete", o.SendersRows-lost, o.SendersRows, t.Name)
	}
	if t.Mode != model.Replace {
		removing := slices.IndexFunc(d.Parts, func(part catalog.Part) bool {
			return part.Table == t.ID && (part.Whole || part.Captured == catalog.Gone)
		})
		if !p.IsPulled(t.ID) || removing < 0 {
			return ""
		}
		before = cmp.Or(before, d.Parts[removing].Compared, p.Table(t.ID).Rows)
	}
	what, check := "table "+t.Name, "check that the file is complete"
	if len(t.ReplaceBy) > 0 {
		what = "its part of " + what
	}
	if p.IsPulled(t.ID) {
		check = "check that its source is complete"
	}
	switch removed, lost := min(before, o.Counts[d.ID].Deleted), -o.Growth; {
	case before > 0 && lost >= before && (t.Mode == model.Replace || lost > fewRows):
		return fmt.Sprintf("it would empty %s, which has %d rows; %s", what, before, check)
	case isTooMany(removed, lost, before):
		return fmt.Sprintf("it would remove %d of the %d rows of %s; %s", removed, before, what, check)
	}
	for _, rows := range o.Turnover {
		// The scope's values stay out of the reason, since every loader can read that.
		if lost := rows.Before - rows.After; isTooMany(lost, lost, rows.Before) {
			return fmt.Sprintf("it would leave %d of the %d rows of one %s of table %s; %s",
				rows.After, rows.Before, strings.Join(t.ReplaceBy, " and "), t.Name, check)
		}
	}
	return ""
}

// isTooMany takes how many rows would be removed, and how many fewer there would be.
func isTooMany(removed, lost, before int64) bool {
	return (removed > shrinkRows && removed*100 > before*shrinkPercent) || isMost(lost, before)
}

func isMost(lost, before int64) bool { return lost > fewRows && 2*lost > before }
