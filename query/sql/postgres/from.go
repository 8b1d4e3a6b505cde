package postgres

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"dossier/model"
	"dossier/query/sql/postgres/datum"
	"dossier/query/sql/postgres/pgcatalog"
)

// source is a translated item of FROM.
type source struct {
	sql string
	namespace
}

// from adds the items to the scope, and gives the clause.
func (t *translator) from(items []*pg.Node) string {
	var all source
	for _, item := range items {
		next := t.source(item, all.namespace)
		if all.sql != "" {
			next.sql = all.sql + " CROSS JOIN " + next.sql
		}
		all = source{next.sql, all.plus(next.namespace)}
		t.spend(valuesOf(all.columns)...)
	}
	t.scope.namespace = all.namespace
	return clause("FROM", all.sql)
}

// source translates one item. Only a lateral one can name those before it.
func (t *translator) source(n *pg.Node, before namespace) source {
	switch item := n.Node.(type) {
	case *pg.Node_RangeVar:
		return t.relation(item.RangeVar)
	case *pg.Node_JoinExpr:
		return t.join(item.JoinExpr, before)
	case *pg.Node_RangeFunction:
		return within(t, before, func() source { return t.functionSource(item.RangeFunction) })
	case *pg.Node_RangeSubselect:
		if !item.RangeSubselect.Lateral {
			before = namespace{}
		}
		sql, columns := t.aliased(within(t, before, func() result { return t.subquery(item.RangeSubselect.Subquery) }))
		return sourceOf(sql, &table{columns: columns}, item.RangeSubselect.Alias)
	}
	panic(datum.Unsupported("that item of FROM", "use tables, subqueries, joins and functions"))
}

func sourceOf(sql string, from *table, alias *pg.Alias) source {
	if alias != nil {
		from.schema, from.name, from.columns = "", alias.Aliasname, renamed(from.columns, alias.Colnames)
	}
	return source{sql, namespace{[]*table{from}, from.columns}}
}

func renamed(columns []column, names []*pg.Node) []column {
	if len(names) > len(columns) {
		fail(datum.BadReference, "%d names are given for %d columns; give fewer", len(names), len(columns))
	}
	columns = slices.Clone(columns)
	for i, name := range Names(names) {
		columns[i].name = name
	}
	return columns
}

func (t *translator) relation(name *pg.RangeVar) source {
	alias := t.newAlias()
	if w := t.findWith(name); w != nil {
		w.isUsed = true
		return sourceOf(w.alias+" "+alias, &table{name: name.Relname, columns: columnsAt(alias, w.columns)}, name.Alias)
	}
	r := t.Catalog.Find(name.Schemaname, name.Relname)
	if r == nil || cmp.Or(name.Catalogname, pgcatalog.Database) != pgcatalog.Database {
		written := strings.TrimLeft(name.Catalogname+"."+name.Schemaname+"."+name.Relname, ".")
		choices := mapped(t.Catalog.Relations, func(r *pgcatalog.Relation) string { return t.Catalog.Spell(r, r.Name) })
		fail(datum.NoTable, "there is no table or view %q that role %s may read; %s", written, t.Catalog.Role, model.Suggest(written, choices))
	} else if r.Refusal != nil {
		panic(r.Refusal)
	}
	columns := mapped(r.Columns, func(c pgcatalog.Column) column {
		if c.Kind == datum.JSON {
			return column{c.Name, held(c.Type, alias+"."+c.SQL)}
		}
		return column{c.Name, value{Type: c.Type, sql: alias + "." + c.SQL}}
	})
	return sourceOf(r.SQL+" "+alias, &table{schema: r.Schema, name: r.Name, columns: columns, key: r.Key}, name.Alias)
}

var joinWords = map[pg.JoinType]string{
	pg.JoinType_JOIN_INNER: "JOIN", pg.JoinType_JOIN_LEFT: "LEFT JOIN", pg.JoinType_JOIN_RIGHT: "RIGHT JOIN", pg.JoinType_JOIN_FULL: "FULL JOIN",
}

