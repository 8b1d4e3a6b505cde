package postgres

import (
	"fmt"
	"strings"

	"dossier/model"
	"dossier/query/sql/postgres/datum"
)

// The operators and functions of json and jsonb. Both are held as their text.

func init() {
	for _, k := range []*datum.Kind{datum.JSON, datum.JSONB} {
		declareJSONReaders(k)
		declareJSONWriters(k)
	}
	template("?(jsonb, text) bool", goCall("json_has", "$1", "$2"))
	function("row_to_json(any)", func(t *translator, a []value) value { return typed(datum.JSON, t.asJSON(record(a[0]))) })
	function("array_to_json(anyarray)", func(t *translator, a []value) value { return typed(datum.JSON, t.asJSON(a[0])) })
}

func declareJSONReaders(k *datum.Kind) {
	named := func(signature string) string { return strings.ReplaceAll(signature, "JSON", k.Name) }
	for operator, sql := range map[string]string{
		"->%s(JSON, text)":  goCall("json_member", "$1", "$2", "'object'"),
		"->%s(JSON, int4)":  goCall("json_member", "$1", "CAST($2 AS VARCHAR)", "'array'"),
		"#>%s(JSON, _text)": goCall("json_path", "$1", "CAST(to_json($2) AS VARCHAR)"),
	} {
		template(named(fmt.Sprintf(operator, "")+" JSON"), sql)
		template(named(fmt.Sprintf(operator, ">")+" text"), goCall("json_text", sql))
	}
	for name, operator := range map[string]string{"JSON_extract_path": "#>", "JSON_extract_path_text": "#>>"} {
		function(named(name+"(JSON, text...)"), func(t *translator, a []value) value { return t.call(operator, a[0], t.array(a[1:])) })
	}
	template(named("JSON_typeof(JSON) text"), goCall("json_typeof", "$1"))
	template(named("JSON_array_length(JSON) int4"), "len("+textArray(goCall("json_elements", "$1")).sql+")")
	setFunction(named("JSON_object_keys(JSON)"), func(_ *translator, a []value) set { return elementsOf(textArray(goCall("json_names", a[0].sql))) })
	for suffix, read := range map[string]func(document string) value{
		"":      func(document string) value { return typed(k, document) },
		"_text": func(document string) value { return typed(datum.Text, goCall("json_text", document)) },
	} {
		setFunction(named("JSON_array_elements"+suffix+"(JSON)"), func(_ *translator, a []value) set {
			elements := textArray(goCall("json_elements", a[0].sql))
			return set{list: eachElement(elements, func(e value) string { return read(e.sql).sql }), of: read("").Type, column: "value"}
		})
		setFunction(named("JSON_each"+suffix+"(JSON)"), func(_ *translator, a []value) set {
			pairs := fill("list_zip("+textArray(goCall("json_names", "$1")).sql+", "+textArray(goCall("json_values", "$1")).sql+")", a[0].sql)
			return rowsOf(pairs, column{"key", typed(datum.Text, "_item[1]")}, column{"value", read("_item[2]")})
		})
	}
}

func declareJSONWriters(k *datum.Kind) {
	as := func(t *translator, sql string) value { return t.convert(typed(datum.JSON, sql), k) }
	function("to_"+k.Name+"(any)", func(t *translator, a []value) value {
		if a[0].Kind == datum.Unknown {
			fail(datum.TypeMismatch, "to_%s needs to know the type of its argument; cast it", k.Name)
		}
		return as(t, t.asJSON(a[0]))
	})
	for _, arguments := range []string{"()", "(any...)"} {
		function(k.Name+"_build_array"+arguments, func(t *translator, a []value) value {
			return as(t, enclosed("[", mapped(a, t.asJSONOrNull), ", ", "]"))
		})
		function(k.Name+"_build_object"+arguments, func(t *translator, a []value) value {
			if len(a)%2 != 0 {
				fail(datum.BadArgument, "%s_build_object takes names and values in turn; give an even number of arguments", k.Name)
			}
			var members []string
			for i := 0; i < len(a); i += 2 {
				members = append(members, t.jsonMember(a[i], a[i+1]))
			}
			return as(t, enclosed("{", members, ", ", "}"))
		})
	}
	aggregate(k.Name+"_agg(any)", func(g *aggregation, a []value) value {
		if g.isDistinct {
			refuse("DISTINCT in "+g.name, "use to_json(array_agg(DISTINCT x))")
		}
		separator := "', '"
		if a[0].Kind == datum.Record || a[0].Element != nil {
			separator = "', \n '"
		}
		// Each item brings its own separator, since a null starts no new line.
		item := "coalesce(" + separator + " || " + g.asJSON(a[0]) + ", ', null')"
		return as(g.translator, "('[' || ltrim("+g.apply("string_agg", item, "''")+", ', \n') || ']')")
	})
	aggregate(k.Name+"_object_agg(any, any)", func(g *aggregation, a []value) value {
		if g.isDistinct {
			refuse("DISTINCT in "+g.name, "select the distinct pairs in a subquery")
		}
		return as(g.translator, "('{ ' || "+g.apply("string_agg", g.jsonMember(a[0], a[1]), "', '")+" || ' }')")
	})
}

// enclosed joins texts that are not null.
func enclosed(open string, parts []string, separator, end string) string {
	return "concat(" + list([]string{model.QuoteText(open), "concat_ws(" + list(append([]string{model.QuoteText(separator), "NULL"}, parts...)) + ")",
		model.QuoteText(end)}) + ")"
}

func (t *translator) jsonMember(name, v value) string {
	name = t.resolved(name)
	if name.Category != datum.Strings && !name.IsInteger() {
		refuse("a JSON name of type "+name.Spelled, "cast it to text")
	}
	unnamed := fault{"22004", "the name of a JSON member is null; leave it out with WHERE"}
	quoted := "coalesce(" + goCall("json_quote", t.spelled(name)) + ", " + unnamed.sql() + ")"
	return "(" + quoted + " || ' : ' || " + t.asJSONOrNull(v) + ")"
}

func (t *translator) asJSONOrNull(v value) string { return "coalesce(" + t.asJSON(v) + ", 'null')" }

// asJSON is the SQL for a value as to_json writes it.
func (t *translator) asJSON(v value) string {
	v = t.resolved(v)
	switch {
	case v.In(datum.JSON, datum.JSONB, datum.Numeric), v.IsInteger():
		return t.spelled(v)
	case v.Kind == datum.Bool:
		return t.convert(v, datum.Text).sql
	case v.In(datum.Float4, datum.Float8):
		return fill("(CASE WHEN isfinite($1) THEN $2 ELSE "+goCall("json_quote", "$2")+" END)", v.sql, t.spelled(v))
	case v.Kind == datum.Timestamp:
		return goCall("json_quote", "replace("+t.spelled(v)+", ' ', 'T')")
	case v.Kind == datum.Timestamptz:
		return goCall("json_quote", "regexp_replace(replace("+t.spelled(v)+`, ' ', 'T'), '[+-]\d\d$', '\0:00')`)
	case v.Element != nil:
		return "('[' || " + joined(eachElement(v, t.asJSONOrNull), "','").sql + " || ']')"
	case v.Kind == datum.Record:
		members := mapped(v.fields(), func(c column) string {
			return "(" + goCall("json_quote", model.QuoteText(c.name)) + " || ':' || " + t.asJSONOrNull(c.value) + ")"
		})
		return "(CASE WHEN " + v.sql + " IS NOT NULL THEN " + enclosed("{", members, ",", "}") + " END)"
	}
	return goCall("json_quote", t.spelled(v))
}
