package postgres

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"dossier/model"
	"dossier/query/sql/postgres/datum"
	"dossier/query/sql/postgres/pgcatalog"
)

type column struct {
	name string
	value
}

func valuesOf(columns []column) []value {
	return mapped(columns, func(c column) value { return c.value })
}

// table is what a name in FROM stands for.
type table struct {
	// schema is empty if it has an alias.
	schema, name string
	columns      []column
	// key has the positions of its primary key's columns, from 1.
	key []int
	// isScalar says that it is a function of one column, so that its name alone means that column.
	isScalar bool
	// isOptional says that an outer join may give no row of it.
	isOptional bool
}

// wholeRow is null where an outer join has found no row. A stored row's key is never all null, which tells the two apart.
func (from *table) wholeRow() value {
	v := row(from.columns)
	v.parts = nil // unlike those of ROW(…), its nulls compare as equal
	if !from.isOptional {
		return v
	} else if len(from.key) == 0 {
		refuse("a whole row of "+from.name+", which is in an outer join and has no primary key", "name its columns")
	}
	isThere := mapped(from.key, func(position int) string { return from.columns[position-1].sql + " IS NOT NULL" })
	v.sql = "(CASE WHEN " + strings.Join(isThere, " OR ") + " THEN " + v.sql + " END)"
	return v
}

// namespace is what some items of FROM let a query name.
type namespace struct {
	tables []*table
	// columns are those that need no table's name, and that a star stands for.
	columns []column
}

func (n namespace) plus(other namespace) namespace {
	for _, a := range n.tables {
		if slices.ContainsFunc(other.tables, func(b *table) bool {
			return a.name == b.name && a.name != "" && (a.schema == b.schema || a.schema == "" || b.schema == "")
		}) {
			fail("42712", "two tables in FROM are called %q; give one an alias", a.name)
		}
	}
	return namespace{slices.Concat(n.tables, other.tables), slices.Concat(n.columns, other.columns)}
}

// scope is what the names in one SELECT can mean.
type scope struct {
	outer *scope
	namespace
	withs   map[string]*with
	windows map[string]*pg.WindowDef
	// grouped has, by their SQL, the expressions that are the same throughout a group although DuckDB does not group by them. Each has its stand-in.
	grouped map[string]string

	inAggregate, groupsPadded bool
	// allowsSets says that a function may give several rows here.
	allowsSets bool
}

// within translates something in a new scope.
func within[T any](t *translator, names namespace, translate func() T) T {
	outer := t.scope
	t.scope = &scope{outer: outer, namespace: names}
	defer func() { t.scope = outer }()
	return translate()
}

// standIn gives what stands for a value once the rows are grouped.
func (s *scope) standIn(v value) value {
	if sql, found := s.grouped[v.sql]; found && !s.inAggregate {
		return v.withSQL(sql)
	}
	return v
}

func findColumn(columns []column, name string) (found *column) {
	for i, c := range columns {
		if c.name == name && found != nil {
			fail(datum.Ambiguous, "more than one column is called %q; put its table's name before it, or rename one", name)
		} else if c.name == name {
			found = &columns[i]
		}
	}
	return found
}

// findTable takes a name, perhaps after its schema and database. It gives nil if there is none.
func (t *translator) findTable(path []string) (*scope, *table) {
	if len(path) == 3 && path[0] == pgcatalog.Database {
		path = path[1:]
	}
	for s := t.scope; s != nil && len(path) <= 2; s = s.outer {
		found := slices.DeleteFunc(slices.Clone(s.tables), func(candidate *table) bool {
			return candidate.name != path[len(path)-1] || (len(path) == 2 && candidate.schema != path[0])
		})
		if len(found) > 1 {
			fail("42P09", "more than one table is called %q; give them aliases", found[0].name)
		} else if len(found) == 1 {
			return s, found[0]
		}
	}
	return nil, nil
}

func (t *translator) namedTable(path []string) (*scope, *table) {
	s, found := t.findTable(path)
	if found == nil {
		fail(datum.NoTable, "FROM has no table %q that can be named here; add it, or use its alias", strings.Join(path, "."))
	}
	return s, found
}

