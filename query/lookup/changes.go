package lookup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"dossier/model"
	"dossier/model/access"
	"dossier/model/tuple"
	"dossier/model/value"
	"dossier/query/search"
	"dossier/storage/store"
)

// Position is how far the changes to the documents of one name have been read.
type Position struct {
	// All changes up to Stamp are read, or while Copying, the documents as of then are being.
	Stamp   uint64 `json:"stamp"`
	Copying bool   `json:"copying,omitempty"`
	// After is the last key of the copy, which may be PII. Otherwise it is the list of keys in hand, of which Index are read.
	After  string `json:"after,omitempty"`
	Number int    `json:"index,omitempty"`
}

// Feed is the stamps between which the store has all changes.
type Feed struct {
	Forgotten, Written uint64
	// Under, if set, is an earlier model by which conditions go. They see its columns that are no longer declared, which a Body never shows.
	Under *model.Model
}

// Start is the place for a new reader, with a copy of all documents first or without.
func (f Feed) Start(copying bool) Position {
	return Position{Stamp: max(f.Forgotten, f.Written), Copying: copying}
}

// Changed is a document's new version, as one caller sees it.
type Changed struct {
	Key string
	At  time.Time
	// Body is nil if there is no document, and Refusal then says why, unless it is removed. Before is nil in a copy.
	Body, Before []byte
	Unservable   error
	// Now and Last are Body and Before for conditions. Last looks past versions that had rows and no document.
	Now, Last []byte
	// Next is the place after it.
	Next Position
}

// AppendJSON writes it as the feed and the replicas give it. More is further members, after a comma.
func (c *Changed) AppendJSON(dst []byte, name string, more []byte) []byte {
	dst = value.AppendString(append(value.AppendString(append(dst, `{"name":`...), name), `,"key":`...), c.Key)
	dst = c.At.AppendFormat(append(dst, `,"at":"`...), "2006-01-02T15:04:05.000Z")
	dst = fmt.Appendf(dst, `","removed":%t`, c.Body == nil)
	if c.Body != nil {
		dst = append(append(dst, `,"document":`...), c.Body...)
	}
	if c.Unservable != nil {
		dst = value.AppendString(append(dst, `,"error":`...), c.Unservable.Error())
	}
	return append(append(dst, more...), '}')
}

// Changes gives the next, each key at most once, and the place after them. They may be none before the end, which is when that place is the same.
func (s *Service) Changes(ctx context.Context, r Request, feed Feed, at Position, limit int) ([]Changed, Position, error) {
	d, _, err := s.Admit(r)
	switch {
	case err != nil:
		return nil, at, err
	case at.Stamp < feed.Forgotten:
		return nil, at, refuse(Expired, "the changes to document %s since then are gone, by --retention or with a lost store; start again with a copy", d.Name)
	case !r.Built || at.Stamp > feed.Written:
		return nil, at, nil
	case at.Copying:
		return s.copy(ctx, r, d, at, limit)
	}
	listed, next, err := s.listed(ctx, r, d, feed, at, limit)
	if err != nil {
		return nil, at, err
	}
	changes, complete, err := s.compareAll(ctx, r, feed, d, listed)
	if err != nil {
		return nil, at, err
	} else if !complete {
		next = changes[len(changes)-1].Next
	}
	return changes, next, nil
}

func (s *Service) copy(ctx context.Context, r Request, d *model.Document, at Position, limit int) (changes []Changed, _ Position, _ error) {
	records, err := s.store(r).Scan(ctx, d.Name, store.Scan{After: at.After, AsOf: at.Stamp, Limit: limit})
	if err != nil {
		return nil, at, err
	} else if len(records) == 0 {
		return nil, Position{Stamp: at.Stamp}, nil
	}
	for _, record := range records {
		at.After = record.Key
		if !r.mayKnowKey(record) {
			continue
		}
		shown, err := s.present(r, d, record, nil)
		if isFailure(err) {
			return nil, at, err
		} else if !isNotFound(err) {
			changes = append(changes, Changed{Key: record.Key, At: time.UnixMilli(int64(record.Stamp)).UTC(), Body: shown.Body, Now: shown.Body, Unservable: err, Next: at})
			r.give(Document{hasPII: shown.hasPII})
		}
	}
	return changes, at, nil
}

// listed gives the keys that builds have written, and ends before one that it has already.
func (s *Service) listed(ctx context.Context, r Request, d *model.Document, feed Feed, at Position, limit int) (listed []Changed, _ Position, _ error) {
	if at.Stamp == feed.Written {
		return nil, at, nil
	}
	scan, seen := store.Scan{After: search.ChangesFrom(at.Stamp + 1), AsOf: store.Latest, Limit: 4}, map[string]bool{}
	if at.After != "" {
		scan.After = at.After[:len(at.After)-1]
	}
	for ; ; scan.Limit *= 4 {
		lists, err := s.store(r).Scan(ctx, search.Changes(d.Name), scan)
		if err != nil {
			return nil, at, err
		}
		for _, list := range lists {
			if list.Stamp > feed.Written {
				lists = nil
				break
			}
			if !list.Intact() {
				return nil, at, refuse(Expired, "a list of the changes to document %s fails its checksum; start again with a copy", d.Name)
			} else if list.Key > at.After {
				at = Position{Stamp: list.Stamp - 1, After: list.Key}
			}
			keys := tuple.Fields(nil).Split(list.Body)
			for list.Key == at.After && at.Number < len(keys) {
				key := string(keys[at.Number].Text())
				if seen[key] || len(listed) == limit {
					return listed, at, nil
				}
				at.Number++
				listed, seen[key] = append(listed, Changed{Key: key, At: time.UnixMilli(int64(list.Stamp)).UTC(), Next: at}), true
			}
		}
		if len(lists) == 0 {
			return listed, Position{Stamp: feed.Written}, nil
		}
		scan.After, scan.Limit = lists[len(lists)-1].Key, min(scan.Limit, 64)
	}
}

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
	if errors.As(err, new(*Unservable)) {
		return false, nil
	}
	return true, err
}

// compare fills a change in, and reports whether the caller can tell it from the version before.
func (s *Service) compare(ctx context.Context, r Request, d *model.Document, c *Changed) (bool, error) {
	var sides [2]Document
	var refusals [2]error
	for i := range sides {
		sides[i], refusals[i] = s.read(ctx, r, d, c.Key, uint64(c.At.UnixMilli())-uint64(i), nil)
		if err := refusals[i]; isNotFound(err) {
			refusals[i] = nil
		} else if isFailure(err) {
			return false, err
		}
	}
	c.Body, c.Before, c.Unservable = sides[0].Body, sides[1].Body, refusals[0]
	if bytes.Equal(c.Body, c.Before) && (refusals[0] == nil) == (refusals[1] == nil) {
		return false, nil
	}
	r.give(Document{hasPII: sides[0].hasPII})
	var err error
	c.Now, c.Last = c.Body, c.Before
	if c.Body != nil && c.Before == nil && sides[1].Modified.UnixMilli() > 0 {
		c.Last, err = s.lastBody(ctx, r, d, c.Key, uint64(c.At.UnixMilli())-1)
	}
	return true, err
}

// lastBody goes by the store's own states, since a role with row filters sees any fault as a removal.
func (s *Service) lastBody(ctx context.Context, r Request, d *model.Document, key string, asOf uint64) ([]byte, error) {
	for {
		record, err := s.store(r).Get(ctx, d.Name, key, asOf)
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
		if errors.As(err, new(*Unservable)) {
			err = nil
		}
		return shown.Body, err
	}
}
