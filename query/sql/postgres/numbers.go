package postgres

import (
	"fmt"

	"dossier/query/sql/postgres/datum"
)

// The operators and functions of numbers.

var (
	outOfRange     = fault{datum.OutOfRange, "a value is out of range for its type; cast it to numeric"}
	divisionByZero = fault{datum.DivisionByZero, datum.DivisionByZeroText}
	outOfDomain    = fault{datum.OutOfRange, "a function is not defined for a value, or its result is out of range; leave that out with CASE or WHERE"}
)

func init() {
	declareIntegers()
	declareFloats()
	declareNumerics()
	for _, k := range wideningNumbers {
		function("+("+k.Name+")", func(_ *translator, a []value) value { return a[0] })
		for name, sql := range map[string]string{"-": "(- $1)", "abs @": "abs($1)"} {
			function(name+"("+k.Name+")", func(_ *translator, a []value) value {
				if !a[0].IsFree() {
					return value{Type: datum.Type{Kind: k, Precision: a[0].Precision, Scale: a[0].Scale, Padded: a[0].Padded}, sql: fill(sql, a[0].sql)}
				} else if name == "-" {
					return exactly("subtract", constant(k, "0"), a[0])
				}
				return exactly("abs", a[0])
			})
		}
	}
}

// DuckDB fails on overflow and on division by zero, as PostgreSQL does.
func declareIntegers() {
	integers := wideningNumbers[:3]
	for i, a := range integers {
		for j, b := range integers {
			wider := integers[max(i, j)]
			for name, operator := range map[string]string{"+": "+", "-": "-", "*": "*", "/": "//"} {
				function(fmt.Sprintf("%s(%s, %s)", name, a.Name, b.Name), func(t *translator, args []value) value {
					return typed(wider, "("+t.convert(args[0], wider).sql+" "+operator+" "+t.convert(args[1], wider).sql+")")
				})
			}
		}
		for name, sql := range map[string]string{"% mod": "$1 % $2", "&": "$1 & $2", "|": "$1 | $2", "#": "xor($1, $2)"} {
			template(fmt.Sprintf("%s(%s, %[2]s) %[2]s", name, a.Name), sql)
		}
		template(fmt.Sprintf("~(%s) %[1]s", a.Name), "~ $1")
		bits := max(32, 8*a.Size)
		template(fmt.Sprintf(">>(%s, int4) %[1]s", a.Name), fmt.Sprintf("CAST($1 AS BIGINT) >> ($2 & %d)", bits-1))
		template(fmt.Sprintf("<<(%s, int4) %[1]s", a.Name), fmt.Sprintf("CAST($1 AS BIGINT) << ($2 & %d)", bits-1))
	}
}

