package access

import (
	"slices"

	"dossier/model"
)

// LeaksThroughJoin reports whether the place joins a masked column to one that is shown, which would give its value away.
func LeaksThroughJoin(p *model.Place, shown func(*model.Table, *model.Column) bool) bool {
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

func (s Visibility) showsAll(marks []model.Mark) bool {
	return !slices.ContainsFunc(marks, func(k model.Mark) bool { return !s.ShowsID(k.Table, k.Column) })
}

// ShowsID goes by today's mark alone.
func (s Visibility) ShowsID(tableID, columnID int) bool {
	return s.Active.Shows(tableID, columnID) && (s.Proposed == nil || !hides(s.Proposed, tableID, columnID))
}

// Shows takes a column of any version of the model. A view's is also hidden if what it was made from then is PII today.
func (s Visibility) Shows(t *model.Table, c *model.Column) bool {
	return s.ShowsID(t.ID, c.ID) && s.showsAll(c.Marks)
}

// ShowsFaults reports whether a table's bad values may be quoted. In a bad row, any column may hold another's value.
func (s Visibility) ShowsFaults(tableID int) bool {
	t := s.Active.TableByID(tableID)
	return t != nil && !slices.ContainsFunc(t.Columns, func(c *model.Column) bool { return !s.ShowsID(t.ID, c.ID) })
}

// ShowsRows reports whether it may be known which rows a table or view has.
func (s Visibility) ShowsRows(t *model.Table) bool { return t.View == nil || s.showsAll(t.View.Marks) }

// hides reports whether the model marks the column as PII, or drops it.
func hides(m *model.Model, tableID, columnID int) bool {
	c := m.ColumnByID(tableID, columnID)
	return c != nil && (c.PII || c.Drop)
}
