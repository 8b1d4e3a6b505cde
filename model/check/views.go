package check

import (
	"cmp"
	"slices"
	"strings"

	"dossier/model"
)

// views gives the views their columns, and puts each after those that it reads.
func (c *checker) views(analyst Analyst) {
	m, before := c.model, len(c.Problems)
	for _, t := range m.Views {
		if c.viewSettings(t) {
			t.View.Reads = c.reads(analyst, t.View.SQL, t.DeclaredAt, "view "+t.Name)
		}
	}
	if len(c.Problems) == before {
		c.orderViews()
	}
	for _, t := range m.Views {
		if len(c.Problems) > before {
			return
		}
		c.shapeView(analyst, t)
	}
	for _, t := range m.Relations() {
		names := map[string]model.Location{}
		for _, check := range t.Checks {
			c.unique(names, "check", check.Name, check.DeclaredAt)
			c.query(analyst, check, "check "+check.Name+" of "+t.Name)
		}
	}
	for _, s := range m.Subjects {
		c.due(analyst, s)
	}
}

// query notes what a check's SQL reads, and gives its columns, or nil if it has a problem.
func (c *checker) query(analyst Analyst, check *model.Check, what string) []*model.Column {
	before := len(c.Problems)
	check.Reads = c.reads(analyst, check.SQL, check.DeclaredAt, what)
	if len(c.Problems) > before {
		return nil
	}
	shape, err := analyst.Shape(c.model, check.SQL)
	if err != nil {
		c.Add(check.DeclaredAt, "%s: %v", what, err)
	}
	return shape.Columns
}

func (c *checker) viewSettings(t *model.Table) bool {
	v, before := t.View, len(c.Problems)
	t.Mode = model.Append
	if len(t.Key) > 0 {
		t.Mode = model.Upsert
	}
	switch {
	case strings.TrimSpace(v.SQL) == "":
		c.Add(t.DeclaredAt, "view %s needs `sql`, or a file views/LAYER/%[1]s.sql", t.Name)
	case !slices.Contains(model.Layers, v.Layer):
		c.Add(t.DeclaredAt, "view %s: layer is source, foundational, unified or reporting, not %q", t.Name, v.Layer)
	case !v.Materialize && (len(t.Key) > 0 || v.Every > 0 || v.Engine != ""):
		c.Add(t.DeclaredAt, "view %s: `key`, `every` and `engine` need `materialize: true`", t.Name)
	case v.Engine != "" && v.Engine != model.SparkEngine && v.Engine != model.NodeEngine:
		c.Add(t.DeclaredAt, "view %s: engine is node or spark, not %q", t.Name, v.Engine)
	}
	return len(c.Problems) == before
}

func (c *checker) reads(analyst Analyst, sql string, at model.Location, what string) []string {
	if analyst == nil {
		c.Add(at, "%s: SQL cannot be checked here", what)
		return nil
	}
	names, err := analyst.Reads(sql)
	if err != nil {
		c.Add(at, "%s: %v", what, err)
	}
	for _, name := range names {
		if t, _ := c.model.Read(name); t == nil {
			c.Add(at, "%s: there is no table or view %q; %s", what, name, model.Suggest(name, c.model.RelationNames()))
		}
	}
	return names
}

func (c *checker) orderViews() {
	var ordered, path []*model.Table
	var visit func(*model.Table)
	visit = func(t *model.Table) {
		if start := slices.Index(path, t); start >= 0 {
			var circle []string
			for _, view := range path[start:] {
				circle = append(circle, view.Name)
			}
			c.Add(t.DeclaredAt, "views read each other in a circle: %s → %s; break it", strings.Join(circle, " → "), t.Name)
			return
		}
		if slices.Contains(ordered, t) {
			return
		}
		path = append(path, t)
		for _, name := range t.View.Reads {
			read, _ := c.model.Read(name)
			if read.View == nil {
				continue
			}
			if slices.Index(model.Layers, read.View.Layer) > slices.Index(model.Layers, t.View.Layer) {
				c.Add(t.DeclaredAt, "view %s, in layer %s, reads %s from the higher layer %s; move one of them",
					t.Name, t.View.Layer, read.Name, read.View.Layer)
			}
			visit(read)
		}
		path = path[:len(path)-1]
		ordered = append(ordered, t)
	}
	for _, t := range c.model.Views {
		visit(t)
	}
	c.model.Views = ordered
}

func (c *checker) shapeView(analyst Analyst, t *model.Table) {
	shape, err := analyst.Shape(c.model, t.View.SQL)
	if err != nil {
		c.Add(t.DeclaredAt, "view %s: %v", t.Name, err)
		return
	}
	t.Columns, t.View.Conditions, t.View.Exact = shape.Columns, shape.Conditions, cmp.Or(shape.Exact, t.View.SQL)
	for i, column := range t.Columns {
		column.DeclaredAt = t.DeclaredAt
		if t.Column(column.Name) != column {
			c.Add(t.DeclaredAt, "view %s has two columns named %s; give column %d another name with AS", t.Name, column.Name, i+1)
		} else if t.View.Materialize && model.IsReservedColumn(column.Name) {
			c.Add(t.DeclaredAt, "view %s: Dossier uses the column name %s itself; give it another with AS", t.Name, column.Name)
		}
	}
	for _, declared := range t.View.DeclaredColumns {
		if column := c.column(t, declared.Name, declared.DeclaredAt, "the columns of view "+t.Name); column != nil {
			column.Description, column.Declared = declared.Description, declared.Declared
		}
	}
	c.key(t, t.Key, t.DeclaredAt, "the key of view "+t.Name)
	if t.Follows() && len(c.Problems) == 0 {
		if t.View.Plan, err = analyst.Plan(c.model, t); err != nil {
			c.Add(t.DeclaredAt, "view %s: %v", t.Name, err)
		}
	}
	isHistory := func(name string) bool { return c.model.Relation(name) == nil }
	for _, read := range append(c.model.Expanded(t.View.Reads), t) {
		if t.View.Engine == model.SparkEngine && (read == t || !read.IsStored()) && slices.ContainsFunc(read.View.Reads, isHistory) {
			c.Add(t.DeclaredAt, "view %s reads a table's history, which Spark is not given; take `engine` out", t.Name)
		}
	}
}

// Shape describes the result of a query.
type Shape struct {
	// Columns have their names, types and origins.
	Columns    []*model.Column
	Conditions []model.Origin
	// Exact is the query with its quotients made exact, or "" if it needs no change.
	Exact string
}

// Analyst understands SQL, which this package does not.
type Analyst interface {
	// Reads lists the relations that a query names.
	Reads(sql string) ([]string, error)
	// Shape gives the query's columns. Every relation that the query reads must have its own columns already.
	Shape(m *model.Model, sql string) (Shape, error)
	// Plan says how a view that has its columns can follow its inputs.
	Plan(m *model.Model, view *model.Table) (*model.ViewPlan, error)
}
