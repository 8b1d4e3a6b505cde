package storetest

import (
	"errors"
	"strings"

	"dossier/storage/store"
)

// budgetedReads has bodies on both sides of the size from which HBase keeps them in pieces.
func budgetedReads(s *subject) {
	records := []store.Record{live("a", 1, "small"), live("b", 1, strings.Repeat("b", 2<<20)), live("c", 1, strings.Repeat("c", 9<<20))}
	s.put(records...)
	budget := store.NewBudget(1<<20, 0)
	first, overdrawn := budget.Claim(s.Context())
	_, err := s.store.Get(first, s.collection, "c", store.Latest)
	s.must(err)

	ctx, claim := budget.Claim(s.Context())
	page, err := s.store.Scan(ctx, s.collection, store.Scan{AsOf: store.Latest})
	if err != nil || len(page) != 1 || !same(page[0], records[0]) {
		s.Fatalf("a scan without room gave %d records, want the small one: %v", len(page), err)
	}
	for i, large := range records[1:] {
		_, getErr := s.store.Get(ctx, s.collection, large.Key, store.Latest)
		_, scanErr := s.store.Scan(ctx, s.collection, store.Scan{After: records[i].Key, AsOf: store.Latest})
		if !errors.As(getErr, new(*store.NoRoomError)) || !errors.As(scanErr, new(*store.NoRoomError)) {
			s.Fatalf("reads of %s without room gave %v, and %v", large.Key, getErr, scanErr)
		}
	}

	overdrawn.Release()
	claim.Retain(0)
	got, err := s.store.Get(ctx, s.collection, "c", store.Latest)
	if err != nil || !same(got, records[2]) || claim.Read() != got.Size {
		s.Fatalf("a read with room gave %d bytes, and claimed %d: %v", len(got.Body), claim.Read(), err)
	}
}
