package erased

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode"

	"dossier/model"
	"dossier/model/tuple"
	"dossier/model/value"
)

// Words are the keys and values of the people who are being erased. They find them where there are no rows to judge:
// in a file that was never loaded, a dead letter or the text of a query. Letter case does not count. A nil one is empty.
type Words struct {
	kinds map[string]kind
	// lengths has, by the first bytes of a word, the lengths of the words that start so, longest first.
	lengths map[string][]int
	longest int
}

type kind uint8

const (
	// An identifier is a key or a join value, which tells whose a text is.
	identifier kind = 1 << iota
	// A secret is a value that must not stay anywhere.
	secret
	// A short value is PII too, but would be found in too much that is not theirs.
	short
)

const (
	startBytes = 4
	// A value with fewer bytes is short. One without a letter, such as an amount or a year, needs more.
	leastText, leastNumber = 3, 6
	// Of a longer value, only this much is looked for.
	mostBytes = 1 << 10
)

// Erased stands where a word was.
const Erased = "[erased]"

// NewWords starts with none.
func NewWords() *Words { return &Words{kinds: map[string]kind{}, lengths: map[string][]int{}} }

// AddRow takes a row of theirs, and its undeclared values, which may be null.
func (w *Words) AddRow(m *model.Model, t *model.Table, row tuple.Fields, extra tuple.Field) {
	for _, c := range t.Stored {
		switch {
		case c.Type.Kind == model.JSON && c.PII && c.Carries == "":
			w.addLeaves(value.AppendText(nil, c.Type, row[c.Slot]))
		case c.Type.Kind != model.JSON && c.Type.Kind != model.Boolean && c.PII:
			w.addValue(value.AppendText(nil, c.Type, row[c.Slot]))
		}
	}
	if !extra.IsNull() {
		w.addLeaves(extra.Text())
	}
	for _, h := range m.HoldingsIn(t.ID) {
		// Of a key such as carrier and number, only the number tells people apart.
		telling := slices.DeleteFunc(slices.Clone(h.Own), func(c *model.Column) bool { return slices.Contains(t.SetSlots, c.Slot) })
		c := slices.Concat(h.Own, telling)[len(h.Own)+len(telling)-1]
		as := identifier
		if c.PII {
			as |= secret
		}
		w.add(string(value.AppendText(nil, c.Type, row[c.Slot])), as)
	}
}

func (w *Words) addLeaves(text []byte) {
	switch {
	case len(text) == 0 || text[0] == 't' || text[0] == 'f' || text[0] == 'n': // true, false or null
	case text[0] == '{' || text[0] == '[':
		for _, inner := range value.Children(text) {
			w.addLeaves(inner)
		}
	default:
		w.addValue(value.TextOf(text))
	}
}

func (w *Words) addValue(text []byte) {
	if len(text) >= leastNumber || (len(text) >= leastText && bytes.ContainsFunc(text, unicode.IsLetter)) {
		w.add(string(text), secret)
	} else {
		w.add(string(text), short)
	}
}

// add takes a word with the spellings that it has in SQL, CSV and JSON, and with its other letters in either case.
func (w *Words) add(text string, as kind) {
	text = strings.TrimSpace(text)
	quoted := value.AppendString(nil, text)
	for _, spelling := range []string{
		text, strings.ToLower(text), strings.ToUpper(text),
		strings.ReplaceAll(text, "'", "''"), strings.ReplaceAll(text, `"`, `""`), string(quoted[1 : len(quoted)-1]),
	} {
		word := string(fold([]byte(spelling[:min(len(spelling), mostBytes)])))
		if word == "" {
			continue
		}
		w.kinds[word] |= as
		w.longest = max(w.longest, len(word))
		if start := word[:min(len(word), startBytes)]; !slices.Contains(w.lengths[start], len(word)) {
			w.lengths[start] = append(w.lengths[start], len(word))
			slices.SortFunc(w.lengths[start], func(a, b int) int { return b - a })
		}
	}
}

