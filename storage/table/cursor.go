package table

import (
	"bytes"
	"iter"
	"math"
	"sort"

	"dossier/catalog"
	"dossier/model"
	"dossier/storage/codec"
)

// runCursor is a place in one run.
type runCursor struct {
	work *Workspace
	run  catalog.Run
	how  codec.ReadMode
	at   int
	file *codec.Cursor
	key  []byte // nil at the end
}

func (r *runCursor) enter(at int) bool {
	if at >= len(r.run) {
		return false
	}
	if r.file == nil || at != r.at {
		r.file.Close()
		r.at, r.file = at, r.work.newFileCursor(r.run[at], r.how)
	}
	return r.file != nil
}

// fileOf finds the first file that may have a key that is not below the target.
func (r *runCursor) fileOf(target []byte) int {
	return sort.Search(len(r.run), func(i int) bool { return bytes.Compare(r.run[i].High, target) >= 0 })
}

func startsAfter(file catalog.File, prefix []byte) bool {
	return bytes.Compare(file.Low[:min(len(file.Low), len(prefix))], prefix) > 0
}

// seek moves to the first key that is not below the target. A file is left
// unopened if its keys are all too high to start with the prefix.
func (r *runCursor) seek(target, prefix []byte) {
	r.key = nil
	for at := r.fileOf(target); at < len(r.run); at++ {
		if startsAfter(r.run[at], prefix) || !r.enter(at) {
			return
		}
		if r.file.Seek(target) {
			r.key = r.file.Key()
			return
		}
	}
}

func (r *runCursor) next() {
	r.key = nil
	if r.file.Next() || (r.enter(r.at+1) && r.file.First()) {
		r.key = r.file.Key()
	}
}

// Cursor reads a stack as one sorted list, in which the newest run wins each key.
//
// It is the only way that current rows are read. A seek decodes just the pages
// that it lands on and keeps them, so seeks in key order cost what a scan costs
// when they are many, and a page each when they are few.
type Cursor struct {
	runs  []runCursor
	top   *runCursor
	seeks int64
}

// Everything stands for the number of seeks of a cursor that goes through whole stretches of keys.
const Everything = math.MaxInt32

// One more read costs as much as this many pages more in a scan.
const pagesPerRead = 2

// NewCursor opens a stack of packed rows for about that many seeks. It scans the runs
// that are small for them, and reads the others page by page. Close it when done.
func (w *Workspace) NewCursor(stack catalog.Runs, seeks int64) *Cursor {
	return w.newCursor(stack, seeks, len(WorkLayout.columns))
}

// NewKeyCursor is NewCursor for a table in key order, where a seek is a read for each column.
func (w *Workspace) NewKeyCursor(t *model.Table, stack catalog.Runs, seeks int64) *Cursor {
	return w.newCursor(stack, seeks, 1+len(t.Stored)+Extra+1)
}

func (w *Workspace) newCursor(stack catalog.Runs, seeks int64, columns int) *Cursor {
	c := &Cursor{runs: make([]runCursor, len(stack)), seeks: seeks}
	for i, run := range stack {
		_, bytes := catalog.Totals(run)
		c.runs[i] = runCursor{work: w, run: run, how: codec.ReadMode{Scan: seeks > 1 && seeks*int64(columns)*pagesPerRead >= bytes/int64(w.Sizes.PageBytes)}}
	}
	return c
}

func (c *Cursor) seek(target, prefix []byte) bool {
	for i := range c.runs {
		c.runs[i].seek(target, prefix)
	}
	return c.settle()
}

func (c *Cursor) settle() bool {
	c.top = nil
	for i := range c.runs {
		if r := &c.runs[i]; r.key != nil && (c.top == nil || bytes.Compare(r.key, c.top.key) <= 0) {
			c.top = r
		}
	}
	return c.top != nil
}

// Seek moves to the first key that is not below the target, and reports whether there is one.
func (c *Cursor) Seek(target []byte) bool { return c.seek(target, nil) }

// Next moves on one key.
func (c *Cursor) Next() bool {
	for i := range c.runs {
		if r := &c.runs[i]; r != c.top && r.key != nil && bytes.Equal(r.key, c.top.key) {
			r.next()
		}
	}
	c.top.next()
	return c.settle()
}

// Key is the key in hand. It lasts until the cursor moves.
func (c *Cursor) Key() []byte { return c.top.key }

// Row is the row in hand. It lasts until the cursor moves, and is empty for a row that has left, or if reading failed.
func (c *Cursor) Row() []byte {
	row, _ := c.top.file.Value()
	return row
}

// Prefix yields the keys that start with the prefix, and their rows.
func (c *Cursor) Prefix(prefix []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, row []byte) bool) {
		for more := c.seek(prefix, prefix); more && bytes.HasPrefix(c.Key(), prefix); more = c.Next() {
			if row := c.Row(); len(row) > 0 && !yield(c.Key(), row) {
				return
			}
		}
	}
}

// Close returns the cursor's buffers.
func (c *Cursor) Close() {
	for i := range c.runs {
		c.runs[i].file.Close()
	}
}
