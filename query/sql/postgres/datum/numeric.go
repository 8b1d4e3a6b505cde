package datum

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"
)

// number is a numeric: units of 10^-scale. The scale is also how many places it is written with.
type number struct {
	units *big.Int
	scale int
}

const (
	// PostgreSQL gives an inexact result at least this many significant digits, and at most this many places.
	leastSignificant = 16
	mostPlaces       = 1000
	// longestNumber bounds the work for one value. PostgreSQL allows more digits.
	longestNumber = 4000
)

func whole(n int64) number { return number{big.NewInt(n), 0} }

func parseNumber(text string) number {
	mantissa, exponent := strings.TrimSpace(text), 0
	var err error
	if at := strings.IndexAny(mantissa, "eE"); at >= 0 {
		exponent, err = strconv.Atoi(mantissa[at+1:])
		mantissa = mantissa[:at]
	}
	before, after, _ := strings.Cut(mantissa, ".")
	if len(text) > longestNumber || exponent > longestNumber || exponent < -longestNumber {
		fail(OutOfRange, "a numeric has over %d digits; round it", longestNumber)
	}
	n := number{new(big.Int), len(after) - exponent}
	valid := true
	if small, smallErr := strconv.ParseInt(before+after, 10, 64); smallErr == nil {
		n.units.SetInt64(small)
	} else {
		_, valid = n.units.SetString(before+after, 10)
	}
	if err != nil || !valid || strings.ContainsAny(after, "+-") {
		fail(BadText, "a value is not a finite number, as numeric needs; leave it out with CASE or WHERE")
	}
	return n.rescaled(max(n.scale, 0))
}

var powersOfTen = func() (powers [64]*big.Int) {
	for i := range powers {
		powers[i] = new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(i)), nil)
	}
	return powers
}()

// tenTo gives a number that must not be changed.
func tenTo(n int) *big.Int {
	if n < len(powersOfTen) {
		return powersOfTen[n]
	}
	return new(big.Int).Exp(powersOfTen[1], big.NewInt(int64(n)), nil)
}

func (n number) digits() string { return strings.TrimPrefix(n.units.String(), "-") }

func (n number) String() string {
	text := n.digits()
	if n.scale > 0 {
		text = strings.Repeat("0", max(n.scale+1-len(text), 0)) + text
		text = text[:len(text)-n.scale] + "." + text[len(text)-n.scale:]
	}
	if n.units.Sign() < 0 {
		return "-" + text
	}
	return text
}

// rounding is a way to divide whole numbers.
type rounding func(a, b *big.Int) *big.Int

func towardZero(a, b *big.Int) *big.Int { return new(big.Int).Quo(a, b) }

func downward(a, b *big.Int) *big.Int { return new(big.Int).Div(a, b) }

func upward(a, b *big.Int) *big.Int { return new(big.Int).Neg(downward(new(big.Int).Neg(a), b)) }

func halfAway(a, b *big.Int) *big.Int {
	quotient, rest := new(big.Int).QuoRem(a, b, new(big.Int))
	if rest.Lsh(rest, 1).CmpAbs(b) >= 0 {
		quotient.Add(quotient, big.NewInt(int64(a.Sign()*b.Sign())))
	}
	return quotient
}

// rounded has that many places. With fewer than none it is a multiple of ten, a hundred and so on.
func (n number) rounded(places int, round rounding) number {
	if places >= n.scale {
		return number{new(big.Int).Mul(n.units, tenTo(places-n.scale)), places}
	}
	return number{round(n.units, tenTo(n.scale-places)), places}.rescaled(max(places, 0))
}

func (n number) rescaled(places int) number {
	if places == n.scale {
		return n
	}
	return n.rounded(places, halfAway)
}

func (n number) plus(other number) number {
	scale := max(n.scale, other.scale)
	return number{new(big.Int).Add(n.rescaled(scale).units, other.rescaled(scale).units), scale}
}

func (n number) minus(other number) number {
	return n.plus(number{new(big.Int).Neg(other.units), other.scale})
}

