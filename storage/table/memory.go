package table

import "sync"

const blockBytes = 256 << 10

// memory is the part of a node's budget for what sorts and writers hold. One that
// is refused more spills or ends its file, so nobody ever waits for memory.
type memory struct {
	mu          sync.Mutex
	limit, used int64
	shares      map[*share]int64
}

// share is one holder's claim on the memory.
type share struct {
	work *Workspace
	held int64
}

// leastShare is never refused, or spills and files could shrink to nothing.
const leastShare = 4 * blockBytes

// cover reports whether the holder may keep that many bytes. The first half of the
// memory goes to whoever asks. The second is split evenly, so that a holder who
// came early cannot starve the others.
func (s *share) cover(bytes int64) bool {
	if bytes <= max(s.held, leastShare) {
		return true
	}
	m, want := s.work.memory, bytes+blockBytes
	m.mu.Lock()
	defer m.mu.Unlock()
	used := m.used - s.held + want
	if used > m.limit || (used > m.limit/2 && want > m.limit/2/int64(len(m.shares)+1)) {
		return false
	}
	m.used, m.shares[s], s.held = used, want, want
	return true
}

func (s *share) release() {
	if s.held > 0 {
		s.held = 0
		s.work.memory.reclaim(func(other *share) bool { return other == s })
	}
}

func (m *memory) reclaim(from func(*share) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for s, held := range m.shares {
		if from(s) {
			m.used -= held
			delete(m.shares, s)
		}
	}
}

// arena holds bytes in blocks that are used again, so that growing copies nothing and faults in no new memory.
type arena struct {
	blocks [][]byte
	size   int64
}

// Most arenas hold a few rows, so the first block is a small one.
const firstBlockBytes = 8 << 10

var firstBlocks, laterBlocks = blockPool(firstBlockBytes), blockPool(blockBytes)

func blockPool(size int) *sync.Pool {
	return &sync.Pool{New: func() any { return new(make([]byte, 0, size)) }}
}

// extend returns n bytes in one piece, to be filled in.
func (a *arena) extend(n int) []byte {
	last := len(a.blocks) - 1
	if last < 0 || n > cap(a.blocks[last])-len(a.blocks[last]) {
		var block []byte
		switch {
		case last < 0 && n <= firstBlockBytes:
			block = *firstBlocks.Get().(*[]byte)
		case n <= blockBytes/4:
			block = *laterBlocks.Get().(*[]byte)
		default:
			block = make([]byte, 0, n)
		}
		a.blocks, a.size, last = append(a.blocks, block), a.size+int64(cap(block)), last+1
	}
	start := len(a.blocks[last])
	a.blocks[last] = a.blocks[last][:start+n]
	return a.blocks[last][start:]
}

func (a *arena) reset() {
	for _, block := range a.blocks {
		switch cap(block) {
		case firstBlockBytes:
			firstBlocks.Put(new(block[:0]))
		case blockBytes:
			laterBlocks.Put(new(block[:0]))
		}
	}
	clear(a.blocks)
	a.blocks, a.size = a.blocks[:0], 0
}
