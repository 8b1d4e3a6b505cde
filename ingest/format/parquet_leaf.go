package format

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"dossier/model/value"
)

// julianEpoch is 1970-01-01 as the day number that INT96 timestamps count in.
const julianEpoch = 2440588

// parquetLeaf spells a Parquet column's values the way Dossier does, so that
// they pass through the same type checks as text from any other file.
type parquetLeaf struct {
	kind    parquet.Kind
	logical format.LogicalTypeValue
}

func newParquetLeaf(t parquet.Type) parquetLeaf { return parquetLeaf{t.Kind(), logicalType(t)} }

// isBytes reports whether values are text or opaque bytes, and not a number or a UUID stored as bytes.
func (l parquetLeaf) isBytes() bool {
	switch l.logical.(type) {
	case *format.DecimalType, *format.UUIDType, *format.Float16Type:
		return false
	}
	return l.kind == parquet.ByteArray || l.kind == parquet.FixedLenByteArray
}

// cell reads a top-level value, using the buffer for what it has to spell out.
func (l parquetLeaf) cell(buffer []byte, v parquet.Value) (Cell, []byte) {
	if v.IsNull() {
		return Cell{}, buffer
	}
	if l.isBytes() && utf8.Valid(v.ByteArray()) {
		return Cell{Text: v.ByteArray()}, buffer
	}
	start := len(buffer)
	buffer = l.appendJSON(buffer, v)
	cell := Cell{Text: bytes.Trim(buffer[start:], `"`), JSON: buffer[start:], Exact: true, AnyZone: l.kind == parquet.Int96}
	if l.isBytes() {
		cell.Text = v.ByteArray()
	}
	return cell, buffer
}

func (l parquetLeaf) appendJSON(dst []byte, v parquet.Value) []byte {
	quoted := func(text []byte) []byte { return append(text, '"') }
	switch logical := l.logical.(type) {
	case *format.DecimalType:
		if l.kind == parquet.Int32 || l.kind == parquet.Int64 {
			return value.AppendScaled(dst, l.integer(v), int(logical.Scale))
		}
		return value.AppendScaledBytes(dst, v.ByteArray(), int(logical.Scale))
	case *format.DateType:
		return quoted(value.AppendDate(quoted(dst), l.integer(v)))
	case *format.TimestampType:
		return quoted(value.AppendTime(quoted(dst), sinceEpoch(v.Int64(), logical.Unit), logical.IsAdjustedToUTC))
	case *format.TimeType:
		return sinceEpoch(l.integer(v), logical.Unit).AppendFormat(dst, `"15:04:05.999999999"`)
	case *format.UUIDType:
		b := v.ByteArray()
		return fmt.Appendf(dst, `"%x-%x-%x-%x-%x"`, b[:4], b[4:6], b[6:8], b[8:10], b[10:])
	case *format.JsonType:
		if jsontext.Value(v.ByteArray()).IsValid() {
			return append(dst, v.ByteArray()...)
		}
	case *format.IntType:
		if !logical.IsSigned && l.kind == parquet.Int32 {
			return strconv.AppendUint(dst, uint64(v.Uint32()), 10)
		} else if !logical.IsSigned {
			return strconv.AppendUint(dst, v.Uint64(), 10)
		}
	}
	switch l.kind {
	case parquet.Boolean:
		return strconv.AppendBool(dst, v.Boolean())
	case parquet.Int32, parquet.Int64:
		return strconv.AppendInt(dst, l.integer(v), 10)
	case parquet.Int96:
		b := v.ByteArray()
		days, nanos := int64(int32(binary.LittleEndian.Uint32(b[8:])))-julianEpoch, int64(binary.LittleEndian.Uint64(b))
		return quoted(value.AppendTime(quoted(dst), time.Unix(days*24*60*60, nanos), false))
	case parquet.Float:
		return appendFloat(dst, float64(v.Float()), 32)
	case parquet.Double:
		return appendFloat(dst, v.Double(), 64)
	}
	if l.isBytes() && utf8.Valid(v.ByteArray()) {
		return value.AppendString(dst, v.ByteArray())
	}
	return quoted(base64.StdEncoding.AppendEncode(quoted(dst), v.ByteArray()))
}

func (l parquetLeaf) integer(v parquet.Value) int64 {
	if l.kind == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func sinceEpoch(count int64, unit format.TimeUnit) time.Time {
	tick := unit.Value.Duration()
	perSecond := int64(time.Second / tick)
	return time.Unix(count/perSecond, count%perSecond*int64(tick)).UTC()
}

func appendFloat(dst []byte, v float64, bits int) []byte {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return append(value.AppendFloat(append(dst, '"'), v, bits), '"')
	}
	return value.AppendFloat(dst, v, bits)
}
