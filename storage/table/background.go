package table

import (
	"sync"

	"dossier/catalog"
)

// Rows go to a background writer in chunks of this many bytes.
const chunkBytes = 128 << 10

// BackgroundWriter is a Writer that encodes one chunk of rows on another core, while its caller makes the next.
type BackgroundWriter struct {
	out              *Writer
	filling, writing *chunk
	busy             sync.WaitGroup
}

// chunk has keys and rows in turn, and where each ends.
type chunk struct {
	bytes []byte
	ends  []int
}

// NewBackgroundWriter is like NewWriter. The caller must Close it, or else Wait, before its task ends.
func (w *Workspace) NewBackgroundWriter(layout *Layout) *BackgroundWriter {
	return &BackgroundWriter{out: w.NewWriter(layout), filling: &chunk{}, writing: &chunk{}}
}

// Add copies one row in.
func (w *BackgroundWriter) Add(key, row []byte) {
	c := w.filling
	c.bytes = append(append(c.bytes, key...), row...)
	c.ends = append(c.ends, len(c.bytes)-len(row), len(c.bytes))
	if len(c.bytes) >= chunkBytes {
		w.Wait()
		w.filling, w.writing = w.writing, c
		w.busy.Go(func() { w.out.work.Run(func() { c.moveTo(w.out) }) })
	}
}

func (c *chunk) moveTo(out *Writer) {
	for i, start := 0, 0; i < len(c.ends); i, start = i+2, c.ends[i+1] {
		out.Add(c.bytes[start:c.ends[i]], c.bytes[c.ends[i]:c.ends[i+1]])
	}
	c.bytes, c.ends = c.bytes[:0], c.ends[:0]
}

// Wait returns when no chunk is being written.
func (w *BackgroundWriter) Wait() { w.busy.Wait() }

// Close is Writer.Close.
func (w *BackgroundWriter) Close() []catalog.File {
	w.Wait()
	w.filling.moveTo(w.out)
	return w.out.Close()
}
