// Package lookup serves stored documents: by key, by search, as an export, as a list of versions, and as a feed of changes.
// Callers get documents only through it, so it is where a role's access to them is enforced.
//
// Invariants:
//   - Every body goes through Service.present, which checks its hash and then masks and filters it.
//   - A record is read by the shape of the model that built it, and masked by the PII marks of today.
//   - Hashes, search hits, versions and changes are judged on the document as the caller sees it, so they reveal no hidden value.
//   - A document that a row filter hides is answered like one that does not exist.
//   - A key counts as absent only once its collection's generation has been checked.
package lookup

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/dustin/go-humanize"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/erased"
	"dossier/model/value"
	"dossier/storage/store"
)

// Service reads documents.
type Service struct {
	Store     store.Store
	Limits    catalog.Limits
	Retention time.Duration
	// Now is the cluster's time.
	Now func() time.Time
	// Damaged is told of a document whose stored record fails its checksum. It must not block.
	Damaged func(document string)
}

// Request says who asks for which documents.
type Request struct {
	Rules    *Rules
	Access   *model.Access
	Document string
	// Built says that the document's first build has finished.
	Built bool
	AsOf  *time.Time // nil for now
	// On, if set, is a day such as 2026-04-11. The caller then gets only the nested rows that are valid on it.
	On string
	// Pruned is the stamp before which versions may be gone, whatever the retention is now.
	Pruned uint64
	// Generations, Lost and Outdated are as in catalog.Document.
	Generations    map[catalog.Collection]uint64
	Lost, Outdated uint64
	// PIIWithheld, if set, is the reason why this node shows PII to nobody at present.
	PIIWithheld error
	// Erasing, if set, lists people who are being erased. They are taken out of each document as it is read.
	Erasing *erased.List
	// SearchModel is the model for whose `find` fields all search entries have been written, or nil.
	SearchModel *model.Model
	// SearchFormat is the version of catalog.SearchFormat in which they have.
	SearchFormat int
	// SawPII is called with the key of each document that is given with PII in it. The feed calls it from several goroutines.
	// If it fails, the document is not given.
	SawPII func(key string) error
}

// Document is a document as one caller may see it.
type Document struct {
	Key      string // as the store spells it
	Body     []byte
	Hash     uint64 // of Body, so that it tells nothing about masked values
	Modified time.Time

	hasPII bool
	// wasErased says that the caller could once see more in this version. It is set even if nothing is left.
	wasErased bool
}

// Admit makes the checks that do not depend on a key. It gives the document's declaration, and the stamp to read as of.
func (s *Service) Admit(r Request) (d *model.Document, asOf uint64, err error) {
	d = r.Rules.Active.Document(r.Document)
	if d == nil || !r.Access.Reads(d.Name) {
		names := slices.DeleteFunc(r.Rules.Active.DocumentNames(), func(name string) bool { return !r.Access.Reads(name) })
		hint := model.Suggest(r.Document, names)
		return nil, 0, refuse(NotFound, "the model has no document %q that role %s may read; %s", r.Document, r.Access.Name, hint)
	}
	if !r.Access.PII && r.Rules.hidesKey(d) {
		return nil, 0, refuse(Forbidden, "the key of document %s is PII, so asking for one would reveal it; use a role that may see PII", d.Name)
	}
	if r.PIIWithheld != nil && r.Rules.hidesKey(d) {
		return nil, 0, r.PIIWithheld
	}
	if r.On != "" {
		if err := r.admitDay(d); err != nil {
			return nil, 0, err
		}
	}
	if r.AsOf == nil {
		return d, store.Latest, nil
	}
	if oldest := s.oldest(r); r.AsOf.Before(oldest) {
		return nil, 0, refuse(Expired, "old versions are kept back to %s; ask for a later time, or raise --retention", oldest.UTC().Format(time.RFC3339))
	}
	return d, uint64(max(0, r.AsOf.UnixMilli())), nil
}

// guardedStore checks the collection's generation before it reports a key as absent, since the store may have lost it.
func (s *Service) guardedStore(r Request) store.Checked {
	return store.Checked{Store: s.Store, Expected: func(collection string) uint64 {
		return r.Generations[catalog.Collection(strings.TrimPrefix(collection, r.Document))]
	}}
}

func (r Request) lostVersions() error {
	return refuse(Expired, "the store has lost versions of %s from before %s; ask for a later time",
		r.Document, time.UnixMilli(int64(r.Lost)).UTC().Format(time.RFC3339Nano))
}

func (s *Service) damaged(d *model.Document) error {
	s.Damaged(d.Name)
	return refuse(Unreadable, "a stored record of %s fails its checksum, so the documents are being built again; "+
		"try again shortly, and see `dossier jobs`", d.Name)
}

func (s *Service) oldest(r Request) time.Time {
	return time.UnixMilli(max(s.Now().Add(-s.Retention).UnixMilli(), int64(r.Pruned)))
}

// Get returns one document, with its body in the buffer if that has room. The key has one text for each key column.
func (s *Service) Get(ctx context.Context, r Request, key []string, buffer []byte) (Document, error) {
	d, asOf, err := s.Admit(r)
	if err != nil {
		return Document{}, err
	}
	stored, err := s.storedKey(d, key)
	if err != nil {
		return Document{}, err
	}
	shown, err := s.read(ctx, r, d, stored, asOf, buffer)
	if err == nil {
		err = r.auditPII(shown)
	}
	return shown, err
}

