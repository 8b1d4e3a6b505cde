package pg

import (
	"bytes"
	"cmp"
	"encoding/json"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"dossier/query/sql"
	"dossier/query/sql/engine"
	"dossier/query/sql/syntax"
)

// A parameter of any other type is a literal, and takes the type that its context in the query requires.
var duckTypes = map[uint32]string{
	pgtype.BoolOID: "BOOLEAN", pgtype.Int2OID: "INTEGER", pgtype.Int4OID: "INTEGER", pgtype.Int8OID: "BIGINT", pgtype.OIDOID: "BIGINT",
	pgtype.Float4OID: "FLOAT", pgtype.Float8OID: "DOUBLE", pgtype.DateOID: "DATE", pgtype.TimeOID: "TIME", pgtype.IntervalOID: "INTERVAL",
	pgtype.TimestampOID: "TIMESTAMP", pgtype.TimestamptzOID: "TIMESTAMPTZ",
}

func oidOf(duckType string) uint32 {
	if duckType == "DECIMAL" {
		return pgtype.NumericOID
	}
	oid, _ := sql.PostgresType(engine.Column{DuckType: duckType})
	return oid
}

// convert takes a value from one of the protocol's formats to the other.
func (c *session) convert(oid uint32, from int16, value []byte) ([]byte, error) {
	kind, known := c.types.TypeForOID(oid)
	if !known || oid == pgtype.TextOID || oid == pgtype.JSONOID {
		return value, nil
	}
	decoded, err := kind.Codec.DecodeValue(c.types, oid, from, value)
	if err != nil {
		return nil, err
	}
	return c.types.Encode(oid, 1-from, decoded, []byte{})
}

func (c *session) parameter(oid uint32, format int16, sent []byte) (p syntax.Parameter, err error) {
	p.DuckType = duckTypes[oid]
	if sent == nil {
		return p, nil
	}
	if format == pgproto3.BinaryFormat {
		if sent, err = c.convert(oid, format, sent); err != nil {
			return p, err
		}
	}
	p.Value = new(string(sent))
	if oid == pgtype.NumericOID {
		return syntax.Number(*p.Value), nil
	}
	var elements []*string
	kind, known := c.types.TypeForOID(oid)
	if c.types.Scan(pgtype.TextArrayOID, pgproto3.TextFormat, sent, &elements) != nil {
		return p, nil
	} else if known {
		array, ok := kind.Codec.(*pgtype.ArrayCodec)
		if !ok {
			return p, nil
		}
		p.DuckType = cmp.Or(duckTypes[array.ElementType.OID], "VARCHAR") + "[]"
		if oid == pgtype.NumericArrayOID {
			p.DuckType = "DECIMAL(38,18)[]"
		}
	}
	text, _ := json.Marshal(elements)
	p.List = string(text)
	return p, nil
}

// DuckDB and PostgreSQL spell other values alike, but for months.
var spellings = map[string][]byte{
	"true": []byte("t"), "false": []byte("f"),
	"nan": []byte("NaN"), "-nan": []byte("NaN"), "inf": []byte("Infinity"), "-inf": []byte("-Infinity"),
}

func (c *session) encode(field pgproto3.FieldDescription, text []byte) ([]byte, error) {
	if field.DataTypeOID == pgtype.BoolOID || field.DataTypeOID == pgtype.Float8OID {
		if spelled := spellings[string(text)]; spelled != nil {
			text = spelled
		}
	}
	if field.DataTypeOID == pgtype.IntervalOID && text != nil {
		text = bytes.Replace(text, []byte("month"), []byte("mon"), 1)
	}
	if text == nil || field.Format == pgproto3.TextFormat {
		return text, nil
	}
	return c.convert(field.DataTypeOID, pgproto3.TextFormat, text)
}
