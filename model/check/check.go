// Package check validates a parsed model as a whole, and completes it: defaults for source tables, the columns of views, and IDs.
//
//   - A model without problems is safe to use: each name in it resolves, so other packages look names up without testing for nil.
//   - Each problem starts with the file and line of the declaration at fault.
//   - It does no I/O and knows no SQL. An Analyst answers for the SQL of views and checks.
package check

import (
	"fmt"
	"regexp"
	"strings"

	"dossier/model"
)

// identifier is what may name a document, search field, role or replica.
// A document's name is also a URL segment and part of an HBase table's name.
var identifier = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,127}$`)

type checker struct {
	Problems
	model *model.Model
}

// Model checks a parsed model, completes it, and gives it IDs as if it were the first.
//
// It goes in stages, and stops after one whose problems would cause false ones later:
//
//  1. Sources and tables.
//  2. Views and checks, which need the tables' columns.
//  3. Documents and senders, which need the views' columns.
//  4. Search fields, roles, replicas and hooks, which need the model to be linked.
func Model(m *model.Model, analyst Analyst) Problems {
	c := &checker{model: m}
	tables, documents := map[string]model.Location{}, map[string]model.Location{}
	sources := map[string]model.Location{}
	for _, source := range m.Sources {
		c.unique(sources, "source", source.Name, source.DeclaredAt)
		c.source(source)
	}
	for _, t := range m.Tables {
		c.unique(tables, "table", t.Name, t.DeclaredAt)
		if t.From == nil || c.sourceTable(t) {
			c.table(t)
		}
	}
	// Views take their PII marks from the tables', so those must be complete first.
	c.sharing("", model.Location{})
	for _, s := range m.Senders {
		c.sharing(s.Name, s.DeclaredAt)
	}
	for _, t := range m.Views {
		c.unique(tables, "table or view", t.Name, t.DeclaredAt)
	}
	if len(c.Problems) == 0 {
		c.views(analyst)
	}
	if len(c.Problems) > 0 && len(m.Views) > 0 {
		return c.Problems
	}
	for _, t := range m.Relations() {
		c.validity(t)
	}
	for _, d := range m.Documents {
		c.unique(documents, "document", d.Name, d.Root.DeclaredAt)
		c.document(d)
	}
	subjects := map[string]model.Location{}
	for _, s := range m.Subjects {
		c.unique(subjects, "subject", s.Name, s.Root.DeclaredAt)
		c.subject(s)
	}
	senders := map[string]model.Location{}
	for _, s := range m.Senders {
		c.unique(senders, "sender", s.Name, s.DeclaredAt)
		c.sender(s)
	}
	if len(c.Problems) > 0 {
		return c.Problems
	}
	m.Identify(model.Names{})
	for _, d := range m.Documents {
		c.searchFields(d)
	}
	for _, s := range m.Subjects {
		c.erasable(s)
	}
	roles := map[string]model.Location{}
	for _, a := range m.Roles {
		c.unique(roles, "role", string(a.Name), a.DeclaredAt)
		c.role(a)
	}
	c.outputs()
	return c.Problems
}

// unique reports a name that is empty or was seen before, and otherwise adds it to seen.
func (c *checker) unique(seen map[string]model.Location, kind, name string, at model.Location) {
	first, taken := seen[model.Fold(name)]
	switch {
	case model.Fold(name) == "":
		c.Add(at, "a %s needs a name", kind)
	case taken:
		c.Add(at, "%s %s is already declared at %s; names ignore case and outer spaces", kind, name, first)
	default:
		seen[model.Fold(name)] = at
	}
}

// Problems lists everything wrong with a model, each entry starting with file and line.
type Problems []string

func (p Problems) Error() string { return strings.Join(p, "\n") }

// Add notes a problem of the declaration at that position.
func (p *Problems) Add(at model.Location, format string, args ...any) {
	*p = append(*p, at.String()+": "+fmt.Sprintf(format, args...))
}
