package format

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"dossier/catalog"
	"dossier/model/value"
)

// jsonFile reads a record from each JSON object.
type jsonFile struct {
	lines   *bufio.Scanner
	values  *valueSplitter // nil for one object a line
	source  *scannerInput
	limits  catalog.Limits
	header  Header
	fields  map[string]int
	line    int64
	cells   []Cell
	decoder jsontext.Decoder
	texts   []byte
}

// newJSON goes by the file's start: an array, objects that span lines, or else one object a line, where a bad line spoils no other.
func newJSON(text io.Reader, start []byte, limits catalog.Limits) *jsonFile {
	r := &jsonFile{limits: limits, header: Header{Grows: true, Filled: []int{}}, fields: map[string]int{}}
	r.lines, r.source = newScanner(text, limits)
	firstLine, _, _ := bytes.Cut(start, []byte("\n"))
	if isArray := bytes.HasPrefix(start, []byte("[")); isArray || string(bytes.TrimSpace(firstLine)) == "{" {
		r.values = &valueSplitter{inArray: isArray, line: 1}
		r.lines.Split(r.values.split)
	}
	return r
}

func (r *jsonFile) Header() *Header { return &r.header }

func (r *jsonFile) Next() ([]Cell, int64, error) {
	for r.lines.Scan() && r.source.err == nil {
		// A line is also a row's rank, so objects that share one count on from it.
		r.line++
		if r.values != nil {
			r.line = max(r.line, r.values.start)
		}
		if text := bytes.TrimSpace(r.lines.Bytes()); len(text) > 0 {
			err := r.readObject(text)
			if fault, ok := errors.AsType[*catalog.Problem](err); ok && len(r.cells) < r.limits.Columns {
				err = &BadRecord{fault, text}
			}
			return r.cells, r.line, err
		}
	}
	if errors.Is(r.lines.Err(), bufio.ErrTooLong) {
		return nil, r.line + 1, lineTooLong(r.line+1, r.limits)
	}
	return nil, r.line, cmp.Or(r.source.err, r.lines.Err(), io.EOF)
}

// valueSplitter finds where each object of an array, or of a series, ends. The decoder
// then checks it; by itself it would buffer a value of any length.
type valueSplitter struct {
	inArray bool
	// last is the last token passed: 0, '[', ',', ']', or '}' for an object.
	last byte
	// line is where the unread text starts, and start where the last object did.
	line, start int64
}

func (v *valueSplitter) split(text []byte, atEnd bool) (advance int, object []byte, err error) {
	for ; advance < len(text); advance++ {
		switch c := text[advance]; {
		case c == '\n':
			v.line++
		case c == ' ' || c == '\t' || c == '\r':
		case v.inArray && ((c == '[' && v.last == 0) || (c == ',' && v.last == '}') || (c == ']' && (v.last == '[' || v.last == '}'))):
			v.last = c
		case c != '{' || (v.inArray && v.last != '[' && v.last != ','):
			return 0, nil, problem(v.line, "this is not where a JSON object can be; "+
				"write an array of objects with commas between them, or one object on each line")
		default:
			object = objectAt(text[advance:])
			if object != nil {
				v.last = '}'
				v.start = v.line
				v.line += int64(bytes.Count(object, []byte("\n")))
				return advance + len(object), object, nil
			}
			return advance, nil, v.cutShortIf(atEnd)
		}
	}
	return advance, nil, v.cutShortIf(atEnd && v.inArray && v.last != ']')
}

func (v *valueSplitter) cutShortIf(ended bool) error {
	if ended {
		return problem(v.line, "the JSON is never closed; send the file again if it was cut short")
	}
	return nil
}

// objectAt is nil if the object does not end within the text.
func objectAt(text []byte) []byte {
	for depth, i := 0, 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = value.EndOfString(text, i) - 1
		case '{':
			depth++
		case '}':
			depth--
			if depth == 0 {
				return text[:i+1]
			}
		}
	}
	return nil
}

func (r *jsonFile) readObject(text []byte) error {
	if !utf8.Valid(text) {
		return problem(r.line, "the line %v", value.ErrEncoding)
	}
	// The object itself is one level that its values do not count.
	if err := value.CheckDepth(text[1:], r.limits.JSONDepth); err != nil {
		return problem(r.line, "the line %v", err)
	}
	if text[0] != '{' {
		return problem(r.line, "the line is not a JSON object; write one object on each line")
	}
	for _, field := range r.header.Filled {
		r.cells[field] = Cell{}
	}
	r.header.Filled, r.texts = r.header.Filled[:0], r.texts[:0]
	r.decoder.Reset(bytes.NewBuffer(text))
	_, err := r.decoder.ReadToken()
	for err == nil && r.decoder.PeekKind() != '}' {
		err = r.readMember(text)
	}
	if err == nil {
		_, err = r.decoder.ReadToken()
	}
	slices.Sort(r.header.Filled)
	// The decoder's own message quotes the text, which may be personal.
	var syntax *jsontext.SyntacticError
	switch {
	case errors.As(err, new(*catalog.Problem)):
		return err
	case errors.Is(err, jsontext.ErrDuplicateName) && errors.As(err, &syntax):
		top, _, _ := strings.Cut(string(syntax.JSONPointer[1:]), "/")
		return &catalog.Problem{Line: r.line, Column: top, Reason: "a name appears twice in one object; remove one of the two"}
	case err != nil || r.decoder.InputOffset() < int64(len(text)):
		return problem(r.line, "the line is not valid JSON after byte %d; write one whole object on each line", r.decoder.InputOffset())
	}
	return nil
}

func (r *jsonFile) readMember(text []byte) error {
	quoted, err := r.decoder.ReadValue()
	if err != nil {
		return err
	}
	name := r.unquote(quoted)
	field, known := r.fields[string(name)]
	if !known {
		field = len(r.cells)
		if field == r.limits.Columns {
			return tooManyColumns(r.line, r.limits)
		}
		r.fields[string(name)] = field
		r.header.Names, r.cells = append(r.header.Names, string(name)), append(r.cells, Cell{})
	}
	raw, err := r.decoder.ReadValue()
	if err != nil {
		return err
	}
	// The decoder's slice lasts only until its next call; the line's lasts until the next line.
	end := int(r.decoder.InputOffset())
	raw = text[end-len(raw) : end]
	switch raw.Kind() {
	case 'n':
		return nil
	case '"':
		r.cells[field] = Cell{Text: r.unquote(raw), JSON: raw}
	default:
		r.cells[field] = Cell{Text: raw, JSON: raw, Exact: true}
	}
	r.header.Filled = append(r.header.Filled, field)
	return nil
}

func (r *jsonFile) unquote(quoted []byte) []byte {
	start := len(r.texts)
	r.texts, _ = jsontext.AppendUnquote(r.texts, quoted) // the decoder has checked it
	return r.texts[start:]
}
