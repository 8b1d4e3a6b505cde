package access

import (
	"slices"

	"dossier/model"
)

// FilteredPlaces lists the table's places that lie below a place with the filter's column.
// A table without that column is filtered through them: a claim passes if the policy that it is nested in does.
func FilteredPlaces(m *model.Model, f model.Filter, t *model.Table) (places []*model.Place) {
	for _, d := range m.Documents {
		for _, p := range d.Places {
			if p.Table == t && isBelowFilter(p, f) {
				places = append(places, p)
			}
		}
	}
	return places
}

func isBelowFilter(p *model.Place, f model.Filter) bool {
	return p.Parent != nil && (f.In(p.Parent.Table) != nil || isBelowFilter(p.Parent, f))
}

// MixesOwners reports whether one row of a view may be made from rows that pass the filter and rows that do not.
// Having the filter's column proves nothing, since a window or a join can still mix them. Only the view's `per` rules it out.
func MixesOwners(m *model.Model, a *model.Access, f model.Filter, t *model.Table) bool {
	isFilteredTable := func(read *model.Table) bool { return read.View == nil && a.FiltersOn(read) != nil }
	return t.View != nil && !model.ContainsName(t.View.Per, f.Column) && slices.ContainsFunc(m.Ancestors(t.View.Reads), isFilteredTable)
}

// FiltersAsTable reports whether the role's filters are applied to the relation's stored rows.
// Otherwise the relation is a view, which is computed for the role from its filtered inputs.
func FiltersAsTable(m *model.Model, a *model.Access, t *model.Table) bool {
	return t.IsStored() && (t.View == nil || !slices.ContainsFunc(a.FiltersOn(t), func(f model.Filter) bool {
		return f.In(t) != nil || FilteredPlaces(m, f, t) == nil || MixesOwners(m, a, f, t)
	}))
}

// LimitMixesOwners reports whether a place's `limit` chooses among the rows of several owners. A role
// that sees only one's would then lack some of its own rows, and could tell from that how many the others have.
func LimitMixesOwners(f model.Filter, p *model.Place) bool {
	return p.Limit > 0 && f.In(p.Table) != nil && !slices.ContainsFunc(p.Join, func(j model.Join) bool { return model.SameName(j.Child, f.Column) })
}
