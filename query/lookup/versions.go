package lookup

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"dossier/model"
	"dossier/query/search"
	"dossier/storage/store"
)

// A page of versions ends once it lists more changes than this.
const mostChanges = 100_000

// Version is a moment at which a document changed, as one caller sees it.
type Version struct {
	At time.Time
	// Removed says that there was no document from then on.
	Removed bool
	// Changes have only their paths. Their values would keep every version's body in memory.
	Changes    []Change
	Deliveries []uint64
	// Follows, if not zero, is a time at which the version before was served.
	// That one is older than the retention, and is not listed, but can be read as of just before At.
	Follows time.Time
}

// Versions lists a document's versions, newest first, from AsOf back to the retention. It leaves out those that look to the caller like the one before.
// Next, unless it is zero, is the AsOf of the next page.
func (s *Service) Versions(ctx context.Context, r Request, key []string, limit int) (versions []Version, next time.Time, err error) {
	d, asOf, err := s.Admit(r)
	if err != nil {
		return nil, next, err
	}
	stored, err := s.storedKey(d, key)
	if err != nil {
		return nil, next, err
	}
	later, err := s.version(ctx, r, d, stored, asOf)
	changed := 0
	for examined := 0; err == nil && later.Modified.After(s.oldest(r)); examined++ {
		if len(versions) == limit || changed > mostChanges || (examined > mostExamined && len(versions) > 0) {
			return versions, later.Modified, nil
		}
		store.ClaimOf(ctx).Retain(len(later.Body))
		var earlier Document
		earlier, err = s.version(ctx, r, d, stored, uint64(later.Modified.UnixMilli()-1))
		if err == nil && !bytes.Equal(earlier.Body, later.Body) {
			v := Version{At: later.Modified, Removed: later.Body == nil}
			if earlier.Body != nil && later.Body != nil {
				v.Changes = Compare(d, earlier.Body, later.Body)
			}
			for i := range v.Changes {
				v.Changes[i].Keys, v.Changes[i].Before, v.Changes[i].After = nil, nil, nil
			}
			v.Deliveries, err = s.deliveriesBehind(ctx, d, stored, v)
			versions = append(versions, v)
			changed += len(v.Changes)
			if err := cmp.Or(r.auditPII(later), r.auditPII(earlier)); err != nil {
				return nil, next, err
			}
		}
		later = earlier
	}
	if last := len(versions) - 1; last >= 0 && later.Body != nil {
		versions[last].Follows = later.Modified
		if r.Access.Rows != nil { // that time may be of a change to another carrier's row
			versions[last].Follows = s.oldest(r)
		}
	}
	if err == nil && len(versions) == 0 && later.Body == nil && r.AsOf == nil {
		err = r.absent(d)
	}
	return versions, next, err
}

// version is read, but gives a Document without a body where a lookup would answer that there is none to give.
func (s *Service) version(ctx context.Context, r Request, d *model.Document, key string, asOf uint64) (Document, error) {
	shown, err := s.read(ctx, r, d, key, asOf, nil)
	if !isFailure(err) {
		err = nil
	}
	return shown, err
}

// deliveriesBehind lists the deliveries that caused a version. They have changed this document, and a table at, above or below a part
// that the caller sees changed.
func (s *Service) deliveriesBehind(ctx context.Context, d *model.Document, key string, v Version) (ids []uint64, err error) {
	var byTable map[int][]uint64 // a rebuild for a new model has none
	var own []uint64             // nor has a document that all of its build's have changed
	stamp := uint64(v.At.UnixMilli())
	if err := cmp.Or(s.readBuild(ctx, d, search.BuildKey(stamp), &byTable), s.readBuild(ctx, d, search.CausesKey(stamp, key), &own)); err != nil {
		return nil, err
	}
	for _, p := range d.Places {
		if v.Changes == nil || slices.ContainsFunc(v.Changes, func(c Change) bool { return c.touches(strings.TrimPrefix(p.Path, d.Name)) }) {
			ids = append(ids, byTable[p.Table.ID]...)
		}
	}
	slices.Sort(ids)
	return slices.DeleteFunc(slices.Compact(ids), func(id uint64) bool { return own != nil && !slices.Contains(own, id) }), nil
}

// readBuild leaves the target as it is if there is no such record.
func (s *Service) readBuild(ctx context.Context, d *model.Document, key string, target any) error {
	record, err := s.Store.Get(ctx, search.Builds(d.Name), key, store.Latest)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return nil
	case err != nil:
		return err
	case !record.Intact():
		return refuse(Unreadable, "the record of the deliveries behind a version of %s fails its checksum; ask for the versions before or after it", d.Name)
	}
	return json.Unmarshal(record.Body, target)
}
