// Package lookup serves stored documents to callers. It is the one way out of
// the store, so it is where a role's access is enforced.
package lookup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/dustin/go-humanize"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/value"
	"dossier/storage/store"
)

// Reason says why a document is not given.
type Reason int

// The reasons. Any other error is the store's.
const (
	NotFound Reason = iota + 1
	BadKey
	KeyTooLong
	Forbidden
	Conflict
	TooLarge
	Expired
	NotBuilt
	Unreadable
)

// Unservable is an answer other than a document.
type Unservable struct {
	Reason Reason
	Detail string
}

func (r *Unservable) Error() string { return r.Detail }

func refuse(reason Reason, format string, args ...any) error {
	return &Unservable{reason, fmt.Sprintf(format, args...)}
}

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
	// Pruned is the stamp before which versions may be gone, whatever the retention is now.
	Pruned uint64
	// Generations, Lost and Outdated are as in catalog.Document.
	Generations    map[catalog.Collection]uint64
	Lost, Outdated uint64
	// NoPII, if set, is why this node shows no PII to anyone just now.
	NoPII error
	// SearchModel is the model whose `find` the index is complete for, or nil.
	SearchModel *model.Model
	// SawPII is called with the key of each document that is given with PII in it.
	SawPII func(key string)
}

// Document is a document as one caller may see it.
type Document struct {
	Key      string // as the store spells it
	Body     []byte
	Hash     uint64 // of Body, so that it tells nothing about masked values
	Modified time.Time

	hasPII bool
}

// Admit checks all that needs no key, and gives the stamp to read as of.
func (s *Service) Admit(r Request) (d *model.Document, asOf uint64, err error) {
	d = r.Rules.Active.Document(r.Document)
	if d == nil || !r.Access.Reads(d.Name) {
		names := slices.DeleteFunc(r.Rules.Active.DocumentNames(), func(name string) bool { return !r.Access.Reads(name) })
		return nil, 0, refuse(NotFound, "the model has no document %q that role %s may read; %s", r.Document, r.Access.Name, model.Suggest(r.Document, names))
	}
	if !r.Access.PII && r.Rules.hidesKey(d) {
		return nil, 0, refuse(Forbidden, "the key of document %s is PII, so asking for one would reveal it; use a role that may see PII", d.Name)
	}
	if r.NoPII != nil && r.Rules.hidesKey(d) {
		return nil, 0, r.NoPII
	}
	if r.AsOf == nil {
		return d, store.Latest, nil
	}
	if oldest := s.oldest(r); r.AsOf.Before(oldest) {
		return nil, 0, refuse(Expired, "old versions are kept back to %s; ask for a later time, or raise --retention", oldest.UTC().Format(time.RFC3339))
	}
	return d, uint64(max(0, r.AsOf.UnixMilli())), nil
}

// store is how a request reads, so that it never takes a loss for an absence.
func (s *Service) store(r Request) store.Guarded {
	return store.Guarded{Store: s.Store, Expected: func(collection string) uint64 {
		return r.Generations[catalog.Collection(strings.TrimPrefix(collection, r.Document))]
	}}
}

func (r Request) lostVersions() error {
	return refuse(Expired, "the store has lost versions of %s from before %s; ask for a later time",
		r.Document, time.UnixMilli(int64(r.Lost)).UTC().Format(time.RFC3339Nano))
}

