package postgres

import (
	"fmt"

	"dossier/query/sql/postgres/datum"
)

// set is the rows that a function gives.
type set struct {
	// list is the SQL for all of them, and of is the type of each.
	list string
	of   datum.Type
	// streamed, if set, is an item of FROM that gives them without holding them all.
	streamed string
	// column is set if the function names its one column.
	function, column string
}

func setFunction(signature string, translate func(t *translator, args []value) set) {
	declare(signature, overload{set: translate})
}

func isSetFunction(name string) bool {
	return len(overloads[name]) > 0 && overloads[name][0].set != nil
}

func (t *translator) callSet(name string, args []value) set {
	o, args := t.resolve(name, args)
	s := o.set(t, args)
	s.function = name
	return s
}

func elementsOf(array value) set { return set{list: array.sql, of: array.ElementType()} }

// rowsOf makes a row of each item of a list. The fields may use _item, and its position from 1 as _number.
func rowsOf(items string, fields ...column) set {
	each := row(fields)
	return set{list: fmt.Sprintf("list_transform(%s, lambda _item, _number: %s)", items, each.sql), of: each.Type}
}

func init() {
	setFunction("unnest(anyarray)", func(_ *translator, a []value) set { return elementsOf(a[0]) })
	setFunction("generate_subscripts(anyarray, int4)", func(t *translator, a []value) set {
		return t.callSet("generate_series", []value{t.call("array_lower", a...), t.call("array_upper", a...)})
	})
	setFunction("regexp_split_to_table(text, text)", func(t *translator, a []value) set { return elementsOf(t.call("regexp_split_to_array", a...)) })
	setFunction("string_to_table(text, text)", func(t *translator, a []value) set { return elementsOf(t.call("string_to_array", a...)) })
	setFunction("information_schema._pg_expandarray(anyarray)", func(_ *translator, a []value) set {
		return rowsOf(a[0].sql, column{"x", value{Type: a[0].ElementType(), sql: "_item"}}, column{"n", held(datum.Of(datum.Int4), "_number")})
	})
	for _, k := range []*datum.Kind{datum.Int4, datum.Int8, datum.Numeric} {
		setFunction(fmt.Sprintf("generate_series(%s, %[1]s)", k.Name), func(t *translator, a []value) set {
			return t.callSet("generate_series", append(a, integer(1)))
		})
		setFunction(fmt.Sprintf("generate_series(%s, %[1]s, %[1]s)", k.Name), numberSeries)
	}
	for _, k := range []*datum.Kind{datum.Timestamp, datum.Timestamptz} {
		setFunction(fmt.Sprintf("generate_series(%s, %[1]s, interval)", k.Name), func(t *translator, a []value) set {
			zone := map[*datum.Kind]string{datum.Timestamp: "'UTC'", datum.Timestamptz: t.zone().sql}[k]
			steps := textArray(goCall("series", micros(a[0]), micros(a[1]), "CAST("+a[2].sql+" AS VARCHAR)", zone))
			return set{list: eachElement(steps, func(step value) string { return fromMicros(k, step.sql).sql }), of: datum.Of(k)}
		})
	}
}

func numberSeries(_ *translator, a []value) set {
	if a[0].Kind == datum.Numeric {
		refuse("a series of numerics", "make one of integers, and multiply it")
	}
	zero := fault{datum.BadArgument, "the step of a series is zero; give another"}
	series := "generate_series(" + a[0].sql + ", " + a[1].sql + ", " + fill(zero.unless("$1 = 0", "$1"), a[2].sql) + ")"
	s := set{list: held(datum.Of(a[0].Array), series).sql, of: datum.Of(a[0].Kind)}
	if a[0].constant != nil && a[1].constant != nil && a[2].constant != nil {
		s.streamed = series
	}
	return s
}
