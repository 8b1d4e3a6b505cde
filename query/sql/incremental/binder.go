package incremental

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"dossier/model"
	"dossier/query/sql/syntax"
)

// Each use of a view or a WITH name is bound afresh, so a few lines of SQL could otherwise make a vast tree.
const mostQueries = 500

// binder turns a parse tree into operators.
type binder struct {
	model   *model.Model
	queries map[*model.Table]*syntax.Query
	bound   int
	// obstacle is the first part of the SQL that it cannot follow. The operators are then of no use.
	obstacle string
	// merged has the variable of coalesce(a, b), for each a = b of a full join.
	merged map[[2]*variable]*variable
	// inner has sets of variables that rows may be sliced by, although the result lacks them.
	inner [][]*variable
	// ranks says that a window or a DISTINCT ON picks among rows, and so may decide a tie differently each time.
	ranks bool
}

func (b *binder) giveUp(obstacle string) relation {
	b.obstacle = cmp.Or(b.obstacle, obstacle)
	return relation{operator: literal{}}
}

func (b *binder) query(n syntax.Node, ctes *cte, outer *scope) (r relation) {
	b.bound++
	if b.bound > mostQueries {
		return b.giveUp("it has more than " + strconv.Itoa(mostQueries) + " subqueries")
	}
	for _, entry := range n.Child("cte_map").Children("map") {
		ctes = &cte{model.Fold(entry.Text("key")), entry.Child("value"), ctes}
	}
	s := &scope{outer: outer, ctes: ctes, named: map[string]relation{}}
	switch n.Text("type") {
	case "SELECT_NODE":
		r = b.selection(n, s)
	case "SET_OPERATION_NODE":
		r = b.setOperation(n, s)
	default:
		return b.giveUp("it is recursive")
	}
	for _, modifier := range n.Children("modifiers") {
		targets := modifier.Children("distinct_on_targets")
		switch kind := modifier.Text("type"); {
		case strings.HasPrefix(kind, "LIMIT"):
			r.operator = b.group(r.operator, nil, "its LIMIT takes rows from the whole result")
		case len(targets) > 0:
			b.ranks = true
			r.operator = b.group(r.operator, b.terms(targets, s, b.unambiguous), "its DISTINCT ON"+isComputed)
		case kind == "DISTINCT_MODIFIER":
			r.operator = b.group(r.operator, variablesOf(r.columns), "its DISTINCT"+isComputed)
		}
	}
	return r
}

func variablesOf(columns []column) (vars []*variable) {
	for _, c := range columns {
		if c.variable != nil {
			vars = append(vars, c.variable)
		}
	}
	return vars
}

func (b *binder) group(input operator, by []*variable, obstacle string) operator {
	by = slices.DeleteFunc(by, func(v *variable) bool { return v == nil })
	b.inner = append(b.inner, by)
	return &grouping{input, by, obstacle}
}

func (b *binder) setOperation(n syntax.Node, s *scope) (r relation) {
	u := &union{sources: map[*variable][]*variable{}, all: n["setop_all"] == true && strings.HasPrefix(n.Text("setop_type"), "UNION")}
	byName := n.Text("setop_type") == "UNION_BY_NAME"
	var branches []relation
	for i, child := range n.Children("children") {
		branch := b.query(child, s.ctes, nil)
		if branch.open || (i > 0 && !byName && len(branch.columns) != len(r.columns)) {
			return b.giveUp("the columns of a branch of its " + n.Text("setop_type") + " cannot be told; name each one")
		}
		branches, u.branches = append(branches, branch), append(u.branches, branch.operator)
		for _, c := range branch.columns {
			if _, found := find(r.columns, c.name); i == 0 || (byName && !found) {
				r.columns = append(r.columns, column{name: c.name})
			}
		}
	}
	for i, c := range r.columns {
		var sources []*variable
		for _, branch := range branches {
			v, _ := find(branch.columns, c.name)
			if !byName {
				v = branch.columns[i].variable
			}
			if v != nil && (sources == nil || sameEncoding(v.Type, sources[0].Type)) {
				sources = append(sources, v)
			}
		}
		if len(sources) == len(branches) && (c.name != "" || !byName) {
			r.columns[i].variable = &variable{sources[0].Type}
			u.sources[r.columns[i].variable] = sources
		}
	}
	b.inner = append(b.inner, variablesOf(r.columns))
	s.selected, r.operator = r.columns, u
	r.operator = b.subqueries(r.operator, n["modifiers"], s)
	return r
}

