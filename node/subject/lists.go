// Package subject is a node's part in what is asked about people: it shows what is held of them, words the requests to erase and hold them,
// keeps the list of those who are erased at hand, and writes receipts. coordinator/plan/erasure has the stages of an erasure.
//
// Invariants:
//   - A person's key reaches the state only hashed or encrypted, unless they are held.
//   - A receipt calls a place done only once a purge has ended, and nothing is known to be left there.
package subject

import (
	"crypto/cipher"
	"slices"
	"sync/atomic"

	"github.com/ProtonMail/go-crypto/openpgp"

	"dossier/catalog"
	"dossier/coordinator/state"
	"dossier/model/erased"
	"dossier/storage/table"
)

// Service is safe for concurrent use.
type Service struct {
	Files *table.Files
	// Key is for erased.KeyPurpose, and Sealer for erase.SealPurpose.
	Key    []byte
	Sealer cipher.AEAD
	// Limits and PGPKeys are for reading originals.
	Limits  catalog.Limits
	PGPKeys openpgp.EntityList

	erased, hiding atomic.Pointer[cachedList]
}

// cachedList is valid for as long as the state has the same records of the erasures under way and of handovers, and as many erasures that have ended.
type cachedList struct {
	erasing   []*catalog.Erasure
	handovers []*catalog.Handover
	ended     int
	list      *erased.List
}

func (svc *Service) cached(
	cache *atomic.Pointer[cachedList], s *state.State, handovers []*catalog.Handover, hashesOf func(*catalog.Erasure) []byte,
) *erased.List {
	erasing := slices.Collect(s.Erasing.All())
	if c := cache.Load(); c != nil && c.ended == s.Erased.Len() && slices.Equal(c.erasing, erasing) && slices.Equal(c.handovers, handovers) {
		return c.list
	}
	var hashes [][]byte
	for _, e := range slices.AppendSeq(slices.Clone(erasing), s.Erased.All()) {
		hashes = append(hashes, hashesOf(e))
	}
	c := &cachedList{erasing, handovers, s.Erased.Len(), erased.NewList(svc.Key, hashes...)}
	for _, h := range handovers {
		c.list.AddHandover(h.Delivery, h.Gained, h.Lost)
	}
	cache.Store(c)
	return c.list
}

// Erased lists the people who must stay out of all that is read from now on, or is nil.
// An erasure counts once it has found their rows. Before that, a table that is derived again must keep those for it to find.
func (svc *Service) Erased(s *state.State) *erased.List {
	if !s.HasErased() {
		return nil
	}
	return svc.cached(&svc.erased, s, slices.Collect(s.Handovers.All()), func(e *catalog.Erasure) []byte {
		if e.Stage <= catalog.Finding {
			return nil
		}
		return e.Hashes
	})
}

// Hiding lists the people whom stored documents may still show, or is nil. It needs no handovers, since their erasure traces them through those.
func (svc *Service) Hiding(s *state.State) *erased.List {
	if !s.IsErasing(catalog.ErasingDocuments) {
		return nil
	}
	return svc.cached(&svc.hiding, s, nil, func(e *catalog.Erasure) []byte {
		if e.Stage > catalog.ErasingDocuments {
			return nil
		}
		return e.Hashes
	})
}
