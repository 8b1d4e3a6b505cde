package postgres

import (
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"dossier/query/sql/postgres/datum"
)

// keyOf is SQL that DuckDB compares, sorts and groups as PostgreSQL does the value.
func keyOf(v value) string {
	switch {
	case v.IsFree():
		return goCall("key", v.sql)
	case v.Kind == datum.Interval:
		return "epoch_us(" + v.sql + ")"
	case v.Kind == datum.Record && v.parts == nil:
		return "(CASE WHEN " + v.sql + " IS NOT NULL THEN " + structOf(mapped(valuesOf(v.fields()), keyOf)) + " END)"
	case v.Kind == datum.Record:
		return structOf(mapped(valuesOf(v.fields()), keyOf))
	case v.Element != nil:
		return eachElement(v, keyOf)
	case v.In(datum.JSON, datum.JSONB, datum.Void):
		fail(datum.NoFunction, "values of type %s cannot be compared, sorted or grouped; cast them to text", v.Spelled)
	}
	return v.sql
}

func needsKey(v value) bool { return keyOf(v) != v.sql }

var comparisons = []string{"=", "<>", "<", "<=", ">", ">="}

// comparedAs is the kind to which PostgreSQL's choice of an operator brings two values.
func (t *translator) comparedAs(a, b value) *datum.Kind {
	either := func(kinds ...*datum.Kind) bool { return a.In(kinds...) || b.In(kinds...) }
	switch {
	case a.Kind == b.Kind || either(datum.Unknown):
		if k := t.commonKind(a, b); !k.IsReference() {
			return k
		}
		return datum.OID
	case either(datum.Float4) && a.Category == b.Category:
		return datum.Float8
	case either(datum.Bpchar) && either(datum.Varchar):
		return datum.Bpchar
	case isImplicit(a.Kind, datum.Text) && isImplicit(b.Kind, datum.Text):
		return datum.Text
	case either(datum.Time) && either(datum.Interval):
		return datum.Interval
	case a.Category != b.Category, a.Element != b.Element, !isImplicit(a.Kind, b.Kind) && !isImplicit(b.Kind, a.Kind):
		fail(datum.NoFunction, "%s cannot be compared with %s; cast one of them", a.Spelled, b.Spelled)
	}
	return t.commonKind(a, b)
}

// keys gives the SQL by which two values are compared.
func (t *translator) keys(a, b value) (left, right string) {
	k := t.comparedAs(a, b)
	if k == datum.Record {
		refuse("that comparison of rows", "compare their fields")
	}
	a, b = t.coerce(a, k), t.coerce(b, k)
	if k == datum.Numeric {
		a, b = standInForComparison(a, b), standInForComparison(b, a)
		common := commonNumeric([]value{a, b})
		a, b = represented(a, common), represented(b, common)
	}
	return keyOf(a), keyOf(b)
}

// compare takes one of comparisons, or IS DISTINCT FROM.
func (t *translator) compare(operator string, a, b value) value {
	if a.Kind != datum.Record || a.parts == nil || b.Kind != datum.Record || b.parts == nil {
		left, right := t.keys(a, b)
		return condition(left + " " + operator + " " + right)
	} else if len(a.parts) != len(b.parts) {
		fail(datum.SyntaxError, "rows of different lengths cannot be compared; give them as many fields")
	}
	last := len(a.parts) - 1
	sql := t.compare(operator, a.parts[last], b.parts[last]).sql
	for i := last - 1; i >= 0; i-- {
		pair := func(operator string) string { return t.compare(operator, a.parts[i], b.parts[i]).sql }
		switch operator {
		case "=":
			sql = pair(operator) + " AND " + sql
		case "<>", isDistinct:
			sql = pair(operator) + " OR " + sql
		default:
			sql = fmt.Sprintf("CASE WHEN %s THEN %s ELSE %s END", pair("="), sql, pair(operator))
		}
	}
	return condition(sql)
}

const isDistinct = "IS DISTINCT FROM"

// operator applies any binary one.
func (t *translator) operator(name string, a, b value) value {
	if slices.Contains(comparisons, name) {
		return t.compare(name, a, b)
	}
	return t.call(name, a, b)
}

func (t *translator) operation(e *pg.A_Expr) value {
	name := builtinName(e.Name)
	if e.Lexpr == nil {
		return t.call(name, t.expression(e.Rexpr))
	}
	left := t.expression(e.Lexpr)
	switch e.Kind {
	case pg.A_Expr_Kind_AEXPR_OP_ANY, pg.A_Expr_Kind_AEXPR_OP_ALL:
		return t.quantified(name, e.Kind == pg.A_Expr_Kind_AEXPR_OP_ALL, left, t.expression(e.Rexpr))
	case pg.A_Expr_Kind_AEXPR_IN:
		return t.in(name, left, t.expressions(e.Rexpr.GetList().Items))
	case pg.A_Expr_Kind_AEXPR_DISTINCT:
		return t.compare(isDistinct, left, t.expression(e.Rexpr))
	case pg.A_Expr_Kind_AEXPR_NOT_DISTINCT:
		right := t.expression(e.Rexpr)
		if left.Kind == datum.Record {
			return condition("NOT " + t.compare(isDistinct, left, right).sql)
		}
		return t.compare("IS NOT DISTINCT FROM", left, right)
	case pg.A_Expr_Kind_AEXPR_NULLIF:
		return t.nullIf(left, t.expression(e.Rexpr))
	case pg.A_Expr_Kind_AEXPR_BETWEEN, pg.A_Expr_Kind_AEXPR_NOT_BETWEEN, pg.A_Expr_Kind_AEXPR_BETWEEN_SYM, pg.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM:
		bounds := t.expressions(e.Rexpr.GetList().Items)
		between := func(low, high value) string {
			return t.compare(">=", left, low).sql + " AND " + t.compare("<=", left, high).sql
		}
		sql := between(bounds[0], bounds[1])
		if strings.HasSuffix(name, "SYMMETRIC") {
			sql += " OR " + between(bounds[1], bounds[0])
		}
		if strings.HasPrefix(name, "NOT") {
			sql = "NOT (" + sql + ")"
		}
		return condition(sql)
	default:
		return t.operator(name, left, t.expression(e.Rexpr))
	}
}

