package sql

import (
	"maps"
	"slices"
	"strings"

	"dossier/model"
	"dossier/model/access"
	"dossier/query/sql/postgres/datum"
	"dossier/query/sql/postgres/pgcatalog"
	"dossier/query/sql/postgres/setting"
	"dossier/query/sql/syntax"
)

// namesIn has the relations and functions that a query names, any of which may be the catalog's.
func namesIn(q *syntax.Query) []string {
	return slices.AppendSeq(slices.Clone(q.Reads), maps.Keys(q.Names))
}

// defineCatalog gives the session those parts of PostgreSQL's catalog that the query names.
func (q *query) defineCatalog(parsed *syntax.Query) error {
	names := slices.DeleteFunc(namesIn(parsed), func(name string) bool { return !pgcatalog.Has(name) })
	if len(names) == 0 {
		return nil
	}
	settings := setting.Defaults()
	if q.Port != nil {
		settings = q.Port.Settings
	}
	_, err := q.session.Run(Catalog(q.Visibility, q.Access, settings).Define(names))
	return err
}

// Catalog has only the relations that the role may read.
func Catalog(visibility access.Visibility, role *model.Access, settings setting.Values) *pgcatalog.Catalog {
	c := &pgcatalog.Catalog{Role: string(role.Name), Settings: settings}
	tables := map[*model.Table]*pgcatalog.Relation{}
	for _, r := range (&query{Request: Request{Visibility: visibility, Access: role}}).readable() {
		listed := &pgcatalog.Relation{
			Schema:      r.schema(),
			Name:        pgcatalog.Clip(strings.TrimPrefix(r.name(), r.schema()+".")),
			Description: r.Description,
			IsView:      r.View != nil,
			SQL:         r.quoted(),
		}
		for _, column := range r.columns() {
			listed.Columns = append(listed.Columns, pgcatalog.Column{
				Column: datum.Column{
					Name: pgcatalog.Clip(column.Name),
					Type: postgresType(column.Type),
				},
				Description: column.Description,
				SQL:         quotedName(column),
			})
		}
		if r.schema() == "public" && r.View == nil {
			tables[r.Table] = listed
			// A key that is masked tells no rows apart, and an append table may repeat its key.
			if r.Mode != model.Append && (role.PII || !slices.ContainsFunc(r.KeyColumns(), func(k *model.Column) bool { return r.isPII(visibility, k) })) {
				listed.Key = positions(r.Table, r.Key)
			}
			if len(listed.Key) == 1 { // a key of several columns may be null in some
				listed.Columns[listed.Key[0]-1].NotNull = true
			}
		}
		c.Add(listed)
	}
	for _, d := range visibility.Active.Documents {
		for _, p := range d.Places {
			if p.Parent != nil && tables[p.Table] != nil && tables[p.Parent.Table] != nil {
				addForeignKey(c, p, tables[p.Parent.Table], tables[p.Table])
			}
		}
	}
	return c
}

// positions finds columns among those that SQL shows, and counts from 1. It gives nil if one is missing.
func positions(t *model.Table, names []string) (found []int) {
	for _, name := range names {
		found = append(found, 1+slices.Index(relation{Table: t}.columns(), t.Column(name)))
	}
	if slices.Contains(found, 0) {
		return nil
	}
	return found
}

// addForeignKey makes one of a document's join, if either side of that is a table's whole key.
func addForeignKey(c *pgcatalog.Catalog, p *model.Place, parent, child *pgcatalog.Relation) {
	var parentNames, childNames []string
	for _, j := range p.Join {
		parentNames, childNames = append(parentNames, j.Parent), append(childNames, j.Child)
	}
	refer := func(from *pgcatalog.Relation, own []int, to *pgcatalog.Relation, theirs []int) bool {
		if own == nil || to.Key == nil || !slices.Equal(slices.Sorted(slices.Values(theirs)), slices.Sorted(slices.Values(to.Key))) {
			return false
		}
		var columns []int
		for _, position := range to.Key {
			columns = append(columns, own[slices.Index(theirs, position)])
		}
		c.Refer(from, columns, to)
		return true
	}
	inParent, inChild := positions(p.Parent.Table, parentNames), positions(p.Table, childNames)
	if !refer(child, inChild, parent, inParent) {
		refer(parent, inParent, child, inChild)
	}
}

var postgresKinds = map[model.Kind]*datum.Kind{
	model.Text: datum.Text, model.Bigint: datum.Int8, model.Double: datum.Float8, model.Boolean: datum.Bool, model.JSON: datum.JSON,
	model.Date: datum.Date, model.Timestamp: datum.Timestamp, model.Timestamptz: datum.Timestamptz,
}

func postgresType(t model.Type) datum.Type {
	if t.Kind == model.Decimal {
		return datum.Decimal(t.Precision, t.Scale)
	}
	return datum.Of(postgresKinds[t.Kind])
}
