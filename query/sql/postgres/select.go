package postgres

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	pg "github.com/pganalyze/pg_query_go/v6"

	"dossier/query/sql/postgres/datum"
)

// mostColumns is PostgreSQL's limit for a select list.
const mostColumns = 1664

// result is a translated query. In its SQL the columns are called c1, c2 and so on.
type result struct {
	sql     string
	columns []column
}

// subquery translates a query whose literals have no other query to take their types from.
func (t *translator) subquery(n *pg.Node) result {
	if n.GetSelectStmt() == nil {
		fail("25006", "only SELECT is allowed; data comes in by deliveries, and views are declared in the model")
	}
	r := t.query(n.GetSelectStmt())
	for i, c := range r.columns {
		r.columns[i].value = t.resolved(c.value)
	}
	return r
}

// aliased gives a query as an item of FROM, and its columns there.
func (t *translator) aliased(r result) (string, []column) {
	alias := t.newAlias()
	return "(" + r.sql + ") " + alias, columnsAt(alias, r.columns)
}

func columnsAt(alias string, columns []column) []column {
	columns = slices.Clone(columns)
	for i, c := range columns {
		if c.Kind != datum.Unknown {
			columns[i].value = c.withSQL(fmt.Sprintf("%s.c%d", alias, i+1))
		}
	}
	return columns
}

func (t *translator) query(s *pg.SelectStmt) result {
	if s.IntoClause != nil || s.LockingClause != nil {
		fail("25006", "tables can only be read; leave out INTO and FOR UPDATE")
	}
	return within(t, namespace{}, func() (r result) {
		prefix := t.withClause(s.WithClause)
		switch {
		case s.Op != pg.SetOperation_SETOP_NONE:
			r = t.reselect(t.setOperation(s), s)
		case s.ValuesLists != nil:
			r = t.reselect(t.values(s.ValuesLists), s)
		default:
			r = t.selection(s)
		}
		r.sql = prefix + r.sql + t.limit(s)
		return r
	})
}

func clause(words, sql string) string {
	if sql == "" {
		return ""
	}
	return " " + words + " " + sql
}

// target is an item of a select list. It has its node until it is translated.
type target struct {
	column
	node *pg.Node
}

func (t *translator) selection(s *pg.SelectStmt) result {
	rest := t.from(s.FromClause)
	if s.WhereClause != nil {
		rest += clause("WHERE", t.boolean(s.WhereClause))
	}
	t.declareWindows(s.WindowClause)
	t.scope.allowsSets = true
	targets := t.targets(s.TargetList)
	rest += t.groupBy(s, targets)
	var columns []column
	for i := range targets {
		columns = append(columns, column{targets[i].name, t.scope.standIn(t.translated(&targets[i]))})
	}
	order := t.sortKeys(s.SortClause, func(n *pg.Node) value { return t.outputOrExpression(n, columns) })
	distinct := t.distinct(s.DistinctClause, columns, order)
	for i, c := range columns {
		// The client gets each numeric with its own scale, unless DuckDB has to match the padded one with a term of GROUP BY or DISTINCT.
		if c.unpadded != "" && s == t.Tree.GetSelectStmt() && distinct == "" && !t.scope.groupsPadded && !isRandom(c.sql) {
			columns[i].value = free(c.value)
		}
	}
	t.scope.allowsSets = false
	if s.HavingClause != nil {
		rest += clause("HAVING", t.boolean(s.HavingClause))
	}
	return result{"SELECT " + distinct + numbered(sqlOf(valuesOf(columns))) + rest + orderBy(order, columns), columns}
}

// reselect applies the ORDER BY of a set operation, or of VALUES.
func (t *translator) reselect(r result, s *pg.SelectStmt) result {
	if s.SortClause == nil && s.LimitCount == nil && s.LimitOffset == nil {
		return r
	}
	from, columns := t.aliased(r)
	t.scope.columns = columns
	order := t.sortKeys(s.SortClause, func(n *pg.Node) value {
		v := t.outputOrExpression(n, columns)
		if s.ValuesLists == nil && !slices.Contains(sqlOf(valuesOf(columns)), v.sql) {
			fail(datum.NotSupported, "a UNION, INTERSECT or EXCEPT is ordered only by its columns; put it in a subquery")
		}
		return v
	})
	return result{"SELECT " + numbered(sqlOf(valuesOf(columns))) + " FROM " + from + orderBy(order, columns), columns}
}

// targets expands the stars. Other items wait for GROUP BY, which may change what their parts stand for.
func (t *translator) targets(items []*pg.Node) (targets []target) {
	for _, n := range items {
		item := n.GetResTarget()
		var columns []column
		switch ref, indirect := item.Val.GetColumnRef(), item.Val.GetAIndirection(); {
		case isStar(ref.GetFields()) && len(ref.Fields) > 1:
			_, from := t.namedTable(Names(ref.Fields[:len(ref.Fields)-1]))
			columns = from.columns
		case isStar(ref.GetFields()) && t.scope.tables == nil:
			fail(datum.SyntaxError, "SELECT * needs a table; add FROM")
		case isStar(ref.GetFields()):
			columns = t.scope.columns
		case isStar(indirect.GetIndirection()):
			columns = record(t.indirection(indirect.Arg, indirect.Indirection[:len(indirect.Indirection)-1])).fields()
		default:
			targets = append(targets, target{column{name: cmp.Or(item.Name, resultName(item.Val))}, item.Val})
		}
		if len(targets)+len(columns) > mostColumns {
			fail("54011", "a query has at most %d columns; select fewer", mostColumns)
		}
		targets = append(targets, mapped(columns, func(c column) target { return target{column: c} })...)
	}
	return targets
}

