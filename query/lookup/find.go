package lookup

import (
	"context"
	"maps"
	"slices"
	"strings"

	"dossier/model"
	"dossier/query/search"
	"dossier/storage/store"
)

const (
	// A page ends after this many search entries or bytes, however few documents it has.
	mostExamined = 10_000
	mostBytes    = 16 << 20
)

// Found is a page of a search.
type Found struct {
	Documents []Document
	// Last is the entry to go on after. It may be PII. It is empty at the end.
	Last string
}

type condition struct {
	field  model.SearchField
	prefix string
}

// firstMatch is the lowest entry by which a document, as the caller sees it, meets the condition, or "".
func (c condition) firstMatch(shown Document) (first string) {
	for _, term := range search.TermsOf(c.field, shown.Body) {
		if entry := search.Entry(c.field, term, shown.Key); strings.HasPrefix(term, c.prefix) && (first == "" || entry < first) {
			first = entry
		}
	}
	return first
}

// conditions checks that the role may search by each field. The first condition is the one whose entries to scan.
func (r Request) conditions(d *model.Document, prefixes map[string]string) (conditions []condition, err error) {
	for _, name := range slices.Sorted(maps.Keys(prefixes)) {
		field, found := d.SearchField(name)
		if !found {
			var names []string
			for _, f := range d.Find {
				names = append(names, f.Name)
			}
			return nil, refuse(BadKey, "document %s has no `find` field %q; %s", d.Name, name, model.Suggest(name, names))
		}
		place, column := d.At(field.Path)
		if !r.Access.PII && !r.Rules.Shows(place.Table, column) {
			return nil, refuse(Forbidden, "%s is PII, so searching by it would reveal it; use a role that may see PII", field.Name)
		}
		if r.SearchModel == nil || r.SearchModel.Document(d.Name) == nil || !slices.ContainsFunc(r.SearchModel.Document(d.Name).Find, field.Equal) {
			return nil, refuse(NotBuilt, "the index for %s is being built; try again shortly, and see `dossier jobs`", field.Name)
		}
		prefix := search.Fold(prefixes[name])
		if prefix == "" {
			return nil, refuse(BadKey, "give %s the start of a value", field.Name)
		}
		conditions = append(conditions, condition{field, prefix})
	}
	// The longest prefix is likely to have the fewest entries.
	slices.SortStableFunc(conditions, func(a, b condition) int { return len(b.prefix) - len(a.prefix) })
	return conditions, nil
}

// isHit reports whether a document that an entry has led to meets all conditions.
// Several of its entries may match the first condition. Only the lowest counts, so that no later page repeats the document.
func isHit(conditions []condition, shown Document, entry string) bool {
	return conditions[0].firstMatch(shown) == entry && !slices.ContainsFunc(conditions[1:], func(c condition) bool { return c.firstMatch(shown) == "" })
}

// Find gives the documents whose fields start with the prefixes, ignoring case. Search entries only name candidates, and may be stale.
// Each candidate is judged as the caller sees it, so a search reveals nothing that a lookup would not.
func (s *Service) Find(ctx context.Context, r Request, prefixes map[string]string, after string, limit int) (found Found, err error) {
	d, _, err := s.Admit(r)
	if err != nil {
		return found, err
	}
	conditions, err := r.conditions(d, prefixes)
	if err != nil {
		return found, err
	}
	start, examined, bytes := search.Prefix(conditions[0].field, conditions[0].prefix), 0, 0
	for found.Last = max(after, start); ; {
		scan := store.Scan{After: found.Last, AsOf: store.Latest, NoBodies: true, Limit: max(2*limit, examined)}
		entries, err := s.guardedStore(r).Scan(ctx, search.Terms(d.Name), scan)
		if err != nil || len(entries) == 0 {
			return Found{Documents: found.Documents}, err
		}
		for _, entry := range entries {
			if !strings.HasPrefix(entry.Key, start) {
				return Found{Documents: found.Documents}, nil
			}
			examined++
			if len(found.Documents) == limit || examined > mostExamined || bytes > mostBytes {
				return found, nil
			}
			found.Last = entry.Key
			if entry.State == store.Removed {
				continue
			}
			store.ClaimOf(ctx).Retain(bytes)
			shown, err := s.read(ctx, r, d, search.KeyOf(entry.Key), store.Latest, nil)
			if isFailure(err) {
				return Found{}, err
			}
			if err == nil && isHit(conditions, shown, entry.Key) {
				r.auditPII(shown)
				found.Documents = append(found.Documents, shown)
				bytes += len(shown.Body)
			}
		}
	}
}