func (t *translator) nullIf(a, b value) value {
	// The outcome has the type that the operator takes, and some operators take two.
	switch k := t.comparedAs(a, b); {
	case a.IsInteger() && b.IsInteger(), a.Category == datum.Times, a.In(datum.Float4, datum.Name):
	case k == datum.Varchar:
		a = t.coerce(a, datum.Text)
	default:
		a = t.coerce(a, k)
	}
	return reusing([]value{a, b}, func(v []value) value {
		return v[0].withSQL(fmt.Sprintf("(CASE WHEN %s THEN NULL ELSE %s END)", t.compare("=", v[0], v[1]).sql, v[0].sql))
	})
}

// in takes = for IN, and <> for NOT IN.
func (t *translator) in(operator string, left value, items []value) value {
	isAlike := !slices.ContainsFunc(items, func(v value) bool {
		return !v.isConstant() || (v.Kind != datum.Unknown && v.Category != left.Category)
	})
	if len(items) > 1 && isAlike {
		k := t.commonKind(append([]value{left}, items...)...)
		items = mapped(items, func(v value) value { return t.coerce(v, k) })
	}
	return t.anyOf(operator, operator == "<>", left, items)
}

// anyOf applies an operator to each item, and asks whether it holds for any, or for all.
func (t *translator) anyOf(operator string, all bool, left value, items []value) value {
	if len(items) == 0 {
		return condition(fmt.Sprintf("CASE WHEN %s IS NULL THEN %t ELSE %[2]t END", left.sql, all))
	}
	if words := map[string]string{"= false": " IN ", "<> true": " NOT IN "}[fmt.Sprint(operator, " ", all)]; words != "" && left.Kind != datum.Record {
		var lefts, rights []string
		for _, item := range items {
			a, b := t.keys(left, item)
			lefts, rights = append(lefts, a), append(rights, b)
		}
		if len(slices.Compact(lefts)) == 1 {
			return condition(lefts[0] + words + "(" + list(rights) + ")")
		}
	}
	terms := mapped(items, func(item value) string { return t.coerce(t.operator(operator, left, item), datum.Bool).sql })
	return condition(strings.Join(terms, map[bool]string{true: " AND ", false: " OR "}[all]))
}

// quantified is ANY or ALL with an array.
func (t *translator) quantified(operator string, all bool, left, array value) value {
	if array.Kind == datum.Unknown {
		k := t.resolved(left).Kind
		if k == datum.Varchar {
			k = datum.Text
		}
		array = t.coerce(array, arrayOf(k))
	}
	if array.Element == nil {
		fail("42809", "ANY and ALL take an array or a subquery, and not %s; use IN", array.Spelled)
	} else if array.parts != nil && !isRandom(left.sql) {
		return t.anyOf(operator, all, left, array.parts)
	}
	outcomes := binding([]value{left, array}, func(v []value) value {
		return typed(datum.Bool.Array, eachElement(v[1], func(element value) string { return t.coerce(t.operator(operator, v[0], element), datum.Bool).sql }))
	})
	return condition(fill(fmt.Sprintf("CASE WHEN list_contains($1, %t) THEN %[1]t WHEN list_count($1) = len($1) THEN %t END", !all, all), outcomes.sql))
}

func (t *translator) subLink(link *pg.SubLink) value {
	r := t.subquery(link.Subselect)
	switch link.SubLinkType {
	case pg.SubLinkType_EXISTS_SUBLINK:
		return condition("EXISTS (" + r.sql + ")")
	case pg.SubLinkType_ANY_SUBLINK, pg.SubLinkType_ALL_SUBLINK:
		return t.quantifiedSubquery(link, r)
	}
	if len(r.columns) != 1 {
		fail(datum.SyntaxError, "a subquery that is used as a value needs exactly one column; select one")
	} else if link.SubLinkType == pg.SubLinkType_ARRAY_SUBLINK {
		return arrayFrom("ARRAY("+r.sql+")", r.columns[0].Type)
	}
	return r.columns[0].withSQL("(" + r.sql + ")")
}

func (t *translator) quantifiedSubquery(link *pg.SubLink, r result) value {
	operator, quantifier := "=", strings.TrimSuffix(link.SubLinkType.String(), "_SUBLINK")
	if link.OperName != nil {
		operator = builtinName(link.OperName)
	}
	tested := []value{t.expression(link.Testexpr)}
	if link.Testexpr.GetRowExpr() != nil {
		tested = tested[0].parts
	}
	from, columns := t.aliased(r)
	if len(tested) != len(columns) {
		fail(datum.SyntaxError, "the subquery has %d columns, and is compared with %d; make them as many", len(columns), len(tested))
	} else if !slices.Contains(comparisons, operator) || (len(tested) > 1 && operator+quantifier != "=ANY") {
		refuse("that operator before a subquery", "use EXISTS")
	}
	lefts, rights := make([]string, len(tested)), make([]string, len(tested))
	for i, v := range tested {
		lefts[i], rights[i] = t.keys(v, columns[i].value)
	}
	return condition(fmt.Sprintf("(%s) %s %s (SELECT %s FROM %s)", list(lefts), operator, quantifier, numbered(rights), from))
}