// selection follows the order in which SQL evaluates: FROM, WHERE, GROUP BY and windows. Subqueries are joined to the FROM, wherever they stand.
func (b *binder) selection(n syntax.Node, s *scope) (r relation) {
	s.from = b.from(n.Child("from_table"), s)
	for _, e := range n.Children("select_list") {
		s.aliases = append(s.aliases, model.Fold(e.Text("alias")))
	}
	s.selectsMore = b.selectList(n, s)
	r = relation{operator: s.from.operator, columns: s.selected, open: s.selectsMore}

	var pairs [][2]*variable
	var filters []any
	for _, e := range conjuncts(n.Child("where_clause")) {
		if e.Text("subquery_type") == "ANY" && e.Text("comparison_type") == "COMPARE_EQUAL" {
			// Only here does it not matter whether a = ANY (…) is false or null, which all the subquery's rows decide.
			r.operator = b.subquery(r.operator, e, s, b.variable(e.Child("child"), s))
			continue
		}
		filters = append(filters, e)
		if e.Text("type") == "COMPARE_EQUAL" {
			x, y := e.Child("left"), e.Child("right")
			pushDown(r.operator, b.variable(x, s), b.variable(y, s))
			pairs = append(pairs, [2]*variable{s.outerColumn(x), b.variable(y, s)}, [2]*variable{s.outerColumn(y), b.variable(x, s)})
		}
	}
	clauses := []any{filters, n["select_list"], n["group_expressions"], n["having"], n["qualify"], n["modifiers"]}
	r.operator = b.subqueries(r.operator, clauses, s)
	pairs = slices.DeleteFunc(pairs, func(pair [2]*variable) bool { return pair[0] == nil || pair[1] == nil })
	if len(pairs) > 0 {
		r.correlation = &correlation{r.operator, pairs}
	}

	aggregates := n["having"] != nil || len(n.List("group_expressions")) > 0
	var windows []syntax.Node
	syntax.Walk(clauses, func(e syntax.Node) bool {
		if e.IsAggregate() {
			aggregates = true
			b.checkAggregate(e, s)
		} else if e.Text("class") == "WINDOW" {
			windows = append(windows, e)
		}
		return e["subquery"] == nil
	})
	if n.Text("aggregate_handling") != "STANDARD_HANDLING" { // GROUP BY ALL
		r.operator = b.group(r.operator, variablesOf(r.columns), groupObstacle)
	} else if aggregates {
		r.operator = b.groupBy(r.operator, n, s)
	}
	for _, window := range windows {
		b.ranks = true
		var by []*variable
		for _, e := range window.Children("partitions") {
			by = append(by, b.unambiguous(e, s))
		}
		r.operator = b.group(r.operator, by, "its window for "+window.Function()+" is not partitioned by a column as it is stored")
	}
	return r
}

const (
	isComputed    = " has only computed columns; compute them in a materialised view of their own"
	groupObstacle = "its GROUP BY" + isComputed
)

// selectList reports whether the result may have further columns. One of those may take the name of a later column, which therefore gets no variable.
func (b *binder) selectList(n syntax.Node, s *scope) (open bool) {
	for _, e := range n.Children("select_list") {
		if e.Text("class") == "STAR" {
			start := len(s.selected)
			open = b.star(e, s) || open
			for i := start; open && i < len(s.selected); i++ {
				s.selected[i].variable = nil
			}
			continue
		}
		c := column{model.Fold(e.Text("alias")), b.variable(e, s)}
		if names := e.Names("column_names"); c.name == "" && len(names) > 0 {
			c.name = names[len(names)-1]
		}
		if open {
			c.variable = nil
		}
		s.selected = append(s.selected, c)
		syntax.Walk(e, func(inner syntax.Node) bool {
			if inner["columns"] == true {
				b.giveUp(columnsObstacle)
			}
			open = open || inner.Function() == "unnest" // it makes a column of each field of a struct
			return inner["subquery"] == nil
		})
	}
	return open
}

const columnsObstacle = "it chooses columns by a pattern; name each one"

