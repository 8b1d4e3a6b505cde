package extsort

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
	"os"

	"dossier/storage/attempt"
	"dossier/storage/memory"
)

// Sorter sorts records by key, keeping equal keys in the order added. Past its limit,
// or when memory is short, it spills sorted batches to a local file and merges them.
type Sorter struct {
	work    *attempt.Attempt
	limit   int64
	batch   batch
	memory  *memory.Share
	spill   *os.File
	spilled []int64 // where each batch ends in the file
	count   int64
}

// New starts an empty sort, which holds at most about that many bytes. Its errors fail the attempt.
func New(work *attempt.Attempt, limit int64) *Sorter {
	return &Sorter{work: work, limit: limit, memory: work.NewShare()}
}

// Len is the number of records added.
func (s *Sorter) Len() int64 { return s.count }

// Add copies one record in.
func (s *Sorter) Add(key, value []byte) {
	s.count++
	s.batch.add(key, value)
	if weight := s.batch.weight(); weight-memory.FirstBlockBytes >= s.limit || !s.memory.Cover(weight) {
		s.work.Failed(s.spillBatch())
	}
}

func (s *Sorter) spillBatch() (err error) {
	defer s.memory.Release()
	defer s.batch.reset()
	if s.spill == nil {
		if s.spill, err = s.work.TempFile(); err != nil {
			return err
		}
	}
	out := memory.FileBuffers.Get().(*bufio.Writer)
	defer memory.FileBuffers.Put(out)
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
				last = append(last[:0], key...)
				if !yield(key) {
					return
				}
			}
		}
	}
}

// UnsortedKeys yields the keys that are in memory, in the order added.
func (s *Sorter) UnsortedKeys(yield func([]byte) bool) {
	for key := range s.batch.keys {
		if !yield(key) {
			return
		}
	}
}

// Discard empties the sorter and frees its memory and disk.
func (s *Sorter) Discard() {
	if s.spill != nil {
		_ = errors.Join(s.spill.Close(), os.Remove(s.spill.Name())) // the workspace removes what is left
	}
	s.batch.reset()
	s.memory.Release()
	s.spill, s.spilled, s.count = nil, nil, 0
}
