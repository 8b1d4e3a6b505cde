package postgres

import (
	"fmt"
	"time"

	"dossier/model"
	"dossier/query/sql/postgres/datum"
)

// DuckDB's own time zone is always UTC, so each step between an instant and a clock's reading names its zone.

// zone is the session's, as the functions in Go take it.
func (t *translator) zone() value { return constant(datum.Text, t.Catalog.Settings.Zone.String()) }

// micros is the SQL for a date or a timestamp as the functions in Go take it.
func micros(v value) string { return "CAST(epoch_us(" + v.sql + ") AS VARCHAR)" }

// fromMicros takes the SQL for microseconds since 1970.
func fromMicros(k *datum.Kind, sql string) value {
	return typed(k, "make_"+k.Name+"(CAST("+sql+" AS BIGINT))")
}

// shifted turns an instant into what a zone's clocks show at it, or the reverse.
func (t *translator) shifted(v value, zone *time.Location) value {
	to, sign, inGo := datum.Timestamp, 1, "wall_clock"
	if v.Kind == datum.Timestamp {
		to, sign, inGo = datum.Timestamptz, -1, "instant"
	}
	switch offset, isFixed := datum.FixedOffset(zone); {
	case !isFixed && t.Catalog.Holds != nil && t.Catalog.Holds(agreesWithDuckDB(zone)):
		return typed(to, "timezone("+model.QuoteText(zone.String())+", "+v.sql+")")
	case !isFixed:
		return fromMicros(to, goCall(inGo, micros(v), model.QuoteText(zone.String())))
	case offset == 0:
		return fromMicros(to, "epoch_us("+v.sql+")")
	default:
		return fromMicros(to, fmt.Sprintf("epoch_us(%s) + %d", v.sql, int64(sign)*offset.Microseconds()))
	}
}

// agreesWithDuckDB is a constant condition: that DuckDB's own rules for a zone are those of this host, by which results are written.
// They differ once a government has changed its clocks and only one of the two has heard. It adds up the offsets of every third day from 1970 to 2040.
func agreesWithDuckDB(zone *time.Location) string {
	const step, end = 3 * 24 * 3600, 2_208_988_800
	sum := 0
	for second := int64(0); second < end; second += step {
		_, offset := time.Unix(second, 0).In(zone).Zone()
		sum += offset
	}
	return fmt.Sprintf("list_sum(list_transform(range(0, %d, %d), lambda _second: epoch(timezone(%s, to_timestamp(_second))) - _second)) = %d",
		end, step, model.QuoteText(zone.String()), sum)
}

// namedZone takes a constant as AT TIME ZONE does.
func namedZone(name value) *time.Location {
	return datum.Must(datum.LoadZone(datum.Must(datum.ZoneNamedBy(name.knownText("a time zone")))))
}

func atTimeZone(t *translator, args []value) value {
	name, v := args[0], args[1]
	if name.constant != nil {
		return t.shifted(v, namedZone(name))
	} else if v.Kind == datum.Timestamp {
		return fromMicros(datum.Timestamptz, goCall("instant", micros(v), goCall("zone", name.sql)))
	}
	return fromMicros(datum.Timestamp, goCall("wall_clock", micros(v), goCall("zone", name.sql)))
}

// convertTime casts among dates, times and timestamps.
func (t *translator) convertTime(v value, to *datum.Kind) (_ value, exists bool) {
	switch {
	case v.Kind == to:
		return v, true
	case v.Kind == datum.Time, v.Kind == datum.Date && to == datum.Time:
		return v, false
	case v.Kind == datum.Timestamptz:
		return t.convertTime(t.shifted(v, t.Catalog.Settings.Zone), to)
	case to == datum.Timestamptz:
		return t.shifted(t.convert(v, datum.Timestamp), t.Catalog.Settings.Zone), true
	}
	return held(datum.Of(to), v.sql), true
}

// addToInstant adds months and days by the session's clocks.
func (t *translator) addToInstant(instant, span value) value {
	zone := t.Catalog.Settings.Zone
	if _, isFixed := datum.FixedOffset(zone); isFixed {
		return t.shifted(computed(datum.Timestamp, "$1 + $2", t.shifted(instant, zone), span), zone)
	}
	inGo := goCall("add_span", "CAST(epoch_us($1) AS VARCHAR)", "CAST($2 AS VARCHAR)", "$3")
	sql := "CASE WHEN " + monthsOf("$2") + " = 0 AND day($2) = 0 THEN epoch_us($1) + epoch_us($2) ELSE CAST(" + inGo + " AS BIGINT) END"
	return fromMicros(datum.Timestamptz, fill(sql, instant.sql, span.sql, t.zone().sql))
}

func instant(at time.Time) value {
	return constant(datum.Timestamptz, at.UTC().Format("2006-01-02 15:04:05.999999+00"))
}
