package datum

import (
	"math"
	"math/big"
	"strconv"
)

// Roots, logarithms and powers of numerics. Each is worked out with guardPlaces more than PostgreSQL gives, and then rounded to those.

const (
	guardPlaces = 30
	// largestPower is the highest power of ten that a result may reach.
	largestPower = 300
)

// estimate only ever chooses a result's scale.
func (n number) estimate() float64 {
	estimate, _ := strconv.ParseFloat(n.String(), 64)
	return estimate
}

func (n number) rootTo(places int) number {
	if n.units.Sign() < 0 {
		fail("2201F", "a negative number has no square root; leave it out with CASE or WHERE")
	}
	return number{new(big.Int).Sqrt(n.rounded(2*places+2, towardZero).units), places + 1}.rescaled(places)
}

func (n number) root() number {
	_, weight := n.leadingGroup()
	return n.rootTo(placesFor(2*weight+1, n))
}

// logarithmDigits is about how many digits the natural logarithm has before its point.
func (n number) logarithmDigits() int {
	estimate := n.estimate()
	switch offset := n.minus(whole(1)); {
	case n.units.Sign() <= 0:
		fail("2201E", "only a positive number has a logarithm; leave others out with CASE or WHERE")
	case estimate == 0 || math.IsInf(estimate, 0):
		fail(OutOfRange, "a number is too large or too small for its logarithm to be taken; scale it first")
	case offset.units.Sign() == 0:
		return 0
	case estimate >= 0.9 && estimate <= 1.1:
		return len(offset.digits()) - offset.scale - 1
	}
	return int(math.Log10(math.Abs(math.Log(estimate))))
}

// logarithmTo takes square roots until the number is near 1, where the series for 2 atanh((x-1)/(x+1)) converges quickly.
func (n number) logarithmTo(places int) number {
	places += guardPlaces + n.scale
	factor := whole(2)
	for math.Abs(n.estimate()-1) > 0.1 {
		n, factor = n.rootTo(places), factor.times(whole(2))
	}
	power := n.minus(whole(1)).quotient(n.plus(whole(1)), places, towardZero)
	square, sum := power.times(power).rescaled(places), whole(0)
	for odd := int64(1); power.units.Sign() != 0; odd += 2 {
		sum = sum.plus(power.quotient(whole(odd), places, towardZero))
		power = power.times(square).rounded(places, towardZero)
	}
	return sum.times(factor)
}

func (n number) ln() number {
	places := placesFor(n.logarithmDigits(), n)
	return n.logarithmTo(places).rescaled(places)
}

// logOf is the logarithm to the base n.
func (n number) logOf(x number) number {
	places := placesFor(x.logarithmDigits()-n.logarithmDigits(), n, x)
	return x.logarithmTo(places+n.scale).quotient(n.logarithmTo(places+n.scale), places, halfAway)
}

// exponentialDigits is about how many digits e^x has before its point.
func exponentialDigits(x float64) int {
	if !(math.Abs(x*math.Log10E) <= largestPower) {
		fail(OutOfRange, "a power is too large or too small for numeric; use a smaller exponent")
	}
	return int(x * math.Log10E)
}

// exponentialTo sums the series for a small fraction of the exponent, and squares that back up.
func (n number) exponentialTo(places int) number {
	const halvings = 12
	working := places + guardPlaces + max(exponentialDigits(n.estimate()), 0)
	x, sum := n.quotient(whole(1<<halvings), working, halfAway), whole(0)
	for i, term := int64(1), whole(1); term.units.Sign() != 0; i++ {
		sum = sum.plus(term)
		term = term.times(x).quotient(whole(i), working, towardZero)
	}
	for range halvings {
		sum = sum.times(sum).rescaled(working)
	}
	return sum.rescaled(places)
}

func (n number) exp() number { return n.exponentialTo(placesFor(exponentialDigits(n.estimate()), n)) }

func (n number) power(exponent number) number {
	const mostFactors = 10_000
	count := exponent.trimmed()
	switch {
	case n.units.Sign() == 0 && exponent.units.Sign() < 0, n.units.Sign() < 0 && count.scale > 0:
		fail("2201F", "zero has no negative power, and a negative number no fractional one; leave them out with CASE or WHERE")
	case count.scale == 0 && count.units.CmpAbs(big.NewInt(int64(mostFactors*10/(len(n.digits())+n.scale)))) > 0:
		fail(OutOfRange, "an exponent is too large for numeric; cast it to double precision")
	case count.scale == 0:
		factors := new(big.Int).Abs(count.units)
		product := number{new(big.Int).Exp(n.units, factors, nil), n.scale * int(factors.Int64())}
		if count.units.Sign() < 0 {
			return whole(1).quotient(product, placesFor(0, n), halfAway)
		}
		return product.rescaled(placesFor(0, n))
	case n.units.Sign() == 0:
		return n.rescaled(leastSignificant)
	}
	// PostgreSQL chooses the scale from a logarithm of about eight digits. Its rounding decides for a result such as 100 ^ 0.5.
	rough := max(8-n.logarithmDigits(), 0)
	digits := exponentialDigits(n.logarithmTo(rough).rescaled(rough).times(exponent).rescaled(rough).estimate())
	places := placesFor(digits, n, exponent)
	return n.logarithmTo(places + max(digits, 0) + len(exponent.digits())).times(exponent).exponentialTo(places)
}
