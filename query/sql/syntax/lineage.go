package syntax

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"dossier/model"
)

// flow is the columns on which something depends.
type flow []model.Origin

// union keeps flows small, however often a query repeats itself.
func union(flows ...flow) flow {
	all := slices.Concat(flows...)
	slices.SortFunc(all, func(a, b model.Origin) int {
		return cmp.Or(cmp.Compare(a.Relation, b.Relation), cmp.Compare(a.Column, b.Column))
	})
	return slices.Compact(all)
}

type column struct {
	name string // folded; "" if DuckDB makes one up
	from flow
}

// relation is a table, a subquery or a join, as far as lineage goes.
type relation struct {
	columns    []column
	conditions flow
	// open says that it has more columns, which depend on nothing but its conditions.
	open bool
}

func (r relation) whole() (all flow) {
	for _, c := range r.columns {
		all = union(all, c.from)
	}
	return all
}

// madeUp has the columns that DuckDB names itself, and so that any name may mean: those without a name, and those that share one.
func (r relation) madeUp() (found relation) {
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

// Trace takes the names of the query's columns, and a way to find those of a relation. Where it cannot follow the SQL, everything depends on all that is read.
func (q *Query) Trace(names []string, columnsOf func(relation string) (spelled string, columns []string)) Lineage {
	t := &tracer{columnsOf: columnsOf}
	r := t.query(q.tree, &scope{})
	if t.lost || len(r.columns) != len(names) || !slices.EqualFunc(r.columns, names, func(c column, name string) bool { return c.name == "" || c.name == model.Fold(name) }) {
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
	lost      bool
}

func (t *tracer) stored(name string) (r relation) {
	spelled, columns := t.columnsOf(name)
	r.open = columns == nil
	if !r.open {
		r.conditions = flow{{Relation: spelled, Column: model.Presence}}
	}
	for _, c := range columns {
		r.columns = append(r.columns, column{model.Fold(c), flow{{Relation: spelled, Column: c}}})
	}
	return r
}

func (t *tracer) query(n node, outer *scope) (r relation) {
	s := &scope{outer: outer, ctes: map[string]relation{}}
	for _, entry := range n.child("cte_map").list("map") {
		cte := asNode(entry).child("value")
		s.ctes[model.Fold(asNode(entry).text("key"))] = t.query(cte.child("query_node"), s).renamed(cte.names("aliases"))
	}
	switch n.text("type") {
	case "SELECT_NODE":
		r = t.selection(n, s)
	case "SET_OPERATION_NODE":
		r = t.setOperation(n, s)
	default:
		t.lost = true
	}
	for _, item := range n.list("modifiers") {
		modifier := asNode(item)
		if modifier.text("type") == "DISTINCT_MODIFIER" && len(modifier.list("distinct_on_targets")) == 0 {
			r.conditions = union(r.conditions, r.whole())
		}
		terms := modifier.list("distinct_on_targets")
		for _, order := range modifier.list("orders") {
			terms = append(terms, asNode(order)["expression"])
		}
		r.conditions = union(r.conditions, t.terms(terms, s), t.expression([]any{modifier["limit"], modifier["offset"]}, s))
	}
	return r
}

func (t *tracer) setOperation(n node, s *scope) (r relation) {
	for i, child := range n.list("children") {
		part := t.query(asNode(child), s)
		if i == 0 {
			r.columns = slices.Clone(part.columns)
		}
		r.conditions = union(r.conditions, part.conditions)
		if len(part.columns) != len(r.columns) || n.text("setop_type") == "UNION_BY_NAME" {
			t.lost = true
			return r
		}
		for i, c := range part.columns {
			r.columns[i].from = union(r.columns[i].from, c.from)
		}
	}
	s.selected = r.columns
	if n.text("setop_type") != "UNION" || n["setop_all"] != true {
		r.conditions = union(r.conditions, r.whole())
	}
	return r
}

// GROUP BY ALL is taken to group by any other function.
var aggregates = []string{"any_value", "avg", "count", "list", "max", "median", "min", "string_agg", "sum"}

func (t *tracer) selection(n node, s *scope) (r relation) {
	from, grouped := t.from(n.child("from_table"), s), flow{}
	for _, item := range n.list("select_list") {
		e := asNode(item)
		if e.text("class") == "STAR" {
			s.selected = append(s.selected, t.star(e, from, s)...)
			grouped = union(grouped, relation{columns: s.selected}.whole())
			continue
		}
		c := column{model.Fold(e.text("alias")), t.expression(item, s)}
		if names := e.names("column_names"); c.name == "" && len(names) > 0 {
			c.name = names[len(names)-1]
		}
		s.selected = append(s.selected, c)
		if e.text("class") != "FUNCTION" || !slices.Contains(aggregates, model.Fold(e.text("function_name"))) {
			grouped = union(grouped, c.from)
		}
	}
	r.columns = s.selected
	r.conditions = union(from.conditions, t.terms(n.list("group_expressions"), s), t.expression([]any{n["where_clause"], n["having"], n["qualify"]}, s), s.multipliers)
	if n.text("aggregate_handling") != "STANDARD_HANDLING" { // GROUP BY ALL
		r.conditions = union(r.conditions, grouped)
	}
	return r
}

func (t *tracer) star(e node, from relation, s *scope) (columns []column) {
	if alias := model.Fold(e.text("relation_name")); alias != "" {
		found := s.named(alias)
		t.lost = t.lost || len(found) != 1
		if len(found) == 1 {
			from = found[0]
		}
	}
	t.lost = t.lost || from.open || e["columns"] == true || e["expr"] != nil || len(e.list("rename_list"))+len(e.list("qualified_exclude_list")) > 0
	t.lost = t.lost || (from.madeUp().columns != nil && len(e.list("exclude_list"))+len(e.list("replace_list")) > 0)
	for _, c := range from.columns {
		for _, entry := range e.list("replace_list") {
			if model.Fold(asNode(entry).text("key")) == c.name {
				c.from = t.expression(asNode(entry)["value"], s)
			}
		}
		if !slices.Contains(e.names("exclude_list"), c.name) {
			columns = append(columns, c)
		}
	}
	return columns
}

// terms are of GROUP BY or ORDER BY, where a number stands for a selected column.
func (t *tracer) terms(terms []any, s *scope) (all flow) {
	for _, term := range terms {
		e := asNode(term)
		for e.text("class") == "COLLATE" {
			e = e.child("child")
		}
		if place, _ := strconv.Atoi(e.child("literal").text("text")); place > 0 && place <= len(s.selected) {
			all = union(all, s.selected[place-1].from)
		}
		all = union(all, t.expression(term, s))
	}
	return all
}

// Words that the parser takes for columns.
var niladic = []string{"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp", "current_user", "session_user", "current_schema", "current_catalog"}

func (t *tracer) expression(value any, s *scope) (all flow) {
	if list, ok := value.([]any); ok {
		for _, item := range list {
			all = union(all, t.expression(item, s))
		}
		return all
	}
	e := asNode(value)
	switch e.text("class") {
	case "COLUMN_REF":
		names := e.names("column_names")
		found, known := s.resolve(names)
		t.lost = t.lost || (!known && !s.inLambda && !slices.Contains(niladic, names[0]))
		return found
	case "SUBQUERY":
		r := t.query(e.child("subquery").child("node"), s)
		if e.text("subquery_type") != "EXISTS" {
			all = r.whole()
		}
		return union(all, r.conditions, t.expression(e["child"], s))
	case "LAMBDA":
		defer func(before bool) { s.inLambda = before }(s.inLambda)
		s.inLambda = true
	case "STAR", "POSITIONAL_REFERENCE":
		t.lost = true
	}
	for _, key := range slices.Sorted(maps.Keys(e)) {
		all = union(all, t.expression(e[key], s))
	}
	if name := model.Fold(e.text("function_name")); e["qualified_name"] != nil && name != "" {
		// In surname.upper(), the parser takes the column for a schema.
		if path := e.child("qualified_name").names("path"); len(path) > 1 {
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
