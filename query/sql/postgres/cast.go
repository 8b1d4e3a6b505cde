package postgres

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"dossier/model"
	"dossier/query/sql/postgres/datum"
)

// KindOf finds the type that a query names.
func KindOf(name *pg.TypeName) (*datum.Kind, error) {
	k := datum.KindByName(builtinName(name.Names))
	if k != nil && name.ArrayBounds != nil {
		k = k.Array
	}
	if k == nil || name.Setof || k.In(datum.Record, datum.Unknown) {
		return nil, datum.Errorf(datum.NoObject, "Dossier has no type %q; pg_type lists those that it has", builtinName(name.Names))
	}
	return k, nil
}

func (t *translator) typeCast(c *pg.TypeCast) value {
	k := datum.Must(KindOf(c.TypeName))
	modifiers := mapped(c.TypeName.Typmods, func(n *pg.Node) int {
		if n.GetAConst().GetIval() == nil {
			fail(datum.SyntaxError, "a type's length or precision must be a whole number; write one")
		}
		return int(n.GetAConst().GetIval().Ival)
	})
	if array := c.Arg.GetAArrayExpr(); array != nil && k.Element != nil && len(modifiers) == 0 {
		return listed(k, mapped(t.expressions(array.Elements), func(v value) value { return t.convert(v, k.Element) }))
	}
	v := t.expression(c.Arg)
	switch {
	case k == datum.Interval && len(modifiers) > 0:
		return t.intervalOfField(v, modifiers)
	case len(modifiers) > 0:
		return t.modified(t.convert(v, k), modifiers)
	case k == datum.Bpchar && v.Kind != k && (v.constant == nil || strings.HasSuffix(*v.constant, " ")) && !v.isNull:
		refuse("bpchar without a length", "use text")
	case k == datum.Bpchar:
		return t.convert(v, k)
	}
	v = t.convert(v, k)
	v.Modifier = 0
	return v
}

// modified applies what a type has in parentheses.
func (t *translator) modified(v value, modifiers []int) value {
	const longestText = 10 << 20
	switch n := modifiers[0]; {
	case v.Kind == datum.Numeric && len(modifiers) <= 2:
		if scale := append(modifiers, 0)[1]; n >= 1 && n <= datum.MostDigits && scale >= 0 && scale <= n {
			return held(datum.Decimal(n, scale), rounded("round", v, scale).sql)
		}
	case len(modifiers) > 1:
	case v.Kind == datum.Varchar && n >= 1 && n <= longestText:
		return held(datum.Sized(v.Kind, n), fmt.Sprintf("left(%s, %d)", v.sql, n))
	case v.Kind == datum.Bpchar && n >= 1 && n <= longestText:
		return held(datum.Sized(v.Kind, n), fmt.Sprintf("rtrim(left(%s, %d), ' ')", v.sql, n))
	case v.In(datum.Timestamp, datum.Timestamptz) && n >= 0:
		// PostgreSQL rounds a half away from the start of the year 2000.
		const epoch = 946_684_800_000_000
		step := int(math.Pow10(6 - min(n, 6)))
		sinceEpoch := fmt.Sprintf("(epoch_us(%s) - %d)", v.sql, epoch)
		return fromMicros(v.Kind, fill(fmt.Sprintf("($1 + sign($1) * %d) // %d * %[2]d + %d", step/2, step, epoch), sinceEpoch))
	}
	panic(datum.Unsupported(fmt.Sprintf("type %s with the modifiers %v", v.Spelled, modifiers), "leave them out"))
}

// The grammar gives the field of INTERVAL '3' DAY as a bit.
var intervalFields = map[int]string{1 << 1: "month", 1 << 2: "year", 1 << 3: "day", 1 << 10: "hour", 1 << 11: "minute", 1 << 12: "second"}

var wholeNumber = regexp.MustCompile(`^[+-]?\d+$`)

func (t *translator) intervalOfField(v value, modifiers []int) value {
	unit := intervalFields[modifiers[0]]
	if unit == "" || len(modifiers) > 1 || v.Kind != datum.Unknown || v.constant == nil || !wholeNumber.MatchString(*v.constant) {
		refuse("that form of interval", "write it like INTERVAL '1 day 2 hours'")
	}
	return t.literal(datum.Interval, *v.constant+" "+unit)
}

// literal reads a constant in PostgreSQL's spelling.
func (t *translator) literal(k *datum.Kind, text string) value {
	switch {
	case k.IsReference():
		return t.referenceNamed(k, text)
	case k.Element != nil && !k.IsVector():
		return listed(k, mapped(datum.Must(datum.SplitArray(text)), func(element *string) value {
			if element == nil {
				return null(k.Element)
			}
			return t.literal(k.Element, *element)
		}))
	}
	v := constant(k, datum.Must(datum.Input(k, text, t.Catalog.Settings.Zone)))
	t.spend(v)
	return v
}

