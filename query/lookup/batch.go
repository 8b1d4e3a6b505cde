package lookup

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"dossier/model"
	"dossier/storage/store"
)

const (
	changedBytes = 8 << 20
	getsAtOnce   = 16
)

// compareAll fills in the listed changes, and keeps those that the caller can tell from the version before.
// It stops soon after changedBytes, and then says that it is not complete.
func (s *Service) compareAll(ctx context.Context, r Request, feed Feed, d *model.Document, listed []Changed) (_ []Changed, complete bool, _ error) {
	var changes []Changed
	claim, size := store.ClaimOf(ctx), 0
	before := claim.Read()
	// Small documents are read side by side, and large ones one by one, so that a page holds at most one of those.
	inBatch := store.InBatch(ctx, changedBytes/getsAtOnce/2)
	for len(listed) > 0 {
		some := listed[:min(len(listed), getsAtOnce)]
		listed = listed[len(some):]
		gets, differs, large := errgroup.Group{}, make([]bool, len(some)), make([]bool, len(some))
		for i := range some {
			gets.Go(func() (err error) {
				change := some[i]
				differs[i], err = s.compareUnder(inBatch, r, feed.Under, d, &change)
				if errors.Is(err, store.ErrTooLargeForBatch) {
					large[i] = true
					return nil
				}
				some[i] = change
				return err
			})
		}
		if err := gets.Wait(); err != nil {
			return nil, false, err
		}
		for i, change := range some {
			if large[i] {
				var err error
				if differs[i], err = s.compareUnder(ctx, r, feed.Under, d, &change); err != nil {
					return nil, false, err
				}
			}
			some[i] = Changed{}
			if differs[i] {
				changes, size = append(changes, change), size+len(change.Body)+max(len(change.Before), len(change.Last))
			}
			if size >= changedBytes {
				return changes, i == len(some)-1 && len(listed) == 0, nil
			}
		}
		claim.Retain(before + size)
	}
	return changes, true, nil
}