func (n number) times(other number) number {
	return number{new(big.Int).Mul(n.units, other.units), n.scale + other.scale}
}

func (n number) quotient(divisor number, places int, round rounding) number {
	if divisor.units.Sign() == 0 {
		fail(DivisionByZero, DivisionByZeroText)
	}
	return number{round(new(big.Int).Mul(n.units, tenTo(divisor.scale+places)), new(big.Int).Mul(divisor.units, tenTo(n.scale))), places}
}

// leadingGroup gives the first group of four digits that is not zero, and its power of 10,000. PostgreSQL chooses a result's scale by those.
func (n number) leadingGroup() (group, weight int) {
	if n.units.Sign() == 0 {
		return 0, 0
	}
	digits := n.digits()
	exponent := len(digits) - n.scale - 1
	group, _ = strconv.Atoi((digits + "000")[:exponent&3+1])
	return group, exponent >> 2
}

// placesFor is the scale of an inexact result that has about that many digits before the point.
func placesFor(wholeDigits int, operands ...number) int {
	places := max(leastSignificant-wholeDigits, 0)
	for _, n := range operands {
		places = max(places, n.scale)
	}
	return min(places, mostPlaces)
}

func (n number) over(divisor number) number {
	group, weight := n.leadingGroup()
	divisorGroup, divisorWeight := divisor.leadingGroup()
	weight -= divisorWeight
	if group <= divisorGroup {
		weight--
	}
	return n.quotient(divisor, placesFor(4*weight, n, divisor), halfAway)
}

func (n number) wholeQuotient(divisor number) number { return n.quotient(divisor, 0, towardZero) }

func (n number) modulo(divisor number) number {
	return n.minus(n.wholeQuotient(divisor).times(divisor))
}

// trimmed has no zeros at the end of its fraction.
func (n number) trimmed() number {
	if n.units.Sign() == 0 {
		return whole(0)
	}
	digits := n.digits()
	return n.rescaled(n.scale - min(n.scale, len(digits)-len(strings.TrimRight(digits, "0"))))
}

// key is text that sorts as the number does, and is equal for equal numbers of any scale. It has no space, and sorts alike with a space after it.
func (n number) key() string {
	const bias = 50_000
	digits := n.digits()
	exponent, significant := len(digits)-n.scale, []byte(strings.TrimRight(digits, "0"))
	switch n.units.Sign() {
	case 0:
		return "O"
	case 1:
		return "P" + strconv.Itoa(bias+exponent) + string(significant)
	}
	for i, digit := range significant {
		significant[i] = '9' - digit + '0'
	}
	return fmt.Sprintf("N%d%s~", bias-exponent, significant)
}

// sumOf adds numbers that have spaces between them.
func sumOf(list string) number {
	sum := whole(0)
	for text := range strings.FieldsSeq(list) {
		sum = sum.plus(parseNumber(text))
	}
	return sum
}

// variance is that of count numbers, from their sum and the sum of their squares. Lost is 1 for a sample, and 0 for a population.
func variance(count, sum, squares, lost number) number {
	spread := count.times(squares).minus(sum.times(sum))
	if spread.units.Sign() <= 0 {
		return whole(0)
	}
	return spread.over(count.times(count.minus(lost)))
}

// Digits gives the precision and scale of a numeric that Input has read.
func Digits(text string) (precision, scale int) {
	before, after, _ := strings.Cut(strings.TrimLeft(text, "-0"), ".")
	return len(before) + len(after), len(after)
}

// bucketOf counts from 1 among equal parts between two bounds. It gives 0 before the first, and one more than their count from the second on.
func bucketOf(n, from, to number, count int) int {
	width := to.minus(from)
	if count <= 0 || width.units.Sign() == 0 {
		fail("2201G", "width_bucket needs two different bounds and a positive count; check its arguments")
	}
	switch direction := width.units.Sign(); {
	case n.minus(from).units.Sign() == -direction:
		return 0
	case n.minus(to).units.Sign() != -direction:
		return count + 1
	}
	return int(n.minus(from).times(whole(int64(count))).over(width).rounded(0, downward).units.Int64()) + 1
}
