package model

import (
	"slices"
)

// Mark names, by their IDs, a table's column from which a view inherits being PII. The zero Mark names no column, and so is always PII.
type Mark struct{ Table, Column int }

// Shows reports whether the model stores the column and lets anyone see it.
// A column that is no longer declared counts as PII.
func (m *Model) Shows(tableID, columnID int) bool {
	c := m.ColumnByID(tableID, columnID)
	return c != nil && !c.PII && !c.Drop
}

func (m *Model) showsAll(marks []Mark) bool {
	return !slices.ContainsFunc(marks, func(k Mark) bool { return !m.Shows(k.Table, k.Column) })
}

// linkView derives the PII marks of a view and its columns. All that the view reads must be linked already.
func (m *Model) linkView(t *Table) {
	v := t.View
	v.Marks = m.marksOf(v.Conditions)
	if v.PII != nil {
		v.Marks = markedAs(*v.PII)
	}
	for _, c := range t.Columns {
		c.Marks = m.marksOf(c.Origins)
		if c.Declared != nil {
			c.Marks = markedAs(*c.Declared)
		}
		c.Marks = append(c.Marks, v.Marks...)
		c.PII = !m.showsAll(c.Marks)
	}
}

func markedAs(pii bool) []Mark {
	if pii {
		return []Mark{{}}
	}
	return nil
}

func (m *Model) marksOf(origins []Origin) (marks []Mark) {
	for _, o := range origins {
		t, _ := m.Read(o.Relation)
		switch c := t.Column(o.Column); {
		case c == nil && SameName(o.Column, ExtraColumn):
			marks = append(marks, Mark{})
		case c == nil && t.View != nil: // the presence of its rows
			marks = append(marks, t.View.Marks...)
		case c == nil:
		case t.View != nil:
			marks = append(marks, c.Marks...)
		default:
			marks = append(marks, Mark{t.ID, c.ID})
		}
	}
	slices.SortFunc(marks, func(a, b Mark) int { return a.Column - b.Column })
	return slices.Compact(marks)
}

// HasPII reports whether any column is PII or dropped.
func (t *Table) HasPII() bool {
	return slices.ContainsFunc(t.Columns, func(c *Column) bool { return c.PII || c.Drop })
}

// Unmarked detects a rename that would show PII.
// Given a new column of a later model that is not PII, it returns the column here that has the same values and is PII or dropped, or else nil.
func (t *Table) Unmarked(later *Column) *Column {
	if renamed := t.Predecessor(later); t.Column(later.Name) == nil && renamed != nil && (renamed.PII || renamed.Drop) && !later.PII && !later.Drop {
		return renamed
	}
	return nil
}
