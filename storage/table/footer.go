package table

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strconv"
	"sync"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"dossier/catalog"
)

const (
	formatKey = "dossier.format"
	magic     = "PAR1"
)

var fileBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, blockBytes) }}

// fileOut counts what it writes. Its first error shows when it is flushed.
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
	f.sum = crc32.Update(f.sum, castagnoli, bytes)
	return f.size - int64(len(bytes)), int32(len(bytes))
}

func (f *fileOut) encode(value any) (offset int64, length int32) {
	bytes, err := thrift.Marshal(compact, value)
	f.err = errors.Join(f.err, err)
	return f.writeTail(bytes)
}

func (f *fileOut) writeTail(bytes []byte) (offset int64, length int32) {
	f.tailSum = crc32.Update(f.tailSum, castagnoli, bytes)
	return f.write(bytes)
}

// writeFile lays the finished pages out as one row group, followed by their indexes and the footer.
// It gives the file its size and checksums, and fills in the index, which spares the first reader its parsing.
func (w *Writer) writeFile(to io.Writer, file *catalog.File, index *pageIndex) error {
	out := &fileOut{Writer: fileBuffers.Get().(*bufio.Writer)}
	defer fileBuffers.Put(out.Writer)
	out.Reset(to)
	out.write([]byte(magic))
	group := format.RowGroup{NumRows: w.file.Rows, FileOffset: out.size}
	version := strconv.Itoa(catalog.ParquetFormat.Under(w.work.StateVersion))
	footer := format.FileMetaData{
		Version: 1, Schema: w.layout.schema(), NumRows: w.file.Rows, CreatedBy: "dossier version " + version + " (build 0)",
		KeyValueMetadata: []format.KeyValue{{Key: formatKey, Value: version}},
	}
	offsets := make([]format.OffsetIndex, len(w.columns))
	for i := range w.columns {
		c, start := &w.columns[i], out.size
		for number, page := range c.pages {
			offset, length := out.write(page)
			offsets[i].PageLocations = append(offsets[i].PageLocations, format.PageLocation{Offset: offset, CompressedPageSize: length, FirstRowIndex: w.starts[number]})
		}
		group.Columns = append(group.Columns, format.ColumnChunk{MetaData: format.ColumnMetaData{
			Type: c.storage, Encoding: []format.Encoding{format.Plain, format.RLE}, PathInSchema: []string{w.layout.columns[i].name}, Codec: w.layout.codec,
			NumValues: w.file.Rows, TotalUncompressedSize: c.plainBytes, TotalCompressedSize: out.size - start, DataPageOffset: start, Statistics: c.statistics(),
		}})
		group.TotalByteSize += c.plainBytes
		footer.ColumnOrders = append(footer.ColumnOrders, format.ColumnOrder{Value: &format.TypeDefinedOrder{}})
	}
	if group.TotalCompressedSize = out.size - group.FileOffset; w.layout.sorted {
		pages := len(w.starts)
		w.bounds.NullPages, w.bounds.NullCounts, w.bounds.BoundaryOrder = make([]bool, pages), make([]int64, pages), format.Unordered
		group.Columns[0].ColumnIndexOffset, group.Columns[0].ColumnIndexLength = out.encode(&w.bounds)
	}
	for i := range offsets {
		group.Columns[i].OffsetIndexOffset, group.Columns[i].OffsetIndexLength = out.encode(&offsets[i])
	}
	footer.RowGroups = []format.RowGroup{group}
	_, length := out.encode(&footer)
	out.writeTail(append(binary.LittleEndian.AppendUint32(nil, uint32(length)), magic...))
	file.Bytes, file.Checksum = out.size, fmt.Sprintf("%08x", out.sum)
	file.Tail, file.TailChecksum = out.size-group.FileOffset-group.TotalCompressedSize, out.tailSum
	return errors.Join(out.err, out.Flush(), index.setIndex(&footer, offsets, w.bounds.MaxValues))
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
