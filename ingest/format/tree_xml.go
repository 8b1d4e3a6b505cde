package format

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"strings"
)

// xmlWalker reads XML into a tree. Its decoder knows only the five entities that XML itself has, and never opens anything.
type xmlWalker struct {
	*tree
	stream *xmlStream
	open   []*Element
	// text is that of the innermost element, and hasChildren says that it has elements too.
	text        []byte
	hasChildren bool
}

func newXMLWalker(t *tree, text io.Reader) walker {
	w := &xmlWalker{tree: t, stream: newXMLStream(text, t.limits), open: []*Element{t.root}}
	w.stream.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	t.begin(t.root, 1)
	return w.step
}

func (w *xmlWalker) step() error {
	w.stream.renew()
	token, err := w.stream.Token()
	position, _ := w.stream.InputPos()
	line, within := int64(position), w.open[len(w.open)-1]
	if err != nil {
		return w.explain(err, line)
	}
	switch token := token.(type) {
	case xml.StartElement:
		if len(w.open) > w.limits.JSONDepth {
			return problem(line, "the XML nests deeper than %d levels; flatten it, or raise --max-json-depth", w.limits.JSONDepth)
		}
		w.start(w.child(within, []byte(token.Name.Local)), token.Attr, line)
	case xml.CharData:
		if w.hasChildren || (within.captures == nil && within.HasValue) {
			break
		}
		w.text = append(w.text, token...)
		if len(w.text) > w.limits.LineBytes {
			return lineTooLong(line, w.limits)
		}
	case xml.EndElement:
		w.finish(within)
	}
	return nil
}

func (w *xmlWalker) start(e *Element, attributes []xml.Attr, line int64) {
	w.begin(e, line)
	w.open, w.hasChildren = append(w.open, e), false
	for _, a := range attributes {
		isAboutXML := a.Name.Space == "xmlns" || a.Name.Local == "xmlns" || strings.HasSuffix(a.Name.Space, "/XMLSchema-instance")
		if !isAboutXML && a.Value != "" {
			w.text = append(append(w.text[:0], '@'), a.Name.Local...)
			attribute := w.child(e, w.text)
			w.begin(attribute, line)
			w.value(attribute, Cell{Text: []byte(a.Value)})
		}
	}
	w.text = w.text[:0]
}

func (w *xmlWalker) finish(e *Element) {
	if w.hasChildren {
		for _, c := range e.captures {
			c.rows.frames[c.up].fail(c, "this has elements inside it, and no value of its own; add the name of one to the path")
		}
	} else if text := bytes.TrimSpace(w.text); len(text) > 0 {
		w.value(e, Cell{Text: text})
	} else {
		w.noValue(e)
	}
	w.end(e)
	w.open, w.text, w.hasChildren = w.open[:len(w.open)-1], w.text[:0], true
}

// explain keeps the decoder's message, which may quote a value, out of the error.
func (w *xmlWalker) explain(err error, line int64) error {
	syntax, isSyntax := errors.AsType[*xml.SyntaxError](err)
	switch {
	case w.stream.budget.N == 0:
		return lineTooLong(line, w.limits)
	case errors.Is(err, io.EOF):
		w.end(w.root)
		return err
	case !isSyntax && strings.HasPrefix(err.Error(), "xml: "):
		return problem(line, "this XML is not of version 1.0; save it as that")
	case !isSyntax:
		return err
	case strings.Contains(syntax.Msg, "entity"):
		return problem(line, "this has an entity or a bare &, and no entity is ever resolved; write the character itself, or &amp;")
	case strings.Contains(syntax.Msg, "EOF"):
		return problem(line, "the XML is never closed; send the file again if it was cut short")
	case strings.Contains(syntax.Msg, "UTF-8"):
		return problem(line, "this is not UTF-8 text; name the encoding in the XML's declaration, or in the table's format.encoding")
	}
	return problem(line, "the XML is not well formed here; correct it")
}
