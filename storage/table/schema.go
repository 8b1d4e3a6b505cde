package table

import (
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"dossier/model"
	"dossier/model/tuple"
)

// storageOf is the Parquet type that holds a value of this type, or raw bytes for the zero type.
func storageOf(t model.Type) format.Type {
	switch t.Kind {
	case model.Bigint, model.Timestamp, model.Timestamptz:
		return format.Int64
	case model.Date:
		return format.Int32
	case model.Double:
		return format.Double
	case model.Boolean:
		return format.Boolean
	case model.Decimal:
		switch {
		case t.Precision <= 9:
			return format.Int32
		case t.Precision <= 18:
			return format.Int64
		}
		return format.FixedLenByteArray
	}
	return format.ByteArray
}

func (c column) raw() bool { return c.typ == model.Type{} }

// element gives the type twice, since older readers know only converted types.
func (c column) element() format.SchemaElement {
	e := format.SchemaElement{Name: c.name, FieldID: int32(c.id), Type: thrift.New(storageOf(c.typ)), RepetitionType: thrift.New(format.Optional)}
	annotate := func(logical format.LogicalTypeValue, converted deprecated.ConvertedType) {
		e.LogicalType.Value, e.ConvertedType = logical, thrift.New(converted)
	}
	micros := format.TimeUnit{Value: &format.MicroSeconds{}}
	switch t := c.typ; t.Kind {
	case model.Text:
		annotate(&format.StringType{}, deprecated.UTF8)
	case model.JSON:
		annotate(&format.JsonType{}, deprecated.Json)
	case model.Bigint:
		annotate(&format.IntType{BitWidth: 64, IsSigned: true}, deprecated.Int64)
	case model.Date:
		annotate(&format.DateType{}, deprecated.Date)
	case model.Timestamp, model.Timestamptz:
		annotate(&format.TimestampType{IsAdjustedToUTC: t.Kind == model.Timestamptz, Unit: micros}, deprecated.TimestampMicros)
	case model.Decimal:
		annotate(&format.DecimalType{Scale: int32(t.Scale), Precision: int32(t.Precision)}, deprecated.Decimal)
		e.Scale, e.Precision = thrift.New(int32(t.Scale)), thrift.New(int32(t.Precision))
	}
	if e.Type.V == format.FixedLenByteArray {
		e.TypeLength = thrift.New(int32(len(tuple.Wide{})))
	}
	if c.raw() {
		e.RepetitionType.V = format.Required
	}
	return e
}

func (l *Layout) schema() []format.SchemaElement {
	elements := []format.SchemaElement{{Name: "row", NumChildren: thrift.New(int32(len(l.columns)))}}
	for _, c := range l.columns {
		elements = append(elements, c.element())
	}
	return elements
}
