package format

import (
	"bytes"
	"errors"
	"io"

	"dossier/catalog"
)

// recordScanner splits delimited text into records. It is used instead of
// encoding/csv because that has no limit on a line, rewrites line ends inside
// quotes, and can accept a bare quote (5" pipe) only by also accepting a
// quoted field that never closes.
type recordScanner struct {
	in     io.Reader // nil once it has ended
	limits catalog.Limits
	dialect
	endsField [256]bool
	// doubtsQuotes refuses a quoted field that looks like whole rows.
	doubtsQuotes bool

	buffer  []byte
	unread  []byte
	line    int64 // of the next record
	cells   []Cell
	escaped []int // cells that hold a doubled quote or a backslash
	padding int   // spaces skipped in the record
}

// dialect is how a file separates its fields.
type dialect struct {
	delimiter byte
	// padded says that a space after the delimiter belongs to it, as in "a, b".
	padded bool
	// noQuotes says that a quote is data like any other.
	noQuotes bool
	// backslashes says that one escapes the next character, and that a quote is not doubled.
	backslashes bool
}

var errNeedMore = errors.New("the record goes on past the buffer")

// newRecordScanner reads start, then in.
func newRecordScanner(start []byte, in io.Reader, d dialect, limits catalog.Limits) *recordScanner {
	s := &recordScanner{in: in, limits: limits, dialect: d, buffer: start, unread: start, line: 1}
	s.endsField[d.delimiter], s.endsField['\n'], s.endsField['\r'] = true, true, true
	return s
}

// next returns the next record that has anything in it.
func (s *recordScanner) next() ([]Cell, int64, error) {
	for {
		if len(s.unread) == 0 && s.in == nil {
			return nil, s.line, io.EOF
		}
		line := s.line
		length, lines, err := s.split(s.unread)
		if errors.Is(err, errNeedMore) {
			if err = s.fill(); err == nil {
				continue
			}
		}
		if err == nil && length > s.limits.LineBytes+len("\r\n") {
			err = lineTooLong(line, s.limits)
		}
		if err == nil && lines > 1 && s.doubtsQuotes && looksLikeRows(s.unread[:length], s.delimiter, len(s.cells)) {
			err = problem(line, "the quotes from here to line %d enclose what look like rows of their own; "+
				"set the table's format.quote to false if they are stray ones, or to true if this is one value", line+lines-1)
		}
		if err != nil {
			return nil, line, err
		}
		s.unread, s.line = s.unread[length:], line+lines
		for _, i := range s.escaped {
			s.cells[i].Text = s.unescape(s.cells[i].Text)
		}
		if firstFilled(s.cells) >= 0 {
			return s.cells, line, nil
		}
	}
}

func (s *recordScanner) fill() error {
	if len(s.unread) > s.limits.LineBytes+len("\r\n") {
		return lineTooLong(s.line, s.limits)
	}
	if len(s.unread) > len(s.buffer)/2 {
		s.buffer = make([]byte, 2*len(s.buffer))
	}
	kept := copy(s.buffer, s.unread)
	n, err := io.ReadFull(s.in, s.buffer[kept:])
	s.unread = s.buffer[:kept+n]
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		s.in, err = nil, nil
	}
	return err
}

// split parses the first record of the text into cells, and says how many bytes and lines it took.
func (s *recordScanner) split(text []byte) (length int, lines int64, err error) {
	s.cells, s.escaped, s.padding = s.cells[:0], s.escaped[:0], 0
	lines = 1
	for i := 0; ; i++ {
		if len(s.cells) == s.limits.Columns {
			return 0, 0, tooManyColumns(s.line, s.limits)
		}
		if s.padded && i > 0 && i < len(text) && text[i] == ' ' {
			i, s.padding = i+1, s.padding+1
		}
		start := i
		if i < len(text) && text[i] == '"' && !s.noQuotes {
			if i, err = s.closingQuote(text, i+1); err != nil {
				return 0, 0, err
			}
			s.addCell(text[start+1 : i])
			lines += int64(bytes.Count(text[start:i], []byte("\n")))
			for i++; i < len(text) && text[i] == ' ' && s.delimiter != ' '; {
				i++
			}
		} else {
			if s.backslashes {
				i = s.skipEscaped(text, i, func(b byte) bool { return s.endsField[b] })
				lines += int64(bytes.Count(text[start:i], []byte("\n")))
			} else {
				i = fieldEnd(text, i, &s.endsField)
			}
			s.addCell(text[start:i])
		}
		switch {
		case i+1 >= len(text) && s.in != nil: // one byte more may turn \r into \r\n, or " into ""
			return 0, 0, errNeedMore
		case i == len(text):
			return i, lines, nil
		case text[i] == s.delimiter:
		case text[i] == '\r' && i+1 < len(text) && text[i+1] == '\n':
			return i + 2, lines, nil
		case s.endsField[text[i]]:
			return i + 1, lines, nil
		default:
			return 0, 0, problem(s.line+lines-1, `field %d has text after its closing quote; write a quote inside a quoted field twice, as "", `+
				`or set the table's format.escape to backslash, or if the file quotes nothing, its format.quote to false`, len(s.cells))
		}
	}
}

