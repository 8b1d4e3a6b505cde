package table

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
	"os"

	"dossier/catalog"
)

// Sorter sorts records by key, keeping equal keys in the order added. Past Sizes.SortBytes,
// or when memory is short, it spills sorted batches to a local file and merges them.
type Sorter struct {
	work    *Workspace
	batch   batch
	memory  share
	spill   *os.File
	spilled []int64 // where each batch ends in the file
	count   int64
}

// NewSorter starts an empty sort.
func (w *Workspace) NewSorter() *Sorter { return &Sorter{work: w, memory: share{work: w}} }

// Len is the number of records added.
func (s *Sorter) Len() int64 { return s.count }

// Add copies one record in.
func (s *Sorter) Add(key, value []byte) {
	s.count++
	s.batch.add(key, value)
	if weight := s.batch.weight(); weight-firstBlockBytes >= s.work.Sizes.SortBytes || !s.memory.cover(weight) {
		s.work.Failed(s.spillBatch())
	}
}

func (s *Sorter) spillBatch() (err error) {
	defer s.memory.release()
	defer s.batch.reset()
	if s.spill == nil {
		if s.spill, err = s.work.TempFile(); err != nil {
			return err
		}
	}
	out := fileBuffers.Get().(*bufio.Writer)
	defer fileBuffers.Put(out)
	out.Reset(s.spill)
	for record := range s.batch.sorted {
		_, _ = out.Write(record) // Flush reports the first error
	}
	err = out.Flush()
	end, seekErr := s.spill.Seek(0, io.SeekCurrent)
	s.spilled = append(s.spilled, end)
	return errors.Join(err, seekErr)
}

// Drain yields the records in order, each lasting until the next, and empties the sorter.
func (s *Sorter) Drain() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		defer s.Discard()
		if s.spill != nil {
			if !s.work.Failed(s.spillBatch()) {
				s.work.Failed(mergeSpills(s.spill, s.spilled, yield))
			}
			return
		}
		for record := range s.batch.sorted {
			if !yield(splitRecord(record)) {
				return
			}
		}
	}
}

// DrainKeys is Drain for keys alone, each once.
func (s *Sorter) DrainKeys() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		var last []byte
		for key := range s.Drain() {
			if last == nil || !bytes.Equal(key, last) {
				if last = append(last[:0], key...); !yield(key) {
					return
				}
			}
		}
	}
}

// Discard empties the sorter and frees its memory and disk.
func (s *Sorter) Discard() {
	if s.spill != nil {
		_ = errors.Join(s.spill.Close(), os.Remove(s.spill.Name())) // the workspace removes what is left
	}
	s.batch.reset()
	s.memory.release()
	s.spill, s.spilled, s.count = nil, nil, 0
}

// WriteSorted drains the sorter into a run.
func (w *Workspace) WriteSorted(layout *Layout, sorter *Sorter) catalog.Run {
	out := w.NewWriter(layout)
	for key, row := range sorter.Drain() {
		out.Add(key, row)
	}
	return out.Close()
}
