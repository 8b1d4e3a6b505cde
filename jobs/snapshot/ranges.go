package snapshot

import (
	"encoding/binary"
	"iter"

	"dossier/storage/extsort"
	"dossier/storage/table"
)

// records are the rows gathered for one place and range, sorted by join value
// and then by their table's key, each once. The root's records start with their
// document's key, and are that key alone where the document has no root row.
type records = iter.Seq[[]byte]

const rangeKeyBytes = 4

func rangeKey(dst []byte, number int) []byte {
	return binary.BigEndian.AppendUint32(dst, uint32(number))
}

// A partitioner's open chunks share Sizes.RangeBytes, within these bounds.
const leastChunk, mostChunk = 256, 8 << 10

// partitioner groups records by range. It packs each range's records into chunks, so that a few large values are sorted and stored, not many small ones.
type partitioner struct {
	chunks     *extsort.Sorter
	open       [][]byte // by range
	chunkBytes int
}

func newPartitioner(w *table.Workspace, ranges int) *partitioner {
	chunkBytes := min(mostChunk, max(leastChunk, int(w.Sizes.RangeBytes)/ranges))
	return &partitioner{chunks: w.NewSorter(), open: make([][]byte, ranges), chunkBytes: chunkBytes}
}

func (p *partitioner) add(inRange, record []byte) {
	chunk := &p.open[binary.BigEndian.Uint32(inRange)]
	if *chunk == nil && len(p.open) > 1 {
		*chunk = make([]byte, 0, p.chunkBytes+p.chunkBytes/8)
	}
	*chunk = append(binary.AppendUvarint(*chunk, uint64(len(record))), record...)
	if len(*chunk) >= p.chunkBytes {
		p.chunks.Add(inRange, *chunk)
		*chunk = (*chunk)[:0]
	}
}

func (p *partitioner) close() *extsort.Sorter {
	for number, chunk := range p.open {
		if len(chunk) > 0 {
			p.chunks.Add(rangeKey(nil, number), chunk)
		}
	}
	p.open = nil
	return p.chunks
}

func recordsIn(chunks iter.Seq2[[]byte, []byte]) records {
	return func(yield func([]byte) bool) {
		for _, chunk := range chunks {
			for len(chunk) > 0 {
				size, start := binary.Uvarint(chunk)
				if !yield(chunk[start : start+int(size)]) {
					return
				}
				chunk = chunk[start+int(size):]
			}
		}
	}
}