// fold changes only ASCII letters, so that positions stay the same.
func fold(text []byte) []byte {
	folded := bytes.Clone(text)
	for i, b := range folded {
		if 'A' <= b && b <= 'Z' {
			folded[i] += 'a' - 'A'
		}
	}
	return folded
}

func isInWord(b byte) bool { return ('a' <= b && b <= 'z') || ('0' <= b && b <= '9') }

// find gives the first of the words at or after a position in folded text, or -1. If whole is set, it must not be a part of a longer word.
func (w *Words) find(text []byte, from int, wanted kind, whole bool) (start, end int) {
	joins := func(at int) bool {
		return whole && at > 0 && at < len(text) && isInWord(text[at-1]) && isInWord(text[at])
	}
	for start = from; w != nil && start < len(text); start++ {
		for size := min(startBytes, len(text)-start); size > 0 && !joins(start); size-- {
			for _, length := range w.lengths[string(text[start:start+size])] {
				end = start + length
				if end <= len(text) && w.kinds[string(text[start:end])]&wanted != 0 && (length == mostBytes || !joins(end)) {
					return start, end
				}
			}
		}
	}
	return -1, -1
}

func (w *Words) has(text []byte, wanted kind, whole bool) bool {
	start, _ := w.find(fold(text), 0, wanted, whole)
	return start >= 0
}

// AreIn reports whether a text has one of their keys or values as a whole word.
func (w *Words) AreIn(text []byte) bool { return w.has(text, identifier|secret, true) }

// PointTo reports whether a row that does not say whose it is has one of their keys, two of their values, or one that nobody else has.
func (w *Words) PointTo(text []byte, isShared func(word string) bool) bool {
	if w.has(text, identifier, true) {
		return true
	}
	var only string
	folded := fold(text)
	for start, end := w.find(folded, 0, secret, true); start >= 0; start, end = w.find(folded, end, secret, true) {
		if only != "" && only != string(folded[start:end]) {
			return true
		}
		only = string(folded[start:end])
	}
	return only != "" && !isShared(only)
}

// Match gives the word that a value is, as PointTo spells it, if it is one of their values.
func (w *Words) Match(text []byte) (word string, found bool) {
	word = string(fold(bytes.TrimSpace(text)))
	return word, w.kinds[word]&secret != 0
}

// Reveals reports whether a text is one of their values, or has one as a whole word.
func (w *Words) Reveals(text []byte) bool {
	return w != nil && (w.kinds[string(fold(bytes.TrimSpace(text)))]&(secret|short) != 0 || w.has(text, secret, true))
}

func (w *Words) isKey(text []byte) bool {
	return w.kinds[string(fold(bytes.TrimSpace(text)))]&identifier != 0
}

// Redact puts Erased in the place of each of their values. A key that is not PII stays, as it does in their rows.
func (w *Words) Redact(text []byte) (redacted []byte, changed bool) {
	for folded, copied := fold(text), 0; ; {
		start, end := w.find(folded, copied, secret, true)
		if start < 0 {
			return append(redacted, text[copied:]...), copied > 0
		}
		redacted = append(append(redacted, text[copied:start]...), Erased...)
		copied = end
	}
}

// MayBeIn reports whether a file has one of their keys or values anywhere, as fixed-width fields have no gaps.
// A file that is not plain text may have them in a form that cannot be told, and so counts too.
func (w *Words) MayBeIn(file io.Reader) (bool, error) {
	buffer := make([]byte, w.longest+256<<10)
	for kept := 0; ; {
		n, err := io.ReadFull(file, buffer[kept:])
		if chunk := buffer[:kept+n]; !IsPlainText(chunk) || w.has(chunk, identifier|secret, false) {
			return true, nil
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return false, nil
		} else if err != nil {
			return false, err
		}
		kept = copy(buffer, buffer[len(buffer)-w.longest:])
	}
}

// IsPlainText tells text in which keys are spelled in ASCII from binary formats, UTF-16 and EBCDIC.
func IsPlainText(content []byte) bool {
	var high int
	for _, b := range content {
		if b < '\t' {
			return false
		}
		high += int(b >> 7)
	}
	return high == 0 || bytes.ContainsAny(content, "\n\r")
}