func (s *Service) storedKey(d *model.Document, key []string) (string, error) {
	parsed, err := value.ParseDocumentKey(d.KeyColumns, key)
	if errors.As(err, new(*value.KeyTypeError)) {
		return "", refuse(NotFound, "there is no such %s: %v", d.Name, err)
	} else if err != nil {
		return "", refuse(BadKey, "document %s: %v", d.Name, err)
	}
	stored := value.DocumentKey(d.KeyColumns, parsed)
	if len(stored) > s.Limits.KeyBytes {
		return "", refuse(KeyTooLong, "the key is longer than %d bytes; see --max-key-size", s.Limits.KeyBytes)
	}
	return stored, nil
}

// read gets one version and presents it. It sets Modified even with an *Unservable, so that a caller can step to the version before.
func (s *Service) read(ctx context.Context, r Request, d *model.Document, key string, asOf uint64, buffer []byte) (shown Document, err error) {
	record := store.Record{State: store.Removed}
	if key != "" {
		record, err = s.guardedStore(r).Get(ctx, d.Name, key, asOf)
		if err == nil && record.Stamp < r.Outdated {
			record.Release()
			record, err = store.Record{}, store.ErrNotFound
		}
		switch {
		case errors.Is(err, store.ErrNotFound) && asOf < r.Lost:
			return Document{}, r.lostVersions()
		case errors.Is(err, store.ErrNotFound):
			record.State = store.Removed
		case err != nil:
			return Document{}, err
		}
	}
	if !r.mayKnowKey(record) {
		record.State = store.Removed // any other answer would confirm a key that is PII
	}
	defer record.Release()
	shown, err = s.present(r, d, record, buffer)
	shown.Modified = time.UnixMilli(int64(record.Stamp))
	return shown, err
}

// auditPII must be called for each document that the caller gets.
func (r Request) auditPII(shown Document) error {
	if !shown.hasPII {
		return nil
	}
	return r.SawPII(shown.Key)
}

// mayKnowKey reports whether the caller may learn that the record's key exists.
// It asks the model that built the record, in which the document may have had another key, and one that is PII.
func (r Request) mayKnowKey(record store.Record) bool {
	if record.State == store.Removed || (r.Access.PII && r.PIIWithheld == nil) {
		return true
	}
	builtBy := r.Rules.Version(record.Model)
	return builtBy == nil || builtBy.Document(r.Document) == nil || !r.Rules.hidesKey(builtBy.Document(r.Document))
}

// present turns a stored record into what the caller may see, with its body in the buffer if that has room.
func (s *Service) present(r Request, d *model.Document, record store.Record, buffer []byte) (Document, error) {
	if record.State != store.Removed && !record.Intact() {
		return Document{}, s.damaged(d)
	}
	if r.Access.Rows != nil && record.State != store.Live {
		record.State = store.Removed // without a document, the row filters cannot tell whose key it is
	}
	switch record.State {
	case store.Removed:
		return Document{wasErased: record.Erased && r.Access.PII && r.Access.Rows == nil}, r.absent(d)
	case store.TooLarge:
		return Document{}, refuse(TooLarge, "%s %s is larger than %s; "+
			"show less of it with `columns`, or raise --max-document-size and run `dossier rebuild %s`",
			d.Name, record.Key, humanize.IBytes(uint64(s.Limits.DocumentBytes)), d.Name)
	}
	policy, err := r.Rules.policyFor(policyKey{d.Name, record.Model, record.State, r.Access, r.On != ""})
	if err != nil {
		return Document{}, err
	}
	body, passed := policy.apply(buffer[:0], record.Body, r.On)
	if !passed {
		return Document{}, r.absent(d)
	}
	shown := Document{Key: record.Key, Body: body, Hash: record.Hash, hasPII: r.Access.PII && (policy.hasPII || r.Rules.hidesKey(d))}
	if shown.hasPII && r.PIIWithheld != nil {
		return Document{}, r.PIIWithheld // if it were masked instead, this role would take the nulls for the values
	}
	shown.wasErased = record.Erased && r.Access.PII
	if r.Erasing != nil {
		eraser := erased.Documents{List: r.Erasing, Model: r.Rules.Active}
		outcome := eraser.EraseRecord(r.Rules.Version(record.Model).Document(d.Name), record.Key, record.State == store.Conflict, body)
		shown.Body, shown.wasErased = outcome.Body, shown.wasErased || !bytes.Equal(outcome.Body, body)
		if outcome.Body == nil || outcome.HasTheirKey {
			return Document{wasErased: true}, r.absent(d)
		}
	}
	if policy.root != nil || r.Erasing != nil {
		shown.Hash = xxhash.Sum64(shown.Body)
	}
	if record.State == store.Conflict {
		return Document{}, refuse(Conflict, "several rows of table %s have the %s %s: %s; "+
			"correct the rows, or add `latest: [COLUMN desc]` to document %s to say which one counts",
			d.Root.Table.Name, strings.Join(d.Key, "/"), record.Key, shown.Body, d.Name)
	}
	return shown, nil
}

// absent is the answer for a key that has no document, or none that the caller may know of.
func (r Request) absent(d *model.Document) error {
	if !r.Built {
		return stillBuilding(d)
	}
	return refuse(NotFound, "there is no %s with this key", d.Name)
}