// convert makes any cast that PostgreSQL has.
func (t *translator) convert(v value, to *datum.Kind) value {
	t.spend(v)
	if v.parameter > 0 && t.ParameterKinds[v.parameter-1] == nil {
		t.ParameterKinds[v.parameter-1] = to
	}
	switch isText := v.Kind == datum.Unknown || v.Category == datum.Strings; {
	case v.Kind == to:
		return v
	case to == datum.Record:
		refuse("casts to a row", "list its fields")
	case isText && v.isNull:
		return null(to)
	case v.constant != nil && (isText || (v.IsInteger() && slices.Contains(wideningNumbers, to))):
		return t.literal(to, *v.constant)
	case isText:
		return t.parsed(v, to)
	case v.Kind == datum.Bool && to.Category == datum.Strings && to != datum.Name:
		return held(datum.Of(to), v.sql)
	case to.Category == datum.Strings:
		return t.parsed(typed(datum.Text, t.spelled(v)), to)
	case v.Element != nil && to.Element != nil && !to.IsVector():
		return t.convertArray(v, to)
	}
	converted, exists := t.convertScalar(v, to)
	if !exists {
		fail("42846", "%s cannot be cast to %s; cast it to text first", v.Spelled, to.Spelled)
	}
	converted.isNull = v.isNull
	return converted
}

func (t *translator) convertArray(v value, to *datum.Kind) value {
	switch {
	case v.IsVector() && v.Element == to.Element: // it still counts from 0
		return v
	case v.IsVector():
		refuse("casting "+v.Spelled+" to "+to.Spelled, "unnest it")
	case v.parts != nil:
		return listed(to, mapped(v.parts, func(part value) value { return t.convert(part, to.Element) }))
	}
	var element value
	sql := eachElement(v, func(before value) string {
		element = t.convert(before, to.Element)
		return element.sql
	})
	return arrayFrom(sql, element.Type)
}

func (t *translator) convertScalar(v value, to *datum.Kind) (_ value, exists bool) {
	isIdentifier := func(k *datum.Kind) bool { return k == datum.OID || k.IsReference() }
	switch {
	case slices.Contains(wideningNumbers, v.Kind) && slices.Contains(wideningNumbers, to):
		return convertNumber(v, to), true
	case v.Category == datum.Times && to.Category == datum.Times:
		return t.convertTime(v, to)
	case isIdentifier(to) && (v.IsInteger() || isIdentifier(v.Kind)), isIdentifier(v.Kind) && to.In(datum.Int4, datum.Int8),
		v.Kind == datum.Bool && to == datum.Int4, v.Kind == datum.Int4 && to == datum.Bool, v.Kind == datum.JSONB && to == datum.JSON:
		return held(datum.Of(to), v.sql), true
	case v.Kind == datum.Time && to == datum.Interval:
		return computed(to, "to_microseconds(epoch_us($1))", v), true
	case v.Kind == datum.JSON && to == datum.JSONB, v.Kind == datum.JSONB && to == datum.Numeric:
		return t.parsed(v, to), true
	case v.Kind == datum.JSONB && slices.Contains(wideningNumbers, to):
		return convertNumber(t.parsed(v, datum.Numeric), to), true
	}
	return v, false
}

// DuckDB reads text of these forms as PostgreSQL does, and much faster than a function in Go.
var plainForms = map[*datum.Kind]string{
	datum.Int2: `-?[0-9]+`, datum.Int4: `-?[0-9]+`, datum.Int8: `-?[0-9]+`, datum.Float8: `-?[0-9]{1,20}(\.[0-9]{1,20})?`,
	datum.Numeric: `[1-9][0-9]{0,20}(\.[0-9]{1,20})?`, datum.Date: `[1-9][0-9]{3}-[0-9]{2}-[0-9]{2}`,
}

// parsed reads text as a value of another kind.
func (t *translator) parsed(text value, to *datum.Kind) value {
	switch {
	case to.In(datum.Text, datum.Varchar):
		return typed(to, text.sql)
	case to.IsReference():
		return t.referenceFor(to, text, true)
	case to.Element != nil && !to.IsVector():
		return t.convertArray(textArray(goCall("split_array", text.sql)), to)
	}
	read := goCall("input", "$1", "'"+to.Name+"'", "$2")
	if form := plainForms[to]; form != "" {
		read = "CASE WHEN regexp_full_match($1, '" + form + "') THEN $1 ELSE " + read + " END"
	}
	return computed(to, read, text, t.zone())
}

// spelled is the SQL for a value's text, as a client would get it.
func (t *translator) spelled(v value) string {
	switch {
	case v.Kind == datum.Bpchar && v.Length() > 0:
		return fmt.Sprintf("rpad(%s, %d, ' ')", v.sql, v.Length())
	case v.Category == datum.Strings, v.In(datum.Unknown, datum.Char, datum.JSON, datum.JSONB, datum.UUID):
		return v.sql
	case v.IsInteger(), v.Kind == datum.OID:
		return "CAST(" + v.sql + " AS VARCHAR)"
	case v.IsReference():
		return t.referenceName(v)
	case v.Kind == datum.Numeric && !free(v).Padded:
		return free(v).sql
	case v.Padded:
		refuse("the text of a numeric that CASE, COALESCE or UNION has chosen among different scales", "round it first")
	case v.Element != nil:
		return goCall("output", "CAST(to_json("+t.output(v)+") AS VARCHAR)", model.QuoteText(v.Name), t.zone().sql)
	case v.Kind == datum.Record:
		refuse("the text of a row", "use row_to_json")
	}
	written := goCall("output", "CAST($1 AS VARCHAR)", "'"+v.Name+"'", "$2")
	if v.In(datum.Date, datum.Timestamp) {
		written = "(CASE WHEN $1 >= DATE '0001-01-01' THEN CAST($1 AS VARCHAR) ELSE " + written + " END)"
	}
	return fill(written, v.sql, t.zone().sql)
}
