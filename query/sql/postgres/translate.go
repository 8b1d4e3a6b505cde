// Package postgres translates a query from PostgreSQL's dialect into DuckDB's.
//
// It resolves names and types as PostgreSQL does, and then writes SQL that leaves DuckDB nothing to decide:
//
//  1. Each relation gets an alias of its own, such as t3, and each column of a subquery is named by its position, such as c2.
//  2. Each expression becomes a value: its type in PostgreSQL, and SQL that gives it in the DuckDB type that package datum names.
//  3. A function or operator is DuckDB's own where the two agree, and otherwise one of datum.Functions.
//
// Invariants:
//   - The SQL gives PostgreSQL's answer or fails. What is not listed in this package is refused.
//   - Text from the query reaches the SQL only as a quoted literal, and names do not reach it at all.
//   - The SQL has no rights of its own. It is checked and run like any other query.
//
// Translation is a deep recursion, so it reports a fault by a panic with a *datum.Error, which Translate catches.
package postgres

import (
	"fmt"
	"slices"
	"strings"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"dossier/query/sql/postgres/datum"
	"dossier/query/sql/postgres/pgcatalog"
)

// Request is a query, and all else that its meaning depends on.
type Request struct {
	Tree    *pg.Node
	Catalog *pgcatalog.Catalog
	// ParameterKinds has nil for a parameter whose type the query is to decide.
	ParameterKinds []*datum.Kind
	// Parameters are in PostgreSQL's spelling. One that is nil or missing is null.
	Parameters []*string
	// Began is when the transaction did, and Now when the statement did.
	Began, Now time.Time
	ProcessID  uint32
}

// Query is a translated one. Its values come as datum.Output takes them.
type Query struct {
	SQL            string
	Columns        []datum.Column
	ParameterKinds []*datum.Kind
	// Changes are what its calls of set_config ask of the session.
	Changes []Change
}

// Change is a new value for a setting.
type Change struct {
	Name, Value string
	IsLocal     bool
}

type translator struct {
	Request
	scope   *scope
	aliases int
	changes []Change
	// spent is about how many bytes it has made.
	spent int
}

// spend bounds the node's memory and time for one query, since a short one can stand for very much SQL.
func (t *translator) spend(values ...value) {
	const mostBytes, bytesOfAValue = 128 << 20, 200
	for _, v := range values {
		t.spent += bytesOfAValue + len(v.sql) + len(v.unpadded)
		if t.spent > mostBytes || len(v.sql) > longestQuery {
			fail(datum.TooComplex, "the query is too long once it is translated; simplify it")
		}
	}
}

// Translate takes a SELECT. Its errors are of type *datum.Error.
func Translate(r Request) (_ *Query, err error) {
	defer datum.Catch(&err)
	t := &translator{Request: r, scope: &scope{}}
	t.ParameterKinds = slices.Clone(r.ParameterKinds)
	selected := t.subquery(r.Tree)
	q := &Query{SQL: selected.sql, Changes: t.changes}
	from, columns := t.aliased(selected)
	var outputs []string
	for _, c := range columns {
		q.Columns = append(q.Columns, datum.Column{Name: c.name, Type: c.Type})
		outputs = append(outputs, t.output(c.value))
	}
	if !slices.Equal(outputs, sqlOf(valuesOf(columns))) {
		q.SQL = "SELECT " + numbered(outputs) + " FROM " + from
	}
	for _, k := range t.ParameterKinds {
		if k == nil {
			k = datum.Text
		}
		q.ParameterKinds = append(q.ParameterKinds, k)
	}
	return q, nil
}

// output is the SQL for a value as datum.Output takes it.
func (t *translator) output(v value) string {
	switch {
	case v.Kind == datum.Record:
		refuse("a row as a value of the result", "select its fields, or use row_to_json")
	case v.IsReference():
		return fill("(CAST($1 AS VARCHAR) || ' ' || $2)", v.sql, t.referenceName(v))
	case v.Element != nil:
		return "CAST(" + eachElement(v, t.output) + " AS VARCHAR[])"
	}
	return v.sql
}

func (t *translator) newAlias() string {
	t.aliases++
	return fmt.Sprint("t", t.aliases)
}

// numbered is a select list. DuckDB needs a column even where PostgreSQL has none.
func numbered(expressions []string) string {
	items := []string{}
	for i, sql := range expressions {
		items = append(items, fmt.Sprintf("%s AS c%d", sql, i+1))
	}
	if len(items) == 0 {
		return "true AS c1"
	}
	return strings.Join(items, ", ")
}

func fail(code, format string, args ...any) { panic(datum.Errorf(code, format, args...)) }

func refuse(what, remedy string) { panic(datum.Unsupported(what, remedy)) }

func mapped[From, To any](items []From, change func(From) To) []To {
	changed := make([]To, len(items))
	for i, item := range items {
		changed[i] = change(item)
	}
	return changed
}
