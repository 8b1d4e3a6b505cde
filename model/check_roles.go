package model

import (
	"slices"
	"strconv"
	"strings"
)

func (c *checker) role(a *Access) {
	m, what := c.model, "role "+string(a.Name)
	if builtIn[a.Name] != nil {
		return
	}
	if !documentName.MatchString(string(a.Name)) || Role(Fold(string(a.Name))) == Joiner || builtIn[Role(Fold(string(a.Name)))] != nil {
		c.add(a.DeclaredAt, "%s: choose another name, of letters, digits, _ and -", what)
	}
	if len(a.Read) == 0 {
		c.add(a.DeclaredAt, "%s needs `read: [NAME]`, with documents, tables or views, or \"*\" for all", what)
	}
	names := slices.Concat(m.DocumentNames(), m.RelationNames())
	for _, name := range a.Read {
		if system, found := strings.CutPrefix(Fold(name), SystemPrefix); found && slices.Contains(SystemTables, system) {
			if len(a.Rows) > 0 {
				c.add(a.DeclaredAt, "%s: %s tells of all rows, so a role with `rows` cannot read it", what, name)
			}
		} else if name != Everything && !lists(names, name) {
			c.add(a.DeclaredAt, "%s: there is no document, table or view %q; %s", what, name, Suggest(name, names))
		}
	}
	for _, name := range a.Shared {
		if m.Relation(name) == nil {
			c.add(a.DeclaredAt, "%s: `shared` takes tables and views, and there is no %q; %s", what, name, Suggest(name, m.RelationNames()))
		}
	}
	for _, f := range a.Rows {
		c.filterInSQL(a, f, what)
		c.filterInDocuments(a, f, what)
	}
}

// filterInSQL requires that each table behind what the role reads can tell whose a row is.
func (c *checker) filterInSQL(a *Access, f Filter, what string) {
	m := c.model
	for _, t := range m.Relations() {
		if column := f.In(t); column != nil && a.FiltersOn(t) != nil && !fitsFilter(column.Type, f.Values) {
			c.add(a.DeclaredAt, "%s: `rows` takes text or bigint columns, and values of their type; %s.%s is a %s", what, t.Name, column.Name, column.Type)
		}
	}
	read := slices.DeleteFunc(m.RelationNames(), func(name string) bool { return !a.Reads(name) })
	for _, t := range m.behind(read, func(t *Table) bool { return a.FiltersOn(t) != nil && !m.FiltersAsTable(a, t) }) {
		if t.View == nil && a.FiltersOn(t) != nil && f.In(t) == nil && m.FilteredPlaces(f, t) == nil {
			c.add(a.DeclaredAt, "%s: table %s has no column %s, and no document nests it below a table that has; if the role may see all its rows, add `shared: [%[2]s]`", what, t.Name, f.Column)
		}
	}
}

func fitsFilter(t Type, values []string) bool {
	return t.Kind == Text || (t.Kind == Bigint && !slices.ContainsFunc(values, func(value string) bool {
		n, err := strconv.ParseInt(value, 10, 64)
		return err != nil || strconv.FormatInt(n, 10) != value
	}))
}

// filterInDocuments requires the column wherever a lookup must test it, since that has only the document to go by.
func (c *checker) filterInDocuments(a *Access, f Filter, what string) {
	for _, d := range c.model.Documents {
		for _, p := range d.Places {
			switch column := f.In(p.Table); {
			case !a.Reads(d.Name) || a.FiltersOn(p.Table) == nil:
			case column != nil && !p.shows(column):
				c.add(a.DeclaredAt, "%s: %s must show %s, so that lookups can filter by it; add it to that part's `columns`", what, p.Path, column.Name)
			case column == nil && p.Parent == nil:
				c.add(a.DeclaredAt, "%s: the root of document %s has no column %s; add one, or leave the document out of `read`", what, d.Name, f.Column)
			case c.model.MixesOwners(a, f, p.Table):
				c.add(a.DeclaredAt, "%s: view %s, at %s, may mix the rows of every %s; if none of its rows does, give it `per: [%[4]s]`; if the role may see them all the same, add `shared: [%[2]s]`",
					what, p.Table.Name, p.Path, f.Column)
			}
		}
	}
}
