package table

import (
	"iter"
	"sync"

	"dossier/catalog"
)

const (
	// Rows pass from one core to another in chunks of this many bytes.
	chunkBytes = 128 << 10
	// A page of history is decoded at once, and fills several chunks.
	chunksAhead = 4
)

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
	if c := w.filling; c.add(key, row) {
		w.Wait()
		w.filling, w.writing = w.writing, c
		w.busy.Go(func() { w.out.work.Run(func() { c.moveTo(w.out) }) })
	}
}

// add reports whether the chunk is then full.
func (c *chunk) add(key, row []byte) bool {
	c.bytes = append(append(c.bytes, key...), row...)
	c.ends = append(c.ends, len(c.bytes)-len(row), len(c.bytes))
	return len(c.bytes) >= chunkBytes
}

// drain yields the keys and rows, and empties the chunk.
func (c *chunk) drain(yield func(key, row []byte) bool) {
	for i, start := 0, 0; i < len(c.ends); i, start = i+2, c.ends[i+1] {
		if !yield(c.bytes[start:c.ends[i]], c.bytes[c.ends[i]:c.ends[i+1]]) {
			break
		}
	}
	c.bytes, c.ends = c.bytes[:0], c.ends[:0]
}

func (c *chunk) moveTo(out *Writer) {
	for key, row := range c.drain {
		out.Add(key, row)
	}
}

// Wait returns when no chunk is being written.
func (w *BackgroundWriter) Wait() { w.busy.Wait() }

// Close is Writer.Close.
func (w *BackgroundWriter) Close() []catalog.File {
	w.Wait()
	w.filling.moveTo(w.out)
	return w.out.Close()
}

// ReadAhead yields the same rows, and makes the next chunk of them on another core meanwhile. A row lasts until the next.
func (w *Workspace) ReadAhead(rows iter.Seq[[]byte]) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		full, empty := make(chan *chunk, chunksAhead), make(chan *chunk, chunksAhead)
		for range chunksAhead {
			empty <- &chunk{}
		}
		go func() {
			defer close(full)
			w.Run(func() { fillChunks(rows, empty, full) })
		}()
		// The rows' source must have ended before the caller goes on, since its workspace may then be closed.
		defer func() {
			close(empty)
			for range full {
				continue
			}
		}()
		for c := range full {
			for _, row := range c.drain {
				if !yield(row) {
					return
				}
			}
			empty <- c
		}
	}
}

func fillChunks(rows iter.Seq[[]byte], empty <-chan *chunk, full chan<- *chunk) {
	c := <-empty
	for row := range rows {
		if c.add(nil, row) {
			full <- c
			c = <-empty
		}
		if c == nil { // the reader has stopped
			return
		}
	}
	full <- c
}
