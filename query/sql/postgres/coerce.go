package postgres

import (
	"slices"

	"dossier/query/sql/postgres/datum"
)

// The casts that PostgreSQL makes without being asked, and how it finds one type for several values.

// Each number can stand for those after it.
var wideningNumbers = []*datum.Kind{datum.Int2, datum.Int4, datum.Int8, datum.Numeric, datum.Float4, datum.Float8}

func isImplicit(from, to *datum.Kind) bool {
	switch rank := slices.Index(wideningNumbers, from); {
	case from == to, from == datum.Unknown:
		return true
	case from.Element != nil && to.Element != nil:
		return !to.IsVector() && isImplicit(from.Element, to.Element)
	case to == datum.OID || to.IsReference():
		return from.IsInteger() || from == datum.OID || (from.IsReference() && to == datum.OID) || (to == datum.Regclass && from.In(datum.Text, datum.Varchar))
	case rank >= 0:
		return slices.Index(wideningNumbers, to) > rank
	case from.In(datum.Text, datum.Varchar, datum.Bpchar):
		return to.Category == datum.Strings
	case from.In(datum.Name, datum.Char):
		return to == datum.Text
	case from.In(datum.Date, datum.Timestamp):
		return to.In(datum.Timestamp, datum.Timestamptz)
	}
	return from == datum.Time && to == datum.Interval
}

// isPreferred is true of the kind that each category turns to in doubt.
func isPreferred(k *datum.Kind) bool {
	return k.In(datum.Bool, datum.Text, datum.Float8, datum.OID, datum.Timestamptz, datum.Interval)
}

// coerce makes only an implicit cast.
func (t *translator) coerce(v value, to *datum.Kind) value {
	if !isImplicit(v.Kind, to) {
		fail(datum.TypeMismatch, "a value of type %s stands where %s is needed; cast it", v.Spelled, to.Spelled)
	}
	return t.convert(v, to)
}

// assign also narrows a number, as LIMIT and subscripts do.
func (t *translator) assign(v value, to *datum.Kind) value {
	if slices.Contains(wideningNumbers, v.Kind) {
		return t.convert(v, to)
	}
	return t.coerce(v, to)
}

// resolved takes a literal that nothing has given a type as text.
func (t *translator) resolved(v value) value {
	if v.Kind == datum.Unknown {
		return t.convert(v, datum.Text)
	}
	t.spend(v)
	return v
}

func (t *translator) commonKind(values ...value) *datum.Kind {
	common := datum.Unknown
	for _, v := range values {
		switch {
		case v.Kind == datum.Unknown:
		case common == datum.Unknown:
			common = v.Kind
		case v.Category != common.Category:
			fail(datum.TypeMismatch, "%s and %s have no common type; cast one of them", common.Spelled, v.Spelled)
		case !isPreferred(common) && isImplicit(common, v.Kind) && !isImplicit(v.Kind, common):
			common = v.Kind
		}
	}
	if common == datum.Unknown {
		return datum.Text
	}
	return common
}

// unify gives values one type, both in PostgreSQL and in DuckDB.
func (t *translator) unify(values []value) ([]value, datum.Type) {
	k := t.commonKind(values...)
	if k == datum.Record {
		refuse("a choice among rows", "choose each field by itself")
	}
	values = mapped(values, func(v value) value { return t.coerce(v, k) })
	common := datum.Type{Kind: k, Padded: slices.ContainsFunc(values, func(v value) bool { return v.Padded })}
	if k == datum.Numeric {
		common = commonNumeric(values)
	}
	if !slices.ContainsFunc(values, func(v value) bool { return v.Modifier != values[0].Modifier }) {
		common.Modifier = values[0].Modifier
	} else if k == datum.Bpchar { // its padding is known only by its length
		refuse("mixing values of type char(n) with other lengths, or with other text", "cast them to text")
	}
	if k == datum.Numeric {
		values = mapped(values, func(v value) value { return represented(v, common) })
	}
	return values, common
}
