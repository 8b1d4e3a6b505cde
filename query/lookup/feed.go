package lookup

import (
	"context"
	"fmt"
	"time"

	"dossier/model"
	"dossier/model/tuple"
	"dossier/model/value"
	"dossier/query/search"
	"dossier/storage/store"
)

// Each build stores lists of the keys that it has written, under its stamp. The feed is worked out from those, for each caller:
//
//  1. A new reader may first take a copy: all documents as of one stamp, in key order.
//  2. A page then takes keys from the lists after the reader's stamp, in order. It ends before a key that it has already.
//  3. Each key's document is read as of its list's stamp, and as of just before, both as the caller sees them.
//  4. The key is a change only if the two differ. So a change to a masked value, or to another's row, is not in the caller's feed.
//
// For example, build 10 writes P1 and P2, and build 20 writes P1. From stamp 9, one page has P1 and P2 as of 10, and the next has P1 as of 20.

// FeedPosition is how far a reader has come in one document's feed.
type FeedPosition struct {
	// All changes up to Stamp have been read. While Copying, it is the stamp as of which the documents are copied.
	Stamp   uint64 `json:"stamp"`
	Copying bool   `json:"copying,omitempty"`
	// While Copying, After is the last document key that was read, which may be PII.
	// Otherwise it names the list of keys that is being read, and Offset counts the keys that have been read from it.
	After  string `json:"after,omitempty"`
	Offset int    `json:"index,omitempty"`
}

// Feed says which changes can be read.
type Feed struct {
	// The store has all changes after the stamp Forgotten, up to Written.
	Forgotten, Written uint64
	// Under, if set, is an earlier model whose conditions a replica goes by. Changed.Now and Last then show columns that are no longer declared.
	Under *model.Model
}

// Start is the position of a new reader, with a copy of all documents first or without.
func (f Feed) Start(copying bool) FeedPosition {
	return FeedPosition{Stamp: max(f.Forgotten, f.Written), Copying: copying}
}

// Changed is a document's new version, as one caller sees it.
type Changed struct {
	Key string
	At  time.Time
	// Body is nil if there is no document, and Unservable then says why, unless it is removed. Before is nil in a copy.
	Body, Before []byte
	Unservable   error
	// Now and Last are what a replica's conditions test in place of Body and Before. Last skips versions that were a conflict or too large.
	Now, Last []byte
	// Next is the position after this change.
	Next FeedPosition
}

// AppendJSON writes it as the feed and the replicas give it. More is further members, after a comma.
func (c *Changed) AppendJSON(dst []byte, name string, more []byte) []byte {
	dst = value.AppendString(append(dst, `{"name":`...), name)
	dst = value.AppendString(append(dst, `,"key":`...), c.Key)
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

// Changes gives the next page, with each key at most once, and the position after it.
// A page may be empty before the end. The reader has reached the end when the position does not move.
func (s *Service) Changes(ctx context.Context, r Request, feed Feed, at FeedPosition, limit int) ([]Changed, FeedPosition, error) {
	d, _, err := s.Admit(r)
	switch {
	case err != nil:
		return nil, at, err
	case at.Stamp < feed.Forgotten:
		return nil, at, refuse(Expired, "the changes to document %s since then are gone, by --retention or with a lost store; start again with a copy", d.Name)
	case !r.Built || at.Stamp > feed.Written:
		return nil, at, nil
	case at.Copying:
		return s.copyPage(ctx, r, d, at, limit)
	}
	listed, next, err := s.listKeys(ctx, r, d, feed, at, limit)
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

// copyPage is step 1.
func (s *Service) copyPage(ctx context.Context, r Request, d *model.Document, at FeedPosition, limit int) (changes []Changed, _ FeedPosition, _ error) {
	records, err := s.guardedStore(r).Scan(ctx, d.Name, store.Scan{After: at.After, AsOf: at.Stamp, Limit: limit})
	if err != nil {
		return nil, at, err
	} else if len(records) == 0 {
		return nil, FeedPosition{Stamp: at.Stamp}, nil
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
			modified := time.UnixMilli(int64(record.Stamp)).UTC()
			changes = append(changes, Changed{Key: record.Key, At: modified, Body: shown.Body, Now: shown.Body, Unservable: err, Next: at})
			if err := r.auditPII(Document{hasPII: shown.hasPII}); err != nil {
				return nil, at, err
			}
		}
	}
	return changes, at, nil
}

// listKeys is step 2. Its changes have only Key, At and Next.
func (s *Service) listKeys(
	ctx context.Context,
	r Request,
	d *model.Document,
	feed Feed,
	at FeedPosition,
	limit int,
) (listed []Changed, _ FeedPosition, _ error) {
	if at.Stamp == feed.Written {
		return nil, at, nil
	}
	scan, seen := store.Scan{After: search.ChangesFrom(at.Stamp + 1), AsOf: store.Latest, Limit: 4}, map[string]bool{}
	if at.After != "" {
		scan.After = at.After[:len(at.After)-1] // just before that list, so that the scan includes it
	}
	for ; ; scan.Limit *= 4 {
		lists, err := s.guardedStore(r).Scan(ctx, search.Changes(d.Name), scan)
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
				at = FeedPosition{Stamp: list.Stamp - 1, After: list.Key}
			}
			keys := tuple.Fields(nil).Split(list.Body)
			for list.Key == at.After && at.Offset < len(keys) {
				key := string(keys[at.Offset].Text())
				if seen[key] || len(listed) == limit {
					return listed, at, nil
				}
				at.Offset++
				seen[key] = true
				listed = append(listed, Changed{Key: key, At: time.UnixMilli(int64(list.Stamp)).UTC(), Next: at})
			}
		}
		if len(lists) == 0 {
			return listed, FeedPosition{Stamp: feed.Written}, nil
		}
		scan.After = lists[len(lists)-1].Key
		scan.Limit = min(scan.Limit, 64)
	}
}
