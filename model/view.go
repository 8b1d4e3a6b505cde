package model

import (
	"slices"
	"strings"
	"time"
)

// Layer is where a view stands between the tables and the reports. It reads its own layer and those before it.
type Layer string

// Layers lists them in order.
var Layers = []Layer{"source", "foundational", "unified", "reporting"}

// HistoryPrefix before a table's name stands for every row that it received.
const HistoryPrefix = "history."

// View is what makes a Table a view: its rows come from SQL, and not from deliveries.
type View struct {
	Layer       Layer  `json:"layer"`
	SQL         string `json:"sql"`
	Materialize bool   `json:"materialize,omitempty"`
	// Every, if set, is when it is refreshed. Otherwise that is whenever its inputs change.
	Every  time.Duration `json:"every,omitempty"`
	Engine Engine        `json:"engine,omitempty"`
	// Per names columns, such as carrier, that the model vouches for: each of its rows is made from rows with one value of them.
	Per []string `json:"per,omitempty"`
	// PII, if set, says whether the mere presence of a row is PII, whatever its conditions read.
	PII *bool `json:"pii,omitempty"`

	// Reads has the names of the tables, histories and views in its SQL.
	Reads []string `json:"reads,omitempty"`
	// Conditions are the columns that decide which rows it has, or their order.
	Conditions []Origin `json:"conditions,omitempty"`

	// Marks are the marks on which the presence of its rows depends.
	Marks []Mark `json:"-"`
	// DeclaredColumns has what the model says of its columns.
	DeclaredColumns []*Column `json:"-"`
}

// Origin is a column that a view's SQL reads.
type Origin struct {
	Relation string `json:"relation"`
	Column   string `json:"column"`
}

func (o Origin) String() string { return o.Relation + "." + o.Column }

// Mark is a column whose PII mark other columns follow. Column 0 is one that is always PII.
type Mark struct{ Table, Column int }

// Relations lists the tables, and then the views, each after those that it reads.
func (m *Model) Relations() []*Table { return slices.Concat(m.Tables, m.Views) }

// Relation finds a table or a view by name, or returns nil.
func (m *Model) Relation(name string) *Table {
	if t := m.Table(name); t != nil {
		return t
	}
	return First(m.Views, func(v *Table) bool { return SameName(v.Name, name) })
}

// Read finds what a name in SQL stands for, or returns nil.
func (m *Model) Read(name string) (t *Table, history bool) {
	t = m.Relation(name)
	if t != nil {
		return t, false
	}
	name, history = strings.CutPrefix(Fold(name), HistoryPrefix)
	if history {
		t = m.Table(name)
	}
	return t, history
}

// IsStored reports whether the lake has the relation's rows.
func (t *Table) IsStored() bool { return t.View == nil || t.View.Materialize }

// Expanded lists the relations with the names, and those behind each view that is not materialised.
func (m *Model) Expanded(reads []string) []*Table {
	return m.ReadThrough(reads, func(t *Table) bool { return !t.IsStored() })
}

// Inputs lists the stored relations among them.
func (m *Model) Inputs(reads []string) []*Table {
	return slices.DeleteFunc(m.Expanded(reads), func(t *Table) bool { return !t.IsStored() })
}

// CheckReads lists what the checks of a table or view read.
func (t *Table) CheckReads() (reads []string) {
	for _, check := range t.Checks {
		reads = append(reads, check.Reads...)
	}
	return reads
}

// Ancestors lists all the tables and views behind the names, each after those that it reads.
func (m *Model) Ancestors(reads []string) []*Table {
	return m.ReadThrough(reads, func(t *Table) bool { return t.View != nil })
}

func (m *Model) ReadThrough(reads []string, through func(*Table) bool) (found []*Table) {
	var visit func([]string)
	visit = func(names []string) {
		for _, name := range names {
			if t, _ := m.Read(name); !slices.Contains(found, t) {
				if through(t) {
					visit(t.View.Reads)
				}
				found = append(found, t)
			}
		}
	}
	visit(reads)
	return found
}

// linkView has PII marks flow into a view. All that it reads is linked.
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

func (m *Model) showsAll(marks []Mark) bool {
	return !slices.ContainsFunc(marks, func(k Mark) bool { return !m.Shows(k.Table, k.Column) })
}

// Presence, as an origin's column, stands for which rows a relation has.
const Presence = "*"

// QuoteName writes a name as SQL wants it.
func QuoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// QuoteText writes text as a SQL literal.
func QuoteText(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// Check is a query that gives the rows at fault.
type Check struct {
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	SQL         string   `json:"sql"`
	Reads       []string `json:"reads,omitempty"`

	DeclaredAt Position `json:"-"`
}
