// Package memory bounds what a node's sorts and writers hold together, and pools their buffers.
//
// Each holder has a Share of the node's Budget, and asks Cover as it grows. Nobody waits for memory:
// a holder that is refused spills or finishes its file, releases its share, and goes on.
//
// Invariants:
//   - Used never exceeds the limit. The first megabyte of a holder is never refused, and is counted only once it asks for more.
//   - Bytes from an Arena stay where they are until its Reset, and must not be used after it.
package memory

import "sync"

// Budget is the part of a node's memory for what sorts and writers hold.
type Budget struct {
	mu          sync.Mutex
	limit, used int64
	shares      map[*Share]int64
}

// NewBudget makes a budget of so many bytes.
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

// NewShare makes an empty share. ReleaseAll finds it by its owner, which must be comparable.
func (b *Budget) NewShare(owner any) *Share { return &Share{budget: b, owner: owner} }

// leastShare is never refused, or spills and files could shrink to nothing.
const leastShare = 4 * BlockBytes

// Cover reports whether the holder may have that many bytes in all. The first half of the budget
// goes to whoever asks. The second is split evenly, so that a holder who came early cannot starve the others.
func (s *Share) Cover(bytes int64) bool {
	if bytes <= max(s.held, leastShare) {
		return true
	}
	b := s.budget
	want := bytes + BlockBytes // a block ahead, so that most calls take no lock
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
