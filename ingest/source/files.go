package source

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"os"

	"dossier/catalog"
	"dossier/ingest/event"
)

// Files writes lines for a table, in files small enough to be converted side by side. If it fails, the next landing returns the error.
type Files struct {
	assignment *Assignment
	ctx        context.Context
	table      *Table
	captured   catalog.Capture
	header     []byte

	local *os.File
	out   *bufio.Writer
	hash  hash.Hash
	size  int64
}

// NewFiles starts each file with the header. No lines make no file.
func (a *Assignment) NewFiles(ctx context.Context, t *Table, captured catalog.Capture, header []byte) *Files {
	return &Files{assignment: a, ctx: ctx, table: t, captured: captured, header: header}
}

// Add writes the bytes to one file, and never splits them between two.
func (f *Files) Add(line []byte) {
	if f.local == nil {
		work := f.assignment.Work(f.ctx)
		local, err := work.TempFile()
		if work.Failed(err) {
			return
		}
		f.local, f.hash, f.size = local, sha256.New(), 0
		f.out = bufio.NewWriterSize(io.MultiWriter(local, f.hash), 64<<10)
		_, _ = f.out.Write(f.header)
	}
	_, _ = f.out.Write(line) // Flush reports the first error
	f.size += int64(len(line))
	if f.size >= f.assignment.Sizes.FileBytes/2 {
		f.Close()
	}
}

var extensions = map[catalog.Capture]string{"": "csv", catalog.Events: "events.zst", catalog.Rows: "rows.tsv", catalog.Gone: "gone.tsv"}

// Close ends the file in hand, and stores it while the reader goes on.
func (f *Files) Close() {
	if f.local == nil {
		return
	}
	t, work, local := f.table, f.assignment.work, f.local
	work.Failed(f.out.Flush())
	part := &catalog.Part{
		Table: t.ID, TableName: t.Name, Named: true, Captured: f.captured,
		Name: fmt.Sprintf("%s.%d.%s", t.Name, len(t.parts)+1, extensions[f.captured]), SHA256: hex.EncodeToString(f.hash.Sum(nil)),
	}
	t.parts = append(t.parts, part)
	f.local = nil
	f.assignment.saving.Go(func() (err error) {
		part.Raw, err = work.Save(local)
		work.Failed(err)
		return nil
	})
}

// AddEvent holds an event in memory, until a landing or a spill.
func (a *Assignment) AddEvent(t *Table, e *event.Event) {
	before := len(t.frames)
	t.frames = event.Append(t.frames, e)
	a.held += int64(len(t.frames) - before)
}

// Holds reports whether there are events to land.
func (a *Assignment) Holds() bool { return a.held > 0 }

// Full reports whether the events in memory are so many that they should be landed or spilled now.
func (a *Assignment) Full() bool { return a.held >= a.Sizes.FileBytes/4 }

// Spill moves the events that are held to files.
func (a *Assignment) Spill(ctx context.Context) {
	for _, t := range a.Tables {
		if len(t.frames) > 0 || (t.whole && t.parts == nil) {
			files := a.NewFiles(ctx, t, catalog.Events, nil)
			files.Add(event.Pack(t.frames))
			files.Close()
			t.frames = nil
		}
	}
	a.held = 0
}
