package codec

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"sort"
	"strconv"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"dossier/catalog"
	"dossier/model"
	"dossier/storage/attempt"
	"dossier/storage/lake"
)

// PageIndex is where a file's pages are. Cursors share it, and each opens the file for
// itself, so that a file which leaves the cache or the lake also frees its space.
type PageIndex struct {
	Name   string
	chunks []chunk
	packed bool // each row is one value, in PackedColumn
	// starts has each page's first row, and then the number of rows.
	starts []int64
	// In a sorted file, ceilings[ceilingEnds[i]:ceilingEnds[i+1]] is an upper bound on the keys of page i.
	ceilings    []byte
	ceilingEnds []uint32
}

// chunk is one column of a file.
type chunk struct {
	storage     format.Type
	encoding    format.Encoding
	compression format.CompressionCodec
	optional    bool
	// offsets has where each page starts, and then where the last ends.
	offsets []int64
}

func (p *PageIndex) pages() int { return len(p.starts) - 1 }

func (p *PageIndex) rowsIn(page int) int { return int(p.starts[page+1] - p.starts[page]) }

// pagesEnd is where the last column ends.
func (p *PageIndex) pagesEnd() int64 {
	if len(p.chunks) == 0 {
		return int64(len(magic))
	}
	offsets := p.chunks[len(p.chunks)-1].offsets
	return offsets[len(offsets)-1]
}

// pageOf finds the first page that may have a key that is not below the target.
func (p *PageIndex) pageOf(target []byte) int {
	return sort.Search(p.pages(), func(i int) bool { return bytes.Compare(p.ceilings[p.ceilingEnds[i]:p.ceilingEnds[i+1]], target) >= 0 })
}

// Weight is about the memory that it takes.
func (p *PageIndex) Weight() int64 {
	return int64(cap(p.ceilings) + len(p.starts)*(12+8*len(p.chunks)))
}

// ReadPageIndex checks a file's tail, and parses it.
func ReadPageIndex(local io.ReaderAt, file catalog.File) (*PageIndex, error) {
	index := &PageIndex{Name: file.Name}
	return index, index.read(local, file)
}

func (p *PageIndex) read(local io.ReaderAt, file catalog.File) error {
	tail, err := readTail(local, file)
	if err != nil {
		return lake.AsDamage(file, err)
	}
	if crc32.Checksum(tail, Castagnoli) != file.TailChecksum {
		return lake.Damaged(file, "its footer does not match its checksum")
	}
	// A file of the first release has no checksum of its tail, so a damaged footer can get this far, and make the parser panic.
	err = attempt.CatchPanic(func() error { return p.parse(withTail{local, tail, file.Bytes - file.Tail}, file) })
	if err != nil && !errors.As(err, new(*catalog.FormatError)) {
		return lake.Damaged(file, "its footer cannot be read (%v)", err)
	}
	return err
}

func readTail(local io.ReaderAt, file catalog.File) ([]byte, error) {
	tail := make([]byte, file.Tail)
	_, err := local.ReadAt(tail, file.Bytes-file.Tail)
	if errors.Is(err, io.EOF) {
		err = lake.Damaged(file, "it is cut short")
	}
	return tail, err
}

// withTail spares the parser from reading again the bytes that have been checked.
type withTail struct {
	io.ReaderAt
	tail  []byte
	start int64
}

func (w withTail) ReadAt(into []byte, offset int64) (int, error) {
	if offset < w.start {
		return w.ReaderAt.ReadAt(into, offset)
	}
	return bytes.NewReader(w.tail).ReadAt(into, offset-w.start)
}

func (p *PageIndex) parse(local io.ReaderAt, file catalog.File) error {
	parsed, err := parquet.OpenFile(local, file.Bytes, parquet.SkipBloomFilters(true), parquet.SkipMagicBytes(file.Tail > 0))
	if err != nil {
		return err
	}
	text, _ := parsed.Lookup(formatKey)
	version, _ := strconv.Atoi(text)
	if err := catalog.ParquetFormat.Check(file.Name, version); err != nil {
		return err
	}
	footer, indexes := parsed.Metadata(), parsed.OffsetIndexes()
	if len(footer.RowGroups) != 1 || footer.NumRows != file.Rows || footer.RowGroups[0].NumRows != file.Rows {
		return fmt.Errorf("it has %d rows in %d groups, and the catalog says %d in one", footer.NumRows, len(footer.RowGroups), file.Rows)
	}
	if len(indexes) != len(footer.Schema)-1 {
		return errors.New("it has no page index")
	}
	return p.fill(footer, indexes, parsed.ColumnIndexes()[0].MaxValues)
}

func (p *PageIndex) fill(footer *format.FileMetaData, indexes []format.OffsetIndex, ceilings [][]byte) error {
	columns := footer.Schema[1:]
	for _, page := range indexes[0].PageLocations {
		p.starts = append(p.starts, page.FirstRowIndex)
	}
	p.starts = append(p.starts, footer.NumRows)
	p.packed = columns[len(columns)-1].Name == PackedColumn.Name
	for i, column := range footer.RowGroups[0].Columns {
		meta := column.MetaData
		c := chunk{storage: meta.Type, encoding: meta.Encoding[0], compression: meta.Codec, optional: columns[i].RepetitionType.V == format.Optional}
		c.offsets = make([]int64, 0, len(p.starts))
		for _, page := range indexes[i].PageLocations {
			c.offsets = append(c.offsets, page.Offset)
		}
		c.offsets = append(c.offsets, meta.DataPageOffset+meta.TotalCompressedSize)
		if len(c.offsets) != len(p.starts) {
			return errors.New("its columns' pages do not line up")
		}
		if !slices.IsSorted(c.offsets) || c.offsets[0] != p.pagesEnd() {
			return errors.New("its pages do not follow one another")
		}
		p.chunks = append(p.chunks, c)
	}
	if columns[0].Name == model.KeyColumn {
		p.ceilingEnds = []uint32{0}
		for _, bound := range ceilings {
			p.ceilings = append(p.ceilings, bound...)
			p.ceilingEnds = append(p.ceilingEnds, uint32(len(p.ceilings)))
		}
	}
	return nil
}
