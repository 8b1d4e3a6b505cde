package event

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"strconv"
	"time"

	"dossier/model/value"
)

// schema is Kafka Connect's description of a value.
type schema struct {
	Type, Name, Field string
	Fields            []*schema
	Items, Values     *schema
	Parameters        struct{ Scale string }

	byName map[string]*schema // in quotes
}

func (s *schema) index() {
	if s == nil {
		return
	}
	s.byName = map[string]*schema{}
	for _, field := range s.Fields {
		if field != nil {
			s.byName[string(value.AppendString(nil, field.Field))] = field
			field.index()
		}
	}
	s.Items.index()
	s.Values.index()
}

func (s *schema) of(quoted []byte) *schema {
	switch {
	case s == nil:
		return nil
	case s.Type == "array":
		return s.Items
	case s.Type == "map":
		return s.Values
	}
	return s.byName[string(quoted)]
}

const day = 24 * time.Hour

var (
	instantUnits = map[string]time.Duration{
		"io.debezium.time.Date": day, "org.apache.kafka.connect.data.Date": day,
		"io.debezium.time.Timestamp": time.Millisecond, "org.apache.kafka.connect.data.Timestamp": time.Millisecond,
		"io.debezium.time.MicroTimestamp": time.Microsecond, "io.debezium.time.NanoTimestamp": time.Nanosecond,
	}
	clockUnits = map[string]time.Duration{
		"io.debezium.time.Time": time.Millisecond, "org.apache.kafka.connect.data.Time": time.Millisecond,
		"io.debezium.time.MicroTime": time.Microsecond, "io.debezium.time.NanoTime": time.Nanosecond,
	}
)

// appendPlain appends a value as people write it: decimals as numbers, times as text. What does not fit its schema stays as it is.
func (s *schema) appendPlain(dst, text []byte) []byte {
	if s == nil || text[0] == 'n' {
		return append(dst, text...)
	}
	var plain []byte
	switch s.Name {
	case "":
	case "org.apache.kafka.connect.data.Decimal":
		plain = decimalOf(text, []byte(s.Parameters.Scale))
	case "io.debezium.data.VariableScaleDecimal":
		plain = variableDecimalOf(text)
	case "io.debezium.data.Json":
		plain = embedded(text)
	default:
		if n, err := strconv.ParseInt(string(text), 10, 64); err != nil {
			break
		} else if unit := instantUnits[s.Name]; unit != 0 {
			return append(appendInstant(append(dst, '"'), n, unit, false), '"')
		} else if unit := clockUnits[s.Name]; unit != 0 {
			return append(appendClock(append(dst, '"'), time.Duration(n)*unit), '"')
		}
	}
	if plain != nil {
		return append(dst, plain...)
	}
	return rewrite(dst, text, func(dst, name, inner []byte) []byte { return s.of(name).appendPlain(dst, inner) })
}

// PostgreSQL allows no more places.
const maxScale = 16383

// decimalOf reads the base64 of a big-endian integer, or gives nil.
func decimalOf(text, scaleText []byte) []byte {
	unscaled, err := base64.StdEncoding.AppendDecode(nil, value.TextOf(text))
	scale, scaleErr := strconv.Atoi(string(scaleText))
	switch {
	case !isString(text) || err != nil || scaleErr != nil || len(unscaled) > maxScale || max(scale, -scale) > maxScale:
		return nil
	case scale < 0:
		return fmt.Appendf(value.AppendScaledBytes(nil, unscaled, 0), "e%d", -scale)
	}
	return value.AppendScaledBytes(nil, unscaled, scale)
}

func variableDecimalOf(text []byte) []byte {
	return decimalOf(member(text, `"value"`), member(text, `"scale"`))
}

// appendInstant spells a count of units since 1970. Past the years 1 to 9999 it is infinity, for which Debezium sends huge numbers.
func appendInstant(dst []byte, n int64, unit time.Duration, zoned bool) []byte {
	const first, last = -62135596800, 253402300799
	switch seconds := float64(n) * unit.Seconds(); {
	case seconds < first:
		return append(dst, "-infinity"...)
	case seconds > last+1:
		return append(dst, "infinity"...)
	case unit == day:
		return value.AppendDate(dst, n)
	}
	perSecond := int64(time.Second / unit)
	return value.AppendTime(dst, time.Unix(n/perSecond, n%perSecond*int64(unit)), zoned)
}

// appendClock allows MySQL's times, which may be negative or past a day.
func appendClock(dst []byte, d time.Duration) []byte {
	if d < 0 {
		dst, d = append(dst, '-'), -d
	}
	dst = fmt.Appendf(dst, "%02d:%02d:%02d.%09d", d/time.Hour, d/time.Minute%60, d/time.Second%60, d%time.Second)
	return bytes.TrimSuffix(bytes.TrimRight(dst, "0"), []byte("."))
}

// withoutUnions undoes Avro's JSON encoding, which names the type around a row and around each value that may be null.
func withoutUnions(row []byte) []byte {
	name, inner := only(row)
	if !bytes.HasSuffix(name, []byte(`.Value"`)) || !isObject(inner) {
		return row
	}
	return rewrite(nil, inner, func(dst, _, field []byte) []byte {
		if _, branch := only(field); branch != nil {
			field = branch
		}
		return append(dst, field...)
	})
}
