package codec

import (
	"bytes"
	"io"
	"os"
	"sort"

	"golang.org/x/sys/unix"
)

// A scan reads this much of a file at a time, over all its columns.
const scanBytes = 256 << 10

// ReadMode says how a cursor goes through its files.
type ReadMode struct {
	// Scan reads long stretches. Otherwise each page that is needed is one read.
	Scan bool
	// Wanted, if set, has the slots of a typed file to decode. Other slots are null, and system columns are left off.
	Wanted []bool
	// Gap is how many nulls a typed row gets before the slot GapAt, for columns that the file lacks. Wanted counts them as slots.
	GapAt, Gap int
}

// Source is an open file.
type Source interface {
	io.ReaderAt
	io.Closer
}

// Cursor is a position in one file. It decodes a page's other columns only
// when a row of that page is asked for, so a key that is absent costs one column.
type Cursor struct {
	failed  func(error) bool
	local   Source
	index   *PageIndex
	ahead   int64 // the least number of bytes to read of a column at once
	columns []*columnPage
	keys    *columnPage // nil in a history file

	// The current page's number, its number of rows, and the current row in it.
	page, rows, row int
	decoded         bool // whether the columns other than the key are at that page
	buffer          []byte
}

// NewCursor takes the file over, and stands before its first row. It gives each error, or
// nil, to failed, and ends early once that returns true.
func NewCursor(local Source, index *PageIndex, mode ReadMode, failed func(error) bool) *Cursor {
	c := &Cursor{failed: failed, local: local, index: index, page: -1}
	chunks := index.chunks
	if mode.Scan {
		c.ahead = scanBytes / int64(len(chunks))
	}
	if index.ceilingEnds != nil {
		c.keys, chunks = newColumnPage(chunks[0]), chunks[1:]
	}
	c.columns = make([]*columnPage, len(chunks)+mode.Gap)
	if mode.Wanted != nil {
		c.columns = c.columns[:len(mode.Wanted)]
	}
	for slot, chunk := range chunks {
		if slot >= mode.GapAt {
			slot += mode.Gap
		}
		if slot < len(c.columns) && (mode.Wanted == nil || mode.Wanted[slot]) {
			c.columns[slot] = newColumnPage(chunk)
		}
	}
	return c
}

// Pages is how many the file has.
func (c *Cursor) Pages() int { return c.index.pages() }

// Page is the number of the current row's page.
func (c *Cursor) Page() int { return c.page }

// Position counts the rows before the current one.
func (c *Cursor) Position() int64 { return c.index.starts[c.page] + int64(c.row) }

// MoveTo moves to the row that another cursor of the same file is at. It is false if reading failed.
func (c *Cursor) MoveTo(other *Cursor) bool {
	moved := c.TurnTo(other.page)
	c.row = other.row
	return moved
}

// TurnTo moves to the first row of a page, and reports whether there is one.
func (c *Cursor) TurnTo(page int) bool {
	if page >= c.index.pages() {
		return false
	}
	c.row = 0
	if page == c.page {
		return true
	}
	c.page, c.rows = page, c.index.rowsIn(page)
	c.decoded = false
	return c.load(c.keys)
}

func (c *Cursor) load(column *columnPage) bool {
	if column != nil && column.number != c.page && c.failed(column.load(c.local, c.index, c.page, c.ahead)) {
		c.page, c.rows = -1, 0
		return false
	}
	return true
}

// First moves to the first row, and reports whether there is one.
func (c *Cursor) First() bool { return c.TurnTo(0) }

// Key is the current row's key. Only a sorted file has keys.
func (c *Cursor) Key() []byte { return c.keys.raw(c.row) }

// Next moves on one row, and reports whether there is one.
func (c *Cursor) Next() bool {
	if c.row+1 < c.rows {
		c.row++
		return true
	}
	return !c.failed(nil) && c.TurnTo(c.page+1)
}

// Seek moves to the first row whose key is not below the target.
func (c *Cursor) Seek(target []byte) bool {
	reached := func(row int) bool { return bytes.Compare(c.keys.raw(row), target) >= 0 }
	// In a dense join the target is nearly always the current row, or the next.
	for row := max(c.row, 1); row < min(c.row+2, c.rows); row++ {
		if reached(row) && !reached(row-1) {
			c.row = row
			return true
		}
	}
	page := c.page
	if c.rows == 0 || reached(0) || !reached(c.rows-1) {
		page = c.index.pageOf(target)
	}
	for ; c.TurnTo(page); page++ {
		if row := sort.Search(c.rows, reached); row < c.rows {
			c.row = row
			return true
		}
	}
	return false
}

// Value returns the current row, which lasts until the cursor moves. It is false if reading failed.
func (c *Cursor) Value() ([]byte, bool) {
	if !c.decoded {
		for _, column := range c.columns {
			if c.page < 0 || !c.load(column) {
				return nil, false
			}
		}
		c.decoded = true
	}
	if c.index.packed {
		return c.columns[0].raw(c.row), true
	}
	c.buffer = appendFields(c.buffer[:0], c.columns, c.row)
	return c.buffer, true
}

// Close closes the file, and returns the buffers to their pool. A nil cursor may be closed.
func (c *Cursor) Close() {
	if c == nil {
		return
	}
	for _, column := range append(c.columns, c.keys) {
		if column != nil {
			column.close()
		}
	}
	c.columns, c.keys = nil, nil
	_ = c.local.Close() // it was only read
}

// PageOf finds the page on which a seek to the key would land, which may be past the last.
func (c *Cursor) PageOf(key []byte) int { return c.index.pageOf(key) }

// Prefetch asks the disk for a page's wanted columns, and does not wait. It does nothing unless the file is local.
func (c *Cursor) Prefetch(page int) {
	local, isLocal := c.local.(*os.File)
	if page >= c.index.pages() || !isLocal {
		return
	}
	for _, column := range append(c.columns, c.keys) {
		if column != nil {
			start, end := column.offsets[page], column.offsets[page+1]
			_ = unix.Fadvise(int(local.Fd()), start, end-start, unix.FADV_WILLNEED) // only a hint
		}
	}
}