func isStar(fields []*pg.Node) bool {
	return len(fields) > 0 && fields[len(fields)-1].GetAStar() != nil
}

func (t *translator) columnRef(ref *pg.ColumnRef) value {
	path := Names(ref.Fields)
	name, path := path[len(path)-1], path[:len(path)-1]
	if len(path) > 0 {
		s, from := t.namedTable(path)
		if isStar(ref.Fields) {
			return from.wholeRow()
		} else if c := findColumn(from.columns, name); c != nil {
			return s.standIn(c.value)
		}
		failColumn(name, from.columns)
	}
	for s := t.scope; s != nil; s = s.outer {
		if c := findColumn(s.columns, name); c != nil {
			return s.standIn(c.value)
		}
	}
	_, from := t.findTable([]string{name})
	if from == nil {
		failColumn(name, t.scope.columns)
	} else if from.isScalar {
		return from.columns[0].value
	}
	return from.wholeRow()
}

func failColumn(name string, columns []column) {
	names := mapped(columns, func(c column) string { return c.name })
	if i := slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(name, other) }); i >= 0 {
		fail(datum.NoColumn, "there is no column %q; write %s", name, datum.QuoteName(names[i]))
	}
	fail(datum.NoColumn, "there is no column %q; %s", name, model.Suggest(name, names))
}

// resultName is what PostgreSQL calls a selected expression that has no alias.
func resultName(n *pg.Node) string {
	name, _ := nameOf(n)
	return cmp.Or(name, "?column?")
}

// nameOf gives a weak name if an enclosing cast or CASE would rather use its own.
func nameOf(n *pg.Node) (name string, isStrong bool) {
	last := func(nodes []*pg.Node) string {
		names := slices.DeleteFunc(Names(nodes), func(name string) bool { return name == "" })
		return append([]string{""}, names...)[len(names)]
	}
	strongOr := func(inner *pg.Node, weak string) (string, bool) {
		if name, isStrong := nameOf(inner); isStrong {
			return name, true
		}
		return weak, false
	}
	switch e := n.GetNode().(type) {
	case *pg.Node_ColumnRef:
		name = last(e.ColumnRef.Fields)
	case *pg.Node_AIndirection:
		name = last(e.AIndirection.Indirection)
		if name == "" {
			return nameOf(e.AIndirection.Arg)
		}
	case *pg.Node_FuncCall:
		name = last(e.FuncCall.Funcname)
	case *pg.Node_TypeCast:
		return strongOr(e.TypeCast.Arg, last(e.TypeCast.TypeName.Names))
	case *pg.Node_CaseExpr:
		return strongOr(e.CaseExpr.Defresult, "case")
	case *pg.Node_CollateClause:
		return nameOf(e.CollateClause.Arg)
	case *pg.Node_AExpr:
		name = map[pg.A_Expr_Kind]string{pg.A_Expr_Kind_AEXPR_NULLIF: "nullif"}[e.AExpr.Kind]
	case *pg.Node_SubLink:
		name = subqueryName(e.SubLink)
	case *pg.Node_AArrayExpr:
		name = "array"
	case *pg.Node_RowExpr:
		name = "row"
	case *pg.Node_CoalesceExpr:
		name = "coalesce"
	case *pg.Node_GroupingFunc:
		name = "grouping"
	case *pg.Node_MinMaxExpr:
		name = strings.ToLower(strings.TrimPrefix(e.MinMaxExpr.Op.String(), "IS_"))
	case *pg.Node_SqlvalueFunction:
		name = niladicName(e.SqlvalueFunction)
	}
	return name, name != ""
}

func subqueryName(link *pg.SubLink) string {
	if link.SubLinkType != pg.SubLinkType_EXPR_SUBLINK {
		return map[pg.SubLinkType]string{pg.SubLinkType_EXISTS_SUBLINK: "exists", pg.SubLinkType_ARRAY_SUBLINK: "array"}[link.SubLinkType]
	}
	first := link.Subselect.GetSelectStmt()
	for first.Larg != nil {
		first = first.Larg
	}
	if len(first.TargetList) == 0 {
		return "column1"
	}
	target := first.TargetList[0].GetResTarget()
	return cmp.Or(target.Name, resultName(target.Val))
}
