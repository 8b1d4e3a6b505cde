package format

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"dossier/catalog"
	"dossier/model/value"
)

// jsonWalker reads JSON into a tree: one value, an array of them, or one after another.
type jsonWalker struct {
	*tree
	decoder *jsontext.Decoder
	// open has the objects and arrays that have begun and not ended. An array's members are each the array's own element.
	open []openValue
	// line is where the last token lies.
	line func() int64
	text []byte
}

type openValue struct {
	element *Element
	isArray bool
}

// lineCounter notes the line ends that it has passed on, so that an offset can be turned into a line.
type lineCounter struct {
	io.LimitedReader
	read, line int64
	ends       []int64
}

func (c *lineCounter) Read(p []byte) (int, error) {
	n, err := c.LimitedReader.Read(p)
	for at := 0; ; at++ {
		next := bytes.IndexByte(p[at:n], '\n')
		if next < 0 {
			break
		}
		at += next
		c.ends = append(c.ends, c.read+int64(at))
	}
	c.read += int64(n)
	return n, err
}

// lineAt takes offsets in rising order.
func (c *lineCounter) lineAt(offset int64) int64 {
	for len(c.ends) > 0 && c.ends[0] < offset {
		c.line, c.ends = c.line+1, c.ends[1:]
	}
	return c.line + 1
}

// A name that comes twice is a fault only if its value is wanted, which the tree finds out. The decoder would keep every name of an object for that.
var allowRepeats = jsontext.AllowDuplicateNames(true)

func newJSONWalker(t *tree, text io.Reader) walker {
	in := &lineCounter{LimitedReader: io.LimitedReader{R: text}}
	w := &jsonWalker{tree: t, decoder: jsontext.NewDecoder(in, allowRepeats)}
	w.line = func() int64 { return in.lineAt(w.decoder.InputOffset()) }
	return func() error {
		in.N = int64(t.limits.LineBytes)
		err := w.step(t.root)
		var syntax *jsontext.SyntacticError
		switch line := w.line(); {
		case err != nil && in.N == 0:
			return lineTooLong(line, t.limits)
		case errors.As(err, &syntax) && errors.Is(err, io.ErrUnexpectedEOF):
			return problem(line, "the JSON is never closed; send the file again if it was cut short")
		case syntax != nil: // its message quotes the text, which may be personal
			return problem(in.lineAt(syntax.ByteOffset), "this is not valid JSON in UTF-8, after byte %d of the file; correct it", syntax.ByteOffset)
		}
		return err
	}
}

// step reads one member, or one end. top is the element of a value that lies in no other.
func (w *jsonWalker) step(top *Element) error {
	if len(w.open) == 0 {
		return w.readValue(top)
	}
	within := w.open[len(w.open)-1]
	if kind := w.decoder.PeekKind(); kind == '}' || kind == ']' {
		_, err := w.decoder.ReadToken()
		w.open = w.open[:len(w.open)-1]
		if err == nil && !within.isArray {
			w.end(within.element)
		}
		return err
	}
	if within.isArray {
		return w.readValue(within.element)
	}
	quoted, err := w.decoder.ReadValue()
	if err != nil {
		return err
	}
	e := w.child(within.element, w.unquote(quoted))
	if kind := w.decoder.PeekKind(); (kind == '{' || kind == '[') && e.captures != nil && e.rows == nil {
		return w.readWhole(e)
	}
	return w.readValue(e)
}

func (w *jsonWalker) unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	w.text, _ = jsontext.AppendUnquote(w.text[:0], quoted) // the decoder has checked it
	return w.text
}

func (w *jsonWalker) readValue(e *Element) error {
	kind := w.decoder.PeekKind()
	if kind == '{' || kind == '[' {
		if _, err := w.decoder.ReadToken(); err != nil {
			return err
		}
		w.open = append(w.open, openValue{e, kind == '['})
		if len(w.open) > w.limits.JSONDepth {
			return problem(w.line(), "the JSON nests deeper than %d levels; flatten it, or raise --max-json-depth", w.limits.JSONDepth)
		}
		e.IsArray = e.IsArray || kind == '['
		if kind == '{' {
			w.begin(e, w.line())
		} else if e.rows != nil {
			e.HasValue = true // so that an empty list counts as the right path
		}
		return nil
	}
	raw, err := w.decoder.ReadValue()
	if err != nil || kind == 'n' {
		w.noValue(e)
		return err
	}
	cell := exactCell(raw)
	if kind == '"' {
		cell = Cell{Text: w.unquote(raw), JSON: raw}
	}
	w.begin(e, w.line())
	w.value(e, cell)
	if e.rows != nil && e.captures == nil {
		e.rows.frames[0].fault = &catalog.Problem{
			Reason: "this is a single value, where the table's `each` has an object; correct it, or read it with `from: .`",
		}
	}
	w.end(e)
	return nil
}

// readWhole gives an object or an array to the fields that want it as JSON, and then walks it for any that want its parts.
func (w *jsonWalker) readWhole(e *Element) error {
	raw, err := w.decoder.ReadValue()
	if err != nil {
		return err
	}
	if err := value.CheckDepth(raw, w.limits.JSONDepth); err != nil {
		return problem(w.line(), "the value %v", err)
	}
	w.value(e, exactCell(raw))
	if len(e.Children) == 0 {
		return nil
	}
	inner := &jsonWalker{tree: w.tree, decoder: jsontext.NewDecoder(bytes.NewBuffer(raw), allowRepeats), line: w.line}
	for err == nil {
		err = inner.step(e)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
