package store

import (
	"context"
	"errors"
	"fmt"
)

// Guarded is a store whose silence can be believed. Before it says that a key is
// absent, or gives a page of keys, it makes sure that the collection still has its mark.
type Guarded struct {
	Store
	// Expected gives a collection's mark, or 0 if it has none yet.
	Expected func(collection string) uint64
}

// Get implements Store.
func (m Guarded) Get(ctx context.Context, collection, key string, asOf uint64) (Record, error) {
	record, err := m.Store.Get(ctx, collection, key, asOf)
	if errors.Is(err, ErrNotFound) {
		if lost := m.check(ctx, collection); lost != nil {
			return record, lost
		}
	}
	return record, err
}

// Scan implements Store.
func (m Guarded) Scan(ctx context.Context, collection string, scan Scan) ([]Record, error) {
	page, err := m.Store.Scan(ctx, collection, scan)
	if err == nil {
		err = m.check(ctx, collection)
	}
	if err != nil {
		return nil, err
	}
	return page, nil
}

func (m Guarded) check(ctx context.Context, collection string) error {
	expected := m.Expected(collection)
	if expected == 0 {
		return nil
	}
	found, err := m.Label(ctx, collection)
	if err == nil && found != expected {
		err = fmt.Errorf("the store has lost records of %s, which will be built again; try again shortly, and see `dossier status`", collection)
	}
	return err
}
