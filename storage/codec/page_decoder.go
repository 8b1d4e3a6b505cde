package codec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"dossier/catalog"
	"dossier/model/tuple"
	"dossier/storage/lake"
)

var (
	plainWidths = [...]int{format.Int32: 4, format.Int64: 8, format.Double: 8, format.FixedLenByteArray: len(tuple.Wide{})}
	levels      = &rle.Encoding{BitWidth: 1}
)

// columnPage is the decoded page of one column, with random access to its rows.
type columnPage struct {
	chunk
	number int // of the page that is decoded, or -1

	// stretch is the part of the file that was last read, which starts at offset stretchAt.
	stretch   []byte
	stretchAt int64
	header    format.PageHeader
	source    thrift.BytesReader
	thrift    *thrift.Decoder
	plain     []byte
	levels    []byte
	decoded   []byte // the values, if they were deltas

	values []byte
	// positions maps a row to its value, or to -1 for null. It is empty in a page without nulls.
	positions []int32
	// ends has where each value of a byte array ends, after a 0. Each starts lengthBytes after the end of the one before.
	ends        []uint32
	lengthBytes uint32
}

var columnPages = sync.Pool{New: func() any {
	c := &columnPage{source: compact.NewReaderFromBytes(nil)}
	c.thrift = thrift.NewDecoder(c.source)
	return c
}}

func newColumnPage(of chunk) *columnPage {
	c := columnPages.Get().(*columnPage)
	c.chunk, c.number, c.stretch = of, -1, c.stretch[:0]
	return c
}

func (c *columnPage) close() {
	c.chunk = chunk{}
	columnPages.Put(c)
}

// fetch returns a page as stored. If it must read the file, it reads at least the bytes ahead.
func (c *columnPage) fetch(local io.ReaderAt, number int, ahead int64) ([]byte, error) {
	start, end := c.offsets[number], c.offsets[number+1]
	if start < c.stretchAt || end > c.stretchAt+int64(len(c.stretch)) {
		size := int(min(max(end, start+ahead), c.offsets[len(c.offsets)-1]) - start)
		c.stretch, c.stretchAt = slices.Grow(c.stretch[:0], size), start
		if _, err := local.ReadAt(c.stretch[:size], start); err != nil {
			return nil, err
		}
		c.stretch = c.stretch[:size]
	}
	return c.stretch[start-c.stretchAt : end-c.stretchAt], nil
}

func (c *columnPage) load(local io.ReaderAt, index *PageIndex, number int, ahead int64) error {
	c.number = -1
	stored, err := c.fetch(local, number, ahead)
	if errors.Is(err, io.EOF) {
		return &lake.DamageError{Name: index.Name, Reason: "it is cut short"}
	} else if err != nil {
		return lake.AsDamage(catalog.File{Name: index.Name}, err)
	}
	rows := index.rowsIn(number)
	if !c.unpack(stored, rows) || !c.locate(rows) {
		return &lake.DamageError{Name: index.Name, Reason: fmt.Sprintf("page %d does not match its checksum", number)}
	}
	c.number = number
	return nil
}

// unpack checks a stored page's header and CRC, and decompresses it into values.
func (c *columnPage) unpack(stored []byte, rows int) bool {
	c.source.ResetBytes(stored)
	c.header = format.PageHeader{}
	err := c.thrift.Decode(&c.header)
	packed, data := stored[c.source.BytesRead():], &c.header.DataPageHeader.V
	if err != nil || int(data.NumValues) != rows || data.Encoding != c.encoding || c.header.CRC != int32(crc32.ChecksumIEEE(packed)) {
		return false
	}
	c.values = packed
	switch c.compression {
	case format.Zstd:
		c.plain, err = zstdCodec.Decode(c.plain, packed)
		c.values = c.plain
	case format.Snappy:
		c.plain, err = s2.Decode(c.plain[:cap(c.plain)], packed)
		c.values = c.plain
	default:
	}
	return err == nil
}

// locate finds each row's value, and reports whether they fill the page exactly.
func (c *columnPage) locate(rows int) bool {
	c.positions = c.positions[:0]
	count := rows
	if c.optional {
		count = c.readLevels(rows)
		if count < 0 {
			return false
		}
	}
	if c.encoding != format.Plain && c.decodeDeltas() != nil {
		return false
	}
	switch {
	case c.storage == format.Boolean:
		return len(c.values) == (count+7)/8
	case c.storage == format.ByteArray && c.encoding != format.Plain:
		return len(c.ends) == count+1
	case c.storage == format.ByteArray:
		c.ends, c.lengthBytes = slices.Grow(append(c.ends[:0], 0), count)[:count+1], 4
		values, ends, end := c.values, c.ends[1:], 0
		for i := range ends {
			if end+4 > len(values) {
				return false
			}
			end += 4 + int(binary.LittleEndian.Uint32(values[end:]))
			ends[i] = uint32(end)
		}
		return end == len(values)
	default:
		return len(c.values) == count*plainWidths[c.storage]
	}
}

// readLevels takes the definition levels off the values, and returns how many rows have one, or -1.
func (c *columnPage) readLevels(rows int) (count int) {
	if len(c.values) < 4 || int(binary.LittleEndian.Uint32(c.values)) > len(c.values)-4 {
		return -1
	}
	end := 4 + binary.LittleEndian.Uint32(c.values)
	encoded := c.values[4:end]
	c.values = c.values[end:]
	// The usual case is one repeat of level 1, which says that no row is null.
	if run, n := binary.Uvarint(encoded); run == uint64(rows)<<1 && len(encoded) == n+1 && encoded[n] == 1 {
		return rows
	}
	var err error
	c.levels, err = levels.DecodeLevels(c.levels, encoded)
	if err != nil || len(c.levels) < rows {
		return -1
	}
	c.positions = slices.Grow(c.positions, rows)[:rows]
	for row, level := range c.levels[:rows] {
		c.positions[row] = int32(count) | (int32(level) - 1) // -1 for level 0, without a branch
		count += int(level)
	}
	return count
}

func (c *columnPage) raw(i int) []byte { return c.values[c.ends[i]+c.lengthBytes : c.ends[i+1]] }

// appendFields appends a row's values as a tuple. A nil column gives null.
func appendFields(dst []byte, columns []*columnPage, row int) []byte {
	for _, c := range columns {
		i := row
		if c != nil && len(c.positions) > 0 {
			i = int(c.positions[row])
		}
		switch {
		case c == nil || i < 0:
			dst = tuple.AppendNull(dst)
		case c.storage == format.Int64:
			dst = tuple.AppendInt(dst, int64(binary.LittleEndian.Uint64(c.values[8*i:])))
		case c.storage == format.ByteArray:
			dst = tuple.AppendText(dst, c.raw(i))
		case c.storage == format.Int32:
			dst = tuple.AppendInt(dst, int64(int32(binary.LittleEndian.Uint32(c.values[4*i:]))))
		case c.storage == format.Boolean:
			dst = tuple.AppendInt(dst, int64(c.values[i/8]>>(i%8)&1))
		case c.storage == format.Double:
			dst = tuple.AppendDouble(dst, math.Float64frombits(binary.LittleEndian.Uint64(c.values[8*i:])))
		default:
			dst = tuple.AppendWide(dst, tuple.Wide(c.values[16*i:]))
		}
	}
	return dst
}
