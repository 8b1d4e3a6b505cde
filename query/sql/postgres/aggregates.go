package postgres

import (
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"dossier/query/sql/postgres/datum"
)

// aggregation is one call of an aggregate or a window function. It may take several of DuckDB's, all over the same rows.
type aggregation struct {
	*translator
	name       string
	isDistinct bool
	order      []sortKey
	// filter is a condition, and over the clause that makes it a window function.
	filter, over string
}

func aggregate(signature string, translate func(g *aggregation, args []value) value) {
	declare(signature, overload{aggregate: translate})
}

// apply calls one of DuckDB's.
func (g *aggregation) apply(name string, args ...string) string {
	// DuckDB would compute the argument for the rows that are filtered out too, and might fail on those.
	// But it orders distinct values only by the very argument.
	if g.filter != "" && len(args) > 0 && args[0] != "*" && (!g.isDistinct || len(g.order) == 0) {
		args = append([]string{"CASE WHEN " + g.filter + " THEN " + args[0] + " END"}, args[1:]...)
	}
	sql := list(args) + orderBy(g.order, nil)
	if g.isDistinct {
		sql = "DISTINCT " + sql
	}
	sql = name + "(" + sql + ")"
	if g.filter != "" {
		sql += " FILTER (WHERE " + g.filter + ")"
	}
	return "(" + sql + g.over + ")"
}

var orderedSets = []string{"percentile_cont", "percentile_disc", "mode"}

func (t *translator) aggregateCall(name string, call *pg.FuncCall) value {
	g := &aggregation{translator: t, name: name, isDistinct: call.AggDistinct}
	switch isWindow := slices.Contains(windowFunctions, name); {
	case call.AggWithinGroup != slices.Contains(orderedSets, name), call.FuncVariadic, name == "count" && call.Args == nil && !call.AggStar:
		fail("42809", "%s is not called in that way; check its arguments, and WITHIN GROUP", name)
	case isWindow && (call.Over == nil || call.AggFilter != nil), call.Over != nil && (call.AggDistinct || call.AggOrder != nil):
		fail("42809", "a window function needs OVER, and takes no DISTINCT or ORDER BY among its arguments; change the call of %s", name)
	}
	before := *t.scope
	t.scope.inAggregate, t.scope.allowsSets = before.inAggregate || call.Over == nil, false
	defer func() { t.scope.inAggregate, t.scope.allowsSets = before.inAggregate, before.allowsSets }()
	args := t.expressions(call.Args)
	g.order = t.sortKeys(call.AggOrder, func(n *pg.Node) value { return t.resolved(t.expression(n)) })
	if call.AggFilter != nil {
		g.filter = t.boolean(call.AggFilter)
	}
	if isRandom(g.filter) {
		refuse("random() in FILTER", "compute it in a subquery")
	} else if call.Over != nil {
		g.over = t.over(call.Over)
	}
	if call.AggWithinGroup {
		args = append(args, mapped(g.order, func(k sortKey) value { return k.value })...)
	}
	o, args := t.resolve(name, args)
	if g.isDistinct && name != "count" && slices.ContainsFunc(args, needsKey) {
		refuse("DISTINCT in "+name+" of quotients or intervals", "round them")
	}
	return o.aggregate(g, args)
}

func init() {
	aggregate("count()", func(g *aggregation, _ []value) value { return typed(datum.Int8, g.apply("count", "*")) })
	aggregate("count(any)", func(g *aggregation, a []value) value {
		if g.isDistinct {
			return typed(datum.Int8, g.apply("count", keyOf(g.resolved(a[0]))))
		}
		return typed(datum.Int8, g.apply("count", a[0].sql))
	})
	aggregate("min max(any)", extremeOf)
	for names, own := range map[string]string{"bool_and every": "bool_and", "bool_or": "bool_or"} {
		aggregate(names+"(bool)", func(g *aggregation, a []value) value { return typed(datum.Bool, g.apply(own, a[0].sql)) })
	}
	aggregate("string_agg(text, text)", func(g *aggregation, a []value) value {
		g.sortDistinct(a[0])
		return typed(datum.Text, g.apply("string_agg", a[0].sql, "coalesce("+a[1].sql+", '')"))
	})
	aggregate("array_agg(any)", func(g *aggregation, a []value) value {
		v := g.resolved(a[0])
		g.sortDistinct(v)
		return arrayFrom(g.apply("list", v.sql), v.Type)
	})
	for _, k := range append(slices.Clone(wideningNumbers), datum.Interval) {
		aggregate("sum("+k.Name+")", func(g *aggregation, a []value) value { return g.sum(a[0]) })
		aggregate("avg("+k.Name+")", (*aggregation).average)
	}
	declareStatistics()
	declareOrderedSets()
}

// sortDistinct gives distinct values in order, as PostgreSQL does even where no order is asked for.
func (g *aggregation) sortDistinct(v value) {
	if g.isDistinct && len(g.order) == 0 {
		g.order = []sortKey{{v, " ASC NULLS LAST"}}
	}
}

func extremeOf(g *aggregation, a []value) value {
	v := g.resolved(a[0])
	switch {
	case v.In(datum.Bool, datum.UUID, datum.Record):
		fail(datum.NoFunction, "there is no %s of type %s; cast it", g.name, v.Spelled)
	case v.In(datum.Varchar, datum.Name, datum.Char):
		v = g.convert(v, datum.Text)
	case v.Kind != datum.Bpchar:
		v.Modifier = 0
	}
	if needsKey(v) {
		return v.withSQL(g.apply("arg_"+g.name, v.sql, keyOf(v)))
	}
	return v.withSQL(g.apply(g.name, v.sql))
}

