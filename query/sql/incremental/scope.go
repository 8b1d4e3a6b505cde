package incremental

import (
	"slices"

	"dossier/query/sql/syntax"
)

// A name that is given a wrong variable would give a wrong result, while one that is given none only makes a view slower.
// So unlike lineage, which joins every meaning that a name could have, this gives up on a name that is in any doubt.

type column struct {
	name string // folded; "" if DuckDB makes one up
	*variable
}

// relation is a table, a join or a query.
type relation struct {
	operator
	columns []column
	// open says that it may have columns that are not listed, so that their positions are not known either.
	open bool
	// correlation is set for a subquery whose WHERE equates its own columns with those of the query around it.
	correlation *correlation
}

// correlation is a subquery's FROM, and pairs of an outer and an inner variable. Whatever the subquery does after its WHERE, it does for one outer row.
type correlation struct {
	from  operator
	pairs [][2]*variable
}

// find takes a name that is unique, as DuckDB does.
func find(columns []column, name string) (_ *variable, found bool) {
	matching := slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return c.name != name })
	if len(matching) == 1 {
		return matching[0].variable, true
	}
	return nil, len(matching) > 0
}

// scope is what the names in one SELECT can mean.
type scope struct {
	// outer is the query around a subquery, or the tables to the left of a lateral one.
	outer *scope
	ctes  *cte
	from  relation
	named map[string]relation
	// selected has the select list so far, and aliases all its names.
	selected []column
	aliases  []string
	// selectsMore says that the select list may have columns that are not known.
	selectsMore bool
}

// cte is a name from WITH. Each sees the earlier ones.
type cte struct {
	name       string
	definition syntax.Node
	earlier    *cte
}

func (c *cte) find(name string) *cte {
	for c != nil && c.name != name {
		c = c.earlier
	}
	return c
}

// column resolves a name among the scope's own tables. If it is not sure, the name may be an alias, or the outer query's.
func (s *scope) column(e syntax.Node) (_ *variable, sure bool) {
	names := e.Names("column_names")
	if len(names) == 0 {
		return nil, true
	}
	if table, found := s.named[names[0]]; found && len(names) == 2 {
		v, _ := find(table.columns, names[1])
		return v, true
	}
	v, found := find(s.from.columns, names[0])
	if len(names) > 1 {
		return nil, found || len(names) > 2
	}
	return v, found
}

// outerColumn resolves a name that can only be the outer query's.
func (s *scope) outerColumn(e syntax.Node) *variable {
	names := e.Names("column_names")
	if _, sure := s.column(e); sure || s.outer == nil || slices.Contains(s.aliases, names[0]) {
		return nil
	}
	hasMadeUpNames := slices.ContainsFunc(s.from.columns, func(c column) bool { return c.name == "" })
	if _, isTable := s.named[names[0]]; isTable || (len(names) == 1 && (s.from.open || hasMadeUpNames)) {
		return nil
	}
	v, _ := s.outer.column(e)
	return v
}
