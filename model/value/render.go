package value

import (
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"dossier/model"
	"dossier/model/tuple"
)

// AppendJSON appends a field as documents show it.
func AppendJSON(dst []byte, t model.Type, f tuple.Field) []byte {
	if f.IsNull() {
		return append(dst, "null"...)
	}
	switch t.Kind {
	case model.Bigint:
		return AppendScaled(dst, f.Int(), 0)
	case model.Text:
		if body := f[1 : len(f)-1]; isPlain(body) {
			return append(append(append(dst, '"'), body...), '"')
		}
		return AppendString(dst, f.Text())
	case model.Date, model.Timestamp, model.Timestamptz:
	case model.Double:
		if !math.IsNaN(f.Double()) && !math.IsInf(f.Double(), 0) {
			return AppendText(dst, t, f)
		}
	default:
		return AppendText(dst, t, f)
	}
	return append(AppendText(append(dst, '"'), t, f), '"')
}

// isPlain reports whether text is the same in a field as in a JSON string.
func isPlain(text []byte) bool {
	for _, b := range text {
		if b-' ' > '~'-' ' || b == '"' || b == '\\' {
			return false
		}
	}
	return true
}

// AppendString appends text as a JSON string. Bytes that are not UTF-8 become U+FFFD.
func AppendString[T ~string | ~[]byte](dst []byte, text T) []byte {
	dst, _ = jsontext.AppendQuote(dst, text)
	return dst
}

// AppendText appends a field in the one spelling that the zero Parser reads back. Null is empty.
func AppendText(dst []byte, t model.Type, f tuple.Field) []byte {
	if f.IsNull() {
		return dst
	}
	switch t.Kind {
	case model.Text, model.JSON:
		return append(dst, f.Text()...)
	case model.Bigint:
		return strconv.AppendInt(dst, f.Int(), 10)
	case model.Decimal:
		if t.Precision <= maxInt64Digits {
			return AppendScaled(dst, f.Int(), t.Scale)
		}
		wide := f.Wide()
		return AppendScaledBytes(dst, wide[:], t.Scale)
	case model.Double:
		return AppendFloat(dst, f.Double(), 64)
	case model.Boolean:
		return strconv.AppendBool(dst, f.Int() != 0)
	case model.Date:
		return AppendDate(dst, f.Int())
	default:
		return AppendTime(dst, time.UnixMicro(f.Int()), t.Kind == model.Timestamptz)
	}
}

// AppendScaled appends unscaled ÷ 10^scale with exactly scale places.
func AppendScaled(dst []byte, unscaled int64, scale int) []byte {
	if unscaled < 0 || scale > maxInt64Digits {
		var digits [20]byte
		return placePoint(dst, strconv.AppendInt(digits[:0], unscaled, 10), scale)
	}
	// Most of a document is such numbers, so their digits go straight to their place.
	size := scale + 1
	for size <= maxInt64Digits && unscaled >= powersOfTen[size] {
		size++
	}
	start, rest := len(dst), uint64(unscaled)
	dst = slices.Grow(dst, size+1)[:start+size+min(scale, 1)]
	if scale > 0 {
		rest = fillDigits(dst[len(dst)-scale:], rest)
		dst[len(dst)-scale-1] = '.'
	}
	fillDigits(dst[start:start+size-scale], rest)
	return dst
}

var powersOfTen = func() (powers [maxInt64Digits + 1]int64) {
	for i, power := 0, int64(1); i < len(powers); i, power = i+1, power*10 {
		powers[i] = power
	}
	return powers
}()

// fillDigits fills the space with a number's last digits, and returns those before them.
func fillDigits(space []byte, n uint64) uint64 {
	for i := len(space) - 1; i >= 0; i-- {
		space[i], n = '0'+byte(n%10), n/10
	}
	return n
}

// AppendScaledBytes is AppendScaled for a big-endian two's complement integer of any length.
func AppendScaledBytes(dst, unscaled []byte, scale int) []byte {
	v := new(big.Int).SetBytes(unscaled)
	if len(unscaled) > 0 && int8(unscaled[0]) < 0 {
		v.Sub(v, new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))))
	}
	return placePoint(dst, v.Append(nil, 10), scale)
}

func placePoint(dst, digits []byte, scale int) []byte {
	if digits[0] == '-' {
		dst, digits = append(dst, '-'), digits[1:]
	}
	whole := len(digits) - scale
	switch {
	case scale == 0:
		return append(dst, digits...)
	case whole > 0:
		return append(append(append(dst, digits[:whole]...), '.'), digits[whole:]...)
	}
	dst = append(dst, "0."...)
	for range -whole {
		dst = append(dst, '0')
	}
	return append(dst, digits...)
}

// AppendFloat appends the shortest text that reads back as the same float of that many bits.
func AppendFloat(dst []byte, v float64, bits int) []byte {
	switch size := math.Abs(v); {
	case math.IsInf(v, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(v, -1):
		return append(dst, "-Infinity"...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(dst, v, 'e', -1, bits)
	}
	return strconv.AppendFloat(dst, v, 'f', -1, bits)
}

// AppendDate appends a count of days since 1970 as a date.
func AppendDate(dst []byte, days int64) []byte {
	var buffer [40]byte
	text := time.Unix(days*secondsPerDay, 0).UTC().AppendFormat(buffer[:0], time.RFC3339) // the one layout that Go formats quickly
	return append(dst, text[:len(text)-len("T00:00:00Z")]...)
}

// AppendTime appends a time as UTC shows it, with Z if zoned. A fraction has
// six digits, or nine if it needs them; a zero one is left out.
func AppendTime(dst []byte, t time.Time, zoned bool) []byte {
	dst = t.UTC().AppendFormat(dst, time.RFC3339)
	dst = dst[:len(dst)-1]
	switch nanos := t.Nanosecond(); {
	case nanos%1000 != 0:
		dst = t.AppendFormat(dst, ".000000000")
	case nanos != 0:
		dst = t.AppendFormat(dst, ".000000")
	}
	if zoned {
		dst = append(dst, 'Z')
	}
	return dst
}
