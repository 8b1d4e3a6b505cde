package extsort

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"

	"dossier/storage/memory"
)

// A merge's buffers share mergeBytes, so that its memory hardly grows with the size of the sort.
const (
	mergeBytes       = 8 << 20
	leastMergeBuffer = 4 << 10
)

// spillReader goes through one sorted batch of a spill file.
type spillReader struct {
	file           io.ReaderAt
	at, end        int64
	buffer, unread []byte

	key, value []byte
	digits     uint64
}

func (r *spillReader) next() (bool, error) {
	for {
		size := recordHeader
		if len(r.unread) >= recordHeader {
			size += int(binary.LittleEndian.Uint32(r.unread)) + int(binary.LittleEndian.Uint32(r.unread[4:]))
		}
		if len(r.unread) >= size {
			r.key, r.value = splitRecord(r.unread[:size])
			r.digits = digitsOf(r.key)
			r.unread = r.unread[size:]
			return true, nil
		} else if r.at == r.end {
			return false, nil
		}
		r.buffer = slices.Grow(append(r.buffer[:0], r.unread...), size-len(r.unread))
		kept := len(r.buffer)
		r.unread = r.buffer[:min(int64(cap(r.buffer)), int64(kept)+r.end-r.at)]
		n, err := r.file.ReadAt(r.unread[kept:], r.at)
		r.at += int64(n)
		if err != nil {
			return false, err
		}
	}
}

// before breaks a tie for the earlier batch, which keeps the sort stable.
func (r *spillReader) before(other *spillReader) bool {
	if r.digits != other.digits {
		return r.digits < other.digits
	}
	order := bytes.Compare(r.key, other.key)
	return order < 0 || (order == 0 && r.end < other.end)
}

// mergeSpills yields the records of the batches that end at these offsets, in order.
func mergeSpills(file io.ReaderAt, ends []int64, yield func(key, value []byte) bool) error {
	var heap []*spillReader
	start := int64(0)
	for _, end := range ends {
		size := min(end-start, memory.BlockBytes, max(leastMergeBuffer, mergeBytes/int64(len(ends))))
		source := &spillReader{file: file, at: start, end: end, buffer: make([]byte, size)}
		if more, err := source.next(); err != nil {
			return err
		} else if more {
			heap = append(heap, source)
		}
		start = end
	}
	for i := len(heap) / 2; i >= 0; i-- {
		siftDown(heap, i)
	}
	for len(heap) > 0 && yield(heap[0].key, heap[0].value) {
		if more, err := heap[0].next(); err != nil {
			return err
		} else if !more {
			heap[0], heap = heap[len(heap)-1], heap[:len(heap)-1]
		}
		siftDown(heap, 0)
	}
	return nil
}

// siftDown is container/heap's, without an interface call for each comparison.
func siftDown(heap []*spillReader, i int) {
	for child := 2*i + 1; child < len(heap); i, child = child, 2*child+1 {
		if child+1 < len(heap) && heap[child+1].before(heap[child]) {
			child++
		}
		if !heap[child].before(heap[i]) {
			return
		}
		heap[i], heap[child] = heap[child], heap[i]
	}
}
