package codec

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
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
	packed bool
	// starts has each page's first row, and then the number of rows.
	starts []int64
	// ceilings has, in a sorted file, a bound on each page's last key, end to end.
	ceilings    []byte
	ceilingEnds []uint32
}

// chunk is one column of a file.
type chunk struct {
	storage  format.Type
	codec    format.CompressionCodec
	optional bool
	// offsets has where each page starts, and then where the last ends.
	offsets []int64
}

func (f *PageIndex) pages() int { return len(f.starts) - 1 }

// pagesEnd is where the last column ends.
func (f *PageIndex) pagesEnd() int64 {
	if len(f.chunks) == 0 {
		return int64(len(magic))
	}
	offsets := f.chunks[len(f.chunks)-1].offsets
	return offsets[len(offsets)-1]
}

// pageOf finds the first page that may have a key that is not below the target.
func (f *PageIndex) pageOf(target []byte) int {
	return sort.Search(f.pages(), func(i int) bool { return bytes.Compare(f.ceilings[f.ceilingEnds[i]:f.ceilingEnds[i+1]], target) >= 0 })
}

// Weight is about the memory that it takes.
func (f *PageIndex) Weight() int64 {
	return int64(cap(f.ceilings) + len(f.starts)*(12+8*len(f.chunks)))
}

// ReadPageIndex checks a file's tail, and parses it.
func ReadPageIndex(local *os.File, file catalog.File) (*PageIndex, error) {
	index := &PageIndex{Name: file.Name}
	return index, index.read(local, file)
}

func (f *PageIndex) read(local *os.File, file catalog.File) error {
	tail, err := readTail(local, file)
	if err != nil {
		return lake.AsDamage(file, err)
	}
	if crc32.Checksum(tail, Castagnoli) != file.TailChecksum {
		return lake.Damaged(file, "its footer does not match its checksum")
	}
	// The footer of a file without checksums may hold anything.
	err = attempt.Guard(func() error { return f.parse(local, file) })
	if err != nil && !errors.As(err, new(*catalog.FormatError)) {
		return lake.Damaged(file, "its footer cannot be read (%v)", err)
	}
	return err
}

func (f *PageIndex) parse(local *os.File, file catalog.File) error {
	parsed, err := parquet.OpenFile(local, file.Bytes, parquet.SkipBloomFilters(true))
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
	return f.setIndex(footer, indexes, parsed.ColumnIndexes()[0].MaxValues)
}

func (f *PageIndex) setIndex(footer *format.FileMetaData, indexes []format.OffsetIndex, ceilings [][]byte) error {
	columns := footer.Schema[1:]
	for _, page := range indexes[0].PageLocations {
		f.starts = append(f.starts, page.FirstRowIndex)
	}
	f.starts, f.packed = append(f.starts, footer.NumRows), columns[len(columns)-1].Name == PackedColumn.Name
	for i, column := range footer.RowGroups[0].Columns {
		meta := column.MetaData
		c := chunk{meta.Type, meta.Codec, columns[i].RepetitionType.V == format.Optional, make([]int64, 0, len(f.starts))}
		for _, page := range indexes[i].PageLocations {
			c.offsets = append(c.offsets, page.Offset)
		}
		c.offsets = append(c.offsets, meta.DataPageOffset+meta.TotalCompressedSize)
		if len(c.offsets) != len(f.starts) {
			return errors.New("its columns' pages do not line up")
		}
		if !slices.IsSorted(c.offsets) || c.offsets[0] != f.pagesEnd() {
			return errors.New("its pages do not follow one another")
		}
		f.chunks = append(f.chunks, c)
	}
	if columns[0].Name == model.KeyColumn {
		f.ceilingEnds = []uint32{0}
		for _, bound := range ceilings {
			f.ceilings = append(f.ceilings, bound...)
			f.ceilingEnds = append(f.ceilingEnds, uint32(len(f.ceilings)))
		}
	}
	return nil
}
