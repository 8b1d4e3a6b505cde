package value

import (
	"bytes"
	"regexp"
	"unicode"
	"unicode/utf8"
)

var negativeNumber = regexp.MustCompile(`^-\d+(\.\d+)?$`)

// needsGuard reports whether a spreadsheet would run the text as a formula.
// It looks past leading apostrophes, so that UnescapeFormula restores a value which had one of its own.
func needsGuard(text []byte) bool {
	text = bytes.TrimLeft(text, "'")
	return len(text) > 0 && bytes.IndexByte([]byte("=+-@\t\r"), text[0]) >= 0 && !negativeNumber.Match(text)
}

// EscapeFormula puts an apostrophe before text that a spreadsheet would run.
func EscapeFormula(text string) string {
	if needsGuard([]byte(text)) {
		return "'" + text
	}
	return text
}

// AppendCSVText appends a field for CSV, in quotes if it needs them. With isGuarded, it is escaped as EscapeFormula does.
// encoding/csv takes only strings, and making those would be most of the work of a large result.
func AppendCSVText(dst, text []byte, isGuarded bool) []byte {
	if isGuarded && needsGuard(text) {
		text = append([]byte("'"), text...)
	}
	if first, _ := utf8.DecodeRune(text); !bytes.ContainsAny(text, "\",\r\n") && !unicode.IsSpace(first) && string(text) != `\.` {
		return append(dst, text...)
	}
	return append(append(append(dst, '"'), bytes.ReplaceAll(text, []byte(`"`), []byte(`""`))...), '"')
}

// UnescapeFormula takes off the apostrophe that EscapeFormula put before a value.
func UnescapeFormula(text []byte) []byte {
	if needsGuard(text) {
		return bytes.TrimPrefix(text, []byte("'"))
	}
	return text
}
