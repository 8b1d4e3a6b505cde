// Package extsort sorts more records than fit in memory. A record is a key and a value, and keys compare as bytes.
//
//  1. Records are copied into a batch in memory.
//  2. When the batch reaches the sorter's limit, or the node's memory budget refuses it more, it is sorted and appended to a spill file.
//  3. Drain merges all batches in one pass. If nothing was spilled, it only sorts the batch, and touches no disk.
//
// With room for two records, c a | d b | a spills [a c] [b d] [a], which merge to a a b c d.
//
// Invariants:
//   - The sort is stable: records with equal keys come out in the order added.
//   - An error fails the attempt, and may end the output early. So check the attempt's Err before using the result.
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

// Sorter is one sort. It is for one goroutine.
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
		_ = errors.Join(s.spill.Close(), os.Remove(s.spill.Name())) // the attempt removes what is left
	}
	s.batch.reset()
	s.memory.Release()
	s.spill, s.spilled, s.count = nil, nil, 0
}
