package check

import (
	"fmt"
	"slices"
	"strings"

	"dossier/model"
	"dossier/model/value"
)

func (c *checker) document(d *model.Document) {
	at, what := d.Root.DeclaredAt, "document "+d.Name
	if !identifier.MatchString(d.Name) {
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
	}
	if t.View != nil && len(t.Key) == 0 {
		c.Add(p.DeclaredAt, "%s: view %s needs `materialize: true` and a `key` to be in a document", what, t.Name)
		return nil
	}
	for _, name := range p.Columns {
		c.column(t, name, p.DeclaredAt, "the columns of "+what)
	}
	for _, sort := range p.Order {
		c.comparable(t, sort.Column, p.DeclaredAt, "the order of "+what)
	}
	tested := map[string]model.Location{}
	for _, condition := range p.Where {
		c.unique(tested, "condition on", condition.Path, p.DeclaredAt)
		if column := c.comparable(t, condition.Path, p.DeclaredAt, "the `where` of "+what); column != nil {
			c.condition(column, condition, p.DeclaredAt, what+": where")
		}
	}
	for _, name := range t.Valid.Columns() {
		if column := t.Column(name); column != nil && p.Name != "" && !p.ShowsColumn(column) {
			c.Add(p.DeclaredAt, "%s must show %s, so that lookups can tell which of its rows are valid on a day; add it to that part's `columns`",
				what, column.Name)
		}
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

func (c *checker) condition(column *model.Column, condition model.Condition, at model.Location, what string) {
	if test, misfit := value.NewTest(column.Type, condition); misfit != "" {
		c.Add(at, "%s: %s is %s, and %q is not; write it as documents show it", what, condition.Path, column.Type, misfit)
	} else if test.IsReversed() {
		c.Add(at, "%s: no %s can be above %s and below %s; swap them", what, condition.Path, condition.Above, condition.Below)
	}
}

func (c *checker) validity(t *model.Table) {
	for _, name := range t.Valid.Columns() {
		if column := c.column(t, name, t.DeclaredAt, "the `valid` of "+t.Name); column != nil && !column.Type.IsTime() {
			c.Add(t.DeclaredAt, "the `valid` of %s: %s is %s; give a date or a timestamp", t.Name, column.Name, column.Type)
		}
	}
}

func (c *checker) join(p *model.Place, parent, child *model.Table, what string) {
	if len(p.Join) == 0 {
		c.Add(p.DeclaredAt, "%s needs `join: {parent column: child column}`", what)
		return
	}
	for _, j := range p.Join {
		above := c.comparable(parent, j.Parent, p.DeclaredAt, "the join of "+what)
		own := c.comparable(child, j.Child, p.DeclaredAt, "the join of "+what)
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
	if p.Limit > 0 {
		c.Add(p.DeclaredAt, "%s: `limit` belongs to a `many`; a `one` has a single row", what)
	}
	if child.Mode == model.Append {
		c.Add(p.DeclaredAt, "%s: table %s is an append table, so several rows may match; use `many`", what, child.Name)
		return
	}
	for _, name := range child.Key {
		if !slices.ContainsFunc(p.Join, func(j model.Join) bool { return model.SameName(j.Child, name) }) {
			c.Add(p.DeclaredAt, "%s: a `one` must join on the whole key of table %s, and %s is missing; add it to the join, or use `many`",
				what, child.Name, name)
		}
	}
}

func (c *checker) searchFields(d *model.Document) {
	names := map[string]model.Location{}
	for _, f := range d.Find {
		c.unique(names, "field to find by", f.Name, d.Root.DeclaredAt)
		if path := strings.Join(f.Path, "."); !identifier.MatchString(f.Name) || slices.Contains(model.SearchParameters, model.Fold(f.Name)) {
			c.Add(d.Root.DeclaredAt, "document %s: %q cannot name a field in a URL; write `find: {NAME: %s}`", d.Name, f.Name, path)
		} else if _, column := d.At(f.Path); column == nil || column.Type.Kind == model.JSON {
			c.Add(d.Root.DeclaredAt, "document %s: find takes a column that the document shows and that is not json, not %q; %s",
				d.Name, path, model.Suggest(path, d.Paths()))
		}
	}
}
