// Package lookup serves stored documents to callers. It is the one way out of
// the store, so it is where PII is masked.
package lookup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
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

// Refusal is an answer other than a document.
type Refusal struct {
	Reason Reason
	Detail string
}

func (r *Refusal) Error() string { return r.Detail }

func refuse(reason Reason, format string, args ...any) error {
	return &Refusal{reason, fmt.Sprintf(format, args...)}
}

// Rules are the models that lookups go by. Make new Rules whenever one is proposed, applied or refused.
type Rules struct {
	Active *model.Model
	// Proposed, if there is one, already hides what it marks as PII.
	Proposed *model.Model
	// Version finds the model that shaped a stored document, or nil.
	Version func(uint64) *model.Model

	masks sync.Map
}

// Shows reports whether a caller without PII may see the column.
func (r *Rules) Shows(tableID, columnID int) bool {
	return r.Active.Shows(tableID, columnID) && (r.Proposed == nil || !r.Proposed.Hides(tableID, columnID))
}

func (r *Rules) hidesKey(d *model.Document) bool {
	return slices.ContainsFunc(d.KeyColumns, func(c *model.Column) bool { return !r.Shows(d.Root.Table.ID, c.ID) })
}

type maskKey struct {
	document string
	version  uint64
	state    store.State
}

func (r *Rules) maskFor(key maskKey) (*mask, error) {
	if m, found := r.masks.Load(key); found {
		return m.(*mask), nil
	}
	shaper := r.Version(key.version)
	if shaper == nil || shaper.Document(key.document) == nil {
		return nil, refuse(Unreadable, "the document was built by model version %d, which this node does not know yet; try again", key.version)
	}
	root := shaper.Document(key.document).Root
	m := maskOf(root.Table, root.Shown, root.Nest, r.Shows).outermost()
	if key.state == store.Conflict {
		m = maskOf(root.Table, root.Table.KeyColumns(), nil, r.Shows)
	}
	r.masks.Store(key, m)
	return m, nil
}

// Service reads documents.
type Service struct {
	Store     store.Store
	Limits    catalog.Limits
	Retention time.Duration
}

// Request says who asks for which documents.
type Request struct {
	Rules    *Rules
	Role     model.Role
	Document string
	// Built says that the document's first build has finished.
	Built bool
	AsOf  *time.Time // nil for now
	// Pruned is the stamp before which versions may be gone, whatever the retention is now.
	Pruned uint64
	// NoPII, if set, is why this node shows no PII to anyone just now.
	NoPII error
}

// Document is a document as one caller may see it.
type Document struct {
	Body     []byte
	Hash     uint64 // of Body, so that it tells nothing about masked values
	Modified time.Time
}

func (s *Service) admit(r Request) (d *model.Document, asOf uint64, err error) {
	if d = r.Rules.Active.Document(r.Document); d == nil {
		return nil, 0, refuse(NotFound, "the model has no document %q; %s", r.Document, model.Suggest(r.Document, r.Rules.Active.DocumentNames()))
	}
	if !r.Role.May(model.SeePII) && r.Rules.hidesKey(d) {
		return nil, 0, refuse(Forbidden, "the key of document %s is PII, so asking for one would reveal it; use a role that may see PII", d.Name)
	}
	if r.NoPII != nil && r.Rules.hidesKey(d) {
		return nil, 0, r.NoPII
	}
	if r.AsOf == nil {
		return d, store.Latest, nil
	}
	if oldest := time.UnixMilli(max(time.Now().Add(-s.Retention).UnixMilli(), int64(r.Pruned))); r.AsOf.Before(oldest) {
		return nil, 0, refuse(Expired, "old versions are kept back to %s; ask for a later time, or raise --retention", oldest.UTC().Format(time.RFC3339))
	}
	return d, uint64(max(0, r.AsOf.UnixMilli())), nil
}

