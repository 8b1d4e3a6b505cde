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

// olderFile says why the delivery looks as if it had an old full file, which would undo a newer one.
// It sees only the replacements that the state has. The dedupe task compares it with the archived ones too.
func olderFile(p *plan.Draft, d *catalog.Delivery) string {
	for _, id := range d.Tables() {
		t := p.Model().TableByID(id)
		own := ReplacementBy(d, t)
		for _, scope := range own.Scopes {
			if newest, _ := own.NewestDate(own.By, scope); scope.Dated != "" && newest > scope.Dated {
				return fmt.Sprintf("it has files as of %s and %s, which would be merged in table %s; send only the newest, unless they are parts of one export",
					strings.TrimSpace(scope.Dated), strings.TrimSpace(newest), t.Name)
			}
		}
		if older := own.FindOlderFile(p.Table(id).Replays().NewestFirst(slices.Values([]catalog.Replacement{}))); older != nil {
			return older.Reason(t.Name)
		}
	}
	return ""
}
