package lookup

import (
	"context"

	"dossier/storage/store"
)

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
	records, err := s.guardedStore(r).Scan(ctx, d.Name, store.Scan{After: after, AsOf: asOf})
	size := 0
	for _, record := range records {
		size += len(record.Body) + 1
	}
	page.Lines = make([]byte, 0, size)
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
		case isNotFound(err): // the role's row filters hide it
		case err != nil:
			page.Skipped = append(page.Skipped, err.Error())
		default:
			page.Lines = append(append(page.Lines, shown.Body...), '\n')
			buffer = shown.Body
			// Without the key, an export is one entry in the audit log.
			if err := r.auditPII(Document{hasPII: shown.hasPII}); err != nil {
				return Page{}, err
			}
		}
	}
	return page, err
}
