package postgres

import (
	"fmt"
	"regexp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"dossier/query/sql/postgres/datum"
)

var columnInSQL = regexp.MustCompile(`\bt\d+\.`)

// groupBy also fills the scope's stand-ins.
func (t *translator) groupBy(s *pg.SelectStmt, targets []target) string {
	var all []value
	hasSets := slices.ContainsFunc(s.GroupClause, func(n *pg.Node) bool { return n.GetGroupingSet() != nil })
	if s.GroupDistinct && hasSets {
		refuse("GROUP BY DISTINCT", "list the grouping sets")
	}
	var term func(n *pg.Node) string
	term = func(n *pg.Node) string {
		if group := n.GetGroupingSet(); group != nil {
			return groupingWords[group.Kind] + "(" + list(mapped(group.Content, term)) + ")"
		} else if r := n.GetRowExpr(); r.GetRowFormat() == pg.CoercionForm_COERCE_IMPLICIT_CAST {
			return "(" + list(mapped(r.Args, term)) + ")"
		}
		i := -1
		if findColumn(t.scope.columns, bareName(n)) == nil {
			i = selectedBy(n, mapped(targets, func(item target) string { return item.name }), func(i int) string { return t.translated(&targets[i]).sql })
		}
		if i < 0 {
			all = append(all, t.resolved(t.expression(n)))
		} else {
			targets[i].value = t.resolved(t.translated(&targets[i]))
			all = append(all, targets[i].value)
		}
		return keyOf(all[len(all)-1])
	}
	sql := clause("GROUP BY", list(mapped(s.GroupClause, term)))
	t.scope.grouped, t.scope.groupsPadded = map[string]string{}, isPadded(all...)
	for _, v := range all {
		if hasSets && (v.isConstant() || !columnInSQL.MatchString(v.sql)) { // DuckDB would make each equal constant in the query null along with it
			refuse("a constant in a grouping set", "select it in a subquery")
		} else if needsKey(v) { // a grouping set that leaves it out makes its key null
			t.scope.grouped[v.sql] = fmt.Sprintf("(CASE WHEN %s IS NOT NULL THEN any_value(%s) END)", keyOf(v), v.sql)
		}
	}
	// Grouping by a table's key fixes its other columns.
	isGrouped := func(c column) bool { return slices.Contains(sqlOf(all), c.sql) }
	for _, from := range t.scope.tables {
		if hasSets || from.key == nil || slices.ContainsFunc(from.key, func(position int) bool { return !isGrouped(from.columns[position-1]) }) {
			continue
		}
		for _, c := range slices.DeleteFunc(slices.Clone(from.columns), isGrouped) {
			t.scope.grouped[c.sql] = "any_value(" + c.sql + ")"
		}
	}
	return sql
}

var groupingWords = map[pg.GroupingSetKind]string{
	pg.GroupingSetKind_GROUPING_SET_ROLLUP: "ROLLUP ", pg.GroupingSetKind_GROUPING_SET_CUBE: "CUBE ", pg.GroupingSetKind_GROUPING_SET_SETS: "GROUPING SETS ",
}

func (t *translator) grouping(f *pg.GroupingFunc) value {
	return held(datum.Of(datum.Int4), "grouping("+list(mapped(t.ungrouped(f.Args), keyOf))+")")
}

// ungrouped translates expressions over the rows as they are before grouping.
func (t *translator) ungrouped(nodes []*pg.Node) []value {
	defer func(before bool) { t.scope.inAggregate = before }(t.scope.inAggregate)
	t.scope.inAggregate = true
	return t.expressions(nodes)
}
