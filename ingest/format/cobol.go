package format

import (
	"bytes"
	"encoding/hex"
	"errors"
	"strconv"
	"strings"

	"dossier/model"
)

var errNotZoned = errors.New("is not digits with a sign before, after or in the last; check the field's place, or remove its `decimals`")

// zoned reads digits with an implied point. The sign may lead, trail, or be punched over the last digit.
func zoned(field []byte, decimals int) (Cell, error) {
	text := strings.Trim(string(field), " \x00")
	if text == "" {
		return Cell{}, nil
	}
	const positive, negative, negativeInASCII = "{ABCDEFGHI", "}JKLMNOPQR", "pqrstuvwxy"
	body, last, minus := text[:len(text)-1], text[len(text)-1], false
	if punched := strings.IndexByte(positive+negative+negativeInASCII, last); punched >= 0 {
		text, minus = body+string(rune('0'+punched%10)), punched >= len(positive)
	} else if last == '+' || last == '-' {
		text, minus = body, last == '-'
	} else if text[0] == '+' || text[0] == '-' {
		text, minus = text[1:], text[0] == '-'
	}
	return withPoint(strings.TrimSpace(text), minus, decimals, errNotZoned)
}

var errNotPacked = errors.New("is not a packed number; check the field's place, and that the file was sent in binary mode, or mark it `unsigned`")

// packed reads COMP-3: two digits a byte, and the sign in the last half. An unsigned one may have a digit there, as COMP-6 does.
// Blanks of either code are no value, and so are zeros where there should be a sign.
func packed(field []byte, decimals int, unsigned bool) (Cell, error) {
	if (!unsigned && len(bytes.Trim(field, "\x00")) == 0) || len(bytes.Trim(field, "\x40")) == 0 || len(bytes.Trim(field, " ")) == 0 {
		return Cell{}, nil
	}
	digits := hex.EncodeToString(field)
	sign := digits[len(digits)-1]
	if sign < 'a' && unsigned {
		return withPoint(digits, false, decimals, errNotPacked)
	} else if sign < 'a' {
		return Cell{}, errNotPacked
	}
	return withPoint(digits[:len(digits)-1], sign == 'b' || sign == 'd', decimals, errNotPacked)
}

// binaryNumber reads COMP, of up to eight bytes.
func binaryNumber(field []byte, decimals int, how model.FixedField) Cell {
	var bits uint64
	for i := range field {
		if how.LittleEndian {
			i = len(field) - 1 - i
		}
		bits = bits<<8 | uint64(field[i])
	}
	unused := 64 - 8*len(field)
	minus := !how.Unsigned && int64(bits<<unused) < 0
	if minus {
		bits = -uint64(int64(bits<<unused) >> unused)
	}
	cell, _ := withPoint(strconv.FormatUint(bits, 10), minus, decimals, nil) // they are digits
	return cell
}

// WithImpliedPoint reads digits, of which the last so many are decimals. Outside a mainframe's field, a letter after them is no sign, as in 100K.
func WithImpliedPoint(text []byte, decimals int) (Cell, error) {
	cell, err := zoned(text, decimals)
	if err != nil || len(bytes.Trim(text, "+-0123456789 ")) > 0 {
		err = errors.New("is not plain digits, as a number with implied decimals is; correct it, or remove `decimals` from the column's `from`")
	}
	return cell, err
}

func withPoint(digits string, minus bool, decimals int, otherwise error) (Cell, error) {
	if digits == "" || strings.Trim(digits, "0123456789") != "" {
		return Cell{}, otherwise
	}
	digits = strings.TrimLeft(digits, "0")
	minus = minus && digits != ""
	digits = strings.Repeat("0", max(0, decimals+1-len(digits))) + digits
	if point := len(digits) - decimals; decimals > 0 {
		digits = digits[:point] + "." + digits[point:]
	}
	if minus {
		digits = "-" + digits
	}
	return Cell{Text: []byte(digits), Exact: true}, nil
}
