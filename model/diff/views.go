package diff

import (
	"slices"

	"dossier/model"
)

func viewSettings(t *model.Table) []setting {
	v := t.View
	return []setting{
		{"key", model.Fold(jsonText(t.Key)), true}, {"materialize", jsonText(v.Materialize), true}, {"per", jsonText(v.Per), true},
		{"layer", string(v.Layer), false}, {"every", v.Every.String(), false}, {"engine", string(v.Engine), false}, {"pii", jsonText(v.PII), false},
		validSetting(t),
	}
}

func columnTypes(t *model.Table) map[int]model.Type {
	types := map[int]model.Type{}
	for _, c := range t.Columns {
		types[c.ID] = c.Type
	}
	return types
}

// compareViews must follow the tables, because a view is refreshed when a table that it reads is derived again.
func (d *Diff) compareViews(old, next *model.Model) {
	renewed := slices.Clone(d.Derive)
	for _, t := range next.Views {
		before := old.TableByID(t.ID)
		// Two proposals that have never been in force may use one new ID for a table and for a view.
		if before == nil || before.View == nil {
			before = nil
			d.describe("+ view %s", t.Name)
		}
		readsRenewed := slices.ContainsFunc(next.Ancestors(t.View.Reads), func(read *model.Table) bool { return slices.Contains(renewed, read.ID) })
		switch {
		case before == nil || d.compareView(before, t) || readsRenewed:
			renewed = append(renewed, t.ID)
			d.Altered = append(d.Altered, t.ID)
			if t.View.Materialize {
				d.Refresh = append(d.Refresh, t.ID)
			}
		case slices.ContainsFunc(t.Indexes, func(index model.Index) bool { return !before.HasIndex(index.ID) }):
			d.Reindex = append(d.Reindex, t.ID)
			d.Altered = append(d.Altered, t.ID)
		}
	}
	for _, t := range old.Views {
		if next.TableByID(t.ID) == nil {
			d.describe("- view %s", t.Name)
			d.Altered = append(d.Altered, t.ID)
		}
	}
}

func (d *Diff) compareView(old, t *model.Table) (shapesRows bool) {
	_, shapesRows = d.compareSettings("view "+t.Name, viewSettings(old), viewSettings(t))
	shapesRows = shapesRows || (t.Follows() && !old.Follows()) // it may be stale, and must be current from now on
	if old.View.SQL != t.View.SQL || old.View.Query() != t.View.Query() || jsonText(columnTypes(old)) != jsonText(columnTypes(t)) {
		d.describe("~ view %s", t.Name)
		shapesRows = true
	}
	if t.View.Plan != nil && old.View.Materialize && t.View.Upkeep() != old.View.Upkeep() {
		d.describe("~ view %s is now %s", t.Name, t.View.Upkeep())
	}
	for _, c := range t.Columns {
		if before := old.Column(c.Name); before != nil && before.PII != c.PII {
			d.describe("~ column %s.%s: pii %t → %t", t.Name, c.Name, before.PII, c.PII)
		}
	}
	d.compareChecks(old, t)
	return shapesRows
}
