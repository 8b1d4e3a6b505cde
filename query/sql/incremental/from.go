package incremental

import (
	"cmp"
	"slices"

	"dossier/model"
	"dossier/query/sql/syntax"
)

// from binds a FROM clause, and names its tables in the scope.
func (b *binder) from(ref syntax.Node, s *scope) (r relation) {
	alias := ref.Text("alias")
	switch ref.Text("type") {
	case "JOIN":
		return b.join(ref, s)
	case "BASE_TABLE":
		r, alias = b.table(ref, s), cmp.Or(alias, ref.Text("table_name"))
	case "SUBQUERY":
		r = b.query(ref.Child("subquery").Child("node"), s.ctes, s)
	case "EMPTY":
		return relation{operator: literal{}}
	case "TABLE_FUNCTION", "EXPRESSION_LIST":
		r = relation{operator: b.subqueries(literal{}, []any{ref["function"], ref["values"]}, s), open: true}
		alias = cmp.Or(alias, ref.Child("function").Function())
	default:
		return b.giveUp("it has a " + ref.Text("type"))
	}
	r = renamed(r, ref.Names("column_name_alias"))
	if _, taken := s.named[model.Fold(alias)]; taken && alias != "" {
		return b.giveUp("two of its tables are called " + alias + "; give one another name")
	}
	s.named[model.Fold(alias)] = r
	return r
}

// renamed gives a query's columns the names by which an outer one knows them.
func renamed(r relation, names []string) relation {
	if r.open && names != nil {
		r.columns = make([]column, len(names))
	}
	r.columns = slices.Clone(r.columns)
	for i := range min(len(names), len(r.columns)) {
		r.columns[i].name = names[i]
	}
	// DuckDB numbers a name that repeats, and may then have to renumber a later one such as id_1.
	repeats := false
	for i, c := range r.columns {
		_, isRepeat := find(r.columns[:i], c.name)
		if isRepeat || (repeats && syntax.IsNumbered(c.name)) {
			r.columns[i].name, repeats = "", true
		}
	}
	return r
}

func (b *binder) table(ref syntax.Node, s *scope) (r relation) {
	name := syntax.RelationName(ref)
	if c := s.ctes.find(name); c != nil && len(ref.Child("qualified_name").List("path")) == 1 {
		return renamed(b.query(c.definition.Child("query_node"), c.earlier, nil), c.definition.Names("aliases"))
	}
	t, history := b.model.Read(name)
	switch {
	case history:
		return relation{operator: &scan{name: model.HistoryPrefix + t.Name, table: t}, open: true}
	case !t.IsStored():
		return b.view(t)
	}
	stored := &scan{name: t.Name, table: t, columns: map[*variable]*model.Column{}}
	var key []*variable
	for _, c := range t.Columns {
		if c.Drop {
			continue
		}
		v := &variable{c.Type}
		stored.columns[v] = c
		r.columns = append(r.columns, column{model.Fold(c.Name), v})
		if slices.ContainsFunc(t.Key, func(name string) bool { return model.SameName(name, c.Name) }) {
			key = append(key, v)
		}
	}
	b.inner = append(b.inner, key)
	r.operator = stored
	return r
}

// view binds a view's own SQL, and gives it the columns that the model has for it.
func (b *binder) view(t *model.Table) relation {
	bound := renamed(b.query(b.queries[t].Tree, nil, nil), nil)
	r := relation{operator: bound.operator}
	for _, c := range t.Columns {
		v, _ := find(bound.columns, model.Fold(c.Name))
		if v != nil && !sameEncoding(v.Type, c.Type) {
			v = nil
		}
		r.columns = append(r.columns, column{model.Fold(c.Name), v})
	}
	return r
}

