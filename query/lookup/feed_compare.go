package lookup

import (
	"bytes"
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"dossier/model"
	"dossier/model/access"
	"dossier/storage/store"
)

const (
	changedBytes = 8 << 20
	getsAtOnce   = 16
)

// compareAll is steps 3 and 4 of the feed: it fills in the listed changes, and keeps those that the caller can tell from the version before.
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
			some[i] = Changed{} // lets go of the bodies of a change that is dropped
			if differs[i] {
				changes = append(changes, change)
				size += len(change.Body) + max(len(change.Before), len(change.Last))
			}
			if size >= changedBytes {
				return changes, i == len(some)-1 && len(listed) == 0, nil
			}
		}
		claim.Retain(before + size)
	}
	return changes, true, nil
}

// compareUnder is compare, but by an earlier model if there is one. See Feed.Under. The Body is always as today's model shows it.
func (s *Service) compareUnder(ctx context.Context, r Request, under *model.Model, d *model.Document, c *Changed) (bool, error) {
	if under == nil {
		return s.compare(ctx, r, d, c)
	}
	then := r
	then.Rules = &Rules{Visibility: access.Visibility{Active: under, Proposed: r.Rules.Active}, Version: r.Rules.Version}
	if differs, err := s.compare(ctx, then, d, c); !differs || err != nil {
		return false, err
	}
	c.Before, c.Unservable = nil, nil
	shown, err := s.read(ctx, r, d, c.Key, uint64(c.At.UnixMilli()), nil)
	c.Body = shown.Body
	if errors.As(err, new(*UnservableError)) {
		return false, nil
	}
	return true, err
}

// compare fills a change in, and reports whether the caller can tell it from the version before.
func (s *Service) compare(ctx context.Context, r Request, d *model.Document, c *Changed) (bool, error) {
	var sides [2]Document // the change's version, and the one before
	var reasons [2]error
	for i := range sides {
		sides[i], reasons[i] = s.read(ctx, r, d, c.Key, uint64(c.At.UnixMilli())-uint64(i), nil)
		if err := reasons[i]; isNotFound(err) {
			reasons[i] = nil
		} else if isFailure(err) {
			return false, err
		}
	}
	c.Body, c.Before, c.Unservable = sides[0].Body, sides[1].Body, reasons[0]
	// The reader may have got the version before while that still had someone who has been erased.
	if sides[1].wasErased {
		c.Before = nil
	} else if bytes.Equal(c.Body, c.Before) && (reasons[0] == nil) == (reasons[1] == nil) {
		return false, nil
	}
	err := r.auditPII(Document{hasPII: sides[0].hasPII || sides[1].hasPII})
	if err != nil {
		return false, err
	}
	c.Now, c.Last = c.Body, c.Before
	if c.Body != nil && c.Before == nil && sides[1].Modified.UnixMilli() > 0 {
		c.Last, err = s.lastBody(ctx, r, d, c.Key, uint64(c.At.UnixMilli())-1)
	}
	return true, err
}

// lastBody gives the latest version up to asOf that was neither a conflict nor too large.
// It looks at the stored states itself, because read shows both as a removal to a role with row filters.
func (s *Service) lastBody(ctx context.Context, r Request, d *model.Document, key string, asOf uint64) ([]byte, error) {
	for {
		record, err := s.guardedStore(r).Get(ctx, d.Name, key, asOf)
		if errors.Is(err, store.ErrNotFound) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		record.Release()
		if record.State == store.Conflict || record.State == store.TooLarge {
			asOf = record.Stamp - 1
			continue
		}
		shown, err := s.read(ctx, r, d, key, asOf, nil)
		if errors.As(err, new(*UnservableError)) {
			err = nil
		}
		return shown.Body, err
	}
}
