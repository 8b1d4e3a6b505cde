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

// A dealer's open chunks share Sizes.RangeBytes, within these bounds.
const leastChunk, mostChunk = 256, 8 << 10

// dealer deals records out to ranges. They go on in chunks, so what is sorted by range, and stored, is a few large values.
type dealer struct {
	chunks     *extsort.Sorter
	open       [][]byte // by range
	chunkBytes int
}

func newDealer(w *table.Workspace, ranges int) *dealer {
	return &dealer{w.NewSorter(), make([][]byte, ranges), min(mostChunk, max(leastChunk, int(w.Sizes.RangeBytes)/ranges))}
}

func (d *dealer) add(inRange, record []byte) {
	chunk := &d.open[binary.BigEndian.Uint32(inRange)]
	if *chunk == nil && len(d.open) > 1 {
		*chunk = make([]byte, 0, d.chunkBytes+d.chunkBytes/8)
	}
	*chunk = append(binary.AppendUvarint(*chunk, uint64(len(record))), record...)
	if len(*chunk) >= d.chunkBytes {
		d.chunks.Add(inRange, *chunk)
		*chunk = (*chunk)[:0]
	}
}

func (d *dealer) close() *extsort.Sorter {
	for number, chunk := range d.open {
		if len(chunk) > 0 {
			d.chunks.Add(rangeKey(nil, number), chunk)
		}
	}
	d.open = nil
	return d.chunks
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
