package table

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"os"
	"sort"

	"dossier/catalog"
	"dossier/storage/lake"
)

// A scan reads this much of a file at a time, over all its columns.
const scanBytes = 256 << 10

// reading says how a cursor goes through its files.
type reading struct {
	// scan reads long stretches. Otherwise each page that is needed is one read.
	scan bool
	// wanted, if set, has the slots of a typed file to decode. Other slots are null, and system columns are left off.
	wanted []bool
}

func (how reading) wants(f *pageIndex, slot int) bool {
	return how.wanted == nil || f.packed || (slot < len(how.wanted) && how.wanted[slot])
}

// fileCursor is a place in one file. It decodes a page's other columns only
// when a row of that page is asked for, so a key that is absent costs one column.
type fileCursor struct {
	work    *Workspace
	local   *os.File
	file    *pageIndex
	ahead   int64
	columns []*columnPage
	keys    *columnPage // nil in a history file

	page, rows, row int
	decoded         bool
	buffer          []byte
}

// newFileCursor returns nil if the workspace has failed.
func (w *Workspace) newFileCursor(file catalog.File, how reading) *fileCursor {
	local, opened, err := w.open(file)
	if w.failedReading(file.Name, err) {
		return nil
	}
	c, chunks := &fileCursor{work: w, local: local, file: opened, page: -1}, opened.chunks
	if how.scan {
		c.ahead = scanBytes / int64(len(chunks))
	}
	if opened.ceilingEnds != nil {
		c.keys, chunks = newColumnPage(chunks[0]), chunks[1:]
	}
	if how.wanted != nil && !opened.packed {
		chunks = chunks[:len(how.wanted)]
	}
	c.columns = make([]*columnPage, len(chunks))
	for i, chunk := range chunks {
		if how.wants(opened, i) {
			c.columns[i] = newColumnPage(chunk)
		}
	}
	return c
}

func (w *Workspace) failedReading(name string, err error) bool {
	if errors.As(err, new(*lake.DamageError)) {
		w.Lake.Evict(name) // it may be only this node's copy
		w.Suspect(name)
	} else if err != nil {
		err = fmt.Errorf("read %s: %w", name, err)
	}
	return w.Failed(err)
}

// turnTo moves to the first row of a page, and reports whether there is one.
func (c *fileCursor) turnTo(page int) bool {
	if page >= c.file.pages() {
		return false
	}
	if c.row = 0; page == c.page {
		return true
	}
	c.page, c.rows, c.decoded = page, int(c.file.starts[page+1]-c.file.starts[page]), false
	return c.load(c.keys)
}

func (c *fileCursor) load(column *columnPage) bool {
	if column != nil && column.number != c.page && c.work.failedReading(c.file.name, column.load(c.local, c.file, c.page, c.ahead)) {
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

// value returns the row in hand, which lasts until the cursor moves. It is false if reading failed.
func (c *fileCursor) value() ([]byte, bool) {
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

func (c *fileCursor) close() {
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

// Scan yields every row of the files, in the order stored. A row lasts until the next.
func (w *Workspace) Scan(files ...catalog.File) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, file := range files {
			c := w.newFileCursor(file, reading{scan: true})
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
