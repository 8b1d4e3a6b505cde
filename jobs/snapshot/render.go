package snapshot

import (
	"dossier/model"
	"dossier/model/tuple"
	"dossier/model/value"
)

// renderer writes one place's rows as JSON objects. It is the only code that decides a document's bytes.
type renderer struct {
	columns []*model.Column
	nest    []*model.Place
	// names has `"name":` for each column and then each part, with a comma before all but the first.
	names     [][]byte
	parts     []*fragments
	joinValue []byte
}

func newRenderer(columns []*model.Column, nest []*model.Place) *renderer {
	r := &renderer{columns: columns, nest: nest}
	addName := func(name string) {
		var comma []byte
		if len(r.names) > 0 {
			comma = []byte{','}
		}
		r.names = append(r.names, append(value.AppendString(comma, name), ':'))
	}
	for _, c := range columns {
		addName(c.Name)
	}
	for _, child := range nest {
		addName(child.Name)
	}
	return r
}

func (r *renderer) appendRow(dst []byte, row tuple.Fields) []byte {
	dst = append(dst, '{')
	for i, c := range r.columns {
		dst = value.AppendJSON(append(dst, r.names[i]...), c.Type, row[c.Slot])
	}
	for i, child := range r.nest {
		dst = append(dst, r.names[len(r.columns)+i]...)
		r.joinValue = row.Pick(r.joinValue[:0], child.Above.Slots)
		switch at, found := r.parts[i].byValue[string(r.joinValue)]; {
		case found:
			dst = append(dst, r.parts[i].text[at.start:at.end]...)
		case child.Many:
			dst = append(dst, "[]"...)
		default:
			dst = append(dst, "null"...)
		}
	}
	return append(dst, '}')
}
