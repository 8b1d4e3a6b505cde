// Package store keeps every version of every document, in Pebble or in HBase.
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
	// Put writes the records, each whole or not at all, and returns when they
	// are durable. Writing a key and stamp again must give the same record.
	Put(ctx context.Context, collection string, records []Record) error
	Get(ctx context.Context, collection, key string, asOf uint64) (Record, error)
	// Scan returns the next records in byte order of their keys, removed ones
	// included. It returns none only at the end.
	Scan(ctx context.Context, collection string, scan Scan) ([]Record, error)
	// Forget removes, for each record, the versions of its key with lower stamps. One written later may or may not stay.
	Forget(ctx context.Context, collection string, kept []Record) error
	// SetLabel gives a collection a number that it loses along with any of its records: when its
	// table is dropped or truncated, or a damaged part is cut out. Mark reads it, and is 0 without one.
	SetLabel(ctx context.Context, collection string, mark uint64) error
	Label(ctx context.Context, collection string) (uint64, error)
	// Mend cuts out the damage that reads have met, and counts the files that had it. If it is thorough, it first reads every file.
	// HBase looks after its own files, so there it does nothing.
	Mend(ctx context.Context, thorough bool) (mended int, err error)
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

func (s Scan) Most() int { return min(cmp.Or(s.Limit, pageRecords), pageRecords) }

// A page ends at this many records, or soon after this many bytes.
const (
	pageRecords = 1000
	PageBytes   = 8 << 20
)
