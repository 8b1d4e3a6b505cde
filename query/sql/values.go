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
