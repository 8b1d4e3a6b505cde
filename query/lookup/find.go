package lookup

import (
	"context"
	"slices"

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

// isHit reports whether a document that an entry has led to meets all conditions.
// Several of its entries may match the first condition. Only the lowest counts, so that no later page repeats the document.
func isHit(conditions []condition, shown Document, entry string) bool {
	return conditions[0].firstMatch(shown) == entry && !slices.ContainsFunc(conditions[1:], func(c condition) bool { return c.firstMatch(shown) == "" })
}

// Find gives the documents that meet all of a search's parameters, such as surname or ends_on.before.
// Search entries only name candidates, and may be stale.
// Each candidate is judged as the caller sees it, so a search reveals nothing that a lookup would not.
func (s *Service) Find(ctx context.Context, r Request, parameters map[string]string, after string, limit int) (found Found, err error) {
	d, _, err := s.Admit(r)
	if err != nil {
		return found, err
	}
	conditions, err := r.conditions(d, parameters)
	if err != nil {
		return found, err
	}
	scanned := conditions[0]
	start, end := scanned.list.Start(scanned.from), scanned.list.Bound(scanned.before)
	if after != "" && (after < start || after >= end) {
		return found, refuse(BadKey, "the cursor is of another search, or from before its index was rebuilt; start again without it")
	}
	examined, bytes := 0, 0
	for found.Last = max(after, start); ; {
		scan := store.Scan{After: found.Last, AsOf: store.Latest, NoBodies: true, Limit: max(2*limit, examined)}
		entries, err := s.guardedStore(r).Scan(ctx, search.Terms(d.Name), scan)
		if err != nil || len(entries) == 0 {
			return Found{Documents: found.Documents}, err
		}
		for _, entry := range entries {
			if entry.Key >= end {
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
				if err := r.auditPII(shown); err != nil {
					return Found{}, err
				}
				found.Documents = append(found.Documents, shown)
				bytes += len(shown.Body)
			}
		}
	}
}
