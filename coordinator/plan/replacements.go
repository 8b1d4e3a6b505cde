package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"dossier/catalog"
	"dossier/model"
)

const (
	// A replay folds older whole-table deliveries as plain ones. That can show only in
	// an optional column which every one of the later files has lacked.
	replacesKept = 200
	// A replace that removes more than this many rows, and more than this share of them, is held.
	shrinkRows    = 1000
	shrinkPercent = 20
	// So is one that leaves under half as many rows as there were, unless it loses only this many.
	fewRows = 10
)

func (p *planner) isWhole(d *catalog.Delivery, table int) bool {
	return p.Model().TableByID(table).Mode == model.Replace || d.IsWhole(table)
}

func replacementBy(d *catalog.Delivery, t *model.Table) catalog.Replacement {
	r := catalog.Replacement{Delivery: d.ID}
	for _, slot := range t.ReplaceSlots {
		r.By = append(r.By, t.Stored[slot].ID)
	}
	for _, part := range d.Parts {
		if part.Table == t.ID {
			r.Scopes = append(r.Scopes, part.Scopes...)
		}
	}
	slices.SortFunc(r.Scopes, byValuesAndDate)
	r.Scopes = slices.CompactFunc(r.Scopes, func(a, b catalog.Scope) bool { return byValuesAndDate(a, b) == 0 })
	return r
}

func byValues(a, b catalog.Scope) int { return slices.Compare(a.Values, b.Values) }

func byValuesAndDate(a, b catalog.Scope) int {
	return cmp.Or(byValues(a, b), cmp.Compare(a.Dated, b.Dated))
}

func inOrder(a, b []catalog.Replacement) []catalog.Replacement {
	return slices.SortedFunc(slices.Values(slices.Concat(a, b)), func(a, b catalog.Replacement) int { return cmp.Compare(a.Delivery, b.Delivery) })
}

// trimmed drops the oldest replacement that a later one of the same scope makes needless.
func trimmed(all []catalog.Replacement) []catalog.Replacement {
	for i := 0; i < len(all)-replacesKept; i++ {
		if slices.ContainsFunc(all[i+1:], func(r catalog.Replacement) bool {
			return slices.Equal(r.By, all[i].By) && slices.CompareFunc(r.Scopes, all[i].Scopes, byValues) == 0
		}) {
			return slices.Delete(all, i, i+1)
		}
	}
	return all
}

// dateOf is the newest date of what r has of the rows in a scope of own.
func dateOf(r, own catalog.Replacement, scope catalog.Scope) (dated string, overlaps bool) {
	scopes := r.Scopes
	if slices.Equal(r.By, own.By) {
		first, _ := slices.BinarySearchFunc(scopes, scope, byValues)
		end := first
		for end < len(scopes) && byValues(scopes[end], scope) == 0 {
			end++
		}
		scopes = scopes[first:end]
	}
	for _, s := range scopes {
		dated = max(dated, s.Dated)
	}
	return dated, len(scopes) > 0
}

// isOlder says why the delivery looks as if it had an old full file, which would undo a newer one.
func (p *planner) isOlder(d *catalog.Delivery) string {
	for _, id := range d.Tables() {
		t := p.Model().TableByID(id)
		own := replacementBy(d, t)
		for _, scope := range own.Scopes {
			if scope.Dated == "" {
				continue
			}
			if newest, _ := dateOf(own, own, scope); newest > scope.Dated {
				return fmt.Sprintf("it has files as of %s and %s, which would be merged in table %s; send only the newest, unless they are parts of one export",
					strings.TrimSpace(scope.Dated), strings.TrimSpace(newest), t.Name)
			}
			for _, last := range slices.Backward(p.Table(id).Replaces) {
				dated, overlaps := dateOf(last, own, scope)
				if last.Delivery > d.ID || !overlaps {
					continue
				}
				if dated > scope.Dated {
					return fmt.Sprintf("its file is as of %s, which is older than delivery %d, as of %s, and would take its place in table %s; check that this is meant",
						strings.TrimSpace(scope.Dated), last.Delivery, strings.TrimSpace(dated), t.Name)
				}
				break
			}
		}
	}
	return ""
}

func (p *planner) shrinksTooMuch(d *catalog.Delivery, o *outcome) string {
	t, before := p.Model().TableByID(o.Table), o.inScope
	what, check := "table "+t.Name, "check that the file is complete"
	if p.isPull(t.ID) {
		check = "check that its source is complete"
	}
	removes := func(part catalog.Part) bool {
		return part.Table == t.ID && (part.Whole || part.Captured == catalog.Gone)
	}
	if t.Mode != model.Replace && p.isPull(t.ID) && slices.ContainsFunc(d.Parts, removes) {
		before = p.Table(t.ID).Rows
	} else if t.Mode != model.Replace {
		return ""
	}
	if len(t.ReplaceBy) > 0 {
		what = "its part of " + what
	}
	switch removed, lost := min(before, o.counted[d.ID].Deleted), -o.growth; {
	case before > 0 && lost >= before && (t.Mode == model.Replace || lost > fewRows):
		return fmt.Sprintf("it would empty %s, which has %d rows; %s", what, before, check)
	case isTooMany(removed, lost, before):
		return fmt.Sprintf("it would remove %d of the %d rows of %s; %s", removed, before, what, check)
	}
	for _, rows := range o.turnover {
		// The part's values stay out of the reason, since every loader can read that.
		if lost := rows.Before - rows.After; isTooMany(lost, lost, rows.Before) {
			return fmt.Sprintf("it would leave %d of the %d rows of one %s of table %s; %s", rows.After, rows.Before, strings.Join(t.ReplaceBy, " and "), t.Name, check)
		}
	}
	return ""
}

// isTooMany takes how many rows would be removed, and how many fewer there would be.
func isTooMany(removed, lost, before int64) bool {
	return (removed > shrinkRows && removed*100 > before*shrinkPercent) || (lost > fewRows && 2*lost > before)
}
