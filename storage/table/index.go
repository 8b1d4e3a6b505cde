package table

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"sort"
	"strconv"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"dossier/catalog"
	"dossier/model"
)

// mostOpenFiles keeps well below the usual hard limit on descriptors.
const mostOpenFiles = 2048

// openFile is a file's page index. Cursors share it, so nobody closes
// the file: the garbage collector does, once the cache lets go.
type openFile struct {
	name string
	// local is nil for a file that this node wrote and has yet to read.
	local  *os.File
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

func (f *openFile) pages() int { return len(f.starts) - 1 }

// pageOf finds the first page that may have a key that is not below the target.
func (f *openFile) pageOf(target []byte) int {
	return sort.Search(f.pages(), func(i int) bool { return bytes.Compare(f.ceilings[f.ceilingEnds[i]:f.ceilingEnds[i+1]], target) >= 0 })
}

func (f *openFile) weight() int64 { return int64(cap(f.ceilings) + len(f.starts)*(12+8*len(f.chunks))) }

// openFiles keeps the files last read, within a part of the node's memory.
type openFiles struct {
	mu     sync.Mutex
	recent *simplelru.LRU[string, *openFile]
	room   int64
}

func newOpenFiles(room int64) *openFiles {
	o := &openFiles{room: room}
	o.recent, _ = simplelru.NewLRU(mostOpenFiles, func(_ string, f *openFile) { o.room += f.weight() })
	return o
}

func (o *openFiles) get(name string) (*openFile, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.recent.Get(name)
}

func (o *openFiles) add(f *openFile) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.recent.Remove(f.name)
	o.recent.Add(f.name, f)
	for o.room -= f.weight(); o.room < 0 && o.recent.Len() > 1; {
		o.recent.RemoveOldest()
	}
}

func (o *openFiles) remove(name string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.recent.Remove(name)
}

func (w *Workspace) open(file catalog.File) (*openFile, error) {
	known, found := w.opened.get(file.Name)
	if found && known.local != nil {
		return known, nil
	}
	local, err := w.Lake.Open(w.ctx, file.Name)
	if err != nil {
		return nil, err
	}
	opened := &openFile{name: file.Name}
	if found {
		*opened = *known
	} else if err := opened.readIndex(local, file); err != nil {
		return nil, errors.Join(err, local.Close())
	}
	opened.local = local
	w.opened.add(opened)
	return opened, nil
}

func (f *openFile) readIndex(local *os.File, file catalog.File) error {
	parsed, err := parquet.OpenFile(local, file.Bytes, parquet.SkipBloomFilters(true))
	if err != nil {
		return err
	}
	text, _ := parsed.Lookup(formatKey)
	version, _ := strconv.Atoi(text)
	if err := catalog.ParquetFormat.Check("it", version); err != nil {
		return err
	}
	footer, indexes := parsed.Metadata(), parsed.OffsetIndexes()
	if len(footer.RowGroups) != 1 || footer.NumRows != file.Rows {
		return fmt.Errorf("it has %d rows in %d groups, and the catalog says %d in one", footer.NumRows, len(footer.RowGroups), file.Rows)
	}
	if len(indexes) != len(footer.Schema)-1 {
		return errors.New("it has no page index")
	}
	return f.setIndex(footer, indexes, parsed.ColumnIndexes()[0].MaxValues)
}

func (f *openFile) setIndex(footer *format.FileMetaData, indexes []format.OffsetIndex, ceilings [][]byte) error {
	columns := footer.Schema[1:]
	for _, page := range indexes[0].PageLocations {
		f.starts = append(f.starts, page.FirstRowIndex)
	}
	f.starts, f.packed = append(f.starts, footer.NumRows), columns[len(columns)-1].Name == packedColumn.name
	for i, column := range footer.RowGroups[0].Columns {
		meta := column.MetaData
		c := chunk{meta.Type, meta.Codec, columns[i].RepetitionType.V == format.Optional, make([]int64, 0, len(f.starts))}
		for _, page := range indexes[i].PageLocations {
			c.offsets = append(c.offsets, page.Offset)
		}
		if c.offsets = append(c.offsets, meta.DataPageOffset+meta.TotalCompressedSize); len(c.offsets) != len(f.starts) {
			return errors.New("its columns' pages do not line up")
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
