package access

import (
	"slices"

	"dossier/model"
)

// Under gives the role with its shared tables named as an earlier model had them.
func Under(a *model.Access, earlier, active *model.Model) *model.Access {
	then := *a
	then.Shared = nil
	for _, t := range earlier.Relations() {
		if now := active.TableByID(t.ID); now != nil && model.ContainsName(a.Shared, now.Name) {
			then.Shared = append(then.Shared, t.Name)
		}
	}
	return &then
}

// FilteredPlaces lists the places through which a table without the filter's column gets its rows: those below a place that has it.
func FilteredPlaces(m *model.Model, f model.Filter, t *model.Table) (ways []*model.Place) {
	for _, d := range m.Documents {
		for _, p := range d.Places {
			if p.Table == t && isBelowFilter(p, f) {
				ways = append(ways, p)
			}
		}
	}
	return ways
}

func isBelowFilter(p *model.Place, f model.Filter) bool {
	return p.Parent != nil && (f.In(p.Parent.Table) != nil || isBelowFilter(p.Parent, f))
}

// MixesOwners reports whether a view's row may be made from several owners' rows. Its SQL cannot prove otherwise: a window or a join mixes them even where it has the column.
func MixesOwners(m *model.Model, a *model.Access, f model.Filter, t *model.Table) bool {
	return t.View != nil && !model.ContainsName(t.View.Per, f.Column) && slices.ContainsFunc(m.Ancestors(t.View.Reads), func(read *model.Table) bool { return read.View == nil && a.FiltersOn(read) != nil })
}

// FiltersAsTable reports whether the role's filters pick a relation's stored rows. Otherwise it is a view, and is worked out from the rows that they pick.
func FiltersAsTable(m *model.Model, a *model.Access, t *model.Table) bool {
	return t.IsStored() && (t.View == nil || !slices.ContainsFunc(a.FiltersOn(t), func(f model.Filter) bool {
		return f.In(t) != nil || FilteredPlaces(m, f, t) == nil || MixesOwners(m, a, f, t)
	}))
}
