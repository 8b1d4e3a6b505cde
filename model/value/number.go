package value

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	money "golang.org/x/text/currency"

	"dossier/model"
	"dossier/model/tuple"
)

// maxInt64Digits is how many digits always fit an int64.
const maxInt64Digits = 18

const exponentPart = `(?:[eE]([-+]?\d{1,4}))?$`

var (
	errNotNumber = errors.New("is not a number; correct it, list it under the column's null_if, or declare the column as text")
	errTwoWays   = errors.New(`reads two ways, as thousands or as a fraction; set the table's format.decimal to "." or ","`)

	// 1,234 and 1.234: one separator, placed as a thousands separator would be.
	oneGroup = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}[.,]\d{3}$`)
	// These two capture the sign, whole part, fraction and exponent. Groups of two are the Indian lakh and crore.
	withPoint = regexp.MustCompile(`^([-+]?)(\d*|[1-9]\d{0,2}(?:[, '’\x{A0}\x{202F}]\d{2,3})*[, '’\x{A0}\x{202F}]\d{3})(?:\.(\d*))?` + exponentPart)
	withComma = regexp.MustCompile(`^([-+]?)(\d*|[1-9]\d{0,2}(?:[. '’\x{A0}\x{202F}]\d{3})+)(?:,(\d*))?` + exponentPart)
)

// number is digits × 10^exponent.
type number struct {
	negative   bool
	digits     string
	exponent   int
	scientific bool
}

// Ledgers write -3.25 as (3.25) or 3.25-, and typesetters with a longer dash.
var otherNegative = regexp.MustCompile(`^(?:\((\d.*)\)|(\d.*)-|−(.+))$`)

func withLeadingSign(text []byte) []byte { return otherNegative.ReplaceAll(text, []byte("-$1$2$3")) }

// A currency's sign or code may stand on either side of an amount, inside or outside its minus or brackets.
var currency = regexp.MustCompile(`^([-+(−]?) ?([A-Z]{0,2}\p{Sc}|[A-Z]{3}) ?([-+(−]?[\d.].*)$|^(.*[\d)])[ \x{A0}]?(\p{Sc}|[A-Z]{3})([-)]?)$`)

// Excel's accounting format shows zero as a dash beside the currency's sign.
var accountingZero = regexp.MustCompile(`^(\p{Sc} *-|- *\p{Sc})$`)

func (p *Parser) withoutCurrency(text []byte) []byte {
	if accountingZero.Match(text) {
		return []byte("0")
	}
	match := currency.FindSubmatch(text)
	if match == nil || p.Exact {
		return text
	}
	// Three letters may as well be a unit or part of a code.
	sign := string(match[2]) + string(match[5])
	if _, err := money.ParseISO(sign); err != nil && len(sign) == 3 && utf8.RuneCountInString(sign) == 3 && sign[2] != '$' {
		return text
	}
	p.Currency = sign
	return slices.Concat(match[1], match[3], match[4], match[6])
}

// scanNumber reads any spelling of a number that has only one meaning.
func (p *Parser) scanNumber(text []byte) (number, error) {
	if p.DecimalMark == 0 && oneGroup.Match(text) {
		if p.DistrustPoint || bytes.ContainsRune(text, ',') {
			return number{}, errTwoWays
		}
		p.readPointGroup = true
	}
	var match [][]byte
	if p.DecimalMark != ',' {
		match = withPoint.FindSubmatch(text)
		p.readPoint = p.readPoint || (match != nil && len(match[3]) > 0 && !oneGroup.Match(text))
	}
	if match == nil && p.DecimalMark != '.' {
		match = withComma.FindSubmatch(text)
		p.readComma = p.readComma || match != nil
	}
	if match == nil || len(match[2])+len(match[3]) == 0 {
		return number{}, errNotNumber
	}
	whole := bytes.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, match[2])
	exponent, _ := strconv.Atoi(string(match[4]))
	return number{string(match[1]) == "-", string(whole) + string(match[3]), exponent - len(match[3]), len(match[4]) > 0}, nil
}

// scanPlain is the quick way for nearly every number: few digits, no groups, no exponent.
func (p *Parser) scanPlain(text []byte) (v int64, digits, places int, ok bool) {
	separator, point := cmp.Or(p.DecimalMark, '.'), -1
	unsigned := text
	if text[0] == '-' {
		unsigned = text[1:]
	}
	for i, b := range unsigned {
		switch {
		case b >= '0' && b <= '9':
			v, digits = v*10+int64(b-'0'), digits+1
		case b == separator && point < 0:
			point, places = i, len(unsigned)-i-1
		default:
			return 0, 0, 0, false
		}
	}
	if len(unsigned) < len(text) {
		v = -v
	}
	mayBeGroup := places == 3 && digits <= 6 && unsigned[0] != '0'
	p.readPoint = p.readPoint || (places > 0 && !mayBeGroup)
	doubtful := places == 3 && p.DecimalMark == 0 && (p.DistrustPoint || (!p.readPointGroup && mayBeGroup))
	return v, digits, places, digits > 0 && digits <= maxInt64Digits && !doubtful
}

// appendExact reads a bigint or a decimal.
func (p *Parser) appendExact(dst []byte, t model.Type, text []byte) ([]byte, error) {
	room := maxInt64Digits
	if t.Kind == model.Decimal {
		room = min(room, t.Precision)
	}
	if v, digits, places, ok := p.scanPlain(text); ok && places <= t.Scale && digits+t.Scale-places <= room {
		p.hintsAtGroups = p.hintsAtGroups || (places == 0 && t.Scale > 0 && v != 0)
		for range t.Scale - places {
			v *= 10
		}
		return tuple.AppendInt(dst, v), nil
	}
	text = withLeadingSign(p.withoutCurrency(text))
	p.hintsAtGroups = p.hintsAtGroups || (t.Scale < 3 && oneGroup.Match(text))
	if t.Kind == model.Bigint && p.DecimalMark == 0 && oneGroup.Match(text) {
		return dst, errTwoWays
	}
	n, err := p.scanNumber(text)
	if err != nil {
		return dst, err
	}
	if t.Kind == model.Bigint && n.scientific && !p.Exact {
		return dst, errors.New("is in scientific notation, so a spreadsheet may have cut its digits; export the column as plain digits")
	}
	if p.Round != "" && t.Kind == model.Decimal {
		n = n.rounded(t.Scale, p.Round)
	}
	unscaled, err := n.scaledTo(t)
	if err != nil {
		return dst, err
	}
	if unscaled.Sign() < 0 {
		unscaled.Add(unscaled, twoTo128)
	}
	var wide tuple.Wide
	unscaled.FillBytes(wide[:])
	return tuple.AppendWide(dst, wide), nil
}

var twoTo128 = new(big.Int).Lsh(big.NewInt(1), 128)

// rounded gives the number with at most so many places. A half goes away from zero, or with model.HalfEven to the even digit.
func (n number) rounded(places int, how string) number {
	cut := -n.exponent - places
	if cut <= 0 {
		return n
	}
	digits := strings.Repeat("0", max(0, cut+1-len(n.digits))) + n.digits
	kept, rest := digits[:len(digits)-cut], strings.TrimRight(digits[len(digits)-cut:], "0")
	whole, _ := new(big.Int).SetString(kept, 10)
	if rest > "5" || (rest == "5" && (how == model.HalfUp || whole.Bit(0) == 1)) {
		whole.Add(whole, big.NewInt(1))
	}
	n.digits, n.exponent = whole.String(), -places
	return n
}

// scaledTo returns the number times 10^scale, unless that would round or overflow the type.
func (n number) scaledTo(t model.Type) (*big.Int, error) {
	digits := strings.TrimLeft(n.digits, "0")
	significant := strings.TrimRight(digits, "0")
	if significant == "" {
		return new(big.Int), nil
	}
	zeros := n.exponent + t.Scale + len(digits) - len(significant)
	switch {
	case zeros < 0 && t.Kind == model.Bigint:
		return nil, errors.New("is not a whole number; correct it, or declare the column as a decimal")
	case zeros < 0:
		return nil, fmt.Errorf("has more than %d decimal places and would need rounding to fit %s; "+
			"correct it, give the column more places, or set the table's format.round", t.Scale, t)
	}
	if len(significant)+zeros <= cmp.Or(t.Precision, maxInt64Digits+1) {
		v, _ := new(big.Int).SetString(significant+strings.Repeat("0", zeros), 10)
		if n.negative {
			v.Neg(v)
		}
		if t.Kind == model.Decimal || v.IsInt64() {
			return v, nil
		}
	}
	return nil, fmt.Errorf("is too large for %s; correct it, or declare the column as a wider decimal or as text", t)
}

func (p *Parser) appendDouble(dst, text []byte) ([]byte, error) {
	spelled := string(text)
	if _, _, _, plain := p.scanPlain(text); !plain || p.DecimalMark == ',' {
		switch strings.ToLower(strings.TrimLeft(spelled, "+-")) {
		case "nan", "inf", "infinity":
		default:
			n, err := p.scanNumber(withLeadingSign(p.withoutCurrency(text)))
			if err != nil {
				return dst, err
			}
			spelled = n.digits + "e" + strconv.Itoa(n.exponent)
			if n.negative {
				spelled = "-" + spelled
			}
		}
	}
	v, err := strconv.ParseFloat(spelled, 64)
	if err != nil {
		return dst, errors.New("is outside the range of a double; correct it, or declare the column as text")
	}
	return tuple.AppendDouble(dst, v), nil
}