func fieldEnd(text []byte, i int, ends *[256]bool) int {
	for i < len(text) && !ends[text[i]] {
		i++
	}
	return i
}

// addCell fills the cell in its place. To build one and copy it there took half the time of splitting.
func (s *recordScanner) addCell(text []byte) {
	s.cells = append(s.cells, Cell{})
	s.cells[len(s.cells)-1].Text = text
}

func (s *recordScanner) closingQuote(text []byte, i int) (int, error) {
	for escaped := false; ; i += 2 {
		if s.backslashes {
			i = s.skipEscaped(text, i, func(b byte) bool { return b == '"' })
		}
		found := bytes.IndexByte(text[i:], '"')
		i += found
		switch {
		case found < 0 && s.in != nil:
			return 0, errNeedMore
		case found < 0:
			return 0, problem(s.line, "the quote that opens field %d is never closed; close it, or send the file again if it was cut short", len(s.cells)+1)
		case i+1 == len(text) || text[i+1] != '"' || s.backslashes:
			return i, nil
		case !escaped:
			s.escaped = append(s.escaped, len(s.cells))
			escaped = true
		}
	}
}

// skipEscaped goes to the first byte that ends a field and has no backslash before it, or else to the text's end.
func (s *recordScanner) skipEscaped(text []byte, i int, ends func(byte) bool) int {
	noted := false
	for ; i < len(text) && !ends(text[i]); i++ {
		if text[i] != '\\' {
			continue
		}
		if !noted {
			s.escaped, noted = append(s.escaped, len(s.cells)), true
		}
		i++
	}
	return min(i, len(text))
}

// MySQL, Hive and PostgreSQL write these letters for control characters, with tabs or Hive's own delimiter.
// Spark, which writes commas, escapes only quotes and backslashes, and leaves C:\temp as it is.
var escapeLetters = map[byte]byte{'n': '\n', 'r': '\r', 't': '\t', '0': 0}

func (s *recordScanner) unescape(text []byte) (plain []byte) {
	if !s.backslashes {
		return bytes.ReplaceAll(text, []byte(`""`), []byte(`"`))
	}
	if string(text) == `\N` {
		return nil
	}
	for i := 0; i < len(text); i++ {
		b := text[i]
		if b == '\\' && i+1 < len(text) {
			next := text[i+1]
			if control, isLetter := escapeLetters[next]; isLetter && s.delimiter < ' ' {
				b, i = control, i+1
			} else if next == '\\' || next == '"' || s.endsField[next] {
				b, i = next, i+1
			}
		}
		plain = append(plain, b)
	}
	return plain
}

// looksLikeRows reports whether each line of a record, read without its quotes, has all the fields, with values of the same kinds.
func looksLikeRows(record []byte, delimiter byte, width int) bool {
	kindOf := func(field []byte) int {
		field = bytes.Trim(field, "\" \r")
		switch {
		case len(field) == 0:
			return 0
		case numberLike.Match(field):
			return 1
		case bytes.ContainsAny(field, "0123456789"):
			return 2
		}
		return 3
	}
	var kinds []int
	hasDigits := false
	for line := range bytes.Lines(record) {
		fields := bytes.Split(bytes.TrimRight(line, "\n"), []byte{delimiter})
		if len(fields) != width || width < 2 || kindOf(fields[0]) == 0 {
			return false
		}
		kinds = append(kinds, make([]int, width-len(kinds))...)
		for i, field := range fields {
			kind := kindOf(field)
			if kind != 0 && kinds[i] != 0 && kind != kinds[i] {
				return false
			}
			hasDigits = hasDigits || (kind == kinds[i] && (kind == 1 || kind == 2))
			kinds[i] = max(kinds[i], kind)
		}
	}
	return hasDigits // words alone are no evidence, since an address has lines and commas too
}
