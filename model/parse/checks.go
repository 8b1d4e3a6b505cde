package parse

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"dossier/model"
)

func (r *reader) checks(t *model.Table) func(*yaml.Node) {
	return func(list *yaml.Node) {
		for _, n := range items(list) {
			t.Checks = append(t.Checks, r.check(t, n))
		}
	}
}

func quoteEach(names []string, format, separator string) string {
	parts := make([]string, len(names))
	for i, name := range names {
		parts[i] = fmt.Sprintf(format, model.QuoteName(name))
	}
	return strings.Join(parts, separator)
}

// check reads one check, and turns each shorthand such as not_null into SQL that gives the rows at fault.
func (r *reader) check(t *model.Table, n *yaml.Node) *model.Check {
	c, own := &model.Check{DeclaredAt: r.position(n)}, model.QuoteName(t.Name)
	kinds, defaultName := 0, ""
	is := func(kind string, columns []string, format string, args ...any) {
		kinds++
		defaultName = kind + "(" + strings.Join(columns, ", ") + ")"
		c.SQL = fmt.Sprintf(format, args...)
	}
	listed := func(n *yaml.Node) (names []string) { r.list(&names)(n); return names }
	r.read(n, "a check of "+t.Name, settings{
		"name":        r.text(&c.Name),
		"description": r.text(&c.Description),
		"sql":         func(n *yaml.Node) { kinds++; r.text(&c.SQL)(n) },
		"not_null": func(n *yaml.Node) {
			columns := listed(n)
			is("not_null", columns, "SELECT * FROM %s WHERE %s", own, quoteEach(columns, "%s IS NULL", " OR "))
		},
		"unique": func(n *yaml.Node) {
			columns := listed(n)
			is("unique", columns, "SELECT * FROM %s WHERE %s QUALIFY count(*) OVER (PARTITION BY %s) > 1",
				own, quoteEach(columns, "%s IS NOT NULL", " AND "), quoteEach(columns, "%s", ", "))
		},
		"accepted_values": func(n *yaml.Node) {
			var columns, terms []string
			for _, e := range r.entries(n, "accepted_values") {
				values := listed(e.value)
				for i, value := range values {
					values[i] = model.QuoteText(value)
				}
				columns = append(columns, e.key.Value)
				terms = append(terms, model.QuoteName(e.key.Value)+" NOT IN ("+strings.Join(values, ", ")+")")
			}
			is("accepted_values", columns, "SELECT * FROM %s WHERE %s", own, strings.Join(terms, " OR "))
		},
		"references": func(n *yaml.Node) {
			var columns, pairs []string
			var other string
			for _, e := range r.entries(n, "references") {
				table, column, found := strings.Cut(r.scalar(e.value), ".")
				if !found || (other != "" && !model.SameName(other, table)) {
					r.fail(e.value, "references takes {COLUMN: TABLE.COLUMN}, with one table for all its columns")
				}
				other = table
				columns = append(columns, e.key.Value)
				pairs = append(pairs, "own."+model.QuoteName(e.key.Value)+" = other."+model.QuoteName(column))
			}
			is("references", columns, "SELECT own.* FROM %s own ANTI JOIN %s other ON %s WHERE %s",
				own, model.QuoteName(other), strings.Join(pairs, " AND "), quoteEach(columns, "own.%s IS NOT NULL", " AND "))
		},
	})
	if c.Name == "" {
		c.Name = defaultName
	}
	if kinds != 1 || c.Name == "" {
		r.fail(n, "a check has one of not_null, unique, references, accepted_values, or else `sql` and a `name`")
	}
	return c
}
