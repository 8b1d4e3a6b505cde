// Package codec turns tuples into Parquet files and back. It knows one local file at a time, and nothing of runs or tables.
//
// A file is one row group: all pages of the first column, then all of the second, and so on. After them comes
// the tail, which is the page indexes and the footer. A sorted file's first column is the key, so a keyed read is a
// binary search in the PageIndex, and then one page of each column that is wanted.
//
// Invariants:
//   - All columns end their pages at the same rows, so one page number serves for all.
//   - Pages are of version 1. Unless the Style has deltas, they are in plain encoding, which every Parquet reader knows.
//   - Each page is checked against its own CRC, and the tail against the checksum in the file's catalog.File, if that has one.
//     A mismatch is a *lake.DamageError, and never a row.
package codec

import (
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"dossier/model"
	"dossier/model/tuple"
)

// Column is one Parquet column. One without a type holds raw bytes.
type Column struct {
	Name string     `json:"name"`
	ID   int        `json:"id"`
	Type model.Type `json:"type"`
}

// FirstSystemID starts the field IDs of Dossier's own columns, above any that a model will reach.
const FirstSystemID = 1_000_000_000

var (
	// KeyColumn starts a sorted file. Its page index serves keyed reads.
	KeyColumn = Column{Name: model.KeyColumn, ID: FirstSystemID - 1}
	// PackedColumn holds a whole row as one tuple.
	PackedColumn = Column{Name: "_row", ID: FirstSystemID - 2}
)

// NodeOf gives the Parquet type of a value, or of raw bytes for the zero type.
func NodeOf(t model.Type) parquet.Node {
	switch t.Kind {
	case model.Text:
		return parquet.String()
	case model.JSON:
		return parquet.JSON()
	case model.Bigint:
		return parquet.Int(64)
	case model.Double:
		return parquet.Leaf(parquet.DoubleType)
	case model.Boolean:
		return parquet.Leaf(parquet.BooleanType)
	case model.Date:
		return parquet.Date()
	case model.Timestamp, model.Timestamptz:
		return parquet.TimestampAdjusted(parquet.Microsecond, t.Kind == model.Timestamptz)
	case model.Decimal:
		switch {
		case t.Precision <= 9:
			return parquet.Decimal(t.Scale, t.Precision, parquet.Int32Type)
		case t.Precision <= 18:
			return parquet.Decimal(t.Scale, t.Precision, parquet.Int64Type)
		}
		return WideDecimal(t)
	}
	return parquet.Leaf(parquet.ByteArrayType)
}

// WideDecimal holds a decimal of any precision, as a tuple.Wide.
func WideDecimal(t model.Type) parquet.Node {
	return parquet.Decimal(t.Scale, t.Precision, parquet.FixedLenByteArrayType(len(tuple.Wide{})))
}

func storageOf(t model.Type) format.Type { return *NodeOf(t).Type().PhysicalType() }

func (c Column) raw() bool { return c.Type == model.Type{} }

// element gives the type twice, since older readers know only converted types.
func (c Column) element() format.SchemaElement {
	t := NodeOf(c.Type).Type()
	e := format.SchemaElement{Name: c.Name, FieldID: int32(c.ID), Type: thrift.New(*t.PhysicalType()), RepetitionType: thrift.New(format.Optional)}
	if logical := t.LogicalType(); logical != nil {
		e.LogicalType, e.ConvertedType = *logical, thrift.New(*t.ConvertedType())
	}
	if c.Type.Kind == model.Decimal {
		e.Scale, e.Precision = thrift.New(int32(c.Type.Scale)), thrift.New(int32(c.Type.Precision))
	}
	if e.Type.V == format.FixedLenByteArray {
		e.TypeLength = thrift.New(int32(t.Length()))
	}
	if c.raw() {
		e.RepetitionType.V = format.Required
	}
	return e
}

func elementsOf(columns []Column) []format.SchemaElement {
	elements := []format.SchemaElement{{Name: "row", NumChildren: thrift.New(int32(len(columns)))}}
	for _, c := range columns {
		elements = append(elements, c.element())
	}
	return elements
}
