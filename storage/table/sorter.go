package table

import (
	"bufio"
	"bytes"
	"container/heap"
	"encoding/binary"
	"errors"
	"io"
	"iter"
	"os"
	"slices"

	"dossier/catalog"
)

const spillBufferBytes = 64 << 10

// Sorter sorts records by key, keeping equal keys in the order added. Past
// Sizes.SortBytes it spills sorted batches to a local file and merges them.
type Sorter struct {
	work    *Workspace
	batch   batch
	spill   *os.File
	spilled []int64 // where each batch ends in the file
	count   int64
}

// NewSorter starts an empty sort.
func (w *Workspace) NewSorter() *Sorter { return &Sorter{work: w} }

// Len is the number of records added.
func (s *Sorter) Len() int64 { return s.count }

// Add copies one record in.
func (s *Sorter) Add(key, value []byte) {
	s.count++
	if s.batch.add(key, value); s.batch.size() >= s.work.Sizes.SortBytes {
		s.work.Failed(s.spillBatch())
		s.batch.reset()
	}
}

func (s *Sorter) spillBatch() (err error) {
	if s.spill == nil {
		if s.spill, err = s.work.TempFile(); err != nil {
			return err
		}
	}
	out := bufio.NewWriterSize(s.spill, spillBufferBytes)
	for _, e := range s.batch.sort() {
		_, _ = out.Write(s.batch.record(e)) // Flush reports the first error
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
				s.batch = batch{}
				s.work.Failed(s.merge(yield))
			}
			return
		}
		for _, e := range s.batch.sort() {
			if !yield(splitRecord(s.batch.record(e))) {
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
	*s = Sorter{work: s.work}
}

func (s *Sorter) merge(yield func(key, value []byte) bool) error {
	var sources spillHeap
	start := int64(0)
	for number, end := range s.spilled {
		source := &spillReader{number: number, in: bufio.NewReaderSize(io.NewSectionReader(s.spill, start, end-start), spillBufferBytes)}
		if more, err := source.next(); err != nil {
			return err
		} else if more {
			sources = append(sources, source)
		}
		start = end
	}
	heap.Init(&sources)
	for len(sources) > 0 && yield(sources[0].key, sources[0].value) {
		if more, err := sources[0].next(); err != nil {
			return err
		} else if more {
			heap.Fix(&sources, 0)
		} else {
			heap.Pop(&sources)
		}
	}
	return nil
}

type spillReader struct {
	in         *bufio.Reader
	number     int
	record     []byte
	key, value []byte
}

func (r *spillReader) next() (bool, error) {
	header, err := r.in.Peek(recordHeader)
	if len(header) == 0 && errors.Is(err, io.EOF) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	size := recordHeader + int(binary.LittleEndian.Uint32(header)) + int(binary.LittleEndian.Uint32(header[4:]))
	r.record = slices.Grow(r.record[:0], size)[:size]
	_, err = io.ReadFull(r.in, r.record)
	r.key, r.value = splitRecord(r.record)
	return true, err
}

type spillHeap []*spillReader

func (h spillHeap) Len() int      { return len(h) }
func (h spillHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h spillHeap) Less(i, j int) bool {
	order := bytes.Compare(h[i].key, h[j].key)
	return order < 0 || (order == 0 && h[i].number < h[j].number)
}
func (h *spillHeap) Push(x any) { *h = append(*h, x.(*spillReader)) }
func (h *spillHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// WriteSorted drains the sorter into a run.
func (w *Workspace) WriteSorted(layout *Layout, sorter *Sorter) catalog.Run {
	out := w.NewWriter(layout)
	for key, row := range sorter.Drain() {
		out.Add(key, row)
	}
	return out.Close()
}
