package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/dustin/go-humanize"
)

const (
	// FreeBytes is how much a request may read without a share of the budget. Its connection's buffers are as large.
	FreeBytes = 64 << 10
	// A document is in memory up to this many times on its way to an answer: as stored, as its caller may see it, and in the answer.
	copies = 3
)

// Claim is one request's share of a Budget. It travels in the context, and the stores ask it before they unpack a body.
// A read without one is not counted. Reads may use it side by side, but not while it is lowered.
type Claim struct {
	budget *Budget
	// held is written under the budget's lock.
	held atomic.Int64

	mu   sync.Mutex
	read int // bytes of the bodies that are in use
}

type (
	claimKey   struct{}
	largestKey struct{}
)

// Claim gives a context whose reads draw on the budget, until the claim is released.
func (b *Budget) Claim(ctx context.Context) (context.Context, *Claim) {
	c := &Claim{budget: b}
	return context.WithValue(ctx, claimKey{}, c), c
}

// ClaimOf returns the context's claim, or nil. Read and Retain may be called on nil.
func ClaimOf(ctx context.Context) *Claim {
	c, _ := ctx.Value(claimKey{}).(*Claim)
	return c
}

// Read is how many bytes of bodies the claim stands for.
func (c *Claim) Read() int {
	if c == nil {
		return 0
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.read
}

// Retain says that of all the bodies read, only so many bytes are still in use.
func (c *Claim) Retain(bytes int) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.read = min(c.read, bytes)
	c.budget.shrink(c, roomFor(c.read))
}

// RetainAnswer says that reading is over, and that all that is left is an answer of so many bytes.
func (c *Claim) RetainAnswer(bytes int) { c.budget.shrink(c, int64(bytes)) }

// Release gives all room back. It may be repeated.
func (c *Claim) Release() { c.RetainAnswer(0) }

func roomFor(bodyBytes int) int64 {
	if bodyBytes <= FreeBytes {
		return 0
	}
	return copies * int64(bodyBytes)
}

// ErrTooLargeForBatch is the answer to a read of a body that is larger than InBatch allows.
var ErrTooLargeForBatch = errors.New("the document is too large to be read beside others")

// InBatch gives a context for reads that run side by side. The overdrawn claim has no limit, so such reads need one of their own.
func InBatch(ctx context.Context, largestBody int) context.Context {
	return context.WithValue(ctx, largestKey{}, largestBody)
}

// NoRoomError says that other reads hold the memory that a body needs. Nothing is wrong with the store.
type NoRoomError struct{ Bytes int }

func (e *NoRoomError) Error() string {
	return fmt.Sprintf("the node has no memory free to read %s, since other large answers are being made or wait for slow clients; "+
		"try again, ask for fewer at once, or raise --memory", humanize.IBytes(uint64(e.Bytes)))
}

// Admit is what a store calls once it knows a body's size. It never waits, since the store has the packed body in memory by then.
func Admit(ctx context.Context, bodyBytes int) error {
	if bodyBytes > FreeBytes {
		if largest, inBatch := ctx.Value(largestKey{}).(int); inBatch && bodyBytes > largest {
			return ErrTooLargeForBatch
		}
	}
	c := ClaimOf(ctx)
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if room := roomFor(c.read + bodyBytes); room > 0 && !c.budget.grow(c, room) {
		return &NoRoomError{bodyBytes}
	}
	c.read += bodyBytes
	return nil
}

// EndsPage reports whether a scan should drop this error and return the records that it has.
// The caller can then release those before its next scan waits for room.
func EndsPage(err error, page []Record) bool {
	_, noRoom := errors.AsType[*NoRoomError](err)
	return noRoom && len(page) > 0
}

// WaitingForRoom makes a store's reads wait for room in their claim's budget, and then start again.
func WaitingForRoom(s Store) Store { return waitingStore{s} }

type waitingStore struct{ Store }

func (s waitingStore) Get(ctx context.Context, collection, key string, asOf uint64) (Record, error) {
	for {
		record, err := s.Store.Get(ctx, collection, key, asOf)
		if !gotRoomAfter(ctx, err) {
			return record, err
		}
	}
}

func (s waitingStore) Scan(ctx context.Context, collection string, scan Scan) ([]Record, error) {
	for {
		page, err := s.Store.Scan(ctx, collection, scan)
		if !gotRoomAfter(ctx, err) {
			return page, err
		}
	}
}

// gotRoomAfter waits if the error is a lack of room, and reports whether there is room now.
func gotRoomAfter(ctx context.Context, err error) bool {
	lack, noRoom := errors.AsType[*NoRoomError](err)
	if !noRoom {
		return false
	}
	c := ClaimOf(ctx)
	return c.budget.await(ctx, c, roomFor(c.Read()+lack.Bytes))
}
