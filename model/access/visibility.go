// Package access works out what a role may see: which columns, from the PII marks, and which rows, from the role's row filters.
// It only decides. Lookups, SQL and the API apply its answers, and model.Access says what a role may do.
//
//   - The marks in force today decide, also for documents and rows that were written under an earlier model.
//   - A column that the model no longer declares counts as PII.
//   - A proposed model can hide a column before it is in force, but never show one.
package access

import (
	"slices"

	"dossier/model"
)

// RevealsPII reports whether the mere presence of a place's rows would give a masked value away, so that the place must be masked whole.
// That is so if it chooses its rows by a masked column, or joins a masked column to one that is shown.
func RevealsPII(p *model.Place, shown func(*model.Table, *model.Column) bool) bool {
	if slices.ContainsFunc(p.ChosenBy(), func(c *model.Column) bool { return !shown(p.Table, c) }) {
		return true
	}
	return slices.ContainsFunc(p.Join, func(j model.Join) bool {
		return shown(p.Parent.Table, p.Parent.Table.Column(j.Parent)) != shown(p.Table, p.Table.Column(j.Child))
	})
}

// Visibility says which columns a caller without PII may see.
type Visibility struct {
	Active *model.Model
	// Proposed, if there is one, already hides what it marks as PII.
	Proposed *model.Model
}

func (v Visibility) showsAll(marks []model.Mark) bool {
	return !slices.ContainsFunc(marks, func(mark model.Mark) bool { return !v.ShowsID(mark.Table, mark.Column) })
}

// ShowsID reports whether the column is visible by its current mark alone.
func (v Visibility) ShowsID(tableID, columnID int) bool {
	return v.Active.Shows(tableID, columnID) && (v.Proposed == nil || !hides(v.Proposed, tableID, columnID))
}

// Shows reports whether a column of any version of the model is visible.
// A view's column is also hidden if a column that it was made from in that version is PII today.
func (v Visibility) Shows(t *model.Table, c *model.Column) bool {
	return v.ShowsID(t.ID, c.ID) && v.showsAll(c.Marks)
}

// ShowsFaults reports whether a table's bad values may be quoted.
// That takes a table with no hidden column, in it or in one that shares its files, because in a bad row any column may hold another's value.
func (v Visibility) ShowsFaults(tableID int) bool {
	t := v.Active.TableByID(tableID)
	if t != nil && t.View != nil {
		// Its error may quote any row that it reads, which may be another carrier's.
		mixesCarriers := len(v.Active.Senders) > 0 || slices.ContainsFunc(v.Active.Roles, func(a *model.Access) bool { return a.Rows != nil })
		return !mixesCarriers && !slices.ContainsFunc(v.Active.Ancestors([]string{t.Name}), func(read *model.Table) bool { return !v.showsColumns(read) })
	}
	return t != nil && !slices.ContainsFunc(v.Active.FileSharers(t), func(sharer *model.Table) bool { return !v.showsColumns(sharer) })
}

func (v Visibility) showsColumns(t *model.Table) bool {
	return !slices.ContainsFunc(t.Columns, func(c *model.Column) bool { return !v.ShowsID(t.ID, c.ID) })
}

// ShowsRows reports whether the caller may know which rows a relation has. A view that chooses its rows by PII would give that PII away.
func (v Visibility) ShowsRows(t *model.Table) bool { return t.View == nil || v.showsAll(t.View.Marks) }

// hides reports whether the model marks the column as PII, or drops it.
func hides(m *model.Model, tableID, columnID int) bool {
	c := m.ColumnByID(tableID, columnID)
	return c != nil && (c.PII || c.Drop)
}
