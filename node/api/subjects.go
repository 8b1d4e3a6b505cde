package api

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/valyala/fasthttp"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator/state"
	"dossier/node/auth"
	"dossier/node/subject"
)

func (s *Server) readPeople(r *request) (_ *subject.People, named client.People, _ error) {
	if err := r.readJSON(&named); err != nil {
		return nil, named, err
	}
	people, err := s.Subjects.People(r.State.Model(), r.values[0], named.Keys)
	return people, named, err
}

// readVetted is for a request that changes something.
func (s *Server) readVetted(r *request, toErase, mayBeUnknown bool) (_ *subject.People, reason string, _ error) {
	people, named, err := s.readPeople(r)
	if err := cmp.Or(err, subject.CheckReason(named.Reason)); err != nil {
		return nil, "", err
	}
	return people, named.Reason, s.Subjects.Vet(s.working, r.State, people, toErase, mayBeUnknown || named.EvenIfUnknown)
}

func (s *Server) showSubject(r *request) error {
	people, _, err := s.readPeople(r)
	asPage, flagErr := r.flag("html")
	switch {
	case err != nil || flagErr != nil:
		return cmp.Or(err, flagErr)
	case len(people.Keys) > 1:
		return problem(fasthttp.StatusUnprocessableEntity, "give the key of one person")
	case r.State.IsErasing(catalog.ErasingTables):
		return auth.ErrErasing
	}
	shown, err := s.Subjects.Show(s.working, r.State, people)
	if err != nil {
		return err
	}
	if err := s.Auth.Note(&r.Caller, subject.ShowAction, shown.Subject, shown.Key); err != nil {
		return err
	}
	if asPage {
		r.SetContentType("text/html; charset=utf-8")
		r.Response.Header.Set("Content-Disposition", "attachment")
		return subject.WritePage(r, shown)
	}
	return r.writeJSON(fasthttp.StatusOK, shown)
}

func (s *Server) previewErasure(r *request) error {
	people, _, err := s.readPeople(r)
	if err != nil {
		return err
	}
	preview, err := s.Subjects.Preview(s.working, r.State, people)
	if err != nil {
		return err
	}
	return r.writeJSON(fasthttp.StatusOK, preview)
}

func (s *Server) erasePeople(r *request) error {
	people, reason, err := s.readVetted(r, true, false)
	if err != nil {
		return err
	}
	id, err := s.do(r, s.Subjects.Erase(r.State, people, reason, r.Name))
	if id != 0 {
		_ = s.Auth.Note(&r.Caller, "erase", people.Subject.Name, fmt.Sprintf("erasure %d: %s", id, reason)) // its record has the same
	}
	if err != nil {
		return err
	}
	return s.answerReceipt(r, id)
}

func (s *Server) getReceipt(r *request) error { return s.answerReceipt(r, r.id()) }

func (s *Server) answerReceipt(r *request, id uint64) error {
	if r.State.Cluster.Erasure < id {
		s.refresh(r)
	}
	if _, err := s.waitIfAsked(r, func(now *state.State) bool {
		receipt := s.Subjects.Receipt(now, id)
		return receipt == nil || receipt.Status != client.ErasureRunning
	}); err != nil {
		return err
	}
	if receipt := s.Subjects.Receipt(r.State, id); receipt != nil {
		return r.writeJSON(fasthttp.StatusOK, receipt)
	}
	return r.notFound("there is no such erasure; see `dossier subject receipt`")
}

func (s *Server) listReceipts(r *request) error {
	limit, err := r.limit()
	if err != nil {
		return err
	}
	receipts := []*client.Receipt{}
	for id := r.State.Cluster.Erasure; id > 0 && len(receipts) < limit; id-- {
		receipts = append(receipts, s.Subjects.Receipt(r.State, id))
	}
	return r.writeJSON(fasthttp.StatusOK, receipts)
}

func (s *Server) holdPeople(r *request) error    { return s.changeHolds(r, "hold", false) }
func (s *Server) releasePeople(r *request) error { return s.changeHolds(r, "release hold", true) }

func (s *Server) changeHolds(r *request, action string, release bool) error {
	people, reason, err := s.readVetted(r, false, release)
	if err != nil {
		return err
	}
	before := r.State
	if _, err := s.do(r, people.Hold(release, reason, r.Name)); err != nil {
		return err
	}
	holds := []*catalog.Hold{}
	for _, key := range people.Keys {
		name := state.HoldKey(people.Subject.Name, key)
		if hold := cmp.Or(r.State.Holds.Get(name), before.Holds.Get(name)); hold != nil {
			holds = append(holds, hold)
			_ = s.Auth.Note(&r.Caller, action, people.Subject.Name, key+": "+reason) // it has taken effect either way
		}
	}
	if len(holds) == 0 {
		return r.notFound("none of them is under a hold; see `dossier subject holds` for the keys as they were given")
	}
	return r.writeJSON(fasthttp.StatusOK, holds)
}

func (s *Server) listHolds(r *request) error {
	return r.writeJSON(fasthttp.StatusOK, slices.AppendSeq([]*catalog.Hold{}, r.State.Holds.All()))
}
