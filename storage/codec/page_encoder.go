package codec

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go/compress/zstd"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"dossier/model/tuple"
	"dossier/storage/memory"
)

// Pages go straight between tuples and Parquet's plain encoding. Through parquet-go's
// boxed values, writing them took over a third of a first load.

var (
	zstdCodec = &zstd.Codec{Level: zstd.SpeedFastest}
	compact   = &thrift.CompactProtocol{}
)

// columnWriter is one column of a file that is being written.
type columnWriter struct {
	storage     format.Type
	encoding    format.Encoding
	compression format.CompressionCodec
	raw         bool

	// The page being filled: its values, and which of its rows have none. Byte arrays that will be deltas have ends instead of lengths.
	values   []byte
	ends     []uint32
	nulls    []int32
	booleans int

	pages                  [][]byte
	plainBytes, nullsCount int64
	least, most            int64 // of an integer column
}

func (c *columnWriter) addBytes(value []byte) {
	if c.encoding == format.Plain {
		c.values = append(binary.LittleEndian.AppendUint32(c.values, uint32(len(value))), value...)
		return
	}
	c.values = append(c.values, value...)
	c.ends = append(c.ends, uint32(len(c.values)))
}

// addFields appends each field of a row to its column. The number is the row's within the page.
func addFields(columns []columnWriter, number int, row []byte) {
	for i := range columns {
		c := &columns[i]
		var field tuple.Field
		var v int64
		switch {
		case tuple.Field(row).IsNull():
			c.nulls = append(c.nulls, int32(number))
			row = row[1:]
		case c.storage == format.Int64:
			v, row = tuple.NextInt(row)
			c.values = binary.LittleEndian.AppendUint64(c.values, uint64(v))
			c.least, c.most = min(c.least, v), max(c.most, v)
		case c.storage == format.ByteArray:
			field, row = tuple.Next(row)
			c.addBytes(field.Text())
		case c.storage == format.Int32:
			v, row = tuple.NextInt(row)
			c.values = binary.LittleEndian.AppendUint32(c.values, uint32(v))
			c.least, c.most = min(c.least, v), max(c.most, v)
		case c.storage == format.Boolean:
			v, row = tuple.NextInt(row)
			if c.booleans%8 == 0 {
				c.values = append(c.values, 0)
			}
			c.values[len(c.values)-1] |= byte(v) << (c.booleans % 8)
			c.booleans++
		case c.storage == format.Double:
			field, row = tuple.Next(row)
			c.values = binary.LittleEndian.AppendUint64(c.values, math.Float64bits(field.Double()))
		default:
			field, row = tuple.Next(row)
			wide := field.Wide()
			c.values = append(c.values, wide[:]...)
		}
	}
}

// appendLevels says which rows have a value: as one run if all or none do, and else with a bit for each.
func (c *columnWriter) appendLevels(dst []byte, rows int) []byte {
	start := len(dst)
	dst = append(dst, 0, 0, 0, 0)
	switch len(c.nulls) {
	case 0:
		dst = append(binary.AppendUvarint(dst, uint64(rows)<<1), 1)
	case rows:
		dst = append(binary.AppendUvarint(dst, uint64(rows)<<1), 0)
	default:
		groups := (rows + 7) / 8
		dst = binary.AppendUvarint(dst, uint64(groups)<<1|1)
		bits := len(dst)
		for range groups - 1 {
			dst = append(dst, 0xFF)
		}
		dst = append(dst, 0xFF>>(8*groups-rows))
		for _, row := range c.nulls {
			dst[bits+int(row/8)] &^= 1 << (row % 8)
		}
	}
	binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	return dst
}

// pageEncoder has the buffers for finishing pages.
type pageEncoder struct {
	deltas, plain, packed []byte
	header                format.PageHeader
	headerBytes           bytes.Buffer
	thrift                *thrift.Encoder
}

var pageEncoders = sync.Pool{New: func() any {
	e := &pageEncoder{}
	e.thrift = thrift.NewEncoder(compact.NewWriter(&e.headerBytes))
	return e
}}

// finishPage moves the column's page, compressed and with its header, to the arena.
func (e *pageEncoder) finishPage(c *columnWriter, rows int, into *memory.Arena) (err error) {
	plain := c.values
	if c.encoding != format.Plain {
		if e.deltas, err = c.encodeDeltas(e.deltas); err != nil {
			return err
		}
		plain = e.deltas
	}
	if !c.raw {
		e.plain = append(c.appendLevels(e.plain[:0], rows), plain...)
		plain = e.plain
	}
	packed := plain
	switch c.compression {
	case format.Zstd:
		e.packed, err = zstdCodec.Encode(e.packed, plain)
		packed = e.packed
	case format.Snappy:
		e.packed = s2.EncodeSnappy(slices.Grow(e.packed[:0], s2.MaxEncodedLen(len(plain))), plain)
		packed = e.packed
	default:
	}
	if err != nil {
		return err
	}
	e.header = format.PageHeader{
		Type: format.DataPage, UncompressedPageSize: int32(len(plain)), CompressedPageSize: int32(len(packed)), CRC: int32(crc32.ChecksumIEEE(packed)),
		DataPageHeader: thrift.New(format.DataPageHeader{
			NumValues: int32(rows), Encoding: c.encoding, DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
			Statistics: format.Statistics{NullCount: int64(len(c.nulls))},
		}),
	}
	e.headerBytes.Reset()
	err = e.thrift.Encode(&e.header)
	page := into.Extend(e.headerBytes.Len() + len(packed))
	copy(page[copy(page, e.headerBytes.Bytes()):], packed)
	c.pages = append(c.pages, page)
	c.plainBytes += int64(e.headerBytes.Len() + len(plain))
	c.nullsCount += int64(len(c.nulls))
	c.values, c.ends, c.nulls, c.booleans = c.values[:0], c.ends[:1], c.nulls[:0], 0
	return err
}
