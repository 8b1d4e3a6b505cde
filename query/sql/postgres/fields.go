package postgres

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"dossier/query/sql/postgres/datum"
)

// extract, date_part and date_trunc, which name a field of a time.

func init() {
	for _, k := range []string{"date", "time", "timestamp", "timestamptz", "interval"} {
		function("extract(text, "+k+")", func(t *translator, a []value) value { return t.extract(a[0], a[1], datum.Numeric) })
		function("date_part(text, "+k+")", func(t *translator, a []value) value {
			if a[1].Kind == datum.Date {
				a[1] = t.convert(a[1], datum.Timestamp)
			}
			return t.extract(a[0], a[1], datum.Float8)
		})
	}
	for _, k := range []string{"timestamp", "timestamptz"} {
		function("date_trunc(text, "+k+")", func(t *translator, a []value) value { return t.truncate(a[0], a[1], t.Catalog.Settings.Zone) })
	}
	function("date_trunc(text, timestamptz, text)", func(t *translator, a []value) value {
		if a[2].isNull {
			return nullFrom(datum.Timestamptz, a[1])
		}
		return t.truncate(a[0], a[1], namedZone(a[2]))
	})
	unsupported("date_trunc(text, interval)", "use extract")
}

var fieldAliases = map[string]string{
	"centuries": "century", "millennia": "millennium", "qtr": "quarter", "mon": "month", "min": "minute", "sec": "second", "ms": "millisecond",
	"us": "microsecond", "y": "year", "d": "day", "h": "hour", "m": "minute", "s": "second", "w": "week",
}

var pluralFields = []string{"decades", "years", "months", "weeks", "days", "hours", "minutes", "seconds", "milliseconds", "microseconds"}

func fieldNamed(v value) string {
	name := strings.ToLower(v.knownText("the name of a field of a time"))
	if alias := fieldAliases[name]; alias != "" {
		return alias
	} else if slices.Contains(pluralFields, name) {
		return strings.TrimSuffix(name, "s")
	}
	return name
}

// The fields that are whole numbers.
var (
	clockFields = map[string]string{"hour": "hour($1)", "minute": "minute($1)", "microsecond": "microsecond($1)"}
	dayFields   = map[string]string{
		"day": "day($1)", "month": "month($1)", "quarter": "quarter($1)", "week": "week($1)", "dow": "dayofweek($1)", "isodow": "isodow($1)",
		"doy": "dayofyear($1)",
	}
	yearFields = map[string]string{
		"year": "year($1)", "isoyear": "isoyear($1)", "decade": "year($1) // 10", "century": "(year($1) + 99) // 100", "millennium": "(year($1) + 999) // 1000",
	}
	spanFields = map[string]string{
		"day": "day($1)", "month": "month($1)", "quarter": "month($1) // 3 + 1", "year": "year($1)", "decade": "year($1) // 10",
		"century": "year($1) // 100", "millennium": "year($1) // 1000",
	}
)

// The three parts of an interval, each as a BIGINT.
func monthsOf(span string) string { return "(year(" + span + ") * 12 + month(" + span + "))" }

func microsOf(span string) string {
	return fmt.Sprintf("(hour(%s) * 3600000000 + minute(%[1]s) * 60000000 + microsecond(%[1]s))", span)
}

// extract gives a numeric or a double. The double is computed in PostgreSQL's order, which decides its last digit.
func (t *translator) extract(name, v value, as *datum.Kind) value {
	if name.isNull {
		return nullFrom(as, v)
	}
	const wholeDigits = 12
	field := fieldNamed(name)
	// scaled takes SQL for the field in units of its last place, and for the field as a double.
	scaled := func(places int, units, double string) value {
		if as == datum.Float8 {
			return computed(as, double, v)
		}
		return fromUnits(fill(units, v.sql), numericOf(wholeDigits, places))
	}
	whole := func(sql string) value {
		if as == datum.Float8 {
			return computed(as, sql, v)
		}
		return held(numericOf(wholeDigits, 0), fill(sql, v.sql))
	}
	if v.Kind == datum.Timestamptz && strings.HasPrefix(field, "timezone") {
		refuse("extracting "+field, "subtract the value AT TIME ZONE 'UTC' from its cast to timestamp")
	} else if v.Kind == datum.Timestamptz && field != "epoch" {
		v = t.convert(v, datum.Timestamp)
	}
	hasClock, hasDay := v.Kind != datum.Date, v.In(datum.Date, datum.Timestamp)
	switch {
	case field == "epoch" && v.Kind == datum.Date:
		return whole("epoch_us($1) // 1000000")
	case field == "epoch" && v.Kind == datum.Interval:
		years, months, days := "year($1) * 31557600", "month($1) * 2592000", "day($1) * 86400"
		return scaled(6, fmt.Sprintf("%s + (%s + %s + %s) * 1000000", microsOf("$1"), years, months, days),
			fmt.Sprintf("%s / 1e6 + %s + %s + %s", microsOf("$1"), years, months, days))
	case field == "epoch":
		return scaled(6, "epoch_us($1)", "epoch_us($1) / 1e6")
	case field == "second" && hasClock:
		return scaled(6, "microsecond($1)", "microsecond($1) // 1000000 + microsecond($1) % 1000000 / 1e6")
	case field == "millisecond" && hasClock:
		return scaled(3, "microsecond($1)", "microsecond($1) // 1000000 * 1000 + microsecond($1) % 1000000 / 1e3")
	case clockFields[field] != "" && hasClock:
		return whole(clockFields[field])
	case dayFields[field] != "" && hasDay:
		return whole(dayFields[field])
	case yearFields[field] != "" && hasDay:
		v = commonEra(v)
		return whole(yearFields[field])
	case spanFields[field] != "" && v.Kind == datum.Interval:
		return whole(spanFields[field])
	}
	panic(datum.Unsupported(fmt.Sprintf("the field %.32q of type %s", field, v.Spelled), "name another, such as year, day or epoch"))
}

// PostgreSQL's centuries begin with the year 1, and DuckDB's with the year 0.
var firstYears = map[string]string{
	"decade": "year($1) // 10 * 10", "century": "(year($1) + 99) // 100 * 100 - 99", "millennium": "(year($1) + 999) // 1000 * 1000 - 999",
}

func (t *translator) truncate(name, v value, zone *time.Location) value {
	if name.isNull {
		return nullFrom(v.Kind, v)
	}
	field := fieldNamed(name)
	withinDay := slices.Contains([]string{"hour", "minute", "second", "millisecond", "microsecond"}, field)
	_, isFixed := datum.FixedOffset(zone)
	switch {
	case v.Kind == datum.Timestamptz && withinDay && !isFixed: // it keeps its offset, even in an hour that the clocks show twice
		return reusing([]value{v}, func(a []value) value {
			wall := t.shifted(a[0], zone)
			return fromMicros(v.Kind, fmt.Sprintf("epoch_us(%s) - epoch_us(%s) + epoch_us(%s)", a[0].sql, wall.sql, t.truncate(name, wall, zone).sql))
		})
	case v.Kind == datum.Timestamptz:
		return t.shifted(t.truncate(name, t.shifted(v, zone), zone), zone)
	case firstYears[field] != "":
		return computed(v.Kind, "make_date("+firstYears[field]+", 1, 1)", commonEra(v))
	case withinDay || slices.Contains([]string{"year", "quarter", "month", "week", "day"}, field):
		return computed(v.Kind, "date_trunc('"+field+"', $1)", v)
	}
	panic(datum.Unsupported(fmt.Sprintf("truncating to %.32q", field), "name another unit, such as month"))
}
