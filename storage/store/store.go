// Package store is the interface to the versions of documents that lookups read, and the memory budget for those reads.
// The back ends are embedded (Pebble) and hbase, and storetest has the contract that both must meet.
//
// Invariants:
//   - The highest stamp wins, in whatever order versions are written. So a write may be repeated, and a late writer loses.
//   - A removal is a record like any other. Only Forget deletes versions, apart from the repair of damage.
//   - A failure is never reported as ErrNotFound. Through Checked, neither is a record that the store has lost with its label.
package store

import (
	"cmp"
	"context"
	"errors"
	"math"
)

// Latest, as an asOf, reads the newest version.
const Latest = math.MaxInt64 - 1

// ErrNotFound says that the key had no version at that time. A failure is never reported as this.
var ErrNotFound = errors.New("no such key")

// Store holds versioned records in named collections, one for each document of
// the model. A read returns the version with the highest stamp up to asOf, in
// whatever order the versions were written. Its methods are safe for concurrent use.
type Store interface {
	// Prepare makes a collection ready for Put. It may be repeated.
	Prepare(ctx context.Context, collection string) error
	// Split has a prepared collection spread over servers, with a new region at each of the keys, which are in order. It may be repeated.
	// It is meant for a collection that is about to get its first records, and changes nothing that a read shows.
	Split(ctx context.Context, collection string, keys []string) error
	// Put writes the records, each whole or not at all, and returns when they
	// are durable. Writing a key and stamp again must give the same record, or one from Record.Rewritten, which then takes its place.
	Put(ctx context.Context, collection string, records []Record) error
	// Get returns the key's version as of a stamp, which may be a removal, or ErrNotFound.
	Get(ctx context.Context, collection, key string, asOf uint64) (Record, error)
	// Scan returns the next records in byte order of their keys, removed ones
	// included. It returns none only at the end.
	Scan(ctx context.Context, collection string, scan Scan) ([]Record, error)
	// Forget removes, for each record, the versions of its key with lower stamps. One written later may or may not stay.
	Forget(ctx context.Context, collection string, oldestKept []Record) error
	// Purge returns once the store's files have nothing of the versions that these collections have forgotten or rewritten.
	// It says what the back end keeps for a while outside those files, if anything.
	Purge(ctx context.Context, collections []string) (left string, _ error)

	// SetLabel stores a collection's generation with it. The label is lost along with any of the collection's
	// records: when its table is dropped or truncated, or a damaged part is removed.
	SetLabel(ctx context.Context, collection string, label uint64) error
	// Label reads that number back. It is 0 for a collection without one.
	Label(ctx context.Context, collection string) (uint64, error)
	// Repair removes the damage that reads have met, and counts the files that had it. If it is thorough, it first reads every file.
	// HBase looks after its own files, so there it does nothing.
	Repair(ctx context.Context, thorough bool) (mended int, err error)
	// Diagnose looks for the cause of a failure, and gives it with its remedy. It returns nil if it finds none.
	Diagnose(ctx context.Context) error
	Close() error
}

// Scan says where a page starts and what it holds.
type Scan struct {
	After    string // keys are never empty, so "" is the start
	AsOf     uint64
	NoBodies bool
	// Limit, if set, ends the page sooner.
	Limit int
}

// Most is the largest number of records that the page may have.
func (s Scan) Most() int { return min(cmp.Or(s.Limit, pageRecords), pageRecords) }

// A page ends at this many records, or soon after this many bytes.
const (
	pageRecords = 1000
	PageBytes   = 8 << 20
)
