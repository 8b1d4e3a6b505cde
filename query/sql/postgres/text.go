package postgres

import (
	"fmt"
	"strings"

	"dossier/model"
	"dossier/query/sql/postgres/datum"
)

// The operators and functions of text.

func init() {
	negative := fault{"22011", "a length or a position is out of range; give a positive one"}
	const third = "CASE WHEN $1 IS NULL OR $2 IS NULL OR $3 IS NULL THEN NULL "
	pad := func(name string) string {
		return "CASE WHEN $3 = '' THEN left($1, CASE WHEN $2 < 0 THEN 0 ELSE $2 END) ELSE " + name + "($1, $2, $3) END"
	}
	for signature, sql := range map[string]string{
		"length char_length character_length(text) int4":   "length($1)",
		"length char_length character_length(bpchar) int4": "length($1)",
		"lower(text) text":                 "lower($1)",
		"upper(text) text":                 "CASE WHEN contains($1, 'ß') THEN " + goCall("upper", "$1") + " ELSE upper($1) END",
		"initcap(text) text":               goCall("initcap", "$1"),
		"btrim(text) text":                 "trim($1, ' ')",
		"ltrim(text) text":                 "ltrim($1, ' ')",
		"rtrim(text) text":                 "rtrim($1, ' ')",
		"btrim(text, text) text":           "trim($1, $2)",
		"ltrim(text, text) text":           "ltrim($1, $2)",
		"rtrim(text, text) text":           "rtrim($1, $2)",
		"lpad(text, int4) text":            "lpad($1, $2, ' ')",
		"rpad(text, int4) text":            "rpad($1, $2, ' ')",
		"lpad(text, int4, text) text":      pad("lpad"),
		"rpad(text, int4, text) text":      pad("rpad"),
		"left(text, int4) text":            "left($1, $2)",
		"right(text, int4) text":           "right($1, $2)",
		"strpos position(text, text) int4": "strpos($1, $2)",
		"starts_with ^@(text, text) bool":  "starts_with($1, $2)",
		"replace(text, text, text) text":   "replace($1, $2, $3)",
		"translate(text, text, text) text": "translate($1, $2, $3)",
		"repeat(text, int4) text":          "repeat($1, $2)",
		"reverse(text) text":               goCall("reverse", "$1"),
		"md5(text) text":                   "md5($1)",
		"ascii(text) int4":                 "ascii($1)",
		"chr(int4) text":                   outOfDomain.unless("$1 <= 0", "chr($1)"),
		"quote_ident(text) text":           goCall("quote_ident", "$1"),

		"substr substring(text, int4) text": "substr($1, CASE WHEN $2 < 1 THEN 1 ELSE $2 END)",
		"substr substring(text, int4, int4) text": third + negative.when("$3 < 0") +
			" WHEN $2 < 1 THEN left($1, greatest(CAST($2 AS BIGINT) + $3 - 1, 0)) ELSE substr($1, $2, $3) END",
		"split_part(text, text, int4) text": third + negative.when("$3 = 0") +
			" WHEN $2 <> '' THEN split_part($1, $2, $3) WHEN $3 IN (1, -1) THEN $1 ELSE '' END",

		"parse_ident(text) _text": asList(goCall("parse_ident", "$1")),
		"string_to_array(text, text) _text": asList("CASE WHEN $2 IS NULL THEN " + goCall("characters", "$1") +
			" ELSE " + goCall("split", "$1", "$2") + " END"),
		"regexp_split_to_array(text, text) _text": asList(goCall("regexp_split", "$1", "$2")),
		"regexp_match(text, text) _text":          asList(goCall("regexp_match", "$1", "$2", "''")),
		"regexp_match(text, text, text) _text":    asList(goCall("regexp_match", "$1", "$2", "$3")),
		"substring(text, text) text":              textArray(goCall("regexp_match", "$1", "$2", "''")).sql + "[1]",

		"regexp_replace(text, text, text) text":       goCall("regexp_replace", "$1", "$2", "$3", "''"),
		"regexp_replace(text, text, text, text) text": goCall("regexp_replace", "$1", "$2", "$3", "$4"),
		"similar_to_escape(text) text":                goCall("similar", "$1", `'\'`),
		"similar_to_escape(text, text) text":          goCall("similar", "$1", "$2"),
		"like_escape(text, text) text":                goCall("like_escape", "$1", "$2"),
	} {
		template(signature, sql)
	}
	unsupported("substring(text, text, text)", "use substring(text from pattern)")
	unsupported("regexp_replace(text, text, text, int4)", "use substr first")
	declareJoining()
	for _, k := range []string{"text", "bpchar"} { // these see the padding of a char(n)
		function("octet_length("+k+")", func(t *translator, a []value) value { return held(datum.Of(datum.Int4), "strlen("+t.spelled(a[0])+")") })
		for operator, match := range map[string]func(text string, pattern value) string{
			"~~": like(false), "~~*": like(true), "~": matches(""), "~*": matches("i"),
		} {
			function(operator+"("+k+", text)", func(t *translator, a []value) value { return condition(match(t.spelled(a[0]), a[1])) })
			function("!"+operator+"("+k+", text)", func(t *translator, a []value) value { return condition("NOT (" + match(t.spelled(a[0]), a[1]) + ")") })
		}
	}
}

