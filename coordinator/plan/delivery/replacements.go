package delivery

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/model"
)

// ReplacementBy is what a delivery replaces of a table: all of it, or with `replace_by`, the scopes that its files have.
func ReplacementBy(d *catalog.Delivery, t *model.Table) catalog.Replacement {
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

func byValuesAndDate(a, b catalog.Scope) int {
	return cmp.Or(a.Compare(b), cmp.Compare(a.Dated, b.Dated))
}

// newestDate finds the date of the newest file in r that has rows of one of own's scopes.
func newestDate(r, own catalog.Replacement, scope catalog.Scope) (dated string, overlaps bool) {
	scopes := r.Scopes
	// Scopes of other columns cannot be compared, so then all of them count.
	if slices.Equal(r.By, own.By) {
		first, _ := slices.BinarySearchFunc(scopes, scope, catalog.Scope.Compare)
		end := first
		for end < len(scopes) && scopes[end].Compare(scope) == 0 {
			end++
		}
		scopes = scopes[first:end]
	}
	for _, s := range scopes {
		dated = max(dated, s.Dated)
	}
	return dated, len(scopes) > 0
}

// olderFile says why the delivery looks as if it had an old full file, which would undo a newer one.
func olderFile(p *plan.Draft, d *catalog.Delivery) string {
	for _, id := range d.Tables() {
		t := p.Model().TableByID(id)
		own := ReplacementBy(d, t)
		for _, scope := range own.Scopes {
			if scope.Dated == "" {
				continue
			}
			if newest, _ := newestDate(own, own, scope); newest > scope.Dated {
				return fmt.Sprintf("it has files as of %s and %s, which would be merged in table %s; send only the newest, unless they are parts of one export",
					strings.TrimSpace(scope.Dated), strings.TrimSpace(newest), t.Name)
			}
			for _, last := range slices.Backward(p.Table(id).Replaces) {
				dated, overlaps := newestDate(last, own, scope)
				if last.Delivery > d.ID || !overlaps {
					continue
				}
				if dated > scope.Dated {
					return fmt.Sprintf("its file is as of %s, which is older than delivery %d, as of %s, and would take its place in table %s; "+
						"check that this is meant", strings.TrimSpace(scope.Dated), last.Delivery, strings.TrimSpace(dated), t.Name)
				}
				break
			}
		}
	}
	return ""
}
