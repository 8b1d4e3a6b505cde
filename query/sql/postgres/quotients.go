package postgres

import (
	"fmt"
	"strings"

	"dossier/query/sql/postgres/datum"
)

// A quotient is a free numeric, which Go works out in about two microseconds. Those of fixed numerics are mostly rounded, compared or
// summed at once, and DuckDB can do that with integers.

// Each way to round the quotient of two integers, given that DuckDB's own division cuts toward zero.
var integerRoundings = map[string]string{
	"round": "(2 * $1 + sign($1) * abs($2)) // (2 * $2)",
	"trunc": "$1 // $2",
	"floor": "($1 - ($1 % $2 + $2) % $2) // $2",
	"ceil":  "($1 + ($2 - $1 % $2) % $2) // $2",
}

// roundedQuotient rounds a / b by dividing integers, n / d, which is many times faster than working out the quotient in Go.
//
// PostgreSQL rounds twice, first to 16 significant digits or more. That moves n / d by under n / d / 2e16, and a quotient that is not
// at the point where its rounding changes is at least 1 / 2d from it. So the outcomes are the same while n is below 1e16. Go does the rest.
func roundedQuotient(how string, v value, places int) value {
	const sureDigits = 16
	a, b := v.quotient[0], v.quotient[1]
	shift := max(a.Scale-places, b.Scale)
	to := numericOf(wholeDigits(a)+b.Scale+1, places)
	return reusing([]value{a, b}, func(operands []value) value {
		a, b := operands[0], operands[1]
		general := held(to, goCall(how, inexactly("divide", a, b).sql, fmt.Sprintf("'%d'", places)))
		nDigits, dDigits := wholeDigits(a)+shift+places, wholeDigits(b)+shift
		if shift+places >= sureDigits {
			return general
		}
		whole := fill(integerRoundings[how], units(a, shift+places, sureDigits), units(b, shift, sureDigits))
		native := fromUnits(whole, to)
		var small []string
		if nDigits > sureDigits {
			small = append(small, "abs("+a.sql+") < "+powerOfTen(sureDigits-shift-places).sql)
		}
		if dDigits > sureDigits {
			small = append(small, "abs("+b.sql+") < "+powerOfTen(sureDigits-shift).sql)
		}
		if small == nil {
			return native
		}
		return held(to, fmt.Sprintf("CASE WHEN %s THEN %s ELSE %s END", strings.Join(small, " AND "), native.sql, general.sql))
	})
}

// units is a fixed numeric times a power of ten, as a BIGINT. That must be a whole number of at most so many digits.
func units(v value, power, digits int) string {
	if v.units != "" {
		return fmt.Sprintf("(%s * %s)", v.units, powerOfTen(power-v.Scale).asBigint())
	}
	narrow := represented(v, datum.Fixed(min(wholeDigits(v), digits-power)+v.Scale, v.Scale))
	return multiplyNumerics(narrow, powerOfTen(power)).asBigint()
}

func (v value) asBigint() string { return "CAST(" + v.sql + " AS BIGINT)" }

// fromUnits takes the SQL for a number in units of its last place.
func fromUnits(sql string, t datum.Type) value {
	v := held(t, fmt.Sprintf("CAST(%s AS DECIMAL(%d,0)) * %s", sql, narrowDigits, powerOfTen(-t.Scale).sql))
	v.units = "(" + sql + ")"
	return v
}

func powerOfTen(power int) value {
	return constant(datum.Numeric, datum.Must(datum.Input(datum.Numeric, fmt.Sprint("1e", power), nil)))
}

// standInForComparison replaces a quotient by a fixed numeric that compares alike with another, which spares working it out.
// If the quotient has more places than the other, that is the middle of the two numbers with as many places between which it lies.
func standInForComparison(v, other value) value {
	if v.quotient == nil || !other.IsFixed() || other.Scale > mostFixedPlaces/2 {
		return v
	}
	return multiplyNumerics(addNumerics("+", rounded("floor", v, other.Scale), rounded("ceil", v, other.Scale)), constant(datum.Numeric, "0.5"))
}

// PostgreSQL gives a quotient a multiple of four places. Those of money have from 8 to 24.
const fewestQuotientPlaces, mostQuotientPlaces = 8, 24

// sumOfQuotients has DuckDB divide and add those with each of the usual scales, as integers. Go does the others, and adds the subtotals.
//
// PostgreSQL holds a number in groups of four digits. A quotient has 16 places, less four for each group that the dividend has more than
// the divisor, plus four unless the dividend's first group is the greater.
func (g *aggregation) sumOfQuotients(v value) value {
	const digits, group = 17, 10_000
	shift := (max(v.quotient[0].Scale, v.quotient[1].Scale) + 3) / 4 * 4
	// lead is the position of a number's first group, times 10,000, plus that group.
	lead := func(v value) string {
		sql := fmt.Sprintf("(CASE WHEN $1 = 0 THEN %d", shift/4*group)
		for position, unit := 0, 1; 4*position < digits; position, unit = position+1, unit*group {
			sql += fmt.Sprintf(" WHEN $1 // %d < %d THEN %d + $1 // %[1]d", unit, group, position*group)
		}
		return fill(sql+" END)", "abs("+units(v, shift, digits)+")")
	}
	// subtotal has an aggregate of what each row gives, by the places of its quotient.
	subtotal := func(name string, term func(a, b value, places string) string, more ...string) string {
		return g.apply(name, append([]string{reusing(v.quotient[:], func(operands []value) value {
			a, b, bound := operands[0], operands[1], powerOfTen(digits-shift).sql
			const offset = 10 // it keeps the dividend positive, so that the division rounds down
			places := fmt.Sprintf("(CASE WHEN abs(%s) < %s AND abs(%s) < %[2]s THEN %[4]d - 4 * ((%s - %s - 1 + %d) // %d) ELSE 0 END)",
				a.sql, bound, b.sql, 16+4*offset, lead(a), lead(b), offset*group, group)
			return value{sql: term(a, b, places)}
		}).sql}, more...)...)
	}
	subtotals := []string{subtotal("string_agg", func(a, b value, places string) string {
		return fmt.Sprintf("CASE WHEN %s NOT BETWEEN %d AND %d THEN %s END", places, fewestQuotientPlaces, mostQuotientPlaces, divideNumerics(a, b).sql)
	}, "' '")}
	for scale := fewestQuotientPlaces; scale <= mostQuotientPlaces; scale += 4 {
		subtotals = append(subtotals, fmt.Sprintf("CAST(%s AS VARCHAR) || 'e-%d'", subtotal("sum", func(a, b value, places string) string {
			dividend := fmt.Sprintf("(%s * CAST('1%s' AS HUGEINT))", units(a, shift, digits), strings.Repeat("0", scale))
			return fmt.Sprintf("CASE WHEN %s = %d THEN %s END", places, scale, fill(integerRoundings["round"], dividend, units(b, shift, digits)))
		}), scale))
	}
	return v.withSQL(goCall("sum", "nullif(concat_ws(' ', "+list(subtotals)+"), '')"))
}
