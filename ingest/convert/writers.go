package convert

import (
	"sync"

	"dossier/catalog"
	"dossier/storage/table"
)

// rowWriter takes the rows of history that a file gives, each with its key.
type rowWriter interface {
	Add(key, row []byte)
	Close() []catalog.File
}

// Rows go to a background writer in chunks of this many bytes.
const chunkBytes = 128 << 10

// backgroundWriter encodes one chunk of rows while the next is being read.
// It is for a file that feeds several tables, which does the work of as many tasks and would otherwise have one core for it.
type backgroundWriter struct {
	work             *table.Workspace
	out              rowWriter
	filling, writing *chunk
	busy             sync.WaitGroup
}

// chunk has keys and rows in turn, and where each ends.
type chunk struct {
	bytes []byte
	ends  []int
}

func inBackground(work *table.Workspace, out rowWriter) *backgroundWriter {
	return &backgroundWriter{work: work, out: out, filling: &chunk{}, writing: &chunk{}}
}

func (w *backgroundWriter) Add(key, row []byte) {
	c := w.filling
	c.bytes = append(append(c.bytes, key...), row...)
	c.ends = append(c.ends, len(c.bytes)-len(row), len(c.bytes))
	if len(c.bytes) >= chunkBytes {
		w.busy.Wait()
		w.filling, w.writing = w.writing, c
		w.busy.Go(func() { w.work.Run(func() { c.moveTo(w.out) }) })
	}
}

func (c *chunk) moveTo(out rowWriter) {
	for i, start := 0, 0; i < len(c.ends); i, start = i+2, c.ends[i+1] {
		out.Add(c.bytes[start:c.ends[i]], c.bytes[c.ends[i]:c.ends[i+1]])
	}
	c.bytes, c.ends = c.bytes[:0], c.ends[:0]
}

func (w *backgroundWriter) Close() []catalog.File {
	w.busy.Wait()
	w.filling.moveTo(w.out)
	return w.out.Close()
}

// keysOnly stores nothing.
type keysOnly func(key []byte)

func (visit keysOnly) Add(key, _ []byte) { visit(key) }

func (keysOnly) Close() []catalog.File { return nil }
