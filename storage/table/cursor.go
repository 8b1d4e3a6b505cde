package table

import (
	"bytes"
	"iter"
	"math"
	"slices"
	"sort"

	"dossier/catalog"
	"dossier/model"
	"dossier/storage/codec"
)

// An index is a list of runs, oldest first. A commit never rewrites one, but adds a run with the rows that have changed.
// A Cursor merges them into one sorted list, in which the newest run wins each key:
//
//  1. Each run has a runCursor. A seek moves all of them: a binary search in the catalog's bounds finds the file,
//     one in the file's page index finds the page, and one in that page's keys finds the row.
//  2. The top is the runCursor with the least key, and of those the newest. Its key and row are the cursor's.
//  3. Next moves on every runCursor that is at the top's key, which passes over the older versions, and picks the top again.
//  4. A page's rows are decoded only when the top is on it and its row is asked for. The other runs cost just their keys.
//
// In a packed index, an empty row is a tombstone: it hides the older rows with its key. For example:
//
//	run 0, oldest    a=1   b=1   c=1
//	run 1                  b=2         d=2
//	run 2, newest                c=
//	Seek and Next    a=1   b=2   c=    d=2
//	Prefix           a=1   b=2         d=2
//
// Invariants:
//   - Each key comes once, in ascending order between seeks. A seek may go backward.
//   - A runCursor has at most one file open.
//   - A run that cannot be read looks as if it had ended, and fails the workspace. Older rows may then show, so check Err.

// runCursor is a position in one run.
type runCursor struct {
	work       *Workspace
	run        catalog.Run
	declared   int // as for newFileCursor
	mode       codec.ReadMode
	fileNumber int
	file       *codec.Cursor
	key        []byte // nil at the end
}

// openFile makes that file of the run the current one. It is false past the last file, or if the workspace has failed.
func (r *runCursor) openFile(at int) bool {
	if at >= len(r.run) {
		return false
	}
	if r.file == nil || at != r.fileNumber {
		r.file.Close()
		r.fileNumber, r.file = at, r.work.newFileCursor(r.run[at], r.declared, r.mode)
	}
	return r.file != nil
}

// fileOf finds the first file that may have a key that is not below the target.
func (r *runCursor) fileOf(target []byte) int {
	return sort.Search(len(r.run), func(i int) bool { return bytes.Compare(r.run[i].High, target) >= 0 })
}

// startsAfter reports whether all the file's keys are above every key that starts with the prefix.
func startsAfter(file catalog.File, prefix []byte) bool {
	return bytes.Compare(file.Low[:min(len(file.Low), len(prefix))], prefix) > 0
}

// seek moves to the first key that is not below the target. A file is left
// unopened if its keys are all too high to start with the prefix.
func (r *runCursor) seek(target, prefix []byte) {
	r.key = nil
	for at := r.fileOf(target); at < len(r.run); at++ {
		if startsAfter(r.run[at], prefix) || !r.openFile(at) {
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
	if r.file.Next() || (r.openFile(r.fileNumber+1) && r.file.First()) {
		r.key = r.file.Key()
	}
}

// Cursor reads an index's runs as one sorted list, in which the newest run wins each key.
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

// One separate read costs about as much as scanning this many pages.
const pagesPerRead = 2

// NewCursor opens runs of packed rows, for about that many seeks. It scans a run if that
// is cheaper than so many separate reads, and otherwise reads it page by page. Close it when done.
func (w *Workspace) NewCursor(runs catalog.Runs, seeks int64) *Cursor {
	return w.newCursor(runs, seeks, 0, nil)
}

// NewKeyCursor is NewCursor for a table's key index, which has typed columns, so that a seek costs a read for each column.
func (w *Workspace) NewKeyCursor(t *model.Table, runs catalog.Runs, seeks int64) *Cursor {
	return w.newCursor(runs, seeks, len(t.Stored), nil)
}

// newCursor takes the number of declared columns in typed runs, and which of them to decode, or nil for whole rows.
func (w *Workspace) newCursor(runs catalog.Runs, seeks int64, declared int, wanted []bool) *Cursor {
	c, columns := &Cursor{seeks: seeks}, len(WorkLayout.columns)
	if declared > 0 {
		columns = 1 + declared + Extra + 1
	}
	for i, listed := range runs {
		_, size := catalog.Totals(listed)
		plain := w.ExpandRuns(runs[i : i+1])
		mode := codec.ReadMode{Wanted: wanted}
		mode.Scan = seeks > 1 && seeks*int64(columns*len(plain))*pagesPerRead >= size/int64(w.Sizes.PageBytes)
		if wanted != nil && catalog.HasTombstones(listed) {
			mode.Wanted = append(slices.Clip(wanted), true) // its delivery, which tells a tombstone
		}
		for _, run := range plain {
			c.runs = append(c.runs, runCursor{work: w, run: run, declared: declared, mode: mode})
		}
	}
	return c
}

func (c *Cursor) seek(target, prefix []byte) bool {
	for i := range c.runs {
		c.runs[i].seek(target, prefix)
	}
	return c.pickTop()
}

// pickTop reports whether any run has a key left. Of runs with equal keys it picks the last, which is the newest.
func (c *Cursor) pickTop() bool {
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

// Find moves to the key, and reports whether it is there. If not, the cursor needs a seek. It opens no file whose bounds rule the key out.
func (c *Cursor) Find(key []byte) bool { return c.seek(key, key) && bytes.Equal(c.Key(), key) }

// Position gives the current row's file, and how many rows come before it there.
func (c *Cursor) Position() (file string, row int64) {
	return c.top.run[c.top.fileNumber].Name, c.top.file.Position()
}

// Next moves on one key, and reports whether there is one. The cursor must be at a key.
func (c *Cursor) Next() bool {
	for i := range c.runs {
		if r := &c.runs[i]; r != c.top && r.key != nil && bytes.Equal(r.key, c.top.key) {
			r.next()
		}
	}
	c.top.next()
	return c.pickTop()
}

// Key is the current key. It lasts until the cursor moves.
func (c *Cursor) Key() []byte { return c.top.key }

// Row is the current row. It lasts until the cursor moves, and is empty for a tombstone, or if reading failed.
func (c *Cursor) Row() []byte {
	row, _ := c.top.file.Value()
	return row
}

// Prefix yields the keys that start with the prefix, and their rows. It skips tombstones.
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
