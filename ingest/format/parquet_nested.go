package format

import (
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"dossier/model/value"
)

// parquetNode is a field of a Parquet schema, with what it takes to put its values back together.
type parquetNode struct {
	name     string
	children []*parquetNode
	shape    parquetShape
	leaf     parquetLeaf
	// It covers the leaf columns from first up to end.
	first, end int
	// A value at this definition level or above says that the field is there.
	// One at this repetition level starts its next element.
	definition, repetition int
	repeated               bool
}

type parquetShape int

const (
	leafShape    parquetShape = iota
	objectShape               // a group of named fields
	wrapperShape              // a level that only the encoding of lists and maps needs
	entryShape                // a map's key and value
)

func newParquetNode(column *parquet.Column) *parquetNode {
	n := &parquetNode{
		name: column.Name(), repeated: column.Repeated(),
		definition: column.MaxDefinitionLevel(), repetition: column.MaxRepetitionLevel(),
	}
	if column.Leaf() {
		n.first, n.end, n.leaf = column.Index(), column.Index()+1, newParquetLeaf(column.Type())
		return n
	}
	for _, child := range column.Columns() {
		n.children = append(n.children, newParquetNode(child))
	}
	inner := n.children[0]
	n.shape, n.first, n.end = objectShape, inner.first, n.children[len(n.children)-1].end
	if len(n.children) > 1 || !inner.repeated {
		return n
	}
	switch logicalType(column.Type()).(type) {
	case *format.ListType:
		n.shape = wrapperShape
		// Older writers made the repeated group the element itself, and showed that by these names.
		if len(inner.children) == 1 && !inner.children[0].repeated && inner.name != "array" && !strings.HasSuffix(inner.name, "_tuple") {
			inner.shape = wrapperShape
		}
	case *format.MapType:
		n.shape = wrapperShape
		if len(inner.children) == 2 {
			inner.shape = entryShape
		}
	}
	return n
}

func logicalType(t parquet.Type) format.LogicalTypeValue {
	if logical := t.LogicalType(); logical != nil {
		return logical.Value
	}
	return nil
}

// parquetRecord is one row, as a queue of values for each leaf column.
type parquetRecord struct {
	columns [][]parquet.Value
	text    []byte
}

func (r *parquetRecord) start(row parquet.Row) {
	r.text = r.text[:0]
	row.Range(func(column int, values []parquet.Value) bool {
		r.columns[column] = values
		return true
	})
}

func (r *parquetRecord) cell(n *parquetNode) Cell {
	if n.shape == leafShape && !n.repeated {
		var cell Cell
		cell, r.text = n.leaf.cell(r.text, r.columns[n.first][0])
		return cell
	}
	start := len(r.text)
	r.appendField(n)
	if string(r.text[start:]) == "null" {
		return Cell{}
	}
	return Cell{Text: r.text[start:], JSON: r.text[start:]}
}

// appendField takes the field's values off their queues and appends them as JSON.
func (r *parquetRecord) appendField(n *parquetNode) {
	present := r.columns[n.first][0].DefinitionLevel() >= n.definition
	if !present {
		for column := n.first; column < n.end; column++ {
			r.columns[column] = r.columns[column][1:]
		}
	}
	brackets := "[]"
	if n.shape == entryShape {
		brackets = "{}"
	}
	switch {
	case !n.repeated && !present:
		r.text = append(r.text, "null"...)
	case !n.repeated:
		r.appendValue(n)
	case !present:
		r.text = append(r.text, brackets...)
	default:
		r.text = append(r.text, brackets[0])
		for r.appendValue(n); len(r.columns[n.first]) > 0 && r.columns[n.first][0].RepetitionLevel() == n.repetition; r.appendValue(n) {
			r.text = append(r.text, ',')
		}
		r.text = append(r.text, brackets[1])
	}
}

func (r *parquetRecord) appendValue(n *parquetNode) {
	switch n.shape {
	case leafShape:
		r.text = n.leaf.appendJSON(r.text, r.columns[n.first][0])
		r.columns[n.first] = r.columns[n.first][1:]
	case wrapperShape:
		r.appendField(n.children[0])
	case entryShape:
		start := len(r.text)
		r.appendField(n.children[0])
		if r.text[start] != '"' {
			r.text = value.AppendString(r.text[:start], string(r.text[start:]))
		}
		r.text = append(r.text, ':')
		r.appendField(n.children[1])
	case objectShape:
		for i, child := range n.children {
			r.text = append(value.AppendString(append(r.text, "{,"[min(i, 1)]), child.name), ':')
			r.appendField(child)
		}
		r.text = append(r.text, '}')
	}
}