// DuckDB gives an infinity, a zero or NaN where PostgreSQL fails.
func declareFloats() {
	checked := func(sql, faults string) string { return "CASE " + faults + " ELSE " + sql + " END" }
	overflow := func(sql string) string {
		return outOfRange.when("isinf(" + sql + ") AND isfinite($1) AND isfinite($2)")
	}
	underflow := func(sql string) string {
		return outOfRange.when(sql + " = 0 AND $1 <> 0 AND $2 <> 0 AND isfinite($1) AND isfinite($2)")
	}
	for _, operands := range []string{"(float4, float4) float4", "(float4, float8) float8", "(float8, float4) float8", "(float8, float8) float8"} {
		template("+"+operands, checked("$1 + $2", overflow("$1 + $2")))
		template("-"+operands, checked("$1 - $2", overflow("$1 - $2")))
		template("*"+operands, checked("$1 * $2", overflow("$1 * $2")+underflow("$1 * $2")))
		template("/"+operands, checked("$1 / $2", divisionByZero.when("$2 = 0 AND NOT isnan($1)")+overflow("$1 / $2")+underflow("$1 / $2")))
	}
	template("^ power pow(float8, float8) float8", checked("pow($1, $2)",
		outOfDomain.when("$1 = 0 AND $2 < 0 OR $1 < 0 AND floor($2) <> $2")+overflow("pow($1, $2)")+underflow("pow($1, $2)")))
	for names, f := range map[string]struct{ sql, undefined string }{
		"sqrt |/": {"sqrt($1)", "$1 < 0"}, "ln": {"ln($1)", "$1 <= 0"}, "log log10": {"log10($1)", "$1 <= 0"},
		"exp": {"exp($1)", "isfinite($1) AND (isinf(exp($1)) OR exp($1) = 0)"},
		"sin": {"sin($1)", "isinf($1)"}, "cos": {"cos($1)", "isinf($1)"}, "tan": {"tan($1)", "isinf($1)"},
		"asin": {"asin($1)", "abs($1) > 1"}, "acos": {"acos($1)", "abs($1) > 1"},
	} {
		template(names+"(float8) float8", outOfDomain.unless(f.undefined, f.sql))
	}
	for names, sql := range map[string]string{
		"round": "CASE WHEN abs($1 - trunc($1)) = 0.5 THEN 2 * round($1 / 2) ELSE round($1) END", "trunc": "trunc($1)", "floor": "floor($1)",
		"ceil ceiling": "ceil($1)", "sign": "sign($1)", "cbrt ||/": "cbrt($1)", "atan": "atan($1)",
		"degrees": "$1 / (pi() / 180)", "radians": "$1 * (pi() / 180)",
	} {
		template(names+"(float8) float8", sql)
	}
	template("atan2(float8, float8) float8", "atan2($1, $2)")
	template("pi() float8", "pi()")
	template("random() float8", "random()")
	template("width_bucket(float8, float8, float8, int4) int4", "CASE WHEN $1 + $2 + $3 + $4 IS NULL THEN NULL "+
		outOfDomain.when("$4 <= 0 OR $2 >= $3 OR isnan($1) OR NOT isfinite($3 - $2)")+
		" WHEN $1 < $2 THEN 0 WHEN $1 >= $3 THEN $4 + 1 ELSE trunc($4 * ($1 - $2) / ($3 - $2) + 1) END")
}

func declareNumerics() {
	binary := func(names string, apply func(a, b value) value) {
		function(names+"(numeric, numeric)", func(_ *translator, a []value) value { return apply(a[0], a[1]) })
	}
	binary("+", func(a, b value) value { return addNumerics("+", a, b) })
	binary("-", func(a, b value) value { return addNumerics("-", a, b) })
	binary("*", multiplyNumerics)
	binary("/", divideNumerics)
	binary("% mod", moduloNumerics)
	binary("^ power pow", func(a, b value) value { return inexactly("power", a, b) })
	binary("log", func(a, b value) value { return inexactly("log", a, b) })
	template("div(numeric, numeric) numeric", goCall("div", "$1", "$2"))
	template("trim_scale(numeric) numeric", goCall("trim", "$1"))
	for _, name := range []string{"sqrt", "ln", "exp"} {
		function(name+"(numeric)", func(_ *translator, a []value) value { return inexactly(name, a[0]) })
	}
	function("log log10(numeric)", func(_ *translator, a []value) value { return inexactly("log", constant(datum.Numeric, "10"), a[0]) })
	function("sign(numeric)", func(_ *translator, a []value) value {
		if a[0].IsFree() {
			return held(datum.Fixed(1, 0), goCall("sign", a[0].sql))
		}
		return held(datum.Fixed(1, 0), "sign("+a[0].sql+")")
	})
	for names, how := range map[string]string{"round": "round", "trunc": "trunc", "floor": "floor", "ceil ceiling": "ceil"} {
		function(names+"(numeric)", func(_ *translator, a []value) value { return rounded(how, a[0], 0) })
	}
	for _, how := range []string{"round", "trunc"} {
		function(how+"(numeric, int4)", func(_ *translator, a []value) value {
			if places, known := a[1].knownInteger(); known {
				return rounded(how, a[0], places)
			}
			return computed(datum.Numeric, goCall(how, "$1", "CAST($2 AS VARCHAR)"), free(a[0]), a[1])
		})
	}
	template("width_bucket(numeric, numeric, numeric, int4) int4", goCall("width_bucket", "$1", "$2", "$3", "CAST($4 AS VARCHAR)"))
}
