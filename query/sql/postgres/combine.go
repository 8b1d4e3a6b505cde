package postgres

import (
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"dossier/query/sql/postgres/datum"
)

// Queries that are made of others: UNION and its like, VALUES, and WITH.

// alike gives the columns of each row their common types. It changes the rows, and gives the columns.
func (t *translator) alike(rows [][]column) []column {
	columns := slices.Clone(rows[0])
	if slices.ContainsFunc(rows, func(row []column) bool { return len(row) != len(columns) }) {
		fail(datum.SyntaxError, "each part of a UNION, INTERSECT, EXCEPT or VALUES needs the same number of columns; add those that are missing")
	}
	for i := range columns {
		values, common := t.unify(mapped(rows, func(row []column) value { return row[i].value }))
		for j, v := range values {
			rows[j][i].value = v
		}
		columns[i].value = value{Type: common}
	}
	return columns
}

func selectFrom(columns []column, from string) string {
	return "SELECT " + numbered(sqlOf(valuesOf(columns))) + " FROM " + from
}

func (t *translator) setOperation(s *pg.SelectStmt) result {
	leftFrom, left := t.aliased(t.query(s.Larg))
	rightFrom, right := t.aliased(t.query(s.Rarg))
	columns := t.alike([][]column{left, right})
	joined := func(words string) result {
		return result{selectFrom(left, leftFrom) + " " + words + " " + selectFrom(right, rightFrom), columns}
	}
	words := strings.TrimPrefix(s.Op.String(), "SETOP_")
	if s.All {
		words += " ALL"
	}
	if words == "UNION ALL" || !slices.ContainsFunc(valuesOf(left), needsKey) {
		return joined(words)
	} else if words != "UNION" {
		refuse(words+" on quotients or intervals", "round them, or cast them to text")
	}
	from, all := t.aliased(joined("UNION ALL"))
	return result{fmt.Sprintf("SELECT DISTINCT ON (%s) %s FROM %s", list(mapped(valuesOf(all), keyOf)), numbered(sqlOf(valuesOf(all))), from), columns}
}

func (t *translator) values(lists []*pg.Node) result {
	rows := mapped(lists, func(n *pg.Node) (row []column) {
		for i, v := range t.expressions(n.GetList().Items) {
			row = append(row, column{fmt.Sprint("column", i+1), v})
		}
		return row
	})
	columns, alias := t.alike(rows), t.newAlias()
	tuples := mapped(rows, func(row []column) string { return "(" + list(sqlOf(valuesOf(row))) + ")" })
	names := mapped(columnsAt(alias, columns), func(c column) string { return strings.TrimPrefix(c.sql, alias+".") })
	return result{selectFrom(columnsAt(alias, columns), fmt.Sprintf("(VALUES %s) %s(%s)", list(tuples), alias, list(names))), columns}
}

// with is a query that WITH has named.
type with struct {
	alias   string
	columns []column
	isUsed  bool
	// isPending says that it is recursive or comes later, and has no columns yet.
	isPending bool
}

func (t *translator) findWith(name *pg.RangeVar) *with {
	for s := t.scope; s != nil && name.Schemaname == ""; s = s.outer {
		if w := s.withs[name.Relname]; w != nil && w.isPending {
			refuse("naming "+datum.QuoteName(name.Relname)+" before its columns are known", "define it first, as a start UNION ALL a step")
		} else if w != nil {
			return w
		}
	}
	return nil
}

func (t *translator) withClause(c *pg.WithClause) string {
	if c == nil {
		return ""
	}
	t.scope.withs = map[string]*with{}
	prefix := "WITH "
	if c.Recursive {
		prefix += "RECURSIVE "
		for _, n := range c.Ctes {
			t.scope.withs[n.GetCommonTableExpr().Ctename] = &with{isPending: true}
		}
	}
	return prefix + list(mapped(c.Ctes, func(n *pg.Node) string {
		named, w := n.GetCommonTableExpr(), &with{alias: t.newAlias()}
		if before := t.scope.withs[named.Ctename]; before != nil && !before.isPending {
			fail("42712", "WITH has two queries called %q; rename one", named.Ctename)
		} else if named.SearchClause != nil || named.CycleClause != nil {
			refuse("SEARCH and CYCLE", "keep the path in an array")
		}
		if s := named.Ctequery.GetSelectStmt(); c.Recursive && s.GetOp() == pg.SetOperation_SETOP_UNION {
			if sql := t.recursion(named, s, w); w.isUsed {
				return w.alias + " AS (" + sql + ")"
			}
		}
		r := t.subquery(named.Ctequery)
		w.columns = renamed(r.columns, named.Aliascolnames)
		t.scope.withs[named.Ctename] = w
		if isRandom(r.sql) { // each use must see the same rows
			return w.alias + " AS MATERIALIZED (" + r.sql + ")"
		}
		return w.alias + " AS (" + r.sql + ")"
	})) + " "
}

// recursion translates a UNION that may name itself. If it does not, w stays unused, and the SQL is of no use.
func (t *translator) recursion(named *pg.CommonTableExpr, s *pg.SelectStmt, w *with) string {
	if s.WithClause != nil || s.SortClause != nil || s.LimitCount != nil || s.LimitOffset != nil {
		return ""
	}
	// The scale of a numeric may grow with each step.
	freed := func(v value) value {
		v = t.resolved(v)
		if v.Kind == datum.Numeric {
			return free(v)
		}
		return v
	}
	startFrom, start := t.aliased(t.query(s.Larg))
	for i, c := range start {
		start[i].value = freed(c.value)
	}
	w.columns = renamed(start, named.Aliascolnames)
	t.scope.withs[named.Ctename] = w
	stepFrom, step := t.aliased(t.query(s.Rarg))
	if !w.isUsed {
		return ""
	}
	for i, c := range t.alike([][]column{slices.Clone(start), step}) {
		if c.Kind != start[i].Kind || c.Padded != start[i].Padded {
			fail(datum.TypeMismatch, "column %d of %s has another type in its step than at its start; cast both to one", i+1, named.Ctename)
		} else if !s.All && needsKey(start[i].value) {
			refuse("a recursive UNION of numerics or intervals", "use UNION ALL")
		}
	}
	return selectFrom(start, startFrom) + map[bool]string{true: " UNION ALL ", false: " UNION "}[s.All] + selectFrom(step, stepFrom)
}
