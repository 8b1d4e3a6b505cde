package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"dossier/model"
)

func (d *Diff) compareDocument(old, doc *model.Document) {
	if old != nil && old.Engine != doc.Engine {
		d.describe("~ document %s: engine %s → %s", doc.Name, cmp.Or(old.Engine, "by size"), cmp.Or(doc.Engine, "by size"))
	}
	switch {
	case old == nil:
		d.describe("+ document %s", doc.Name)
	case shape(old) != shape(doc):
		d.describe("~ document %s", doc.Name)
	case !slices.ContainsFunc(slices.Concat(d.Derive, d.Refresh), doc.Uses):
		return
	}
	d.Rebuild = append(d.Rebuild, doc.Name)
}

// shape is everything about a document that decides its bytes and its search entries, given its tables' rows.
func shape(d *model.Document) string {
	var s strings.Builder
	ids := func(t *model.Table, slots []int) {
		for _, slot := range slots {
			fmt.Fprintf(&s, " %d", t.Stored[slot].ID)
		}
	}
	fmt.Fprint(&s, d.Find)
	for _, p := range d.Places {
		fmt.Fprintf(&s, "\n%q %d %t %d on", p.Name, p.Table.ID, p.Many, len(p.Nest))
		ids(p.Table, p.Own.Slots)
		if p.Parent != nil {
			ids(p.Parent.Table, p.Above.Slots)
		}
		for _, sort := range p.Order {
			fmt.Fprintf(&s, " by %d %t", p.Table.Stored[sort.Slot].ID, sort.Descending)
		}
		for _, condition := range p.Where {
			fmt.Fprintf(&s, " where %d %q %q %q", p.Table.Column(condition.Path).ID, condition.Values, condition.Above, condition.Below)
		}
		fmt.Fprintf(&s, " limit %d", p.Limit)
		for _, c := range p.Shown {
			fmt.Fprintf(&s, " %q", c.Name)
		}
	}
	return s.String()
}
