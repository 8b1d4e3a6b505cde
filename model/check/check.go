package check

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"dossier/model"
)

// A document's name is also a URL segment and part of an HBase table's name.
var documentName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,127}$`)

type checker struct {
	Problems
	model *model.Model
}

// Model also links a model that has no problems.
func Model(m *model.Model, analyst Analyst) Problems {
	c := &checker{model: m}
	tables, documents := map[string]model.Position{}, map[string]model.Position{}
	sources := map[string]model.Position{}
	for _, u := range m.Sources {
		c.once(sources, "source", u.Name, u.DeclaredAt)
		c.source(u)
	}
	for _, t := range m.Tables {
		c.once(tables, "table", t.Name, t.DeclaredAt)
		if t.From == nil || c.sourceTable(t) {
			c.table(t)
		}
	}
	for _, t := range m.Views {
		c.once(tables, "table or view", t.Name, t.DeclaredAt)
	}
	// What follows would repeat each problem of a view for all that use it.
	if len(c.Problems) == 0 {
		c.views(analyst)
	}
	if len(c.Problems) > 0 && len(m.Views) > 0 {
		return c.Problems
	}
	for _, d := range m.Documents {
		c.once(documents, "document", d.Name, d.Root.DeclaredAt)
		c.document(d)
	}
	senders := map[string]model.Position{}
	for _, s := range m.Senders {
		c.once(senders, "sender", s.Name, s.DeclaredAt)
		c.sender(s)
	}
	if len(c.Problems) > 0 {
		return c.Problems
	}
	m.Identify(nil, nil)
	for _, d := range m.Documents {
		c.find(d)
	}
	roles := map[string]model.Position{}
	for _, a := range m.Roles {
		c.once(roles, "role", string(a.Name), a.DeclaredAt)
		c.role(a)
	}
	c.outputs()
	return c.Problems
}

func (c *checker) once(seen map[string]model.Position, kind, name string, at model.Position) {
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

func (c *checker) table(t *model.Table) {
	c.columns(t)
	if other := model.First(c.model.Tables, func(other *model.Table) bool { return model.SameName(other.Was, t.Was) }); t.Was != "" && other != t {
		c.Add(t.DeclaredAt, "tables %s and %s both have `was: %s`; only one can have its rows", other.Name, t.Name, t.Was)
	}
	// A column that senders set need not be in the files, so such a table is checked as each of them feeds it.
	if feed, _ := c.model.Mapping("", t); !slices.ContainsFunc(c.model.Senders, func(s *model.Sender) bool { return s.Table(t) != nil }) {
		c.mapping(feed, t.DeclaredAt, "table "+t.Name)
	} else if _, _, err := feed.Pattern(); err != nil {
		c.Add(t.DeclaredAt, "table %s: files: %v", t.Name, err)
	}
	c.key(t, t.ReplaceBy, t.DeclaredAt, "replace_by of table "+t.Name)
	if t.Mode == model.Replace {
		c.sharedReplace(t)
	}
	switch {
	case !slices.Contains([]model.Mode{model.Upsert, model.Append, model.Replace}, t.Mode):
		c.Add(t.DeclaredAt, "table %s: unknown mode %q; use upsert, append or replace", t.Name, t.Mode)
	case t.Mode != model.Append && len(t.Key) == 0:
		c.Add(t.DeclaredAt, "table %s needs a key; add `key: [column]`, or `mode: append` to keep every row", t.Name)
	case t.Mode == model.Append && (t.Version != "" || t.Deleted != ""):
		c.Add(t.DeclaredAt, "table %s: an append table keeps every row, so it cannot have `version` or `deleted`; remove them or use upsert", t.Name)
	case t.Mode != model.Replace && len(t.ReplaceBy) > 0:
		c.Add(t.DeclaredAt, "table %s: replace_by needs `mode: replace`", t.Name)
	case t.Mode == model.Replace && t.Quarantine.Rows > 0:
		c.Add(t.DeclaredAt, "table %s: a replace table would lose the stored row of each one set aside; remove `bad_rows`, or use upsert", t.Name)
	}
	for _, column := range c.key(t, t.Key, t.DeclaredAt, "the key of table "+t.Name) {
		if column.Optional {
			c.Add(column.DeclaredAt, "column %s is part of the key, so it cannot be optional", column.Name)
		}
	}
	if t.Version != "" {
		c.comparable(t, t.Version, t.DeclaredAt, "the version of table "+t.Name)
	}
	if t.Deleted != "" {
		if column := c.column(t, t.Deleted, t.DeclaredAt, "`deleted` of table "+t.Name); column != nil && column.Type.Kind != model.Boolean {
			c.Add(column.DeclaredAt, "column %s marks deleted rows, so it must be boolean, not %s", column.Name, column.Type)
		}
	}
}

func (c *checker) columns(t *model.Table) {
	if !slices.ContainsFunc(t.Columns, func(c *model.Column) bool { return !c.Drop }) {
		c.Add(t.DeclaredAt, "table %s has no columns; add `columns: {name: type}`", t.Name)
	}
	names, dropped := map[string]model.Position{}, map[model.Field]bool{}
	source := func(column *model.Column) model.Field {
		return model.Field{model.Fold(column.Field().Name), column.From.Position}
	}
	for _, column := range t.Columns {
		dropped[source(column)] = dropped[source(column)] || column.Drop
	}
	for _, column := range t.Columns {
		c.once(names, "column", column.Name, column.DeclaredAt)
		switch {
		case column.Drop:
		case column.Type.Kind == 0:
			c.Add(column.DeclaredAt, "column %s needs a type, such as text", column.Name)
		case column.Epoch != "" && (!column.Type.IsTime() || t.From == nil || !t.From.Source.Kind.SendsEvents()):
			c.Add(column.DeclaredAt, "column %s: epoch is for a date or time that comes as a number in an event; remove it", column.Name)
		case dropped[source(column)] || dropped[model.Field{Name: model.Fold(strings.Split(column.From.Name, ".")[0])}] && column.From.Name != "":
			c.Add(column.DeclaredAt, "column %s is read from a field that another column drops; remove one of the two", column.Name)
		case slices.Contains(model.ReservedColumns, model.Fold(column.Name)):
			c.Add(column.DeclaredAt, "Dossier uses the column name %s itself; choose another and add `from: %s`", column.Name, column.Name)
		}
	}
}

// column resolves a reference to a stored column, or reports it and returns nil.
func (c *checker) column(t *model.Table, name string, at model.Position, use string) *model.Column {
	switch column := t.Column(name); {
	case column == nil:
		var names []string
		for _, column := range t.Columns {
			names = append(names, column.Name)
		}
		c.Add(at, "%s: table %s has no column %q; %s", use, t.Name, name, model.Suggest(name, names))
	case column.Drop:
		c.Add(at, "%s: column %s is dropped, so it has no values", use, name)
	default:
		return column
	}
	return nil
}

func (c *checker) comparable(t *model.Table, name string, at model.Position, use string) *model.Column {
	column := c.column(t, name, at, use)
	if column != nil && column.Type.Kind == model.JSON {
		c.Add(at, "%s: column %s is json, which cannot be compared; use a column of another type", use, name)
	}
	return column
}

func (c *checker) key(t *model.Table, names []string, at model.Position, use string) []*model.Column {
	var columns []*model.Column
	for _, name := range names {
		if column := c.comparable(t, name, at, use); slices.Contains(columns, column) {
			c.Add(at, "%s names %s twice", use, name)
		} else if column != nil {
			columns = append(columns, column)
		}
	}
	return columns
}

func (c *checker) document(d *model.Document) {
	at, what := d.Root.DeclaredAt, "document "+d.Name
	if !documentName.MatchString(d.Name) {
		c.Add(at, "%s: a document's name starts with a letter and has up to 128 letters, digits, _ and -", what)
	}
	if !slices.Contains([]model.Engine{"", model.NodeEngine, model.SparkEngine}, d.Engine) {
		c.Add(at, "%s: engine is node or spark, not %q; leave it out to have each job's size decide", what, d.Engine)
	}
	if d.Root.TableName == "" || len(d.Key) == 0 {
		c.Add(at, "%s needs `table: TABLE` and `key: [column]`", what)
		return
	}
	if t := c.place(d.Root, what); t != nil {
		c.key(t, d.Key, at, "the key of "+what)
	}
}

// place checks a place and all below it, and returns its table if there is one.
func (c *checker) place(p *model.Place, what string) *model.Table {
	t := c.model.Relation(p.TableName)
	if t == nil {
		c.Add(p.DeclaredAt, "%s: there is no table %q; %s", what, p.TableName, model.Suggest(p.TableName, c.model.RelationNames()))
		return nil
	} else if t.View != nil && len(t.Key) == 0 {
		c.Add(p.DeclaredAt, "%s: view %s needs `materialize: true` and a `key` to be in a document", what, t.Name)
		return nil
	}
	for _, name := range p.Columns {
		c.column(t, name, p.DeclaredAt, "the columns of "+what)
	}
	for _, sort := range p.Order {
		c.comparable(t, sort.Column, p.DeclaredAt, "the order of "+what)
	}
	for _, child := range p.Nest {
		childWhat := fmt.Sprintf("%s.%s", what, child.Name)
		if column := t.Column(child.Name); column != nil && column.Name == child.Name && p.ShowsColumn(column) {
			c.Add(child.DeclaredAt, "%s has the same name as a column of table %s; rename the part, or leave the column out with `columns`", childWhat, t.Name)
		}
		if childTable := c.place(child, childWhat); childTable != nil {
			c.join(child, t, childTable, childWhat)
		}
	}
	return t
}

func (c *checker) join(p *model.Place, parent, child *model.Table, what string) {
	if len(p.Join) == 0 {
		c.Add(p.DeclaredAt, "%s needs `join: {parent column: child column}`", what)
		return
	}
	for _, j := range p.Join {
		above, own := c.comparable(parent, j.Parent, p.DeclaredAt, "the join of "+what), c.comparable(child, j.Child, p.DeclaredAt, "the join of "+what)
		if above != nil && own != nil && above.Type != own.Type {
			c.Add(p.DeclaredAt, "%s joins %s.%s (%s) to %s.%s (%s); give both the same type",
				what, parent.Name, above.Name, above.Type, child.Name, own.Name, own.Type)
		}
	}
	if p.Many {
		return
	}
	if len(p.Order) > 0 {
		c.Add(p.DeclaredAt, "%s: `order` belongs to a `many`; a `one` has a single row", what)
	}
	if child.Mode == model.Append {
		c.Add(p.DeclaredAt, "%s: table %s is an append table, so several rows may match; use `many`", what, child.Name)
		return
	}
	for _, name := range child.Key {
		if !slices.ContainsFunc(p.Join, func(j model.Join) bool { return model.SameName(j.Child, name) }) {
			c.Add(p.DeclaredAt, "%s: a `one` must join on the whole key of table %s, and %s is missing; add it to the join, or use `many`", what, child.Name, name)
		}
	}
}

func (c *checker) find(d *model.Document) {
	names := map[string]model.Position{}
	for _, f := range d.Find {
		c.once(names, "field to find by", f.Name, d.Root.DeclaredAt)
		if path := strings.Join(f.Path, "."); !documentName.MatchString(f.Name) || slices.Contains(model.SearchParameters, model.Fold(f.Name)) {
			c.Add(d.Root.DeclaredAt, "document %s: %q cannot name a field in a URL; write `find: {NAME: %s}`", d.Name, f.Name, path)
		} else if _, column := d.At(f.Path); column == nil || column.Type.Kind == model.JSON {
			c.Add(d.Root.DeclaredAt, "document %s: find takes a column that the document shows and that is not json, not %q; %s", d.Name, path, model.Suggest(path, d.Paths()))
		}
	}
}
