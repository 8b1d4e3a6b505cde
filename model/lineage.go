package model

import (
	"slices"
	"strings"
)

// Point is one end of a lineage edge: a sender, a source, a replica, or a column of a table, view or document.
type Point struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Column is a column's name, a path in a document, or a field that a sender maps. For a view it may be Presence.
	Column string `json:"column,omitempty"`
	PII    bool   `json:"pii,omitempty"`
}

func (p Point) String() string { return strings.TrimSuffix(p.Name+"."+p.Column, ".") }

// Edge says that one point's values come from another's.
type Edge struct {
	From Point `json:"from"`
	To   Point `json:"to"`
}

func (m *Model) pointOf(t *Table, column string) Point {
	p := Point{Kind: "table", Name: t.Name, Column: column}
	if t.View != nil {
		p.Kind = "view"
	}
	p.PII = !m.showsAll(m.marksOf([]Origin{{t.Name, column}}))
	return p
}

// Edges is the whole lineage, from senders and sources to documents and replicas.
func (m *Model) Edges() (edges []Edge) {
	for _, s := range m.Senders {
		for _, t := range m.Tables {
			mappings, allowed := m.Mappings(s.Name, t)
			for _, c := range t.Stored {
				var fields []string
				for _, mapping := range mappings {
					from := Point{Kind: "sender", Name: s.Name}
					if mapping.HasOwnField(c) && mapping.Reads(c) {
						from.Column, from.PII = mapping.Field(c).Source(), c.PII
					}
					if allowed && !slices.Contains(fields, from.Column) {
						fields = append(fields, from.Column)
						edges = append(edges, Edge{from, m.pointOf(t, c.Name)})
					}
				}
			}
		}
	}
	for _, t := range m.Tables {
		for _, c := range t.Stored {
			if t.From != nil {
				edges = append(edges, Edge{Point{Kind: "source", Name: t.From.Source.Name}, m.pointOf(t, c.Name)})
			}
		}
	}
	into := func(view *Table, column string, origins []Origin) {
		for _, o := range origins {
			if t, _ := m.Read(o.Relation); t.View != nil || o.Column != Presence {
				edges = append(edges, Edge{m.pointOf(t, o.Column), m.pointOf(view, column)})
			}
		}
	}
	for _, view := range m.Views {
		for _, c := range view.Columns {
			into(view, c.Name, c.Origins)
		}
		into(view, Presence, view.View.Conditions)
	}
	for _, d := range m.Documents {
		for _, p := range d.Places {
			for _, c := range p.Shown {
				path := strings.TrimPrefix(p.Path+"."+c.Name, d.Name+".")
				edges = append(edges, Edge{m.pointOf(p.Table, c.Name), Point{Kind: "document", Name: d.Name, Column: path, PII: c.PII}})
			}
			// A column that chooses a part's rows leads to the part as a whole.
			for _, c := range p.ChosenBy() {
				part := Point{Kind: "document", Name: d.Name, Column: strings.TrimPrefix(p.Path, d.Name+"."), PII: c.PII}
				edges = append(edges, Edge{m.pointOf(p.Table, c.Name), part})
			}
		}
	}
	return append(edges, m.edgesOut(edges)...)
}

func (m *Model) edgesOut(within []Edge) (edges []Edge) {
	for _, connector := range m.Connectors {
		if connector.Replica == nil {
			continue
		}
		r, to := connector.Replica, Point{Kind: "replica", Name: connector.Replica.Name}
		if connector.Document == nil {
			for _, c := range connector.Table.Stored {
				if r.Sends(c) {
					edges = append(edges, Edge{m.pointOf(connector.Table, c.Name), to})
				}
			}
			continue
		}
		for _, e := range within {
			if e.To.Kind == "document" && e.To.Name == connector.Document.Name && (r.PII || !e.To.PII) && r.Selects(e.To.Column) {
				edges = append(edges, Edge{e.To, to})
			}
		}
	}
	return edges
}

// Lineage returns the edges that lead to or from a name such as acme, policy or policy.premium, directly or not.
func Lineage(edges []Edge, name string) []Edge {
	named := func(p Point) bool { return strings.HasPrefix(Fold(p.String())+".", Fold(name)+".") }
	// Each column of a view depends on which rows it has.
	leadsTo := func(into, from Point) bool {
		return into == from || (into.Column == Presence && into.Kind == from.Kind && into.Name == from.Name)
	}
	kept := make([]bool, len(edges))
	var after, before []Point
	// Edges lists each edge after those that lead to it, so one pass in each direction finds them all.
	for i, e := range edges {
		if named(e.From) || slices.ContainsFunc(after, func(p Point) bool { return leadsTo(p, e.From) }) {
			kept[i] = true
			after = append(after, e.To)
		}
	}
	for i, e := range slices.Backward(edges) {
		if named(e.To) || slices.ContainsFunc(before, func(p Point) bool { return leadsTo(e.To, p) }) ||
			(e.To.Column == Presence && strings.HasPrefix(Fold(name), Fold(e.To.Name)+".")) {
			kept[i] = true
			before = append(before, e.From)
		}
	}
	found := []Edge{}
	for i, e := range edges {
		if kept[i] {
			found = append(found, e)
		}
	}
	return found
}

// Describe gives a column's description. A view's column that has none, and comes from one column of the same name, inherits that one's.
func (m *Model) Describe(c *Column) string {
	if c.Description != "" || len(c.Origins) != 1 || !SameName(c.Origins[0].Column, c.Name) {
		return c.Description
	}
	if t, _ := m.Read(c.Origins[0].Relation); t.Column(c.Name) != nil {
		return m.Describe(t.Column(c.Name))
	}
	return ""
}
