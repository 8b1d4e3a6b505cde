package syntax

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"dossier/model"
)

// Lineage decides which of a view's columns are PII, so it may name too many origins but never too few. It follows the parser's tree:
//
//  1. Each table in FROM becomes a relation, whose columns each have themselves as their origin.
//  2. An expression has the origins of every column that one of its names could mean.
//  3. The select list gives the result's columns. Whatever chooses, groups, orders or multiplies rows adds to its conditions.
//  4. If the SQL has a form that is not handled, or the columns found are not those that DuckDB gives, everything depends on all that is read.
//
// In SELECT upper(name) AS n FROM party WHERE born > '2000-01-01', n comes from party.name. The conditions are party.born and party's rows.

// origins is the stored columns on which something depends.
type origins []model.Origin

// union removes duplicates, so that the sets stay small however often a query repeats itself.
func union(sets ...origins) origins {
	all := slices.Concat(sets...)
	slices.SortFunc(all, func(a, b model.Origin) int {
		return cmp.Or(cmp.Compare(a.Relation, b.Relation), cmp.Compare(a.Column, b.Column))
	})
	return slices.Compact(all)
}

type column struct {
	name string // folded; "" if DuckDB makes one up
	from origins
}

// relation is a table, a subquery or a join, as far as lineage goes.
type relation struct {
	columns    []column
	conditions origins
	// open says that it has more columns, which depend on nothing but its conditions.
	open bool
}

func (r relation) whole() (all origins) {
	for _, c := range r.columns {
		all = union(all, c.from)
	}
	return all
}

// autoNamed has the columns for which DuckDB makes up a name: those without one, and those that repeat one. Any name may refer to them.
func (r relation) autoNamed() (found relation) {
	for i, c := range r.columns {
		if c.name == "" || slices.ContainsFunc(r.columns[:i], func(earlier column) bool { return earlier.name == c.name }) {
			found.columns = append(found.columns, c)
		}
	}
	return found
}

func (r relation) renamed(names []string) relation {
	r.columns = slices.Clone(r.columns)
	for i, name := range names {
		if i < len(r.columns) {
			r.columns[i].name = name
		} else {
			r.columns = append(r.columns, column{name, r.conditions})
		}
	}
	return r
}

// Lineage says what a query's columns and rows depend on. It may name too much, and never too little.
type Lineage struct {
	// Columns go with the names that were given.
	Columns    [][]model.Origin
	Conditions []model.Origin
}

// Trace works out the query's lineage. It takes the names of the result's columns, and a way to find the columns of a relation.
func (q *Query) Trace(names []string, columnsOf func(relation string) (spelled string, columns []string)) Lineage {
	t := &tracer{columnsOf: columnsOf}
	r := t.query(q.Tree, &scope{})
	sameName := func(c column, name string) bool { return c.name == "" || c.name == model.Fold(name) }
	if t.gaveUp || !slices.EqualFunc(r.columns, names, sameName) {
		r = relation{}
		for _, name := range q.Reads {
			read := t.stored(name)
			r.conditions = union(r.conditions, read.conditions, read.whole())
		}
		r = r.renamed(names)
	}
	l := Lineage{Conditions: r.conditions}
	for _, c := range r.columns {
		l.Columns = append(l.Columns, c.from)
	}
	return l
}

type tracer struct {
	columnsOf func(string) (string, []string)
	// gaveUp says that step 4 applies.
	gaveUp bool
}

func (t *tracer) stored(name string) (r relation) {
	spelled, columns := t.columnsOf(name)
	r.open = columns == nil
	if !r.open {
		r.conditions = origins{{Relation: spelled, Column: model.Presence}}
	}
	for _, c := range columns {
		r.columns = append(r.columns, column{model.Fold(c), origins{{Relation: spelled, Column: c}}})
	}
	return r
}

func (t *tracer) query(n Node, outer *scope) (r relation) {
	s := &scope{outer: outer, ctes: map[string]relation{}}
	for _, entry := range n.Child("cte_map").List("map") {
		cte := AsNode(entry).Child("value")
		s.ctes[model.Fold(AsNode(entry).Text("key"))] = t.query(cte.Child("query_node"), s).renamed(cte.Names("aliases"))
	}
	switch n.Text("type") {
	case "SELECT_NODE":
		r = t.selection(n, s)
	case "SET_OPERATION_NODE":
		r = t.setOperation(n, s)
	default:
		t.gaveUp = true
	}
	for _, item := range n.List("modifiers") {
		modifier := AsNode(item)
		if modifier.Text("type") == "DISTINCT_MODIFIER" && len(modifier.List("distinct_on_targets")) == 0 {
			r.conditions = union(r.conditions, r.whole())
		}
		terms := modifier.List("distinct_on_targets")
		for _, order := range modifier.List("orders") {
			terms = append(terms, AsNode(order)["expression"])
		}
		r.conditions = union(r.conditions, t.terms(terms, s), t.expression([]any{modifier["limit"], modifier["offset"]}, s))
	}
	return r
}

