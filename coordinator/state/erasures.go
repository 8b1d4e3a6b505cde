package state

import (
	"dossier/catalog"
	"dossier/model"
)

// HoldKey is a key in Holds. The person's key is spelled like a document's.
func HoldKey(subject, key string) string { return model.Fold(subject) + "/" + key }

// ErasureOf finds the erasure that has a request, and that request. Both are nil if there is none.
func (s *State) ErasureOf(request uint64) (*catalog.Erasure, *catalog.ErasureRequest) {
	for _, records := range []*Records[uint64, catalog.Erasure]{&s.Erasing, &s.Erased} {
		for e := range records.Before(request + 1) {
			if at := request - e.ID; at < uint64(len(e.Requests)) {
				return e, &e.Requests[at]
			}
			break
		}
	}
	return nil, nil
}

// IsErasing reports whether some erasure has yet to get past a stage.
func (s *State) IsErasing(through catalog.Stage) bool {
	return s.Erasing.Len() > 0 && s.Erasing.Any(func(e *catalog.Erasure) bool { return e.Stage <= through })
}

// IsRewriting reports whether an erasure is rewriting files or documents. Upkeep that would copy those waits for it, and a new model is refused.
func (s *State) IsRewriting() bool {
	return s.Erasing.Len() > 0 && s.Erasing.Any(func(e *catalog.Erasure) bool { return e.Stage > catalog.Gathering && e.Stage < catalog.Purging })
}

// IsBeingErased reports whether an erasure may be rewriting the files of that table, of its dead letters, or of the archive.
func (s *State) IsBeingErased(table int) bool {
	if !s.IsRewriting() {
		return false
	}
	t := s.Model().TableByID(model.DeadLettersOf(table))
	return table == catalog.LedgerTable || table == model.Audit.ID || (t != nil && s.Model().MayHoldSubjects(t))
}

// HasErased reports whether anybody has been erased, or is about to be.
func (s *State) HasErased() bool { return s.Cluster.Erasure > 0 }
