package store

import (
	"context"
	"errors"
	"fmt"
)

// Checked is a store that does not pass lost records off as absent. Before it says that a key is
// absent, or gives a page of keys, it makes sure that the collection still has its label.
type Checked struct {
	Store
	// Expected gives a collection's generation, or 0 if it has none yet.
	Expected func(collection string) uint64
}

// Get implements Store.
func (g Checked) Get(ctx context.Context, collection, key string, asOf uint64) (Record, error) {
	record, err := g.Store.Get(ctx, collection, key, asOf)
	if errors.Is(err, ErrNotFound) {
		if lost := g.check(ctx, collection); lost != nil {
			return record, lost
		}
	}
	return record, err
}

// Scan implements Store.
func (g Checked) Scan(ctx context.Context, collection string, scan Scan) ([]Record, error) {
	page, err := g.Store.Scan(ctx, collection, scan)
	if err == nil {
		err = g.check(ctx, collection)
	}
	if err != nil {
		return nil, err
	}
	return page, nil
}

func (g Checked) check(ctx context.Context, collection string) error {
	expected := g.Expected(collection)
	if expected == 0 {
		return nil
	}
	found, err := g.Label(ctx, collection)
	if err == nil && found != expected {
		err = fmt.Errorf("the store has lost records of %s, which will be built again; try again shortly, and see `dossier status`", collection)
	}
	return err
}
