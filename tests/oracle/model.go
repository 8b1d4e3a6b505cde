// Package oracle works out the right documents the slow and plain way, from the
// rules in docs/model.md. It shares no code with Dossier.
package oracle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Model is a model in the few terms that the oracle needs.
type Model struct {
	Tables    []*Table
	Documents []*Place
}

// Table is a table.
type Table struct {
	// Name never changes. As, if set, is what the model calls the table now, and Was what it called it before.
	Name, As, Was, Mode string
	// Removed keeps it out of the model for the time being.
	Removed          bool
	Key              []string
	Version, Deleted string
	Columns          []Column
}

// Column is a column of type text, bigint, decimal(6,2), boolean or date.
type Column struct {
	Name, Type    string
	PII, Optional bool
}

// Place is a document, or a part of one.
type Place struct {
	Name, Table string
	Key         []string // of a document
	Many        bool
	Parent, Own []string // the join
	Order       []string // or a document's latest; "-" before a name makes it descending
	// Versions, if set, keeps the rows whose column ver has one of these values. Limit, if not 0, then keeps so many.
	Versions []string
	Limit    int
	Columns  []string
	Nest     []*Place
}

// Table finds a table.
func (m *Model) Table(name string) *Table {
	return m.Tables[slices.IndexFunc(m.Tables, func(t *Table) bool { return t.Name == name })]
}

// Called is its name in the model.
func (t *Table) Called() string { return cmp.Or(t.As, t.Name) }

// Declared lists the tables that are not removed.
func (m *Model) Declared() []*Table {
	return slices.DeleteFunc(slices.Clone(m.Tables), func(t *Table) bool { return t.Removed })
}

// Column finds a column. One that is not declared has no type.
func (t *Table) Column(name string) Column {
	if i := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name }); i >= 0 {
		return t.Columns[i]
	}
	return Column{}
}

func list(items []string) string { return "[" + strings.Join(items, ", ") + "]" }

// YAML writes the model as a user would.
func (m *Model) YAML() string {
	var s strings.Builder
	s.WriteString("tables:\n")
	for _, t := range m.Declared() {
		fmt.Fprintf(&s, "  %s:\n    was: %s\n    mode: %s\n    key: %s\n", t.Called(), t.Was, t.Mode, list(t.Key))
		fmt.Fprintf(&s, "    version: %s\n    deleted: %s\n    columns:\n", t.Version, t.Deleted)
		for _, c := range t.Columns {
			fmt.Fprintf(&s, "      %s: {type: %q, pii: %t, optional: %t}\n", c.Name, c.Type, c.PII, c.Optional)
		}
	}
	s.WriteString("documents:\n")
	for _, d := range m.Documents {
		d.write(m, &s, "  ")
	}
	return s.String()
}

func (p *Place) write(m *Model, s *strings.Builder, indent string) {
	table := m.Table(p.Table).Called()
	line := func(format string, args ...any) { fmt.Fprintf(s, indent+"  "+format+"\n", args...) }
	fmt.Fprintf(s, "%s%s:\n", indent, p.Name)
	var order, join []string
	for _, term := range p.Order {
		if name, descending := strings.CutPrefix(term, "-"); descending {
			term = name + " desc"
		}
		order = append(order, term)
	}
	for i := range p.Own {
		join = append(join, p.Parent[i]+": "+p.Own[i])
	}
	switch {
	case p.Key != nil:
		line("table: %s\n%s  key: %s\n%[2]s  latest: %[4]s", table, indent, list(p.Key), list(order))
	case p.Many:
		line("many: %s\n%s  join: {%s}\n%[2]s  order: %[4]s", table, indent, strings.Join(join, ", "), list(order))
	default:
		line("one: %s\n%s  join: {%s}", table, indent, strings.Join(join, ", "))
	}
	if p.Versions != nil {
		line("where: {ver: %s}", list(p.Versions))
	}
	if p.Limit > 0 {
		line("limit: %d", p.Limit)
	}
	if p.Columns != nil {
		line("columns: %s", list(p.Columns))
	}
	line("nest:")
	for _, child := range p.Nest {
		child.write(m, s, indent+"    ")
	}
}