func (s *Service) damaged(d *model.Document) error {
	s.Damaged(d.Name)
	return refuse(Unreadable, "a stored record of %s fails its checksum, so the documents are being built again; try again shortly, and see `dossier jobs`", d.Name)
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
		r.give(shown)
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

// read gives the time of the version that it found, also with a refusal.
func (s *Service) read(ctx context.Context, r Request, d *model.Document, key string, asOf uint64, buffer []byte) (shown Document, err error) {
	record := store.Record{State: store.Removed}
	if key != "" {
		record, err = s.store(r).Get(ctx, d.Name, key, asOf)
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
		record.State = store.Removed // or asking would reveal it
	}
	defer record.Release()
	shown, err = s.present(r, d, record, buffer)
	shown.Modified = time.UnixMilli(int64(record.Stamp))
	return shown, err
}

// give is for each document that leaves.
func (r Request) give(shown Document) {
	if shown.hasPII {
		r.SawPII(shown.Key)
	}
}

// mayKnowKey goes by the model that made the record, whose documents may have had another key.
func (r Request) mayKnowKey(record store.Record) bool {
	if record.State == store.Removed || (r.Access.PII && r.NoPII == nil) {
		return true
	}
	shaper := r.Rules.Version(record.Model)
	return shaper == nil || shaper.Document(r.Document) == nil || !r.Rules.hidesKey(shaper.Document(r.Document))
}

// present is the one step from what is stored to what a caller gets.
func (s *Service) present(r Request, d *model.Document, record store.Record, buffer []byte) (Document, error) {
	if record.State != store.Removed && !record.Intact() {
		return Document{}, s.damaged(d)
	}
	if r.Access.Rows != nil && record.State != store.Live {
		record.State = store.Removed // nothing shows whose it is
	}
	switch {
	case record.State == store.Removed && !r.Built:
		return Document{}, stillBuilding(d)
	case record.State == store.Removed:
		return Document{}, refuse(NotFound, "there is no %s with this key", d.Name)
	case record.State == store.TooLarge:
		return Document{}, refuse(TooLarge, "%s %s is larger than %s; show less of it with `columns`, or raise --max-document-size and run `dossier rebuild %s`",
			d.Name, record.Key, humanize.IBytes(uint64(s.Limits.DocumentBytes)), d.Name)

	}
	screen, err := r.Rules.policyFor(policyKey{d.Name, record.Model, record.State, r.Access})
	if err != nil {
		return Document{}, err
	}
	body, m := record.Body, screen.mask
	if screen.rowFilter != nil {
		var passed bool
		body, _, passed = screen.rowFilter.object(nil, body, 0)
		if !passed {
			return s.present(r, d, store.Record{State: store.Removed}, nil)
		}
	}
	shown := Document{Key: record.Key, Hash: record.Hash, hasPII: r.Access.PII && (m != nil || r.Rules.hidesKey(d))}
	if shown.hasPII && r.NoPII != nil {
		return Document{}, r.NoPII // masking would pass nulls off as the values
	} else if r.Access.PII {
		m = nil
	}
	shown.Body = m.apply(buffer[:0], body)
	if m != nil || screen.rowFilter != nil {
		shown.Hash = xxhash.Sum64(shown.Body)
	}
	if record.State == store.Conflict {
		return Document{}, refuse(Conflict, "several rows of table %s have the %s %s: %s; correct the rows, or add `latest: [COLUMN desc]` to document %s to say which one counts",
			d.Root.Table.Name, strings.Join(d.Key, "/"), record.Key, shown.Body, d.Name)
	}
	return shown, nil
}

func isNotFound(err error) bool {
	refusal, ok := errors.AsType[*Unservable](err)
	return ok && refusal.Reason == NotFound
}

// isFailure tells an error that leaves the answer unknown from a refusal, which is an answer.
func isFailure(err error) bool {
	refusal, ok := errors.AsType[*Unservable](err)
	return err != nil && (!ok || refusal.Reason == Unreadable)
}

func stillBuilding(d *model.Document) error {
	return refuse(NotBuilt, "the %s documents are being built for the first time; try again shortly, and see `dossier jobs`", d.Name)
}

// Page is part of an export.
type Page struct {
	// Lines holds documents, each followed by a line feed.
	Lines []byte
	// Skipped says why other keys on this page have no document to give.
	Skipped []string
	// Last is the last key covered. It may be PII. It is empty when the export is complete.
	Last string
}

// Export returns the documents that follow a stored key, in byte order of their keys.
func (s *Service) Export(ctx context.Context, r Request, after string) (page Page, err error) {
	d, asOf, err := s.Admit(r)
	if err != nil {
		return page, err
	}
	if !r.Built {
		return page, stillBuilding(d)
	}
	if asOf < r.Lost {
		return page, r.lostVersions()
	}
	records, err := s.store(r).Scan(ctx, d.Name, store.Scan{After: after, AsOf: asOf})
	var buffer []byte
	for _, record := range records {
		page.Last = record.Key
		if record.State == store.Removed {
			continue
		}
		if !r.mayKnowKey(record) {
			record.Key = "(hidden)"
		}
		switch shown, err := s.present(r, d, record, buffer); {
		case isFailure(err):
			return Page{}, err
		case isNotFound(err): // it is not this role's
		case err != nil:
			page.Skipped = append(page.Skipped, err.Error())
		default:
			page.Lines, buffer = append(append(page.Lines, shown.Body...), '\n'), shown.Body
			r.give(Document{hasPII: shown.hasPII}) // an export is one entry, not one for each key
		}
	}
	return page, err
}
