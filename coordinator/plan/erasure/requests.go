package erasure

import (
	"cmp"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
	"dossier/model/erased"
)

// A batch takes no further request once it has this many, or so many people, since its record is written anew with each.
const (
	mostRequests = 1000
	// MostPeople is also how many one request may name.
	MostPeople = 10_000
)

// Erase adds a request to the batch that has not begun, and returns the request's ID.
func Erase(p *plan.Draft, c *plan.Erase) (uint64, error) {
	if id := findRepeat(p, c.Nonce); id != 0 {
		return id, nil
	}
	if c.Model != p.Cluster.Model {
		return 0, plan.Refuse(plan.Outdated, "the model has changed meanwhile, so nobody was erased; try again")
	}
	if proposal := p.Proposal(); proposal != nil && !p.Model().Subject(c.Subject).IsKeptBy(proposal.Model) {
		return 0, plan.Refuse(plan.Conflict, "a model that changes subject %s is being applied, so nobody was erased; try again when it is done", c.Subject)
	}
	for i, key := range c.Keys {
		if hold := p.Holds.Get(state.HoldKey(c.Subject, key)); hold != nil {
			return 0, plan.Refuse(plan.Conflict, "key %d of the %d given is under a hold by %s (%s), so nobody was erased; "+
				"leave it out, or run `dossier subject release`", i+1, len(c.Keys), hold.By, hold.Reason)
		}
	}
	request := catalog.ErasureRequest{Nonce: c.Nonce, Subject: c.Subject, People: len(c.Keys), Reason: c.Reason, By: c.By, SealedKeys: c.SealedKeys}
	return addRequest(p, request, c.Hashes, c.KeyID), nil
}

func addRequest(p *plan.Draft, request catalog.ErasureRequest, hashes, keyID []byte) uint64 {
	p.Cluster.Erasure++
	id := p.Cluster.Erasure
	request.ID, request.At = id, p.Now
	batch := &catalog.Erasure{ID: id, KeyID: keyID}
	for last := range p.Erasing.Before(id) {
		if last.Stage == catalog.Gathering && len(last.Requests) < mostRequests && len(last.Hashes) < MostPeople*erased.HashBytes {
			batch = p.Erasing.Edit(last.ID)
		}
		break
	}
	batch.Hashes, batch.Requests = append(batch.Hashes, hashes...), append(batch.Requests, request)
	p.Erasing.Put(batch.ID, batch)
	p.Cluster.Access = p.NewStamp() // every node must hide them before the request is answered
	return id
}

// findRepeat looks only among the latest requests, since a command is repeated within seconds.
func findRepeat(p *plan.Draft, nonce string) uint64 {
	for id := p.Cluster.Erasure; id > 0 && id+mostRequests > p.Cluster.Erasure; id-- {
		if _, request := p.ErasureOf(id); request != nil && request.Nonce == nonce {
			return id
		}
	}
	return 0
}

// Hold places or lifts legal holds.
func Hold(p *plan.Draft, c *plan.Hold) error {
	for e := range p.Erasing.All() {
		erasing := erased.NewList(nil, e.Hashes)
		for hash := range slices.Chunk(c.Hashes, erased.HashBytes) {
			if !c.Release && e.Stage < catalog.Purging && erasing.Has([erased.HashBytes]byte(hash)) {
				return plan.Refuse(plan.Conflict, "one of them is being erased, which cannot be stopped, so nobody was held; "+
					"see `dossier subject receipt %d`", e.ID)
			}
		}
	}
	if !c.Release {
		interruptExpiry(p, "a hold")
	}
	for _, key := range c.Keys {
		switch name := state.HoldKey(c.Subject, key); {
		case !c.Release:
			p.Holds.Put(name, cmp.Or(p.Holds.Get(name), &catalog.Hold{Subject: c.Subject, Key: key, Reason: c.Reason, By: c.By, At: p.Now}))
		case p.Holds.Get(name) != nil:
			p.Holds.Delete(name)
		}
	}
	return nil
}
