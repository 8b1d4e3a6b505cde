package memory

import (
	"bufio"
	"sync"
)

// BlockBytes is the size of an arena's blocks, and of the buffers for files.
const BlockBytes = 256 << 10

// FileBuffers is a pool of *bufio.Writer, each with a buffer of BlockBytes.
var FileBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, BlockBytes) }}

// Arena holds bytes in blocks that are used again, so that growing copies nothing and faults in no new memory.
type Arena struct {
	Blocks [][]byte
	Size   int64 // the capacity of all blocks
}

// FirstBlockBytes is the size of an arena's first block, which is small because most arenas hold only a few rows.
const FirstBlockBytes = 8 << 10

var firstBlocks, laterBlocks = blockPool(FirstBlockBytes), blockPool(BlockBytes)

func blockPool(size int) *sync.Pool {
	return &sync.Pool{New: func() any { return new(make([]byte, 0, size)) }}
}

// Extend returns n bytes in one piece, to be filled in.
func (a *Arena) Extend(n int) []byte {
	last := len(a.Blocks) - 1
	if last < 0 || n > cap(a.Blocks[last])-len(a.Blocks[last]) {
		var block []byte
		switch {
		case last < 0 && n <= FirstBlockBytes:
			block = *firstBlocks.Get().(*[]byte)
		case n <= BlockBytes/4:
			block = *laterBlocks.Get().(*[]byte)
		default:
			block = make([]byte, 0, n)
		}
		a.Blocks = append(a.Blocks, block)
		a.Size += int64(cap(block))
		last++
	}
	start := len(a.Blocks[last])
	a.Blocks[last] = a.Blocks[last][:start+n]
	return a.Blocks[last][start:]
}

// Reset empties the arena, and lets others use its blocks.
func (a *Arena) Reset() {
	for _, block := range a.Blocks {
		switch cap(block) {
		case FirstBlockBytes:
			firstBlocks.Put(new(block[:0]))
		case BlockBytes:
			laterBlocks.Put(new(block[:0]))
		}
	}
	clear(a.Blocks)
	a.Blocks, a.Size = a.Blocks[:0], 0
}