func (g *aggregation) sum(v value) value {
	switch {
	case v.Kind == datum.Float4:
		refuse("sums of type real, whose digits depend on the order of the rows", "cast it to double precision")
	case v.Kind == datum.Float8:
		return typed(v.Kind, g.apply("sum", v.sql))
	case v.In(datum.Int2, datum.Int4):
		return held(datum.Of(datum.Int8), g.apply("sum", v.sql))
	case v.Kind == datum.Interval:
		part := func(of func(string) string) string {
			return "CAST(" + g.apply("sum", fill(of("$1"), v.sql)) + " AS BIGINT)"
		}
		days := func(span string) string { return "day(" + span + ")" }
		return typed(v.Kind, fmt.Sprintf("(to_months(%s) + to_days(%s) + to_microseconds(%s))", part(monthsOf), part(days), part(microsOf)))
	case v.quotient != nil && max(v.quotient[0].Scale, v.quotient[1].Scale) <= fewestQuotientPlaces && !isRandom(v.sql) && !hasSubquery(v.sql+g.filter):
		return g.sumOfQuotients(v)
	case v.IsFree():
		return v.withSQL(goCall("sum", g.apply("string_agg", v.sql, "' '")))
	}
	total := datum.Fixed(datum.MostDigits, v.Scale)
	total.Padded = v.Padded
	return held(total, g.apply("sum", v.sql))
}

func (g *aggregation) average(a []value) value {
	v := a[0]
	if v.Kind == datum.Float4 {
		v = g.convert(v, datum.Float8)
	}
	total, counted := g.sum(v), v.sql
	if isRandom(v.sql) && v.Kind == datum.Float8 { // the sum and the count would see other values
		return typed(v.Kind, g.apply("avg", v.sql))
	} else if v.quotient != nil {
		counted = "CASE WHEN " + v.quotient[0].sql + " IS NOT NULL THEN " + v.quotient[1].sql + " END"
	}
	if v.IsInteger() {
		total = g.convert(total, datum.Numeric)
	}
	return g.call("/", total, typed(datum.Int8, g.apply("count", counted)))
}

func declareStatistics() {
	// A sample loses one degree of freedom.
	for names, f := range map[string]struct{ inDuckDB, inGo, lost string }{
		"variance var_samp": {"var_samp", "variance", "1"}, "var_pop": {"var_pop", "variance", "0"},
		"stddev stddev_samp": {"stddev_samp", "stddev", "1"}, "stddev_pop": {"stddev_pop", "stddev", "0"},
	} {
		for _, k := range wideningNumbers {
			aggregate(names+"("+k.Name+")", func(g *aggregation, a []value) value {
				if k.In(datum.Float4, datum.Float8) {
					return typed(datum.Float8, g.apply(f.inDuckDB, g.convert(a[0], datum.Float8).sql))
				} else if g.isDistinct {
					refuse("DISTINCT in "+g.name, "select the distinct values in a subquery")
				}
				v := g.convert(a[0], datum.Numeric)
				rows := held(datum.Of(datum.Numeric), g.apply("count", v.sql))
				return inexactly(f.inGo, rows, g.sum(v), g.sum(multiplyNumerics(v, v)), constant(v.Kind, f.lost))
			})
		}
	}
	aggregate("corr covar_pop covar_samp regr_slope regr_intercept regr_avgx regr_avgy(float8, float8)", func(g *aggregation, a []value) value {
		if g.isDistinct {
			refuse("DISTINCT in "+g.name, "select the distinct values in a subquery")
		}
		// Where a variable does not vary, DuckDB gives NaN and PostgreSQL null.
		return computed(datum.Float8, "CASE WHEN isfinite($1) OR NOT $2 THEN $1 END",
			value{sql: g.apply(g.name, sqlOf(a)...)}, value{sql: g.apply("bool_and", "isfinite("+a[0].sql+" + "+a[1].sql+")")})
	})
}

// Each of these gets the term of WITHIN GROUP as its last argument, and works on the list of its values in that order.
func declareOrderedSets() {
	sorted := func(g *aggregation, v value) string {
		g.filter = strings.TrimSuffix(v.sql+" IS NOT NULL AND "+g.filter, " AND ")
		return g.apply("list", v.sql)
	}
	checked := func(sql string) string {
		return outOfDomain.unless("$2 NOT BETWEEN 0 AND 1", sql)
	}
	aggregate("percentile_disc(float8, any)", func(g *aggregation, a []value) value {
		return held(a[1].Type, fill(checked("$1[CASE WHEN $2 = 0 THEN 1 ELSE CAST(ceil($2 * len($1)) AS BIGINT) END]"), sorted(g, a[1]), a[0].sql))
	})
	aggregate("percentile_cont(float8, float8)", func(g *aggregation, a []value) value {
		const at = "($2 * (len($1) - 1))"
		const below, above = "$1[CAST(floor" + at + " AS BIGINT) + 1]", "$1[CAST(ceil" + at + " AS BIGINT) + 1]"
		const between = "CASE WHEN " + at + " = floor" + at + " THEN " + below +
			" ELSE " + below + " + (" + above + " - " + below + ") * (" + at + " - floor" + at + ") END"
		return held(a[1].Type, bind([]string{sorted(g, a[1]), a[0].sql}, func(names []string) string { return fill(checked(between), names...) }))
	})
	aggregate("mode(any)", func(g *aggregation, a []value) value {
		if needsKey(a[0]) {
			refuse("the mode of quotients or intervals", "round them")
		}
		return held(a[0].Type, "list_mode("+sorted(g, a[0])+")") // of equally frequent values, DuckDB takes the first
	})
}