func declareJoining() {
	function("||(any, any)", (*translator).concatenate)
	function("concat(any...)", func(t *translator, a []value) value { return typed(datum.Text, "concat("+list(t.allSpelled(a))+")") })
	function("concat_ws(text, any...)", func(t *translator, a []value) value { return typed(datum.Text, "concat_ws("+list(t.allSpelled(a))+")") })
	for _, signature := range []string{"format(text)", "format(text, any...)"} {
		function(signature, func(t *translator, a []value) value {
			return typed(datum.Text, goCall("format", a[0].sql, "CAST(to_json(CAST(["+list(t.allSpelled(a[1:]))+"] AS VARCHAR[])) AS VARCHAR)"))
		})
	}
	function("quote_literal(any)", func(t *translator, a []value) value {
		return typed(datum.Text, goCall("quote_literal", t.convert(a[0], datum.Text).sql))
	})
	function("quote_nullable(any)", func(t *translator, a []value) value {
		return typed(datum.Text, "coalesce("+t.call("quote_literal", a[0]).sql+", 'NULL')")
	})
	function("overlay(text, text, int4)", func(t *translator, a []value) value { return t.call("overlay", append(a, t.call("length", a[1]))...) })
	function("overlay(text, text, int4, int4)", func(t *translator, a []value) value {
		return reusing(a, func(a []value) value {
			head, tail := t.call("substr", a[0], integer(1), t.call("-", a[2], integer(1))), t.call("substr", a[0], t.call("+", a[2], a[3]))
			return computed(datum.Text, "$1 || $2 || $3", head, a[1], tail)
		})
	})
	for _, k := range []string{"int4", "int8", "numeric", "float4", "float8"} {
		function("to_char("+k+", text)", func(t *translator, a []value) value {
			if a[0].In(datum.Float4, datum.Float8) {
				refuse("to_char of a float", "cast it to numeric")
			}
			return typed(datum.Text, goCall("format_number", free(t.convert(a[0], datum.Numeric)).sql, a[1].sql))
		})
	}
}

func (t *translator) allSpelled(values []value) []string {
	return mapped(values, func(v value) string { return t.spelled(t.resolved(v)) })
}

// asList takes the JSON in which a function in Go gives a list.
func asList(sql string) string { return "CAST(" + sql + " AS JSON)" }

func textArray(sql string) value { return held(datum.Of(datum.Text.Array), asList(sql)) }

func (t *translator) concatenate(args []value) value {
	a, b := args[0], args[1]
	isText := func(v value) bool { return isImplicit(v.Kind, datum.Text) }
	switch {
	case a.Element != nil || b.Element != nil:
		return t.concatenateArrays(a, b)
	case !isText(a) && !isText(b), a.In(datum.JSONB, datum.Unknown) && b.In(datum.JSONB, datum.Unknown) && a.Kind != b.Kind:
		fail(datum.NoFunction, "Dossier has no operator %s || %s; cast one of them to text", a.Spelled, b.Spelled)
	}
	return typed(datum.Text, "("+t.convert(a, datum.Text).sql+" || "+t.convert(b, datum.Text).sql+")")
}

func like(ignoresCase bool) func(text string, pattern value) string {
	return func(text string, pattern value) string {
		escape := ` ESCAPE '\'`
		if pattern.constant != nil && !strings.Contains(*pattern.constant, `\`) { // DuckDB has faster ways for those
			escape = ""
		}
		if ignoresCase {
			return fmt.Sprintf("lower(%s) LIKE lower(%s)%s", text, pattern.sql, escape)
		}
		return text + " LIKE " + pattern.sql + escape
	}
}

func matches(flags string) func(text string, pattern value) string {
	return func(text string, pattern value) string {
		if pattern.constant != nil {
			return "regexp_matches(" + text + ", " + model.QuoteText(datum.Must(datum.CompilePattern(*pattern.constant, flags)).String()) + ")"
		}
		return "CAST(" + goCall("matches", text, pattern.sql, model.QuoteText(flags)) + " AS BOOLEAN)"
	}
}
