package postgres

import (
	"slices"
	"strconv"

	pg "github.com/pganalyze/pg_query_go/v6"

	"dossier/query/sql/postgres/datum"
)

// Arrays have one dimension, and count from 1. The catalog's vectors count from 0.

func init() {
	bound := func(names string, sql func(array value) string) {
		function(names+"(anyarray, int4)", func(_ *translator, a []value) value {
			return computed(datum.Int4, "CASE WHEN $2 = 1 AND len($1) > 0 THEN "+sql(a[0])+" END", a...)
		})
	}
	bound("array_length", func(value) string { return "len($1)" })
	bound("array_lower", firstIndex)
	bound("array_upper", func(array value) string { return "len($1) - 1 + " + firstIndex(array) })
	template("cardinality(anyarray) int4", "len($1)")
	function("array_to_string(anyarray, text)", func(t *translator, a []value) value { return joined(eachElement(a[0], t.spelled), a[1].sql) })
	function("array_to_string(anyarray, text, text)", func(t *translator, a []value) value {
		return binding(a, func(a []value) value {
			return joined(eachElement(a[0], func(e value) string { return "coalesce(" + t.spelled(e) + ", " + a[2].sql + ")" }), a[1].sql)
		})
	})
	function("array_cat(any, any)", func(t *translator, a []value) value { return t.concatenateLists(a[0], a[1]) })
	function("array_append(anyarray, any)", func(t *translator, a []value) value { return t.concatenateLists(t.withOne(a[0], a[1])) })
	function("array_prepend(any, anyarray)", func(t *translator, a []value) value {
		array, one := t.withOne(a[1], a[0])
		return t.concatenateLists(one, array)
	})
	function("array_position(anyarray, any)", func(t *translator, a []value) value {
		array, one := t.withOne(a[0], a[1])
		return held(datum.Of(datum.Int4), "list_position("+keyOf(array)+", "+keyOf(one)+"[1]) - 1 + "+firstIndex(array))
	})
	function("array_remove(anyarray, any)", func(t *translator, a []value) value {
		array, one := t.withOne(fromOne(a[0]), a[1])
		return binding([]value{array, one}, func(a []value) value {
			return a[0].withSQL("list_filter(" + a[0].sql + ", lambda _item: " + keyOf(value{Type: array.ElementType(), sql: "_item"}) +
				" IS DISTINCT FROM " + keyOf(a[1]) + "[1])")
		})
	})
	for name, sql := range map[string]string{
		"@>": "list_has_all($1, $2) AND (list_count($2) = len($2) OR $1 = $1 IS NULL)",
		"<@": "list_has_all($2, $1) AND (list_count($1) = len($1) OR $2 = $2 IS NULL)", "&&": "list_has_any($1, $2)",
	} {
		function(name+"(any, any)", func(t *translator, a []value) value {
			if t.comparedAs(a[0], a[1]).Element == nil {
				refuse("the operator "+name+" on anything but arrays", "use ->> and =")
			}
			left, right := t.keys(a[0], a[1])
			return condition(fill(sql, left, right))
		})
	}
}

func firstIndex(array value) string {
	if array.IsVector() {
		return "0"
	}
	return "1"
}

// fromOne refuses an array whose numbering the outcome would have to keep.
func fromOne(array value) value {
	if array.IsVector() {
		refuse("that use of "+array.Spelled, "unnest it")
	}
	return array
}

// joined leaves out the nulls in a list of texts, and puts a separator between the others.
func joined(texts, separator string) value {
	return typed(datum.Text, goCall("join", "CAST(to_json("+texts+") AS VARCHAR)", separator))
}

func arrayOf(k *datum.Kind) *datum.Kind {
	if k.Array == nil {
		refuse("arrays of type "+k.Spelled, "use json, or arrays of one dimension")
	}
	return k.Array
}

// element gives a value as an array holds it. An array has no one scale, so a numeric is free.
func element(v value) value {
	if v.Kind == datum.Numeric {
		return free(v)
	}
	return v
}

// listed makes an array of values that have its element's kind.
func listed(k *datum.Kind, parts []value) value {
	elements := mapped(parts, element)
	if slices.ContainsFunc(parts, func(v value) bool { return v.Kind == datum.Bpchar && v.Length() > 0 }) {
		refuse("arrays of char(n)", "cast them to text")
	}
	v := held(datum.Type{Kind: k, Padded: isPadded(elements...)}, "["+list(sqlOf(elements))+"]")
	v.parts = parts
	return v
}

func (t *translator) array(values []value) value {
	k := t.commonKind(values...)
	return listed(arrayOf(k), mapped(values, func(v value) value { return t.coerce(v, k) }))
}

// arrayFrom takes the SQL for a list of values of some type.
func arrayFrom(items string, of datum.Type) value {
	array := listed(arrayOf(of.Kind), []value{{Type: of}})
	return array.withSQL(eachItem(items, of, func(item value) string { return element(item).sql }))
}

// withOne gives an array and another of one value, both of one kind.
func (t *translator) withOne(array, v value) (value, value) {
	k := t.commonKind(value{Type: array.ElementType()}, v)
	return t.coerce(array, arrayOf(k)), listed(k.Array, []value{t.coerce(v, k)})
}

// concatenateArrays is || with an array on either side. A literal on the other is an array too.
func (t *translator) concatenateArrays(a, b value) value {
	switch {
	case a.Element == nil && a.Kind != datum.Unknown:
		return t.call("array_prepend", a, b)
	case b.Element == nil && b.Kind != datum.Unknown:
		return t.call("array_append", a, b)
	}
	return t.concatenateLists(a, b)
}

func (t *translator) concatenateLists(a, b value) value {
	both, common := t.unify([]value{fromOne(a), fromOne(b)})
	if common.Element == nil {
		fail(datum.NoFunction, "array_cat takes two arrays; cast its arguments")
	}
	return held(common, fill("CASE WHEN $1 IS NOT NULL OR $2 IS NOT NULL THEN list_concat($1, $2) END", sqlOf(both)...))
}

func (t *translator) subscript(array value, indices *pg.A_Indices) value {
	if array.Element == nil {
		fail(datum.TypeMismatch, "a value of type %s takes no subscript here; use -> for JSON, and substr for text", array.Spelled)
	}
	position := func(n *pg.Node, otherwise int) string {
		if n == nil {
			return strconv.Itoa(otherwise)
		}
		return "(CAST(" + t.assign(t.expression(n), datum.Int4).sql + " AS BIGINT) + 1 - " + firstIndex(array) + ")"
	}
	// To DuckDB, a negative position counts from the end.
	if !indices.IsSlice {
		return value{Type: array.ElementType(), sql: fill("list_extract($1, CASE WHEN $2 > 0 THEN $2 END)", array.sql, position(indices.Uidx, 0))}
	}
	const slice = "list_slice($1, CASE WHEN $2 < 1 THEN 1 ELSE $2 END, CASE WHEN $3 < 0 THEN 0 ELSE $3 END)"
	return held(datum.Type{Kind: array.Element.Array, Padded: array.Padded}, fill(slice, array.sql, position(indices.Lidx, 1), position(indices.Uidx, 1<<31)))
}
