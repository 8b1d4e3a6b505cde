package store

import (
	"context"
	"slices"
	"sync"
	"time"
)

// Budget bounds the memory that reads of documents hold together. Each request has a Claim on it, which grows as the request reads.
//
//  1. Claims share a pool. Large ones may fill only three quarters of it, so they leave room for small ones.
//  2. One claim at a time may overdraw: it leaves the pool, and grows without waiting. So a document larger than the pool
//     can be read, and claims that each hold some room and need more cannot all wait for each other.
//  3. A claim that can do neither waits. Waiters are served in order, but one that fits passes one that does not.
//
// The bound is therefore the pool and one request.
type Budget struct {
	size     int64
	patience time.Duration

	mu        sync.Mutex
	used      int64 // by all claims but the overdrawn one
	overdrawn *Claim
	waiters   []*waiter
}

type waiter struct {
	claim   *Claim
	bytes   int64
	granted chan struct{}
}

// NewBudget makes a pool of so many bytes, in which a read waits for room no longer than the patience.
func NewBudget(bytes int64, patience time.Duration) *Budget {
	return &Budget{size: bytes, patience: patience}
}

// fits reports whether the pool has room for a claim of that size, beside what other claims use.
func (b *Budget) fits(bytes, others int64) bool {
	if bytes > b.size/16 {
		return others+bytes <= b.size*3/4
	}
	return others+bytes <= b.size
}

// growLocked raises a claim to at least so many bytes, if it can without waiting.
func (b *Budget) growLocked(c *Claim, bytes int64) bool {
	held := c.held.Load()
	switch {
	case bytes <= held:
		return true
	case b.overdrawn == c:
	case b.fits(bytes, b.used-held):
		b.used += bytes - held
	case b.overdrawn == nil:
		b.overdrawn = c
		b.used -= held
	default:
		return false
	}
	c.held.Store(bytes)
	return true
}

func (b *Budget) grow(c *Claim, bytes int64) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.growLocked(c, bytes)
}

// await is grow for a read that can wait.
func (b *Budget) await(ctx context.Context, c *Claim, bytes int64) bool {
	w := &waiter{c, bytes, make(chan struct{})}
	b.mu.Lock()
	b.waiters = append(b.waiters, w)
	b.grantLocked()
	b.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, b.patience)
	defer cancel()
	select {
	case <-w.granted:
		return true
	case <-ctx.Done():
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.waiters = slices.DeleteFunc(b.waiters, func(other *waiter) bool { return other == w })
	return c.held.Load() >= bytes // it may have been granted meanwhile
}

// shrink lowers a claim to at most so many bytes.
func (b *Budget) shrink(c *Claim, bytes int64) {
	if c.held.Load() <= bytes {
		return // most lookups hold nothing, and take no lock
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.overdrawn != c {
		b.used -= c.held.Load() - bytes
	}
	c.held.Store(bytes)
	b.grantLocked()
}

func (b *Budget) grantLocked() {
	// The overdrawn claim goes back to the pool as soon as it fits, so that a slow client does not keep others from overdrawing.
	if c := b.overdrawn; c != nil && (c.held.Load() == 0 || b.fits(c.held.Load(), b.used)) {
		b.overdrawn = nil
		b.used += c.held.Load()
	}
	b.waiters = slices.DeleteFunc(b.waiters, func(w *waiter) bool {
		granted := b.growLocked(w.claim, w.bytes)
		if granted {
			close(w.granted)
		}
		return granted
	})
}
