package memory

import "sync"

// Budget is the part of a node's memory for what sorts and writers hold.
type Budget struct {
	mu          sync.Mutex
	limit, used int64
	shares      map[*Share]int64
}

// NewBudget has that many bytes to give.
func NewBudget(limit int64) *Budget { return &Budget{limit: limit, shares: map[*Share]int64{}} }

// Used is how much of it the shares hold.
func (b *Budget) Used() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.used
}

// Share is one holder's part of a budget. It is for one goroutine.
type Share struct {
	budget *Budget
	owner  any
	held   int64
}

// NewShare starts empty. The owner is what ReleaseAll knows it by.
func (b *Budget) NewShare(owner any) *Share { return &Share{budget: b, owner: owner} }

// leastShare is never refused, or spills and files could shrink to nothing.
const leastShare = 4 * BlockBytes

// Cover reports whether the holder may have that many bytes in all. The first half of the budget
// goes to whoever asks. The second is split evenly, so that a holder who came early cannot starve the others.
func (s *Share) Cover(bytes int64) bool {
	if bytes <= max(s.held, leastShare) {
		return true
	}
	b, want := s.budget, bytes+BlockBytes
	b.mu.Lock()
	defer b.mu.Unlock()
	used := b.used - s.held + want
	if used > b.limit || (used > b.limit/2 && want > b.limit/2/int64(len(b.shares)+1)) {
		return false
	}
	b.used = used
	b.shares[s], s.held = want, want
	return true
}

// Release gives back all that the share holds. It can be used again.
func (s *Share) Release() {
	if s.held > 0 {
		s.held = 0
		s.budget.reclaim(func(other *Share) bool { return other == s })
	}
}

// ReleaseAll gives back what an owner's shares hold, when that owner has ended.
func (b *Budget) ReleaseAll(owner any) {
	b.reclaim(func(s *Share) bool { return s.owner == owner })
}

func (b *Budget) reclaim(from func(*Share) bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for s, held := range b.shares {
		if from(s) {
			b.used -= held
			delete(b.shares, s)
		}
	}
}