// Get returns one document, with its body in the buffer if that has room. The key has one text for each key column.
func (s *Service) Get(ctx context.Context, r Request, key []string, buffer []byte) (Document, error) {
	d, asOf, err := s.admit(r)
	if err != nil {
		return Document{}, err
	}
	parsed, err := value.ParseDocumentKey(d.KeyColumns, key)
	if errors.As(err, new(*value.KeyTypeError)) {
		return Document{}, refuse(NotFound, "there is no such %s: %v", d.Name, err)
	} else if err != nil {
		return Document{}, refuse(BadKey, "document %s: %v", d.Name, err)
	}
	stored, record := value.DocumentKey(d.KeyColumns, parsed), store.Record{State: store.Removed}
	if len(stored) > s.Limits.KeyBytes {
		return Document{}, refuse(KeyTooLong, "the key is longer than %d bytes; see --max-key-size", s.Limits.KeyBytes)
	}
	if stored != "" {
		if record, err = s.Store.Get(ctx, d.Name, stored, asOf); errors.Is(err, store.ErrNotFound) {
			record.State = store.Removed
		} else if err != nil {
			return Document{}, err
		}
	}
	if !r.mayKnowKey(record) {
		record.State = store.Removed // or asking would reveal it
	}
	defer record.Release()
	return s.present(r, d, record, buffer)
}

// mayKnowKey goes by the model that made the record, whose documents may have had another key.
func (r Request) mayKnowKey(record store.Record) bool {
	if record.State == store.Removed || (r.Role.May(model.SeePII) && r.NoPII == nil) {
		return true
	}
	shaper := r.Rules.Version(record.Model)
	return shaper == nil || shaper.Document(r.Document) == nil || !r.Rules.hidesKey(shaper.Document(r.Document))
}

func (s *Service) present(r Request, d *model.Document, record store.Record, buffer []byte) (Document, error) {
	switch {
	case record.State == store.Removed && !r.Built:
		return Document{}, stillBuilding(d)
	case record.State == store.Removed:
		return Document{}, refuse(NotFound, "there is no %s with this key", d.Name)
	case record.State == store.TooLarge:
		return Document{}, refuse(TooLarge, "%s %s is larger than %s; show less of it with `columns`, or raise --max-document-size and run `dossier rebuild %s`",
			d.Name, record.Key, humanize.IBytes(uint64(s.Limits.DocumentBytes)), d.Name)
	case !record.Intact():
		return Document{}, refuse(Unreadable, "%s %s was changed in the store by something other than Dossier; run `dossier rebuild %s`", d.Name, record.Key, d.Name)
	}
	m, err := r.Rules.maskFor(maskKey{d.Name, record.Model, record.State})
	if err != nil {
		return Document{}, err
	}
	if m != nil && r.Role.May(model.SeePII) && r.NoPII != nil {
		return Document{}, r.NoPII // masking would pass nulls off as the values
	}
	if r.Role.May(model.SeePII) {
		m = nil
	}
	shown := Document{m.apply(buffer[:0], record.Body), record.Hash, time.UnixMilli(int64(record.Stamp))}
	if m != nil {
		shown.Hash = xxhash.Sum64(shown.Body)
	}
	if record.State == store.Conflict {
		return Document{}, refuse(Conflict, "several rows of table %s have the %s %s: %s; correct the rows, or add `latest: [COLUMN desc]` to document %s to say which one counts",
			d.Root.Table.Name, strings.Join(d.Key, "/"), record.Key, shown.Body, d.Name)
	}
	return shown, nil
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
	d, asOf, err := s.admit(r)
	if err != nil {
		return page, err
	}
	if !r.Built {
		return page, stillBuilding(d)
	}
	records, err := s.Store.Scan(ctx, d.Name, store.Scan{After: after, AsOf: asOf})
	var buffer []byte
	for _, record := range records {
		if page.Last = record.Key; record.State == store.Removed {
			continue
		}
		if !r.mayKnowKey(record) {
			record.Key = "(hidden)"
		}
		if shown, err := s.present(r, d, record, buffer); err != nil && !errors.As(err, new(*Refusal)) {
			return Page{}, err
		} else if err != nil {
			page.Skipped = append(page.Skipped, err.Error())
		} else {
			page.Lines, buffer = append(append(page.Lines, shown.Body...), '\n'), shown.Body
		}
	}
	return page, err
}