func (b *binder) join(ref syntax.Node, s *scope) relation {
	first := b.from(ref.Child("left"), s)
	s.from = first // for a lateral subquery
	second := b.from(ref.Child("right"), s)
	r := relation{columns: slices.Concat(first.columns, second.columns), open: first.open || second.open}
	s.from = r

	how, kind := ref.Text("join_type"), ref.Text("ref_type")
	j := &join{sides: [2]operator{first.operator, second.operator}}
	switch {
	case !slices.Contains([]string{"REGULAR", "CROSS", "NATURAL", "ASOF"}, kind):
		return b.giveUp("it has a " + kind + " join")
	case how == "LEFT" || how == "SEMI" || how == "ANTI" || (how == "INNER" && (kind == "ASOF" || second.correlation != nil)):
		j.kind = leftJoin
	case how == "INNER":
	case kind == "ASOF" || second.correlation != nil || (how != "RIGHT" && how != "FULL"):
		return b.giveUp("it has a " + how + " join of a kind that compares all rows")
	case how == "RIGHT":
		j.kind, j.sides = leftJoin, [2]operator{second.operator, first.operator}
	default:
		j.kind = fullJoin
	}
	using := b.usingColumns(ref, first, second)
	for i, name := range using {
		x, _ := find(first.columns, name)
		y, _ := find(second.columns, name)
		v := x
		if how == "RIGHT" {
			v = y
		}
		if kind != "ASOF" || i < len(using)-1 { // the last column of an ASOF join is not an equality
			if merged := b.equate(j, x, y); how == "FULL" {
				v = merged
			}
		}
		if at := slices.IndexFunc(first.columns, func(c column) bool { return c.name == name }); at >= 0 {
			if _, unique := find(first.columns, name); x == nil || y == nil || !unique || !sameEncoding(x.Type, y.Type) {
				v = nil
			}
			r.columns[at].variable = v
		} else {
			return b.giveUp("its USING names a column that cannot be told; join with ON")
		}
	}
	for _, e := range conjuncts(ref.Child("condition")) {
		if e.Text("type") == "COMPARE_EQUAL" {
			b.equate(j, b.variable(e.Child("left"), s), b.variable(e.Child("right"), s))
		}
	}
	if second.correlation != nil {
		j = correlate(first.operator, second.correlation)
	}
	r.columns = r.columns[:len(first.columns)]
	for _, c := range second.columns {
		if how != "SEMI" && how != "ANTI" && !slices.Contains(using, c.name) {
			r.columns = append(r.columns, c)
		}
	}
	r.operator = b.subqueries(j, ref["condition"], s)
	return r
}

func (b *binder) usingColumns(ref syntax.Node, first, second relation) []string {
	using := ref.Names("using_columns")
	if ref.Text("ref_type") != "NATURAL" {
		return using
	}
	for _, c := range first.columns {
		if _, shared := find(second.columns, c.name); shared {
			using = append(using, c.name)
		}
	}
	if first.open || second.open || slices.ContainsFunc(slices.Concat(first.columns, second.columns), func(c column) bool { return c.name == "" }) {
		b.giveUp("the columns of its NATURAL join cannot be told; join with USING")
	}
	return using
}

func (b *binder) equate(j *join, x, y *variable) *variable {
	merged := j.equate(x, y)
	if merged != nil {
		b.merged[[2]*variable{x, y}], b.merged[[2]*variable{y, x}] = merged, merged
		var all []*variable
		for _, e := range j.equal {
			all = append(all, e.merged)
		}
		b.inner = append(b.inner, all)
	}
	return merged
}

// subqueries joins each subquery in some expressions to the rows that they are evaluated for.
func (b *binder) subqueries(rows operator, expressions any, s *scope) operator {
	syntax.Walk(expressions, func(e syntax.Node) bool {
		if e.Text("class") == "SUBQUERY" {
			rows = b.subquery(rows, e, s, nil)
		}
		return e["subquery"] == nil
	})
	return rows
}

// subquery takes the variable that the subquery's one column must equal, if there is one.
func (b *binder) subquery(rows operator, e syntax.Node, s *scope, equals *variable) operator {
	rows = b.subqueries(rows, e["child"], s)
	// An aggregate or a window on the left of IN belongs to the outer query, whose own walk stops at the subquery.
	syntax.Walk(e["child"], func(inner syntax.Node) bool {
		if inner.IsAggregate() || inner.Text("class") == "WINDOW" {
			b.giveUp("it compares " + inner.Function() + " with the rows of a subquery")
		}
		return inner["subquery"] == nil
	})
	r := b.query(e.Child("subquery").Child("node"), s.ctes, s)
	if r.correlation != nil {
		return correlate(rows, r.correlation)
	}
	j := &join{kind: leftJoin, sides: [2]operator{rows, r.operator}}
	if len(r.columns) == 1 && !r.open {
		j.equate(equals, r.columns[0].variable)
	}
	return j
}

func correlate(rows operator, c *correlation) *join {
	j := &join{kind: leftJoin, sides: [2]operator{rows, c.from}}
	for _, pair := range c.pairs {
		j.equate(pair[0], pair[1])
	}
	return j
}