func (b *binder) star(e syntax.Node, s *scope) (open bool) {
	from := s.from
	if name := model.Fold(e.Text("relation_name")); name != "" {
		from = s.named[name]
		from.open = from.open || from.operator == nil // the name is a struct's
	}
	if e["columns"] == true || e["expr"] != nil || len(e.List("qualified_exclude_list")) > 0 {
		b.giveUp(columnsObstacle)
	}
	for _, c := range from.columns {
		if slices.Contains(e.Names("exclude_list"), c.name) {
			continue
		}
		for _, entry := range e.Children("replace_list") {
			if model.Fold(entry.Text("key")) == c.name {
				c.variable = nil
			}
		}
		for _, entry := range e.Children("rename_list") {
			if entry.Child("key").Text("table") != "" {
				b.giveUp(columnsObstacle)
			} else if model.Fold(entry.Child("key").Text("column")) == c.name {
				c.name = model.Fold(entry.Text("value"))
				break
			}
		}
		s.selected = append(s.selected, c)
	}
	return from.open
}

// groupBy keeps the variables that are in every grouping set, since ROLLUP and CUBE add up over the others.
func (b *binder) groupBy(input operator, n syntax.Node, s *scope) operator {
	by := b.terms(n.Children("group_expressions"), s, b.variable)
	if len(by) == 0 {
		return b.group(input, nil, "it aggregates all its rows, with no GROUP BY")
	}
	obstacle := groupObstacle
	for _, set := range n.List("group_sets") {
		for i := range by {
			if members, _ := set.([]any); !slices.Contains(members, any(float64(i))) {
				by[i], obstacle = nil, "its ROLLUP, CUBE or GROUPING SETS add up over all rows; leave that total to a view that is not materialised"
			}
		}
	}
	return b.group(input, by, obstacle)
}

// checkAggregate refuses one that may read only the outer query's columns, since SQL then has it aggregate that query's rows.
func (b *binder) checkAggregate(e syntax.Node, s *scope) {
	var own, mayBeOuter bool
	syntax.Walk(e, func(inner syntax.Node) bool {
		if inner.Text("class") == "COLUMN_REF" {
			_, sure := s.column(inner)
			own, mayBeOuter = own || sure, s.outer != nil
		}
		return true
	})
	if mayBeOuter && !own {
		b.giveUp("a subquery calls " + e.Function() + " on a column of the query around it")
	}
}

// terms are of GROUP BY or DISTINCT ON, where a number stands for a selected column.
func (b *binder) terms(terms []syntax.Node, s *scope, resolve func(syntax.Node, *scope) *variable) (vars []*variable) {
	for _, e := range terms {
		v := resolve(e, s)
		position, _ := strconv.Atoi(e.Child("literal").Text("text"))
		if e.Child("literal").Text("kind") == "INTEGER" && position > 0 && position <= len(s.selected) && !s.selectsMore {
			v = s.selected[position-1].variable
		}
		vars = append(vars, v)
	}
	return vars
}

// variable gives an expression's, if it only passes a stored column on. A table's column comes before an alias of the same name.
func (b *binder) variable(e syntax.Node, s *scope) *variable {
	if parts := e.Children("children"); e.Text("type") == "OPERATOR_COALESCE" {
		v := b.variable(parts[0], s)
		for _, part := range parts[1:] {
			v = b.merged[[2]*variable{v, b.variable(part, s)}]
		}
		return v
	}
	v, sure := s.column(e)
	if names := e.Names("column_names"); !sure && len(names) == 1 && !s.from.open {
		v, _ = find(s.selected, names[0])
	}
	return v
}

// unambiguous is variable for the clauses in which an alias may come before a table's column.
func (b *binder) unambiguous(e syntax.Node, s *scope) *variable {
	v := b.variable(e, s)
	if names := e.Names("column_names"); len(names) == 1 {
		if selected, found := find(s.selected, names[0]); found && selected != v {
			return nil
		}
	}
	return v
}

func conjuncts(e syntax.Node) (all []syntax.Node) {
	if e.Text("type") != "CONJUNCTION_AND" {
		return []syntax.Node{e}
	}
	for _, child := range e.Children("children") {
		all = append(all, conjuncts(child)...)
	}
	return all
}