func (t *tracer) setOperation(n Node, s *scope) (r relation) {
	for i, child := range n.List("children") {
		part := t.query(AsNode(child), s)
		if i == 0 {
			r.columns = slices.Clone(part.columns)
		}
		r.conditions = union(r.conditions, part.conditions)
		if len(part.columns) != len(r.columns) || n.Text("setop_type") == "UNION_BY_NAME" {
			t.gaveUp = true
			return r
		}
		for i, c := range part.columns {
			r.columns[i].from = union(r.columns[i].from, c.from)
		}
	}
	s.selected = r.columns
	if n.Text("setop_type") != "UNION" || n["setop_all"] != true {
		r.conditions = union(r.conditions, r.whole())
	}
	return r
}

func (t *tracer) selection(n Node, s *scope) (r relation) {
	from, grouped := t.from(n.Child("from_table"), s), origins{}
	for _, item := range n.List("select_list") {
		e := AsNode(item)
		if e.Text("class") == "STAR" {
			s.selected = append(s.selected, t.star(e, from, s)...)
			grouped = union(grouped, relation{columns: s.selected}.whole())
			continue
		}
		c := column{model.Fold(e.Text("alias")), t.expression(item, s)}
		if names := e.Names("column_names"); c.name == "" && len(names) > 0 {
			c.name = names[len(names)-1]
		}
		s.selected = append(s.selected, c)
		if !e.IsAggregate() {
			grouped = union(grouped, c.from)
		}
	}
	r.columns = s.selected
	groups := t.terms(n.List("group_expressions"), s)
	filters := t.expression([]any{n["where_clause"], n["having"], n["qualify"]}, s)
	r.conditions = union(from.conditions, groups, filters, s.multipliers)
	if n.Text("aggregate_handling") != "STANDARD_HANDLING" { // GROUP BY ALL
		r.conditions = union(r.conditions, grouped)
	}
	return r
}

func (t *tracer) star(e Node, from relation, s *scope) (columns []column) {
	if alias := model.Fold(e.Text("relation_name")); alias != "" {
		found := s.named(alias)
		t.gaveUp = t.gaveUp || len(found) != 1
		if len(found) == 1 {
			from = found[0]
		}
	}
	t.gaveUp = t.gaveUp || from.open || e["columns"] == true || e["expr"] != nil || len(e.List("rename_list"))+len(e.List("qualified_exclude_list")) > 0
	t.gaveUp = t.gaveUp || (from.autoNamed().columns != nil && len(e.List("exclude_list"))+len(e.List("replace_list")) > 0)
	for _, c := range from.columns {
		for _, entry := range e.List("replace_list") {
			if model.Fold(AsNode(entry).Text("key")) == c.name {
				c.from = t.expression(AsNode(entry)["value"], s)
			}
		}
		if !slices.Contains(e.Names("exclude_list"), c.name) {
			columns = append(columns, c)
		}
	}
	return columns
}

// terms are of GROUP BY or ORDER BY, where a number stands for a selected column.
func (t *tracer) terms(terms []any, s *scope) (all origins) {
	for _, term := range terms {
		e := AsNode(term)
		for e.Text("class") == "COLLATE" {
			e = e.Child("child")
		}
		if position, _ := strconv.Atoi(e.Child("literal").Text("text")); position > 0 && position <= len(s.selected) {
			all = union(all, s.selected[position-1].from)
		}
		all = union(all, t.expression(term, s))
	}
	return all
}

func (t *tracer) expression(value any, s *scope) (all origins) {
	if list, ok := value.([]any); ok {
		for _, item := range list {
			all = union(all, t.expression(item, s))
		}
		return all
	}
	e := AsNode(value)
	switch e.Text("class") {
	case "COLUMN_REF":
		names := e.Names("column_names")
		found, known := s.resolve(names)
		t.gaveUp = t.gaveUp || (!known && !s.inLambda && !slices.Contains(Niladic, names[0]))
		return found
	case "SUBQUERY":
		r := t.query(e.Child("subquery").Child("node"), s)
		if e.Text("subquery_type") != "EXISTS" {
			all = r.whole()
		}
		return union(all, r.conditions, t.expression(e["child"], s))
	case "LAMBDA":
		defer func(before bool) { s.inLambda = before }(s.inLambda)
		s.inLambda = true
	case "STAR", "POSITIONAL_REFERENCE":
		t.gaveUp = true
	}
	for _, key := range slices.Sorted(maps.Keys(e)) {
		all = union(all, t.expression(e[key], s))
	}
	if name := e.Function(); e["qualified_name"] != nil && name != "" {
		// In surname.upper(), the parser takes the column for a schema.
		if path := e.Child("qualified_name").Names("path"); len(path) > 1 {
			found, _ := s.resolve(path[:len(path)-1])
			all = union(all, found)
		}
		if slices.Contains(rowMakers, name) {
			s.multipliers = union(s.multipliers, all)
		}
	}
	return all
}

// Functions that give several rows for one.
var rowMakers = []string{"unnest", "unlist", "generate_subscripts", "regexp_split_to_table"}
