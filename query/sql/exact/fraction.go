package exact

import (
	"strconv"
	"strings"

	"dossier/query/sql/syntax"
)

const (
	// A quotient has this many places, or as many as its finest operand, up to mostPlaces.
	// With more, the product of two would have little room before its point.
	usualPlaces = 12
	mostPlaces  = 18
	// A quotient has this many digits before its point. It does not take all 38, since a CASE or UNION of it would then round the other branch to its places.
	wholeDigits = 20
	widest      = 38
	// DuckDB keeps a decimal of up to this many digits in 64 bits.
	narrow = 18
)

// fraction is above / below / 10^scale. Both are expressions of type HUGEINT. Below is nil for 1, and is null where it would be zero.
type fraction struct {
	above, below syntax.Node
	scale        int
}

// exact gives the formula as a decimal, rounded once, with a half going away from zero.
func (f *formula) exact() syntax.Node {
	value := f.fractionOf(f.root)
	// What the query rounds itself must not be rounded before: 0.0049999999999999 would become 0.005, and then a penny.
	if f.roundedTo != nil && *f.roundedTo < mostPlaces {
		return value.cutOff(*f.roundedTo + 1)
	}
	return value.rounded(f.places())
}

func (f *formula) places() int {
	places := usualPlaces
	for _, operand := range f.operands {
		places = max(places, operand.scale)
	}
	return min(places, mostPlaces)
}

func (f *formula) fractionOf(t *term) fraction {
	switch {
	case t.average != nil:
		return t.average.fraction(f, t)
	case t.operator == "":
		return wholeOf(t.node, t.digits, t.scale)
	case t.operator == "choice":
		return f.choose(t)
	}
	left := f.fractionOf(t.parts[0])
	if len(t.parts) == 1 {
		left.above = call(t.operator, left.above)
		return left
	}
	right := f.fractionOf(t.parts[1])
	switch t.operator {
	case "*":
		return fraction{times(left.above, right.above), times(left.below, right.below), left.scale + right.scale}
	case "+", "-":
		return f.sum(t.operator, left, right)
	}
	return left.over(right)
}

func (a fraction) over(b fraction) fraction {
	divisor := call("nullif", b.above, constant("INTEGER", "0"))
	return fraction{times(a.above, b.below), times(a.below, divisor), a.scale - b.scale}
}

func (f *formula) sum(sign string, a, b fraction) fraction {
	switch {
	case a.below == nil:
		a.above, a.below = times(a.above, b.below), b.below
	case b.below == nil:
		b.above = times(b.above, a.below)
	case !isAlike(object(a.below), object(b.below)):
		// A common divisor of two totals would soon outgrow 128 bits.
		a, b = wholeOf(a.rounded(f.places()), widest, f.places()), wholeOf(b.rounded(f.places()), widest, f.places())
	}
	scale := max(a.scale, b.scale)
	return fraction{call(sign, shifted(a.above, scale-a.scale), shifted(b.above, scale-b.scale)), a.below, scale}
}

// cutOff gives a decimal with the first places of the fraction. Rounding that to fewer gives what rounding the fraction itself would.
func (a fraction) cutOff(places int) syntax.Node {
	digits := shifted(a.above, places-a.scale)
	if divisor := shifted(a.below, a.scale-places); divisor != nil {
		digits = call("//", digits, divisor)
	}
	unit := decimal(stringOf("0."+strings.Repeat("0", places-1)+"1"), places+1, places)
	return decimal(call("*", decimal(digits, widest, 0), unit), wholeDigits+places, places)
}

func (a fraction) rounded(places int) syntax.Node {
	return decimal(call("round", a.cutOff(places+1), constant("INTEGER", strconv.Itoa(places))), wholeDigits+places, places)
}

// wholeOf takes the point out of a number with that many digits and places.
// A wide one goes through text, which cannot overflow and is quicker than DuckDB's cast from 128 bits.
func wholeOf(n syntax.Node, digits, scale int) fraction {
	switch {
	case scale == 0:
	case digits+scale <= narrow:
		n = cast(call("*", decimal(n, narrow, scale), constant("INTEGER", "1"+strings.Repeat("0", scale))), "BIGINT")
	default:
		n = call("replace", cast(decimal(n, widest, scale), "VARCHAR"), stringOf("."), stringOf(""))
	}
	return fraction{above: cast(n, "HUGEINT"), scale: scale}
}

func decimal(n syntax.Node, digits, places int) syntax.Node {
	return cast(n, "DECIMAL", strconv.Itoa(min(digits, widest)), strconv.Itoa(places))
}

// times takes nil for 1.
func times(a, b syntax.Node) syntax.Node {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	return call("*", a, b)
}

// shifted multiplies by a power of ten, if that is above 1.
func shifted(n syntax.Node, zeros int) syntax.Node {
	if zeros <= 0 {
		return n
	}
	return times(n, cast(stringOf("1"+strings.Repeat("0", zeros)), "HUGEINT"))
}
