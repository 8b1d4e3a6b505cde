package pgcatalog

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"dossier/model"
	"dossier/query/sql/postgres/datum"
)

// row has the values of a catalog's row that are not the usual ones, by column.
type row map[string]any

// own has the catalog's own relations.
var own []*Relation

// DuckDB keeps the names of PostgreSQL's schemas for its own.
var duckSchemas = map[string]string{systemSchema: "pg", informationSchema: "information_tables"}

// declare adds a relation to a schema. Its columns have commas between them, and each is a name, a type and perhaps its usual value.
// Without one, that is false or 0, or else null. A relation without rows is one that tools join although Dossier has nothing for it.
func declare(schema, name string, oid uint32, columns string, rows func(*Catalog) []row) {
	r := &Relation{OID: oid, Schema: schema, Name: name, SQL: duckSchemas[schema] + "." + name, rows: rows}
	if oid == 0 {
		r.OID = uint32(12_000 + len(own))
	}
	for column := range strings.SplitSeq(columns, ",") {
		words := strings.Fields(column)
		c := Column{Column: datum.Column{Name: words[0], Type: datum.Of(datum.KindByName(words[1]))}, SQL: model.QuoteName(words[0])}
		switch usual := strings.Join(words[2:], " "); {
		case usual == "null":
		case usual != "":
			c.usual = strings.Trim(usual, "'")
		case c.Category == datum.Booleans || c.Category == datum.Numbers:
			c.usual = 0
		}
		r.Columns = append(r.Columns, c)
	}
	own = append(own, r)
}

// ownNamed finds a relation by its name in DuckDB, where pg is on the search path.
func ownNamed(name string) *Relation {
	if i := slices.IndexFunc(own, func(r *Relation) bool { return r.SQL == name || r.SQL == "pg."+name }); i >= 0 {
		return own[i]
	}
	return nil
}

// Has reports whether Define knows a name, of a relation or a function in DuckDB.
func Has(name string) bool {
	return ownNamed(name) != nil || lookups[Lookup(name)] != nil || macros[name] != nil
}

// In DuckDB's own dialect these take the place of its functions, which would tell of the engine. Each gives its parameters and its body.
var macros = map[string]func(*Catalog) string{
	"current_user": func(c *Catalog) string { return "() AS " + literal(c.Role) },
	"session_user": func(c *Catalog) string { return "() AS " + literal(c.Role) },
	"current_setting": func(c *Catalog) string {
		cases := ""
		for _, s := range c.Settings.All() {
			cases += " WHEN " + literal(strings.ToLower(s.Name)) + " THEN " + literal(s.Value)
		}
		return "(wanted) AS CASE lower(wanted)" + cases + " END"
	},
}

// Define gives the SQL that creates those of the named relations and functions that are the catalog's. Creating all would slow every query.
func (c *Catalog) Define(names []string) string {
	statements := []string{"CREATE SCHEMA " + duckSchemas[informationSchema]}
	for _, name := range names {
		switch r, lookup := ownNamed(name), lookups[Lookup(name)]; {
		case r != nil:
			statements = append(statements, c.create(r))
		case lookup != nil:
			entries := c.Entries(Lookup(name))
			keys, values := slices.Sorted(maps.Keys(entries)), []string{}
			for _, key := range keys {
				values = append(values, entries[key])
			}
			const macro = "CREATE OR REPLACE MACRO pg.%s(wanted) AS CAST(%s AS VARCHAR[])[list_position(CAST(%s AS VARCHAR[]), CAST(wanted AS VARCHAR))]"
			statements = append(statements, fmt.Sprintf(macro, name, literal(values), literal(keys)))
		case macros[name] != nil:
			statements = append(statements, "CREATE OR REPLACE MACRO pg."+name+macros[name](c))
		}
	}
	return strings.Join(append(statements, "SELECT 1"), ";\n")
}

// create spells out only the columns in which rows differ from the usual, which keeps the statement short.
func (c *Catalog) create(r *Relation) string {
	var rows []row
	if r.rows != nil {
		rows = r.rows(c)
	}
	selected, given, tuples := []string{}, []string{"first"}, slices.Repeat([]string{"(0"}, len(rows))
	for _, column := range r.Columns {
		value := literal(column.usual)
		if slices.ContainsFunc(rows, func(values row) bool { return values[column.Name] != nil }) {
			for i, values := range rows {
				if own, isGiven := values[column.Name]; isGiven {
					tuples[i] += ", " + literal(own)
				} else {
					tuples[i] += ", " + value
				}
			}
			given, value = append(given, column.SQL), "given."+column.SQL
		}
		selected = append(selected, fmt.Sprintf("CAST(%s AS %s) AS %s", value, column.Duck(), column.SQL))
	}
	from := "LIMIT 0"
	if len(rows) > 0 {
		from = fmt.Sprintf("FROM (VALUES %s)) given(%s)", strings.Join(tuples, "), "), strings.Join(given, ", "))
	}
	return fmt.Sprintf("CREATE OR REPLACE TABLE %s AS SELECT %s %s", r.SQL, strings.Join(selected, ", "), from)
}

func literal(value any) string {
	switch v := value.(type) {
	case nil:
		return "NULL"
	case []int:
		return strings.ReplaceAll(fmt.Sprint(v), " ", ", ")
	case []string:
		quoted := make([]string, len(v))
		for i, text := range v {
			quoted[i] = model.QuoteText(text)
		}
		return "[" + strings.Join(quoted, ", ") + "]"
	}
	return model.QuoteText(fmt.Sprint(value))
}

// each makes a row for each item.
func each[T any](items []T, values func(T) row) (rows []row) {
	for _, item := range items {
		rows = append(rows, values(item))
	}
	return rows
}

func (c *Catalog) eachColumn(values func(r *Relation, position int, column Column) row) (rows []row) {
	for _, r := range c.Relations {
		for i, column := range r.Columns {
			rows = append(rows, values(r, i+1, column))
		}
	}
	return rows
}

func (c *Catalog) where(match func(*Relation) bool) []*Relation {
	return slices.DeleteFunc(slices.Clone(c.Relations), func(r *Relation) bool { return !match(r) })
}

func (c *Catalog) tables() []*Relation { return c.where(func(r *Relation) bool { return !r.IsView }) }

func (c *Catalog) views() []*Relation { return c.where(func(r *Relation) bool { return r.IsView }) }

func (c *Catalog) keyed() []*Relation { return c.where(func(r *Relation) bool { return r.Key != nil }) }

func pick[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

func schemas() []string { return slices.Sorted(maps.Keys(schemaOIDs)) }
