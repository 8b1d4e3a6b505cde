package check

import (
	"slices"
	"strconv"
	"strings"

	"dossier/model"
	"dossier/model/access"
)

func (c *checker) role(a *model.Access) {
	m, what := c.model, "role "+string(a.Name)
	if a.Name.IsBuiltIn() {
		return
	}
	folded := model.Role(model.Fold(string(a.Name)))
	if !identifier.MatchString(string(a.Name)) || folded == model.Joiner || folded.IsBuiltIn() {
		c.Add(a.DeclaredAt, "%s: choose another name, of letters, digits, _ and -", what)
	}
	if len(a.Read) == 0 {
		c.Add(a.DeclaredAt, "%s needs `read: [NAME]`, with documents, tables or views, or \"*\" for all", what)
	}
	names := slices.Concat(m.DocumentNames(), m.RelationNames())
	for _, name := range a.Read {
		system, isSystem := strings.CutPrefix(model.Fold(name), model.SystemPrefix)
		if isSystem && (system == model.SystemMetrics || slices.Contains(model.SystemTables, system)) {
			if len(a.Rows) > 0 {
				c.Add(a.DeclaredAt, "%s: %s tells of all rows, so a role with `rows` cannot read it", what, name)
			}
		} else if name != model.Everything && !model.ContainsName(names, name) {
			c.Add(a.DeclaredAt, "%s: there is no document, table or view %q; %s", what, name, model.Suggest(name, names))
		}
	}
	for _, name := range a.Shared {
		if m.Relation(name) == nil {
			c.Add(a.DeclaredAt, "%s: `shared` takes tables and views, and there is no %q; %s", what, name, model.Suggest(name, m.RelationNames()))
		}
	}
	for _, f := range a.Rows {
		c.filterInSQL(a, f, what)
		c.filterInDocuments(a, f, what)
	}
}

// filterInSQL requires that the filter can be applied to each table behind what the role reads, by its own column or through a document.
func (c *checker) filterInSQL(a *model.Access, f model.Filter, what string) {
	m := c.model
	for _, t := range m.Relations() {
		if column := f.In(t); column != nil && a.FiltersOn(t) != nil && !fitsFilter(column.Type, f.Values) {
			c.Add(a.DeclaredAt, "%s: `rows` takes text or bigint columns, and values of their type; %s.%s is a %s", what, t.Name, column.Name, column.Type)
		}
	}
	read := slices.DeleteFunc(m.RelationNames(), func(name string) bool { return !a.Reads(name) })
	for _, t := range m.ReadThrough(read, func(t *model.Table) bool { return a.FiltersOn(t) != nil && !access.FiltersAsTable(m, a, t) }) {
		if t.View == nil && a.FiltersOn(t) != nil && f.In(t) == nil && access.FilteredPlaces(m, f, t) == nil {
			c.Add(a.DeclaredAt, "%s: table %s has no column %s, and no document nests it below a table that has; "+
				"if the role may see all its rows, add `shared: [%[2]s]`",
				what, t.Name, f.Column)
		}
	}
}

func fitsFilter(t model.Type, values []string) bool {
	return t.Kind == model.Text || (t.Kind == model.Bigint && !slices.ContainsFunc(values, func(value string) bool {
		n, err := strconv.ParseInt(value, 10, 64)
		return err != nil || strconv.FormatInt(n, 10) != value
	}))
}

// filterInDocuments requires that documents show the filter's column, because a lookup has only the document to test.
func (c *checker) filterInDocuments(a *model.Access, f model.Filter, what string) {
	for _, d := range c.model.Documents {
		for _, p := range d.Places {
			switch column := f.In(p.Table); {
			case !a.Reads(d.Name) || a.FiltersOn(p.Table) == nil:
			case column != nil && !p.ShowsColumn(column):
				c.Add(a.DeclaredAt, "%s: %s must show %s, so that lookups can filter by it; add it to that part's `columns`", what, p.Path, column.Name)
			case column == nil && p.Parent == nil:
				c.Add(a.DeclaredAt, "%s: the root of document %s has no column %s; add one, or leave the document out of `read`", what, d.Name, f.Column)
			case access.LimitMixesOwners(f, p):
				c.Add(
					a.DeclaredAt,
					"%s: the `limit` of %s counts the rows of every %s, so the role could miss some of its own; add %[3]s to that part's `join`",
					what,
					p.Path,
					f.Column,
				)
			case access.MixesOwners(c.model, a, f, p.Table):
				c.Add(a.DeclaredAt, "%s: view %s, at %s, may mix the rows of every %s; if none of its rows does, give it `per: [%[4]s]`; "+
					"if the role may see them all the same, add `shared: [%[2]s]`",
					what, p.Table.Name, p.Path, f.Column)
			}
		}
	}
}