func (t *translator) join(j *pg.JoinExpr, before namespace) source {
	left := t.source(j.Larg, before)
	if j.Jointype == pg.JoinType_JOIN_INNER || j.Jointype == pg.JoinType_JOIN_LEFT {
		before = before.plus(left.namespace)
	}
	right := t.source(j.Rarg, before)
	both, shared := left.plus(right.namespace), Names(j.UsingClause)
	t.spend(valuesOf(both.columns)...)
	for _, c := range left.columns {
		if j.IsNatural && findColumn(right.columns, c.name) != nil {
			shared = append(shared, c.name)
		}
	}
	var conditions []string
	if j.Quals != nil {
		conditions = append(conditions, within(t, both, func() string { return t.boolean(j.Quals) }))
	}
	var merged []column
	for _, name := range shared {
		a, b := findColumn(left.columns, name), findColumn(right.columns, name)
		if a == nil || b == nil || findColumn(merged, name) != nil {
			fail(datum.NoColumn, "USING needs column %q once, and on both sides of the join; use ON", name)
		}
		conditions = append(conditions, t.compare("=", a.value, b.value).sql)
		merged = append(merged, column{name, t.mergedColumn(j.Jointype, a.value, b.value)})
	}
	for _, from := range left.tables {
		from.isOptional = from.isOptional || j.Jointype == pg.JoinType_JOIN_RIGHT || j.Jointype == pg.JoinType_JOIN_FULL
	}
	for _, from := range right.tables {
		from.isOptional = from.isOptional || j.Jointype == pg.JoinType_JOIN_LEFT || j.Jointype == pg.JoinType_JOIN_FULL
	}
	both.columns = slices.Concat(merged, slices.DeleteFunc(both.columns, func(c column) bool { return slices.Contains(shared, c.name) }))
	if j.JoinUsingAlias != nil {
		both.tables = append(both.tables, &table{name: j.JoinUsingAlias.Aliasname, columns: merged})
	}
	sql := fmt.Sprintf("(%s %s %s ON %s)", left.sql, joinWords[j.Jointype], right.sql, cmp.Or(strings.Join(conditions, " AND "), "true"))
	if j.Alias != nil {
		return sourceOf(sql, &table{columns: both.columns}, j.Alias)
	}
	return source{sql, both}
}

// mergedColumn is the one column that USING makes of two.
func (t *translator) mergedColumn(how pg.JoinType, left, right value) value {
	switch k := t.commonKind(left, right); how {
	case pg.JoinType_JOIN_FULL:
		return t.coalesce([]value{left, right})
	case pg.JoinType_JOIN_RIGHT:
		return t.coerce(right, k)
	case pg.JoinType_JOIN_INNER:
		if left.Kind != k && right.Kind == k {
			return right
		}
		fallthrough
	default:
		return t.coerce(left, k)
	}
}

// functionSource reads the rows of some functions side by side.
func (t *translator) functionSource(f *pg.RangeFunction) source {
	var sets []set
	for _, item := range f.Functions {
		pair := item.GetList().Items
		if f.Coldeflist != nil || pair[1].GetList() != nil {
			refuse("a list of column types after a function", "take the fields apart with ->>")
		}
		sets = append(sets, t.setsOf(pair[0])...)
	}
	from := &table{name: resultName(f.Functions[0].GetList().Items[0]), isScalar: len(sets) == 1 && sets[0].of.Kind != datum.Record}
	var columns []column
	var lengths []string
	for _, s := range sets {
		item := value{Type: s.of, sql: "unnest(" + s.list + ")"}
		lengths = append(lengths, "len("+s.list+")")
		switch {
		case s.of.Kind == datum.Record:
			columns = append(columns, item.fields()...)
		case from.isScalar:
			columns = append(columns, column{cmp.Or(s.column, f.Alias.GetAliasname(), from.name), item})
		default:
			columns = append(columns, column{cmp.Or(s.column, s.function), item})
		}
	}
	rows := ""
	if f.Ordinality {
		columns = append(columns, column{"ordinality", typed(datum.Int8, "unnest(generate_series(1, greatest("+list(lengths)+")))")})
	} else if from.isScalar && sets[0].streamed != "" {
		alias := t.newAlias()
		columns[0].value, rows = held(sets[0].of, alias+".c1"), " FROM "+sets[0].streamed+" "+alias+"(c1)"
	}
	var sql string
	sql, from.columns = t.aliased(result{"SELECT " + numbered(sqlOf(valuesOf(columns))) + rows, columns})
	return sourceOf(sql, from, f.Alias)
}

// setsOf translates a call in FROM, where any function makes rows, and unnest takes several arrays.
func (t *translator) setsOf(n *pg.Node) []set {
	call := n.GetFuncCall()
	name := builtinName(call.GetFuncname())
	if name == "unnest" && len(call.Args) > 1 {
		return mapped(call.Args, func(array *pg.Node) set { return t.callSet(name, []value{t.expression(array)}) })
	} else if isSetFunction(name) {
		return []set{t.callSet(name, t.plainArguments(call))}
	}
	v := t.resolved(t.expression(n))
	return []set{{function: resultName(n), of: v.Type, list: "[" + v.sql + "]"}}
}
