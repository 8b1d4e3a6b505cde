package postgres

import (
	"regexp"
	"slices"
	"strings"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"dossier/model"
	"dossier/query/sql/postgres/datum"
)

// The operators and functions of dates, times and intervals.

func init() {
	declareTimeArithmetic()
	declareTimeFunctions()
}

// commuted declares an operator for both orders of its operands.
func commuted(name, first, second string, apply func(t *translator, a, b value) value) {
	function(name+"("+first+", "+second+")", func(t *translator, args []value) value { return apply(t, args[0], args[1]) })
	function(name+"("+second+", "+first+")", func(t *translator, args []value) value { return apply(t, args[1], args[0]) })
}

func declareTimeArithmetic() {
	for _, sum := range [][3]*datum.Kind{
		{datum.Date, datum.Int4, datum.Date}, {datum.Date, datum.Interval, datum.Timestamp}, {datum.Date, datum.Time, datum.Timestamp},
		{datum.Timestamp, datum.Interval, datum.Timestamp}, {datum.Time, datum.Interval, datum.Time},
	} {
		commuted("+", sum[0].Name, sum[1].Name, func(_ *translator, a, b value) value { return computed(sum[2], "$1 + $2", a, b) })
		if sum[1] != datum.Time {
			template("-("+sum[0].Name+", "+sum[1].Name+") "+sum[2].Name, "$1 - $2")
		}
	}
	commuted("+", "timestamptz", "interval", (*translator).addToInstant)
	function("-(timestamptz, interval)", func(t *translator, a []value) value { return t.addToInstant(a[0], t.call("-", a[1])) })
	template("-(date, date) int4", "$1 - $2")
	template("-(time, time) interval", "to_microseconds(epoch_us($1) - epoch_us($2))")
	template("-(timestamp, timestamp) interval", "$1 - $2")
	template("-(timestamptz, timestamptz) interval", "make_timestamp(epoch_us($1)) - make_timestamp(epoch_us($2))")
	template("+(interval, interval) interval", "$1 + $2")
	template("-(interval, interval) interval", "$1 - $2")
	template("-(interval) interval", "- $1")
	template("/(interval, float8) interval", goCall("divide_span", "CAST($1 AS VARCHAR)", "CAST($2 AS VARCHAR)"))
	commuted("*", "interval", "float8", func(_ *translator, span, factor value) value {
		return computed(datum.Interval, "CASE WHEN $2 = trunc($2) AND abs($2 * epoch_us($1)) < 1e15 AND abs($2) < 1e9 THEN $1 * CAST($2 AS BIGINT) "+
			"ELSE CAST("+goCall("multiply_span", "CAST($1 AS VARCHAR)", "CAST($2 AS VARCHAR)")+" AS INTERVAL) END", span, factor)
	})
}

func declareTimeFunctions() {
	function("now transaction_timestamp()", func(t *translator, _ []value) value { return instant(t.Began) })
	function("statement_timestamp()", func(t *translator, _ []value) value { return instant(t.Now) })
	template("make_date(int4, int4, int4) date", outOfDomain.unless("$1 < 1", "make_date($1, $2, $3)"))
	template("to_timestamp(float8) timestamptz", "make_timestamptz(CAST(($1 - 946684800) * 1e6 AS BIGINT) + 946684800000000)")
	template("to_date(text, text) date", fromMicros(datum.Timestamp, goCall("read_time", "$1", "$2")).sql)
	function("to_timestamp(text, text)", func(t *translator, a []value) value {
		return t.convert(fromMicros(datum.Timestamp, goCall("read_time", a[0].sql, a[1].sql)), datum.Timestamptz)
	})
	function("make_timestamp(int4, int4, int4, int4, int4, float8)", func(_ *translator, a []value) value {
		return fromMicros(datum.Timestamp, goCall("make_timestamp", mapped(a, func(v value) string { return "CAST(" + v.sql + " AS VARCHAR)" })...))
	})
	function("make_timestamptz(int4, int4, int4, int4, int4, float8)", func(t *translator, a []value) value {
		return t.convert(t.call("make_timestamp", a...), datum.Timestamptz)
	})
	function("make_time(int4, int4, float8)", func(t *translator, a []value) value {
		return t.convert(t.call("make_timestamp", append([]value{integer(2000), integer(1), integer(1)}, a...)...), datum.Time)
	})
	template("make_interval(int4, int4, int4, int4, int4, int4, float8) interval",
		"to_months($1 * 12 + $2) + to_days($3 * 7 + $4) + to_hours($5) + to_minutes($6) + to_microseconds(CAST($7 * 1e6 AS BIGINT))")
	for _, k := range []*datum.Kind{datum.Timestamp, datum.Timestamptz} {
		function("timezone(text, "+k.Name+")", atTimeZone)
		function("to_char("+k.Name+", text)", (*translator).formatTime)
		function("age("+k.Name+", "+k.Name+")", func(t *translator, a []value) value {
			return held(datum.Of(datum.Interval), goCall("age", micros(t.convert(a[0], datum.Timestamp)), micros(t.convert(a[1], datum.Timestamp))))
		})
		function("age("+k.Name+")", func(t *translator, a []value) value {
			return t.call("age", t.convert(t.convert(instant(t.Began), datum.Date), k), a[0])
		})
		function("overlaps("+strings.Repeat(k.Name+", ", 4)+")", overlaps)
		function("date_bin(interval, "+k.Name+", "+k.Name+")", func(_ *translator, a []value) value {
			return fromMicros(k, fill(outOfDomain.unless(monthsOf("$1")+" <> 0 OR epoch_us($1) <= 0",
				"epoch_us($2) - ((epoch_us($2) - epoch_us($3)) % epoch_us($1) + epoch_us($1)) % epoch_us($1)"), sqlOf(a)...))
		})
	}
	unsupported("to_char(interval, text)", "use extract")
}

