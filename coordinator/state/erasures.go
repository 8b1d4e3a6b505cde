package state

import (
	"iter"
	"slices"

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

// IsExpiring reports whether an expiry is under way. Upkeep that would copy its files waits for it too.
func (s *State) IsExpiring() bool { return s.Jobs.Get(s.Cluster.Expiry.Job) != nil }

// IsBeingRewritten reports whether an erasure or an expiry may be rewriting the files of that table, of its dead letters, or of the archive.
func (s *State) IsBeingRewritten(table int) bool {
	isErasing, isExpiring := s.IsRewriting(), s.IsExpiring()
	if !isErasing && !isExpiring {
		return false
	}
	t := s.Model().TableByID(model.DeadLettersOf(table))
	return table == catalog.LedgerTable || table == model.Audit.ID ||
		(t != nil && ((isErasing && s.Model().MayHoldSubjects(t)) || (isExpiring && t.Retain != model.Retention{})))
}

// HasErased reports whether anybody has been erased, or is about to be.
func (s *State) HasErased() bool { return s.Cluster.Erasure > 0 }

// ExpiredThrough gives the last delivery whose history has expired in a table, or 0.
func (s *State) ExpiredThrough(table int) uint64 { return s.Table(table).Expiry.Through }

// AllRecords yields the recent deliveries and then the archived ones. One that has come back from the archive is in both, and each record keeps files.
func (s *State) AllRecords(archived iter.Seq[*catalog.Delivery]) iter.Seq[*catalog.Delivery] {
	return func(yield func(*catalog.Delivery) bool) {
		if !slices.ContainsFunc(s.RecentDeliveries(), func(d *catalog.Delivery) bool { return !yield(d) }) {
			archived(yield)
		}
	}
}
