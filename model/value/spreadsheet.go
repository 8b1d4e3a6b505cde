package value

import (
	"bytes"
	"regexp"
)

var negativeNumber = regexp.MustCompile(`^-\d+(\.\d+)?$`)

// needsGuard reports whether a spreadsheet would run the text as a formula.
// It looks past leading apostrophes, so that Unguard restores a value which had one of its own.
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

// UnescapeFormula takes off the apostrophe that Guard put before a value.
func UnescapeFormula(text []byte) []byte {
	if needsGuard(text) {
		return bytes.TrimPrefix(text, []byte("'"))
	}
	return text
}