func (t *translator) translated(item *target) value {
	if item.node != nil {
		item.value, item.node = t.expression(item.node), nil
	}
	return item.value
}

// bareName is that of a column written without its table, or "".
func bareName(n *pg.Node) string {
	if fields := n.GetColumnRef().GetFields(); len(fields) == 1 {
		return Names(fields)[0]
	}
	return ""
}

// selectedBy finds the item of the select list that a term of GROUP BY or ORDER BY means by its name or number. It gives -1 if there is none.
func selectedBy(n *pg.Node, names []string, sqlAt func(int) string) int {
	if literal := n.GetAConst(); literal != nil {
		position := int(literal.GetIval().GetIval())
		if position < 1 || position > len(names) {
			fail(datum.BadReference, "a constant in GROUP BY or ORDER BY must be the number of a selected column; give one from 1 to %d", len(names))
		}
		return position - 1
	}
	first := slices.Index(names, bareName(n))
	for i, name := range names {
		if name == bareName(n) && sqlAt(i) != sqlAt(first) {
			fail(datum.Ambiguous, "more than one selected column is called %q; give its number", name)
		}
	}
	return first
}

func (t *translator) outputOrExpression(n *pg.Node, columns []column) value {
	if i := selectedBy(n, mapped(columns, func(c column) string { return c.name }), func(i int) string { return columns[i].sql }); i >= 0 {
		columns[i].value = t.resolved(columns[i].value)
		return columns[i].value
	}
	return t.resolved(t.expression(n))
}

// sortKey is a term of ORDER BY.
type sortKey struct {
	value
	direction string
}

func (t *translator) sortKeys(terms []*pg.Node, translate func(*pg.Node) value) []sortKey {
	return mapped(terms, func(n *pg.Node) sortKey {
		term := n.GetSortBy()
		direction, nulls := " ASC", " NULLS LAST"
		if term.SortbyDir == pg.SortByDir_SORTBY_USING {
			refuse("ORDER BY with USING", "use ASC or DESC")
		}
		if term.SortbyDir == pg.SortByDir_SORTBY_DESC {
			direction, nulls = " DESC", " NULLS FIRST"
		}
		stated := map[pg.SortByNulls]string{pg.SortByNulls_SORTBY_NULLS_FIRST: " NULLS FIRST", pg.SortByNulls_SORTBY_NULLS_LAST: " NULLS LAST"}
		return sortKey{translate(term.Node), direction + cmp.Or(stated[term.SortbyNulls], nulls)}
	})
}

// keyAmong is a value's key, or its number if it is selected, so that DuckDB does not compute it twice.
func keyAmong(v value, selected []column) string {
	key := keyOf(v)
	if i := slices.IndexFunc(selected, func(c column) bool { return c.sql == key }); i >= 0 {
		return strconv.Itoa(i + 1)
	}
	return key
}

func orderBy(keys []sortKey, selected []column) string {
	return clause("ORDER BY", list(mapped(keys, func(k sortKey) string { return keyAmong(k.value, selected) + k.direction })))
}

func (t *translator) distinct(terms []*pg.Node, columns []column, order []sortKey) string {
	if terms == nil {
		return ""
	}
	var on []value
	if terms[0].Node != nil {
		on = mapped(terms, func(n *pg.Node) value { return t.outputOrExpression(n, columns) })
	} else {
		for i, c := range columns {
			columns[i].value = t.resolved(c.value)
		}
		on = valuesOf(columns)
	}
	unsorted := sqlOf(on)
	for _, k := range order {
		if !slices.Contains(sqlOf(on), k.sql) && (len(unsorted) > 0 || terms[0].Node == nil) {
			fail(datum.BadReference, "ORDER BY must begin with the terms of DISTINCT ON, and with DISTINCT it takes only selected columns; change it so")
		}
		unsorted = slices.DeleteFunc(unsorted, func(sql string) bool { return sql == k.sql })
	}
	if terms[0].Node == nil && !slices.ContainsFunc(on, needsKey) {
		return "DISTINCT "
	}
	return "DISTINCT ON (" + list(mapped(on, func(v value) string { return keyAmong(v, columns) })) + ") "
}

func (t *translator) limit(s *pg.SelectStmt) (sql string) {
	if s.LimitOption == pg.LimitOption_LIMIT_OPTION_WITH_TIES {
		refuse("WITH TIES", "filter on rank()")
	}
	t.scope.namespace = namespace{}
	for i, n := range []*pg.Node{s.LimitCount, s.LimitOffset} {
		if n != nil {
			sql += clause([]string{"LIMIT", "OFFSET"}[i], t.assign(t.expression(n), datum.Int8).sql)
		}
	}
	return sql
}
