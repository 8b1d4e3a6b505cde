// Package value turns text into typed tuple fields, and fields into text and JSON.
//
//   - Integers, decimals and times never pass through a float or the host's time zone.
//   - A value that would have to be rounded, or that reads two ways such as 01/02/2024, is an error unless the table's format decides.
//   - A Parser's errors never quote the value, which may be PII.
package value

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"dossier/model"
	"dossier/model/tuple"
)

// Parser reads values the way one file spells them. The zero Parser reads what
// Dossier itself writes. Errors give the reason and a remedy, and never quote
// the value, which may be personal.
type Parser struct {
	Dates    model.DateOrder
	Location *time.Location // for a timestamptz without an offset
	// DecimalMark is '.' or ','. With 0, a number is accepted only if its own spelling shows which it uses.
	DecimalMark byte
	// DistrustPoint treats 1.234 as ambiguous, for files whose writers often mean 1234.
	DistrustPoint bool
	// Exact says that a program wrote the numbers, so that 1e3 is not a spreadsheet's rounding.
	Exact        bool
	MaxJSONDepth int
	// YearsFrom and Round are as in model.Format.
	YearsFrom int
	Round     string
	// Currency is the sign or code that the last amount had, if it had one. The caller clears it.
	Currency string

	// Without a DecimalMark, these note that it has read a number like 1,5, and one like 1.234.
	readComma, readPointGroup bool
	// readPoint notes a number whose point can only be a decimal one. hintsAtGroups notes what is usual where a point groups thousands.
	readPoint, hintsAtGroups bool
	// days has the dates that it has read in other spellings than ISO's, which are slow to read. A file has few different ones.
	days map[string]moment
}

// DoubtsPoint reports whether it has read 1.234 as a fraction, although no other number has such a point, and something
// suggests that 1234 was meant: a whole amount beside it, a date like 31.01.2024, or a column with fewer than three places.
func (p *Parser) DoubtsPoint() bool { return p.readPointGroup && !p.readPoint && p.hintsAtGroups }

// MixesMarks reports whether it has read 1.234 as a fraction, and also a number with a decimal comma, so that 1234 may have been meant.
func (p *Parser) MixesMarks() bool { return p.readComma && p.readPointGroup }

// NewParser follows a table's format, which the model's check has passed.
func NewParser(format model.Format, maxJSONDepth int) Parser {
	p := Parser{MaxJSONDepth: maxJSONDepth, YearsFrom: format.YearsFrom, Round: format.Round}
	p.Dates, _ = format.DateOrder()
	p.Location, _ = format.Location()
	if format.Decimal != "" {
		p.DecimalMark = format.Decimal[0]
	}
	return p
}

// ErrEncoding is returned for bytes that are not text.
var ErrEncoding = errors.New("is not UTF-8 text; save the file as UTF-8, or set the table's format.encoding (such as windows-1252)")

// Append reads one value of the type and appends its field. Empty text is null.
func (p *Parser) Append(dst []byte, t model.Type, text []byte) ([]byte, error) {
	if t.Kind != model.Text {
		text = bytes.TrimSpace(text)
	}
	if len(text) == 0 {
		return tuple.AppendNull(dst), nil
	}
	switch t.Kind {
	case model.Text:
		if !utf8.Valid(text) {
			return dst, ErrEncoding
		}
		return tuple.AppendText(dst, text), nil
	case model.Bigint, model.Decimal:
		return p.appendExact(dst, t, text)
	case model.Double:
		return p.appendDouble(dst, text)
	case model.Boolean:
		return appendBoolean(dst, text)
	case model.JSON:
		return p.appendJSON(dst, text)
	default:
		return p.appendTime(dst, t.Kind, text)
	}
}

func appendBoolean(dst, text []byte) ([]byte, error) {
	switch strings.ToLower(string(text)) {
	case "true", "t", "yes", "y", "1":
		return tuple.AppendInt(dst, 1), nil
	case "false", "f", "no", "n", "0":
		return tuple.AppendInt(dst, 0), nil
	}
	return dst, errors.New("is not a boolean; use true/false, t/f, yes/no, y/n or 1/0")
}

func (p *Parser) appendJSON(dst, text []byte) ([]byte, error) {
	if !utf8.Valid(text) {
		return dst, ErrEncoding
	}
	if err := CheckDepth(text, p.MaxJSONDepth); err != nil {
		return dst, err
	}
	compact := jsontext.Value(bytes.Clone(text))
	if compact.Compact() != nil {
		return dst, errors.New("is not valid JSON; correct it, or declare the column as text")
	}
	if compact.Kind() == 'n' {
		return tuple.AppendNull(dst), nil
	}
	return tuple.AppendText(dst, compact), nil
}

// CheckDepth refuses JSON that nests deeper than the limit.
func CheckDepth(text []byte, limit int) error {
	if len(text) <= limit {
		return nil
	}
	for depth, i := 0, 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = EndOfString(text, i) - 1
		case '{', '[':
			depth++
			if depth > limit {
				return fmt.Errorf("nests JSON deeper than %d levels; flatten it, or raise --max-json-depth", limit)
			}
		case '}', ']':
			depth--
		}
	}
	return nil
}

// EndOfString returns the index after the JSON string that starts at i.
func EndOfString(text []byte, i int) int {
	for i++; i < len(text); i++ {
		switch text[i] {
		case '"':
			return i + 1
		case '\\':
			i++
		}
	}
	return len(text)
}