// intervalArguments puts those of make_interval in their places. They may be named, and any may be left out.
func (t *translator) intervalArguments(nodes []*pg.Node) []value {
	names := []string{"years", "months", "weeks", "days", "hours", "mins", "secs"}
	args, given := slices.Repeat([]value{integer(0)}, len(names)), map[int]bool{}
	for i, n := range nodes {
		if named := n.GetNamedArgExpr(); named != nil {
			i, n = slices.Index(names, named.Name), named.Arg
		}
		if i < 0 || i >= len(names) || given[i] {
			fail(datum.NoFunction, "make_interval takes each of %s at most once; check its arguments", list(names))
		}
		args[i], given[i] = t.expression(n), true
	}
	return args
}

// overlaps takes the ends of two periods, each in either order. An end that is null may be any time after the other.
func overlaps(_ *translator, a []value) value {
	const (
		first, second = "least($1, $2)", "least($3, $4)"
		firstEnd      = "CASE WHEN $1 < $2 THEN $2 WHEN $1 >= $2 THEN $1 END"
		secondEnd     = "CASE WHEN $3 < $4 THEN $4 WHEN $3 >= $4 THEN $3 END"
		unlessOpen    = "CASE WHEN $1 = $2 IS NOT NULL AND $3 = $4 IS NOT NULL THEN "
	)
	return computed(datum.Bool, "CASE WHEN "+first+" > "+second+" THEN "+first+" < "+secondEnd+" OR "+unlessOpen+"false END"+
		" WHEN "+first+" < "+second+" THEN "+second+" < "+firstEnd+" OR "+unlessOpen+"false END"+
		" WHEN "+first+" = "+second+" THEN "+unlessOpen+"true END END", a...)
}

var (
	// Reports group by templates like YYYY-MM, for which DuckDB's strftime gives the same.
	plainTemplate = regexp.MustCompile(`^(YYYY|MM|DD|HH24|MI|SS)([-/:. ](YYYY|MM|DD|HH24|MI|SS))*$`)
	toStrftime    = strings.NewReplacer("YYYY", "%Y", "MM", "%m", "DD", "%d", "HH24", "%H", "MI", "%M", "SS", "%S")
)

func (t *translator) formatTime(a []value) value {
	if a[1].constant != nil && plainTemplate.MatchString(*a[1].constant) {
		return computed(
			datum.Text,
			"strftime($1, $2)",
			commonEra(t.convert(a[0], datum.Timestamp)),
			value{sql: model.QuoteText(toStrftime.Replace(*a[1].constant))},
		)
	}
	zone := t.Catalog.Settings.Zone
	if a[0].Kind == datum.Timestamp {
		zone = time.UTC
	}
	return typed(datum.Text, goCall("format_time", micros(a[0]), a[1].sql, model.QuoteText(zone.String())))
}

// commonEra fails on a timestamp before the year 1, where PostgreSQL and DuckDB number the years differently.
func commonEra(v value) value {
	early := fault{"22008", "a date is before the year 1; leave it out with CASE or WHERE"}
	return computed(datum.Timestamp, early.unless("$1 < TIMESTAMP '0001-01-01'", "$1"), v)
}
