package api

import (
	"cmp"
	"fmt"

	"github.com/valyala/fasthttp"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
	"dossier/node/health"
)

func (s *Server) listJobs(r *request) error {
	limit, err := r.limit()
	if err != nil {
		return err
	}
	list := health.Jobs(r.State)
	return r.writeJSON(fasthttp.StatusOK, list[:min(len(list), limit)])
}

func (s *Server) getJob(r *request) error { return s.answerJob(r, r.id()) }

func (s *Server) answerJob(r *request, id uint64) error {
	if _, err := s.waitIfAsked(r, func(now *state.State) bool { return now.Jobs.Get(id) == nil }); err != nil {
		return err
	}
	if job := r.State.Jobs.Get(id); job != nil {
		return r.writeJSON(fasthttp.StatusOK, health.RunningJob(r.State, job))
	}
	if summary := r.State.JobLog.Get(id); summary != nil {
		return r.writeJSON(fasthttp.StatusOK, health.EndedJob(summary))
	}
	return r.notFound("there is no such job among the recent ones; see `dossier jobs`")
}

func (s *Server) postJob(r *request) error {
	var wanted client.NewJob
	if err := r.readJSON(&wanted); err != nil {
		return err
	}
	var command plan.Command
	switch wanted.Kind {
	case catalog.RebuildJob, catalog.VerifyJob:
		command.BuildAll = &plan.BuildAll{Document: wanted.Document, Verify: wanted.Kind == catalog.VerifyJob}
	case catalog.VerifyViewJob:
		command.VerifyView = &plan.VerifyView{View: wanted.View}
	case catalog.ScrubJob:
		command.Scrub = &plan.Scrub{GiveUp: wanted.GiveUp}
	case catalog.ExpireJob:
		command.Expire = &plan.Expire{Table: wanted.Table, Document: wanted.Document}
	default:
		return problem(fasthttp.StatusUnprocessableEntity, "kind must be rebuild, verify, verify-view, scrub or expire")
	}
	id, err := s.do(r, command)
	if err == nil && command.Expire != nil {
		_ = s.Auth.Note(&r.Caller, "expire", cmp.Or(wanted.Table, wanted.Document, "what has had its time"), fmt.Sprint("job ", id))
	}
	if err == nil && command.Scrub != nil && wanted.GiveUp {
		_ = s.Auth.Note(&r.Caller, "give up", "damaged files", "")
	}
	if err != nil {
		return err
	}
	return s.answerJob(r, id)
}

func (s *Server) cancelJob(r *request) error {
	if _, err := s.do(r, plan.Command{Cancel: &plan.Cancel{Job: r.id(), By: r.Name}}); err != nil {
		return err
	}
	return s.answerJob(r, r.id())
}
