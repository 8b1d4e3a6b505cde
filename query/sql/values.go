package sql

import (
	"time"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/model/value"
)

// NewParser reads values as DuckDB spells them.
func NewParser() *value.Parser {
	return &value.Parser{Exact: true, DecimalMark: '.', Location: time.UTC, MaxJSONDepth: catalog.DefaultLimits().JSONDepth}
}

// AppendField reads one value of a result. Unlike in a file, empty text is not null.
func AppendField(dst []byte, parser *value.Parser, t model.Type, text []byte) ([]byte, error) {
	if text != nil && t.Kind == model.Text {
		return tuple.AppendText(dst, text), nil
	}
	return parser.Append(dst, t, text)
}

// Speller turns a result's values from DuckDB's spelling into that of documents.
type Speller struct {
	parser *value.Parser
	field  []byte
}

// NewSpeller makes one for a single goroutine.
func NewSpeller() *Speller { return &Speller{parser: NewParser()} }

// AppendJSON appends a value as JSON. One that the model's types cannot hold, such as an infinite date, is text.
func (s *Speller) AppendJSON(dst []byte, t model.Type, text []byte) []byte {
	if !t.IsTime() && isSpelledAlike(t, text) {
		return append(dst, text...)
	}
	var err error
	if s.field, err = AppendField(s.field[:0], s.parser, t, text); err != nil {
		return value.AppendString(dst, text)
	}
	return value.AppendJSON(dst, t, s.field)
}

// AppendText is AppendJSON without the quotes and escapes of a string. A null is empty.
func (s *Speller) AppendText(dst []byte, t model.Type, text []byte) []byte {
	if t.Kind == model.Text || isSpelledAlike(t, text) {
		return append(dst, text...)
	}
	var err error
	if s.field, err = AppendField(s.field[:0], s.parser, t, text); err != nil {
		return append(dst, text...)
	}
	return value.AppendText(dst, t, s.field)
}

// isSpelledAlike spares most values their parsing.
func isSpelledAlike(t model.Type, text []byte) bool {
	const safeDigits = 18 // a longer integer may not be a bigint
	switch {
	case len(text) == 0:
		return false
	case t.Kind == model.Bigint:
		return len(text) <= safeDigits
	case t.Kind == model.Decimal:
		return t.Scale < t.Precision // otherwise DuckDB leaves out the zero before the point
	case t.Kind == model.Date:
		return len(text) == len(time.DateOnly)
	}
	return t.Kind == model.Boolean
}
