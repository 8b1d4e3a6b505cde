package codec

import (
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/format"
)

// Style says how a file's pages are made small.
type Style struct {
	Compression format.CompressionCodec
	// Deltas stores each integer as its difference from the one before, and so too the length of each packed row. A key goes without the start
	// that it shares with the one before.
	// On sorted rows that is smaller and quicker than compression, which such columns then go without.
	// Hive, Impala and Spark before 3.3 cannot read it, so it is not for files that are meant for them.
	Deltas bool
}

func (s Style) of(c Column) (format.Encoding, format.CompressionCodec) {
	switch storage := storageOf(c.Type); {
	case s.Deltas && c == KeyColumn:
		return format.DeltaByteArray, format.Uncompressed
	case s.Deltas && c == PackedColumn:
		return format.DeltaLengthByteArray, format.Uncompressed
	case s.Deltas && (storage == format.Int32 || storage == format.Int64):
		return format.DeltaBinaryPacked, format.Uncompressed
	}
	return format.Plain, s.Compression
}

// encodeDeltas encodes the page that is being filled.
func (c *columnWriter) encodeDeltas(dst []byte) ([]byte, error) {
	switch deltas := parquet.LookupEncoding(c.encoding); c.storage {
	case format.Int32:
		return encoding.EncodeInt32(dst, encoding.Int32ValuesFromBytes(c.values), deltas)
	case format.Int64:
		return encoding.EncodeInt64(dst, encoding.Int64ValuesFromBytes(c.values), deltas)
	default:
		return deltas.EncodeByteArray(dst, c.values, c.ends)
	}
}

// decodeDeltas turns the values into plain integers, or into byte arrays without lengths between them.
func (c *columnPage) decodeDeltas() (err error) {
	var integers encoding.Values
	switch deltas := parquet.LookupEncoding(c.encoding); c.storage {
	case format.Int32:
		integers, err = encoding.DecodeInt32(encoding.Int32ValuesFromBytes(c.decoded[:0]), c.values, deltas)
		c.decoded, _ = integers.Data()
	case format.Int64:
		integers, err = encoding.DecodeInt64(encoding.Int64ValuesFromBytes(c.decoded[:0]), c.values, deltas)
		c.decoded, _ = integers.Data()
	default:
		c.decoded, c.ends, err = deltas.DecodeByteArray(c.decoded, c.values, c.ends)
	}
	c.values, c.lengthBytes = c.decoded, 0
	return err
}
