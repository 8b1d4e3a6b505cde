package postgres

import (
	"fmt"
	"slices"

	"dossier/model"
	"dossier/query/sql/postgres/datum"
)

// Arithmetic on numerics, which are fixed or free as datum.Type explains. DuckDB computes with fixed ones, and Go with free ones.

const (
	// A numeric with more places is free, since a DECIMAL would have too little room before its point.
	mostFixedPlaces = 18
	// DuckDB holds a DECIMAL of up to this many digits in 64 bits.
	narrowDigits = 18
)

// numericOf is the type for numbers with so many digits before and after the point. If they outgrow a DECIMAL, DuckDB fails.
func numericOf(whole, places int) datum.Type {
	if places > mostFixedPlaces {
		return datum.Of(datum.Numeric)
	}
	return datum.Fixed(max(whole, 1)+places, places)
}

func wholeDigits(v value) int { return v.Precision - v.Scale }

func isPadded(values ...value) bool {
	return slices.ContainsFunc(values, func(v value) bool { return v.Padded })
}

// free gives a numeric as text.
func free(v value) value {
	switch {
	case v.unpadded != "":
		return typed(datum.Numeric, v.unpadded)
	case v.IsFree():
		return v
	case wholeDigits(v) == 0: // DuckDB would leave out the zero before the point
		return value{Type: datum.Type{Kind: datum.Numeric, Padded: v.Padded}, sql: goCall("add", "CAST("+v.sql+" AS VARCHAR)", "'0'")}
	}
	return held(datum.Type{Kind: datum.Numeric, Padded: v.Padded}, v.sql)
}

// commonNumeric is a type that holds all of some numerics.
func commonNumeric(values []value) datum.Type {
	values = slices.DeleteFunc(slices.Clone(values), func(v value) bool { return v.isNull })
	if len(values) == 0 {
		return null(datum.Numeric).Type
	}
	common := numericOf(slices.Max(mapped(values, wholeDigits)), slices.Max(mapped(values, func(v value) int { return v.Scale })))
	if common.IsFree() || slices.ContainsFunc(values, func(v value) bool { return v.IsFree() }) {
		return datum.Type{Kind: datum.Numeric, Padded: isPadded(mapped(values, free)...)}
	}
	common.Padded = slices.ContainsFunc(values, func(v value) bool { return v.Padded || v.Scale != common.Scale })
	return common
}

// represented holds a numeric as a type that is wide enough for it.
func represented(v value, as datum.Type) value {
	switch {
	case as.IsFree():
		return value{Type: as, sql: free(v).sql}
	case v.Duck() == as.Duck():
		return value{Type: as, sql: v.sql}
	}
	return held(as, v.sql)
}

// exactly calls a function in Go on numerics, whose result has no more places than they need.
func exactly(name string, args ...value) value {
	args = mapped(args, free)
	return value{Type: datum.Type{Kind: datum.Numeric, Padded: isPadded(args...)}, sql: goCall(name, sqlOf(args)...)}
}

// inexactly calls one that rounds its result by the scales of its arguments. Padding hides those, so Go checks that it makes no difference.
func inexactly(name string, args ...value) value {
	v := exactly(name, args...)
	if v.Padded {
		v.sql = goCall("padded", append([]string{model.QuoteText(name)}, sqlOf(mapped(args, free))...)...)
	}
	return v
}

func addNumerics(operator string, a, b value) value {
	sum := numericOf(max(wholeDigits(a), wholeDigits(b))+1, max(a.Scale, b.Scale))
	if a.IsFree() || b.IsFree() || sum.IsFree() {
		return exactly(map[string]string{"+": "add", "-": "subtract"}[operator], a, b)
	}
	sum.Padded = isPadded(a, b) && (a.Padded || a.Scale < sum.Scale) && (b.Padded || b.Scale < sum.Scale)
	return held(sum, represented(a, sum).sql+" "+operator+" "+represented(b, sum).sql)
}

func multiplyNumerics(a, b value) value {
	product := numericOf(wholeDigits(a)+wholeDigits(b), a.Scale+b.Scale)
	if a.IsFree() || b.IsFree() || product.IsFree() {
		return exactly("multiply", a, b)
	}
	product.Padded = isPadded(a, b)
	if product.Precision > narrowDigits { // DuckDB would multiply two narrow ones in 64 bits
		a = represented(a, datum.Fixed(max(a.Precision, narrowDigits+1), a.Scale))
	}
	return held(product, a.sql+" * "+b.sql)
}

func divideNumerics(a, b value) value {
	v := inexactly("divide", a, b)
	if a.IsFixed() && b.IsFixed() {
		v.quotient = &[2]value{a, b}
	}
	return v
}

func moduloNumerics(a, b value) value {
	common := numericOf(max(wholeDigits(a), wholeDigits(b)), max(a.Scale, b.Scale))
	if a.IsFree() || b.IsFree() || common.IsFree() {
		return exactly("mod", a, b)
	}
	common.Padded = isPadded(a, b)
	return held(common, represented(a, common).sql+" % "+represented(b, common).sql)
}

// rounded takes round, trunc, floor or ceil. The last two have no places.
func rounded(how string, v value, places int) value {
	general := goCall(how, free(v).sql, fmt.Sprintf("'%d'", places))
	switch to := numericOf(wholeDigits(v)+1, max(places, 0)); {
	case to.IsFree():
		return typed(datum.Numeric, general)
	case v.quotient != nil && places >= 0:
		return roundedQuotient(how, v, places)
	case v.IsFree() || places < 0:
		return held(numericOf(datum.MostDigits, to.Scale), general)
	case places >= v.Scale:
		return held(to, v.sql)
	case places == 0:
		return held(to, how+"("+v.sql+")")
	default:
		return held(to, fmt.Sprintf("%s(%s, %d)", how, v.sql, places))
	}
}

var integerDigits = map[*datum.Kind]int{datum.Int2: 5, datum.Int4: 10, datum.Int8: 19}

// convertNumber casts between integers, numerics and floats.
func convertNumber(v value, to *datum.Kind) value {
	const exactInDouble = 15
	switch {
	case v.Kind == to:
		return v
	case to == datum.Numeric && v.IsInteger():
		return held(datum.Fixed(integerDigits[v.Kind], 0), v.sql)
	case to == datum.Numeric:
		return computed(to, goCall("numeric", "CAST($1 AS VARCHAR)", "'"+v.Name+"'"), v)
	case v.Kind == datum.Numeric && to.IsInteger():
		return held(datum.Of(to), rounded("round", v, 0).sql)
	case v.IsFixed() && to == datum.Float8 && v.Precision <= exactInDouble:
	case v.IsFixed() && to == datum.Float8: // DuckDB rounds a longer one twice, and its text only once
		return held(datum.Of(to), "CAST("+v.sql+" AS VARCHAR)")
	case v.Kind == datum.Numeric:
		return computed(to, goCall("input", "CAST($1 AS VARCHAR)", "'"+to.Name+"'", "'UTC'"), v)
	case v.Kind == datum.Float8 && to == datum.Float4:
		return computed(to, outOfRange.unless("$1 <> 0 AND CAST($1 AS FLOAT) = 0", "$1"), v)
	}
	return held(datum.Of(to), v.sql)
}
