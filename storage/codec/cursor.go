package codec

import (
	"bytes"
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
}

func (how ReadMode) wants(f *PageIndex, slot int) bool {
	return how.Wanted == nil || f.packed || (slot < len(how.Wanted) && how.Wanted[slot])
}

// Cursor is a place in one file. It decodes a page's other columns only
// when a row of that page is asked for, so a key that is absent costs one column.
type Cursor struct {
	failed  func(error) bool
	local   *os.File
	file    *PageIndex
	ahead   int64
	columns []*columnPage
	keys    *columnPage // nil in a history file

	page, rows, row int
	decoded         bool
	buffer          []byte
}

// NewCursor takes the file over, and stands before its first row. It gives each error, or
// nil, to failed, and ends early once that returns true.
func NewCursor(local *os.File, opened *PageIndex, how ReadMode, failed func(error) bool) *Cursor {
	c, chunks := &Cursor{failed: failed, local: local, file: opened, page: -1}, opened.chunks
	if how.Scan {
		c.ahead = scanBytes / int64(len(chunks))
	}
	if opened.ceilingEnds != nil {
		c.keys, chunks = newColumnPage(chunks[0]), chunks[1:]
	}
	if how.Wanted != nil && !opened.packed {
		chunks = chunks[:len(how.Wanted)]
	}
	c.columns = make([]*columnPage, len(chunks))
	for i, chunk := range chunks {
		if how.wants(opened, i) {
			c.columns[i] = newColumnPage(chunk)
		}
	}
	return c
}

// turnTo moves to the first row of a page, and reports whether there is one.
func (c *Cursor) turnTo(page int) bool {
	if page >= c.file.pages() {
		return false
	}
	c.row = 0
	if page == c.page {
		return true
	}
	c.page, c.rows, c.decoded = page, int(c.file.starts[page+1]-c.file.starts[page]), false
	return c.load(c.keys)
}

func (c *Cursor) load(column *columnPage) bool {
	if column != nil && column.number != c.page && c.failed(column.load(c.local, c.file, c.page, c.ahead)) {
		c.page, c.rows = -1, 0
		return false
	}
	return true
}

// First moves to the first row, and reports whether there is one.
func (c *Cursor) First() bool { return c.turnTo(0) }

// Key is that of the row in hand, in a sorted file.
func (c *Cursor) Key() []byte { return c.keys.raw(c.row) }

// Next moves on one row, and reports whether there is one.
func (c *Cursor) Next() bool {
	if c.row+1 < c.rows {
		c.row++
		return true
	}
	return !c.failed(nil) && c.turnTo(c.page+1)
}

// Seek moves to the first row whose key is not below the target.
func (c *Cursor) Seek(target []byte) bool {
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
		page = c.file.pageOf(target)
	}
	for ; c.turnTo(page); page++ {
		if row := sort.Search(c.rows, reached); row < c.rows {
			c.row = row
			return true
		}
	}
	return false
}

// Value returns the row in hand, which lasts until the cursor moves. It is false if reading failed.
func (c *Cursor) Value() ([]byte, bool) {
	if !c.decoded {
		for _, column := range c.columns {
			if c.page < 0 || !c.load(column) {
				return nil, false
			}
		}
		c.decoded = true
	}
	if c.file.packed {
		return c.columns[0].raw(c.row), true
	}
	c.buffer = appendFields(c.buffer[:0], c.columns, c.row)
	return c.buffer, true
}

// Close also takes nil.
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
func (c *Cursor) PageOf(key []byte) int { return c.file.pageOf(key) }

// Prefetch asks the disk for a page's wanted columns, and does not wait.
func (f *Cursor) Prefetch(page int, how ReadMode) {
	if page >= f.file.pages() {
		return
	}
	for i, c := range f.file.chunks {
		if i == 0 || how.wants(f.file, i-1) {
			_ = unix.Fadvise(int(f.local.Fd()), c.offsets[page], c.offsets[page+1]-c.offsets[page], unix.FADV_WILLNEED) // only a hint
		}
	}
}
