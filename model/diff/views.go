package diff

import (
	"slices"
	"strings"

	"dossier/model"
)

func viewSettings(t *model.Table) []setting {
	v := t.View
	return []setting{
		{"key", model.Fold(model.JSONText(t.Key)), true}, {"materialize", model.JSONText(v.Materialize), true}, {"per", model.JSONText(v.Per), true},
		{"layer", string(v.Layer), false}, {"every", v.Every.String(), false}, {"engine", string(v.Engine), false}, {"pii", model.JSONText(v.PII), false},
	}
}

func columnTypes(t *model.Table) map[int]model.Type {
	types := map[int]model.Type{}
	for _, c := range t.Columns {
		types[c.ID] = c.Type
	}
	return types
}

// compareViews comes after the tables, since a view is made anew when what it reads is.
func (d *Diff) compareViews(old, next *model.Model) {
	renewed := slices.Clone(d.Derive)
	for _, t := range next.Views {
		before := old.TableByID(t.ID)
		// Two proposals that have never been in force may use one new ID for a table and for a view.
		if before == nil || before.View == nil {
			before = nil
			d.say("+ view %s", t.Name)
		}
		switch readsRenewed := slices.ContainsFunc(next.Ancestors(t.View.Reads), func(read *model.Table) bool { return slices.Contains(renewed, read.ID) }); {
		case before == nil || d.compareView(before, t) || readsRenewed:
			renewed, d.Altered = append(renewed, t.ID), append(d.Altered, t.ID)
			if t.View.Materialize {
				d.Refresh = append(d.Refresh, t.ID)
			}
		case slices.ContainsFunc(t.Indexes, func(o model.Index) bool { return !before.HasIndex(o.ID) }):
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

func (d *Diff) compareView(old, t *model.Table) (shapesRows bool) {
	_, shapesRows = d.compareSettings("view "+t.Name, viewSettings(old), viewSettings(t))
	if old.View.SQL != t.View.SQL || model.JSONText(columnTypes(old)) != model.JSONText(columnTypes(t)) {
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

func (d *Diff) compareChecks(old, t *model.Table) {
	if !slices.EqualFunc(old.Checks, t.Checks, func(a, b *model.Check) bool { return a.Name == b.Name && a.SQL == b.SQL }) {
		d.say("~ checks of %s", t.Name)
	}
}

func (d *Diff) compareRoles(old, next *model.Model) {
	find := func(m *model.Model, name model.Role) int {
		return slices.IndexFunc(m.Roles, func(a *model.Access) bool { return a.Name == name })
	}
	for _, a := range next.Roles {
		if i := find(old, a.Name); i < 0 {
			d.say("+ role %s", a.Name)
		} else {
			d.compareSettings("role "+string(a.Name), roleSettings(old.Roles[i]), roleSettings(a))
		}
	}
	for _, a := range old.Roles {
		if find(next, a.Name) < 0 {
			d.say("- role %s", a.Name)
		}
	}
}

func roleSettings(a *model.Access) []setting {
	return []setting{
		{name: "read", value: strings.Join(a.Read, ", ")}, {name: "pii", value: model.JSONText(a.PII)}, {name: "rows", value: model.JSONText(a.Rows)},
		{name: "shared", value: strings.Join(a.Shared, ", ")}, {name: "groups", value: strings.Join(a.Groups, ", ")},
	}
}
