package model

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Layer is a view's level between the tables and the reports. A view may read its own layer and those before it.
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
	// Per names columns by which the model promises that rows are not mixed. With `per: [carrier]`, each row is made from one carrier's rows.
	Per []string `json:"per,omitempty"`
	// PII, if set, says whether the mere presence of a row is PII, whatever its conditions read.
	PII *bool `json:"pii,omitempty"`

	// Reads has the names of the tables, histories and views in its SQL.
	Reads []string `json:"reads,omitempty"`
	// Conditions are the columns that decide which rows it has, or their order.
	Conditions []Origin `json:"conditions,omitempty"`

	// Exact is the SQL that DuckDB runs, in which decimals are divided without floats. The first release left it empty.
	Exact string `json:"exact,omitempty" since:"2,optional"`
	// Plan is set if it follows its inputs.
	Plan *ViewPlan `json:"plan,omitempty" since:"2,optional"`
	// Marks are the table columns that make the mere presence of its rows PII, if any of them is.
	Marks []Mark `json:"-"`
	// DeclaredColumns has the descriptions and PII marks that the YAML gives its columns, until the check has merged them in.
	DeclaredColumns []*Column `json:"-"`
}

// Query is the view's SQL as DuckDB runs it.
func (v *View) Query() string { return cmp.Or(v.Exact, v.SQL) }

// Origin is a column that a view's SQL reads.
type Origin struct {
	Relation string `json:"relation"`
	Column   string `json:"column"`
}

func (o Origin) String() string { return o.Relation + "." + o.Column }

// Relations lists the tables, and then the views, each after those that it reads.
func (m *Model) Relations() []*Table { return slices.Concat(m.Tables, m.Views) }

// Relation finds a table or a view by name, or returns nil.
func (m *Model) Relation(name string) *Table {
	if t := m.Table(name); t != nil {
		return t
	}
	return first(m.Views, func(v *Table) bool { return SameName(v.Name, name) })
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

// Expanded lists the named relations, and in turn what each view among them reads unless it is materialised.
func (m *Model) Expanded(reads []string) []*Table {
	return m.ReadThrough(reads, func(t *Table) bool { return !t.IsStored() })
}

// Inputs lists the tables and materialised views that a query on the named relations ends up reading.
func (m *Model) Inputs(reads []string) []*Table {
	return slices.DeleteFunc(m.Expanded(reads), func(t *Table) bool { return !t.IsStored() })
}

// Ancestors lists all the tables and views behind the names, each after those that it reads.
func (m *Model) Ancestors(reads []string) []*Table {
	return m.ReadThrough(reads, func(t *Table) bool { return t.View != nil })
}

// MaterialisedBehind lists the IDs of the materialised views among Ancestors.
func (m *Model) MaterialisedBehind(reads []string) (ids []int) {
	for _, t := range m.Ancestors(reads) {
		if t.View != nil && t.View.Materialize {
			ids = append(ids, t.ID)
		}
	}
	return ids
}

// ReadsHistory reports whether a query on the named relations ends up reading the table's history.
func (m *Model) ReadsHistory(reads []string, t *Table) bool {
	for _, read := range m.Expanded(reads) {
		if !read.IsStored() {
			reads = slices.Concat(reads, read.View.Reads)
		}
	}
	return slices.Contains(reads, HistoryPrefix+Fold(t.Name))
}

// ReadThrough lists the named relations, and in turn what each view reads for which through is true. Each comes after those that it reads.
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

// Presence, in place of a column's name, stands for which rows a relation has.
const Presence = "*"
