package api

import (
	"slices"

	"github.com/valyala/fasthttp"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
	"dossier/model"
	"dossier/node/health"
)

func (s *Server) listViews(r *request) error {
	return r.writeJSON(fasthttp.StatusOK, health.Views(r.State, s.view(r).PII))
}

// awaitAsked waits, with ?wait=true, until the jobs that were asked for have started and ended. It ignores later jobs, which may never stop coming.
func (s *Server) awaitAsked(r *request, kind catalog.JobKind, asked func(*catalog.Table) bool) error {
	var last uint64
	_, err := s.waitIfAsked(r, func(now *state.State) bool {
		if slices.ContainsFunc(now.Model().Relations(), func(t *model.Table) bool { return asked(now.Table(t.ID)) }) {
			return false
		} else if last == 0 {
			last = now.Cluster.Job
		}
		return !now.Jobs.Any(func(job *catalog.Job) bool { return job.ID <= last && job.Kind == kind })
	})
	return err
}

func (s *Server) refreshView(r *request) error {
	if _, err := s.do(r, plan.Command{Refresh: &plan.Refresh{View: r.values[0]}}); err != nil {
		return err
	}
	if err := s.awaitAsked(r, catalog.RefreshJob, func(t *catalog.Table) bool { return t.Asked }); err != nil {
		return err
	}
	for _, v := range health.Views(r.State, s.view(r).PII) {
		if model.SameName(v.Name, r.values[0]) {
			return r.writeJSON(fasthttp.StatusOK, v)
		}
	}
	return r.notFound("the view has left the model")
}

func (s *Server) listChecks(r *request) error {
	return r.writeJSON(fasthttp.StatusOK, health.Checks(r.State, s.view(r).PII))
}

func (s *Server) runChecks(r *request) error {
	if _, err := s.do(r, plan.Command{RunChecks: &plan.RunChecks{}}); err != nil {
		return err
	}
	if err := s.awaitAsked(r, catalog.CheckJob, func(t *catalog.Table) bool { return t.Checked.Asked }); err != nil {
		return err
	}
	return s.listChecks(r)
}
