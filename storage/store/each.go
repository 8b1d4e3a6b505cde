package store

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"
)

const getsAtOnce = 16

// BatchReader is a store in which one request for many keys costs less than one for each.
type BatchReader interface {
	// GetEach is the function of that name.
	GetEach(ctx context.Context, collection string, keys []string, asOf uint64, visit func(int, Record)) error
}

// GetEach visits, side by side, each key's index and its version as of a stamp. A key that has none gets a removal without a stamp.
// A body may be used only during its visit.
func GetEach(ctx context.Context, s Store, collection string, keys []string, asOf uint64, visit func(int, Record)) error {
	if batches, ok := s.(BatchReader); ok {
		return batches.GetEach(ctx, collection, keys, asOf, visit)
	}
	gets, ctx := errgroup.WithContext(ctx)
	gets.SetLimit(getsAtOnce)
	for i, key := range keys {
		gets.Go(func() error {
			stored, err := s.Get(ctx, collection, key, asOf)
			if errors.Is(err, ErrNotFound) {
				stored, err = Record{Key: key, State: Removed}, nil
			}
			if err == nil {
				visit(i, stored)
			}
			stored.Release()
			return err
		})
	}
	return gets.Wait()
}
