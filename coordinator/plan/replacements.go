package plan

import (
	"cmp"
	"fmt"
	"reflect"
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
)

func replacementBy(d *catalog.Delivery, t *model.Table) catalog.Replacement {
	r := catalog.Replacement{Delivery: d.ID}
	for _, slot := range t.ReplaceSlots {
		r.By = append(r.By, t.Stored[slot].ID)
	}
	for _, part := range d.Parts {
		if part.Table == t.ID {
			r.Scopes, r.Dated = append(r.Scopes, part.Scopes...), max(r.Dated, part.Dated)
		}
	}
	slices.SortFunc(r.Scopes, slices.Compare)
	r.Scopes = slices.CompactFunc(r.Scopes, slices.Equal)
	return r
}

func inOrder(a, b []catalog.Replacement) []catalog.Replacement {
	return slices.SortedFunc(slices.Values(slices.Concat(a, b)), func(a, b catalog.Replacement) int { return cmp.Compare(a.Delivery, b.Delivery) })
}

// trimmed drops the oldest replacement that a later one of the same scope makes needless.
func trimmed(all []catalog.Replacement) []catalog.Replacement {
	for i := 0; i < len(all)-replacesKept; i++ {
		if slices.ContainsFunc(all[i+1:], func(r catalog.Replacement) bool {
			return slices.Equal(r.By, all[i].By) && reflect.DeepEqual(r.Scopes, all[i].Scopes)
		}) {
			return slices.Delete(all, i, i+1)
		}
	}
	return all
}

func overlap(a, b catalog.Replacement) bool {
	shared := func(scope []string) bool {
		_, found := slices.BinarySearchFunc(b.Scopes, scope, slices.Compare)
		return found
	}
	return len(a.By) == 0 || !slices.Equal(a.By, b.By) || slices.ContainsFunc(a.Scopes, shared)
}

// isOlder says why the delivery looks like an old full file that would undo a newer one.
func (p *planner) isOlder(d *catalog.Delivery) string {
	for _, id := range d.Tables() {
		t := p.Model().TableByID(id)
		own := replacementBy(d, t)
		for _, last := range slices.Backward(p.Table(id).Replaces) {
			if own.Dated == "" || last.Delivery > d.ID || !overlap(own, last) {
				continue
			}
			if last.Dated > own.Dated {
				return fmt.Sprintf("its file is as of %s, which is older than delivery %d, as of %s, and would take its place in table %s; check that this is meant",
					strings.TrimSpace(own.Dated), last.Delivery, strings.TrimSpace(last.Dated), t.Name)
			}
			break
		}
	}
	return ""
}

func (p *planner) shrinksTooMuch(d *catalog.Delivery, o *outcome) string {
	t, before := p.Model().TableByID(o.Table), o.inScope
	if t.Mode != model.Replace {
		return ""
	}
	what := "table " + t.Name
	if len(t.ReplaceBy) > 0 {
		what = "its part of " + what
	}
	switch counts := o.counted[d.ID]; {
	case before > 0 && before+o.growth <= 0:
		return fmt.Sprintf("it would empty %s, which has %d rows; check that the file is complete", what, before)
	case min(before, counts.Deleted) > shrinkRows && counts.Deleted*100 > before*shrinkPercent:
		return fmt.Sprintf("it would remove %d of the %d rows of %s; check that the file is complete", min(before, counts.Deleted), before, what)
	}
	return ""
}
