package model

import (
	"slices"
)

func (t *Table) viewSettings() []setting {
	v := t.View
	return []setting{
		{"key", Fold(describe(t.Key)), true}, {"materialize", describe(v.Materialize), true}, {"per", describe(v.Per), true},
		{"layer", string(v.Layer), false}, {"every", v.Every.String(), false}, {"engine", string(v.Engine), false}, {"pii", describe(v.PII), false},
	}
}

func (t *Table) columnTypes() map[int]Type {
	types := map[int]Type{}
	for _, c := range t.Columns {
		types[c.ID] = c.Type
	}
	return types
}

// compareViews comes after the tables, since a view is made anew when what it reads is.
func (d *Diff) compareViews(old, next *Model) {
	renewed := slices.Clone(d.Derive)
	for _, t := range next.Views {
		before := old.TableByID(t.ID)
		// Two proposals that have never been in force may use one new ID for a table and for a view.
		if before == nil || before.View == nil {
			before = nil
			d.say("+ view %s", t.Name)
		}
		switch readsRenewed := slices.ContainsFunc(next.Ancestors(t.View.Reads), func(read *Table) bool { return slices.Contains(renewed, read.ID) }); {
		case before == nil || d.compareView(before, t) || readsRenewed:
			if renewed, d.Altered = append(renewed, t.ID), append(d.Altered, t.ID); t.View.Materialize {
				d.Refresh = append(d.Refresh, t.ID)
			}
		case slices.ContainsFunc(t.Indexes, func(o Index) bool { return !before.HasIndex(o.ID) }):
			d.Reindex, d.Altered = append(d.Reindex, t.ID), append(d.Altered, t.ID)
		}
	}
	for _, t := range old.Views {
		if next.TableByID(t.ID) == nil {
			d.say("- view %s", t.Name)
			d.Altered = append(d.Altered, t.ID)
		}
	}
}

func (d *Diff) compareView(old, t *Table) (shapesRows bool) {
	_, shapesRows = d.compareSettings("view "+t.Name, old.viewSettings(), t.viewSettings())
	if old.View.SQL != t.View.SQL || describe(old.columnTypes()) != describe(t.columnTypes()) {
		d.say("~ view %s", t.Name)
		shapesRows = true
	}
	for _, c := range t.Columns {
		if before := old.Column(c.Name); before != nil && before.PII != c.PII {
			d.say("~ column %s.%s: pii %t → %t", t.Name, c.Name, before.PII, c.PII)
		}
	}
	d.compareChecks(old, t)
	return shapesRows
}

func (d *Diff) compareChecks(old, t *Table) {
	if !slices.EqualFunc(old.Checks, t.Checks, func(a, b *Check) bool { return a.Name == b.Name && a.SQL == b.SQL }) {
		d.say("~ checks of %s", t.Name)
	}
}

func (d *Diff) compareRoles(old, next *Model) {
	find := func(m *Model, name Role) int {
		return slices.IndexFunc(m.Roles, func(a *Access) bool { return a.Name == name })
	}
	for _, a := range next.Roles {
		if i := find(old, a.Name); i < 0 {
			d.say("+ role %s", a.Name)
		} else {
			d.compareSettings("role "+string(a.Name), old.Roles[i].settings(), a.settings())
		}
	}
	for _, a := range old.Roles {
		if find(next, a.Name) < 0 {
			d.say("- role %s", a.Name)
		}
	}
}
