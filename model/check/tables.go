package check

import (
	"slices"
	"strings"

	"dossier/model"
)

func (c *checker) table(t *model.Table) {
	c.columns(t)
	sameWas := slices.IndexFunc(c.model.Tables, func(other *model.Table) bool { return model.SameName(other.Was, t.Was) })
	if other := c.model.Tables[sameWas]; t.Was != "" && other != t {
		c.Add(t.DeclaredAt, "tables %s and %s both have `was: %s`; only one can have its rows", other.Name, t.Name, t.Was)
	}
	feeds := func(s *model.Sender) bool { return s.Table(t) != nil }
	// A column that senders set need not be in the files, so a table that has senders is checked under each one's mapping instead.
	if mapping, _ := c.model.Mapping("", t); t.From != nil || !slices.ContainsFunc(c.model.Senders, feeds) {
		c.mapping(mapping, t.DeclaredAt, "table "+t.Name)
	} else if _, _, err := mapping.Pattern(); err != nil {
		c.Add(t.DeclaredAt, "table %s: files: %v", t.Name, err)
	} else {
		c.key(t, mapping.ReplaceBy, t.DeclaredAt, "replace_by of table "+t.Name)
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
	names, dropped := map[string]model.Location{}, map[model.Field]bool{}
	fieldOf := func(column *model.Column) model.Field {
		return model.Field{Name: model.Fold(column.Field().Name), Position: column.From.Position}
	}
	for _, column := range t.Columns {
		dropped[fieldOf(column)] = dropped[fieldOf(column)] || column.Drop
	}
	for _, column := range t.Columns {
		c.unique(names, "column", column.Name, column.DeclaredAt)
		switch {
		case column.Drop:
		case column.Type.Kind == 0:
			c.Add(column.DeclaredAt, "column %s needs a type, such as text", column.Name)
		case column.Epoch != "" && (!column.Type.IsTime() || t.From == nil || !t.From.Source.Kind.SendsEvents()):
			c.Add(column.DeclaredAt, "column %s: epoch is for a date or time that comes as a number in an event; remove it", column.Name)
		case dropped[fieldOf(column)] || dropped[model.Field{Name: model.Fold(strings.Split(column.From.Name, ".")[0])}] && column.From.Name != "":
			c.Add(column.DeclaredAt, "column %s is read from a field that another column drops; remove one of the two", column.Name)
		case model.IsReservedColumn(column.Name):
			c.Add(column.DeclaredAt, "Dossier uses the column name %s itself; choose another and add `from: %s`", column.Name, column.Name)
		}
	}
}

// column resolves a reference to a stored column, or reports it and returns nil.
func (c *checker) column(t *model.Table, name string, at model.Location, use string) *model.Column {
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

func (c *checker) comparable(t *model.Table, name string, at model.Location, use string) *model.Column {
	column := c.column(t, name, at, use)
	if column != nil && column.Type.Kind == model.JSON {
		c.Add(at, "%s: column %s is json, which cannot be compared; use a column of another type", use, name)
	}
	return column
}

func (c *checker) key(t *model.Table, names []string, at model.Location, use string) []*model.Column {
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
