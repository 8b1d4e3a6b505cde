package format

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"dossier/catalog"
	"dossier/model/value"
)

// ndjson reads one JSON object from each line.
type ndjson struct {
	lines   *bufio.Scanner
	source  *lastError
	limits  catalog.Limits
	header  Header
	fields  map[string]int
	line    int64
	cells   []Cell
	decoder jsontext.Decoder
	texts   []byte
}

// lastError tells a line that a failed read cut short from a last line without its end.
type lastError struct {
	in  io.Reader
	err error
}

func (r *lastError) Read(p []byte) (n int, err error) {
	if n, err = r.in.Read(p); !errors.Is(err, io.EOF) {
		r.err = err
	}
	return n, err
}

func newNDJSON(text io.Reader, limits catalog.Limits) *ndjson {
	r := &ndjson{source: &lastError{in: text}, limits: limits, header: Header{Grows: true}, fields: map[string]int{}}
	r.lines = bufio.NewScanner(r.source)
	r.lines.Buffer(make([]byte, min(sniffBytes, limits.LineBytes)), limits.LineBytes+len("\r\n"))
	return r
}

func (r *ndjson) Header() *Header { return &r.header }

func (r *ndjson) Next() ([]Cell, int64, error) {
	for r.lines.Scan() && r.source.err == nil {
		r.line++
		if text := bytes.TrimSpace(r.lines.Bytes()); len(text) > 0 {
			err := r.readObject(text)
			return r.cells, r.line, err
		}
	}
	if errors.Is(r.lines.Err(), bufio.ErrTooLong) {
		return nil, r.line + 1, lineTooLong(r.line+1, r.limits)
	}
	return nil, r.line, cmp.Or(r.source.err, io.EOF)
}

func (r *ndjson) readObject(text []byte) error {
	if !utf8.Valid(text) {
		return problem(r.line, "the line %v", value.ErrEncoding)
	}
	// The object itself is one level that its values do not count.
	if err := value.CheckDepth(text[1:], r.limits.JSONDepth); err != nil {
		return problem(r.line, "the line %v", err)
	}
	if text[0] != '{' {
		return problem(r.line, "the line is not a JSON object; write one object on each line, with no array around them")
	}
	clear(r.cells)
	r.texts = r.texts[:0]
	r.decoder.Reset(bytes.NewBuffer(text))
	_, err := r.decoder.ReadToken()
	for err == nil && r.decoder.PeekKind() != '}' {
		err = r.readMember(text)
	}
	if err == nil {
		_, err = r.decoder.ReadToken()
	}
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

func (r *ndjson) readMember(text []byte) error {
	quoted, err := r.decoder.ReadValue()
	if err != nil {
		return err
	}
	name := r.unquote(quoted)
	field, known := r.fields[string(name)]
	if !known {
		if field = len(r.cells); field == r.limits.Columns {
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
	switch raw = text[end-len(raw) : end]; raw.Kind() {
	case 'n':
	case '"':
		r.cells[field] = Cell{Text: r.unquote(raw), JSON: raw}
	default:
		r.cells[field] = Cell{Text: raw, JSON: raw, Exact: true}
	}
	return nil
}

func (r *ndjson) unquote(quoted []byte) []byte {
	start := len(r.texts)
	r.texts, _ = jsontext.AppendUnquote(r.texts, quoted) // the decoder has checked it
	return r.texts[start:]
}
