package codec

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strconv"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"dossier/catalog"
	"dossier/storage/memory"
)

const (
	formatKey = "dossier.format"
	magic     = "PAR1"
)

// Castagnoli is the table for CRC-32C, with which the catalog sums files.
var Castagnoli = crc32.MakeTable(crc32.Castagnoli)

// fileOut counts and sums what it writes. An error in writing shows only when it is flushed, and one in encoding is left in err.
type fileOut struct {
	*bufio.Writer
	size int64
	err  error
	// sum is the CRC-32C of all that was written, and tailSum that of what was encoded after the pages.
	sum, tailSum uint32
}

func (f *fileOut) write(bytes []byte) (offset int64, length int32) {
	_, _ = f.Write(bytes)
	f.size += int64(len(bytes))
	f.sum = crc32.Update(f.sum, Castagnoli, bytes)
	return f.size - int64(len(bytes)), int32(len(bytes))
}

func (f *fileOut) encode(value any) (offset int64, length int32) {
	bytes, err := thrift.Marshal(compact, value)
	f.err = errors.Join(f.err, err)
	return f.writeTail(bytes)
}

func (f *fileOut) writeTail(bytes []byte) (offset int64, length int32) {
	f.tailSum = crc32.Update(f.tailSum, Castagnoli, bytes)
	return f.write(bytes)
}

// WriteFile lays the finished pages out as one row group, followed by their indexes and the footer, in that version of catalog.ParquetFormat.
// It gives the file's record its size and checksums. It also returns the file's index, so that the first reader need not parse the footer.
func (e *Encoder) WriteFile(to io.Writer, formatVersion int, file *catalog.File) (*PageIndex, error) {
	out := &fileOut{Writer: memory.FileBuffers.Get().(*bufio.Writer)}
	defer memory.FileBuffers.Put(out.Writer)
	out.Reset(to)
	out.write([]byte(magic))
	group := format.RowGroup{NumRows: e.rows, FileOffset: out.size}
	version := strconv.Itoa(formatVersion)
	footer := format.FileMetaData{
		Version: 1, Schema: elementsOf(e.schema), NumRows: e.rows, CreatedBy: "dossier version " + version + " (build 0)",
		KeyValueMetadata: []format.KeyValue{{Key: formatKey, Value: version}},
	}
	offsets := make([]format.OffsetIndex, len(e.columns))
	for i := range e.columns {
		c, start := &e.columns[i], out.size
		for number, page := range c.pages {
			offset, length := out.write(page)
			location := format.PageLocation{Offset: offset, CompressedPageSize: length, FirstRowIndex: e.starts[number]}
			offsets[i].PageLocations = append(offsets[i].PageLocations, location)
		}
		group.Columns = append(group.Columns, format.ColumnChunk{MetaData: format.ColumnMetaData{
			Type: c.storage, Encoding: []format.Encoding{c.encoding, format.RLE}, PathInSchema: []string{e.schema[i].Name}, Codec: c.compression,
			NumValues: e.rows, TotalUncompressedSize: c.plainBytes, TotalCompressedSize: out.size - start, DataPageOffset: start, Statistics: c.statistics(),
		}})
		group.TotalByteSize += c.plainBytes
		footer.ColumnOrders = append(footer.ColumnOrders, format.ColumnOrder{Value: &format.TypeDefinedOrder{}})
	}
	group.TotalCompressedSize = out.size - group.FileOffset
	if e.sorted {
		pages := len(e.starts)
		e.bounds.NullPages, e.bounds.NullCounts, e.bounds.BoundaryOrder = make([]bool, pages), make([]int64, pages), format.Unordered
		group.Columns[0].ColumnIndexOffset, group.Columns[0].ColumnIndexLength = out.encode(&e.bounds)
	}
	for i := range offsets {
		group.Columns[i].OffsetIndexOffset, group.Columns[i].OffsetIndexLength = out.encode(&offsets[i])
	}
	footer.RowGroups = []format.RowGroup{group}
	_, length := out.encode(&footer)
	out.writeTail(append(binary.LittleEndian.AppendUint32(nil, uint32(length)), magic...))
	file.Bytes, file.Checksum = out.size, fmt.Sprintf("%08x", out.sum)
	file.Tail, file.TailChecksum = out.size-group.FileOffset-group.TotalCompressedSize, out.tailSum
	index := &PageIndex{Name: file.Name}
	return index, errors.Join(out.err, out.Flush(), index.fill(&footer, offsets, e.bounds.MaxValues))
}

// statistics let SQL engines pass over a file by its numbers, dates and times.
func (c *columnWriter) statistics() format.Statistics {
	s := format.Statistics{NullCount: c.nullsCount}
	if c.least <= c.most {
		width := plainWidths[c.storage]
		s.MinValue, s.MaxValue = binary.LittleEndian.AppendUint64(nil, uint64(c.least))[:width], binary.LittleEndian.AppendUint64(nil, uint64(c.most))[:width]
	}
	return s
}
