package table

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"sort"
	"strconv"

	"github.com/parquet-go/parquet-go"

	"dossier/catalog"
	"dossier/model"
)

// openFile is a file with its footer and page index parsed. Cursors share it,
// so nobody closes it: the garbage collector does, once the cache lets go.
type openFile struct {
	name   string
	chunks []parquet.ColumnChunk
	packed bool
	// starts has each page's first row, and then the number of rows.
	starts []int64
	// ceilings has, in a sorted file, a bound on each page's last key.
	ceilings [][]byte
}

func (w *Workspace) open(file catalog.File) (*openFile, error) {
	if opened, found := w.opened.Get(file.Name); found {
		return opened, nil
	}
	local, err := w.Lake.Open(w.ctx, file.Name)
	if err != nil {
		return nil, err
	}
	parsed, err := parquet.OpenFile(local, file.Bytes, parquet.SkipBloomFilters(true), parquet.ReadBufferSize(8<<10))
	var opened *openFile
	if err == nil {
		opened, err = index(file, parsed)
	}
	if err != nil {
		return nil, errors.Join(err, local.Close())
	}
	w.opened.Add(file.Name, opened)
	return opened, nil
}

func index(file catalog.File, parsed *parquet.File) (*openFile, error) {
	if format, _ := parsed.Lookup(formatKey); format != strconv.Itoa(catalog.Format) {
		return nil, fmt.Errorf("it is in format %q, and this Dossier reads format %d; upgrade this node", format, catalog.Format)
	}
	if len(parsed.RowGroups()) != 1 || parsed.NumRows() != file.Rows {
		return nil, fmt.Errorf("it has %d rows in %d groups, and the catalog says %d in one", parsed.NumRows(), len(parsed.RowGroups()), file.Rows)
	}
	fields := parsed.Schema().Fields()
	f := &openFile{name: file.Name, chunks: parsed.RowGroups()[0].ColumnChunks(), packed: fields[len(fields)-1].Name() == packedColumn.name}
	offsets, err := f.chunks[0].OffsetIndex()
	if err != nil {
		return nil, err
	}
	for page := range offsets.NumPages() {
		f.starts = append(f.starts, offsets.FirstRowIndex(page))
	}
	f.starts = append(f.starts, file.Rows)
	if fields[0].Name() == model.KeyColumn {
		bounds, err := f.chunks[0].ColumnIndex()
		if err != nil {
			return nil, err
		}
		for page := range bounds.NumPages() {
			f.ceilings = append(f.ceilings, bounds.MaxValue(page).ByteArray())
		}
	}
	return f, nil
}

// fileCursor is a place in one file. It decodes a page's other columns only
// when a row of that page is asked for, so a key that is absent costs one column.
type fileCursor struct {
	work    *Workspace
	file    *openFile
	columns []columnPage
	keys    *columnPage // nil in a history file

	page, rows, row int
	decoded         bool
	buffer          []byte
}

// newFileCursor returns nil if the workspace has failed.
func (w *Workspace) newFileCursor(file catalog.File) *fileCursor {
	opened, err := w.open(file)
	if w.failedReading(file.Name, err) {
		return nil
	}
	c := &fileCursor{work: w, file: opened, page: -1, columns: make([]columnPage, len(opened.chunks))}
	for i, chunk := range opened.chunks {
		c.columns[i] = columnPage{pages: chunk.Pages(), number: -1, kind: chunk.Type().Kind()}
	}
	if opened.ceilings != nil {
		c.keys, c.columns = &c.columns[0], c.columns[1:]
	}
	return c
}

func (w *Workspace) failedReading(name string, err error) bool {
	if err != nil {
		err = fmt.Errorf("read %s: %w", name, err)
	}
	return w.Failed(err)
}

// turnTo moves to the first row of a page, and reports whether there is one.
func (c *fileCursor) turnTo(page int) bool {
	if page >= len(c.file.starts)-1 {
		return false
	}
	if c.row = 0; page == c.page {
		return true
	}
	c.page, c.rows, c.decoded = page, int(c.file.starts[page+1]-c.file.starts[page]), false
	return c.keys == nil || c.load(c.keys)
}

func (c *fileCursor) load(column *columnPage) bool {
	if c.work.failedReading(c.file.name, column.load(c.page, c.file.starts[c.page], c.file.starts[c.page+1])) {
		c.page, c.rows = -1, 0
		return false
	}
	return true
}

func (c *fileCursor) next() bool {
	if c.row+1 < c.rows {
		c.row++
		return true
	}
	return !c.work.Failed(nil) && c.turnTo(c.page+1)
}

// seek moves to the first row whose key is not below the target.
func (c *fileCursor) seek(target []byte) bool {
	reached := func(row int) bool { return bytes.Compare(c.keys.raw(row), target) >= 0 }
	// In a dense join the target is nearly always the row in hand, or the next.
	for row := max(c.row, 1); row < min(c.row+2, c.rows); row++ {
		if reached(row) && !reached(row-1) {
			c.row = row
			return true
		}
	}
	page := c.page
	if c.rows == 0 || reached(0) || !reached(c.rows-1) {
		page = sort.Search(len(c.file.ceilings), func(i int) bool { return bytes.Compare(c.file.ceilings[i], target) >= 0 })
	}
	for ; c.turnTo(page); page++ {
		if row := sort.Search(c.rows, reached); row < c.rows {
			c.row = row
			return true
		}
	}
	return false
}

// value returns the row in hand, which lasts until the cursor moves. It is false if reading failed.
func (c *fileCursor) value() ([]byte, bool) {
	if !c.decoded {
		for i := range c.columns {
			if !c.load(&c.columns[i]) {
				return nil, false
			}
		}
		c.decoded = true
	}
	if c.file.packed {
		return c.columns[0].raw(c.row), true
	}
	row := c.buffer[:0]
	for i := range c.columns {
		row = c.columns[i].appendField(row, c.row)
	}
	c.buffer = row
	return row, true
}

func (c *fileCursor) close() {
	if c == nil {
		return
	}
	if c.keys != nil {
		c.keys.close()
	}
	for i := range c.columns {
		c.columns[i].close()
	}
}

// Scan yields every row of the files, in the order stored. A row lasts until the next.
func (w *Workspace) Scan(files ...catalog.File) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, file := range files {
			c := w.newFileCursor(file)
			more := c != nil
			for more && c.next() {
				var row []byte
				row, more = c.value()
				more = more && yield(row)
			}
			if c.close(); !more {
				return
			}
		}
	}
}
