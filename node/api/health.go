package api

import (
	"github.com/valyala/fasthttp"
	"github.com/valyala/fasthttp/fasthttpadaptor"

	"dossier/client"
	"dossier/model"
	"dossier/node/auth"
)

func (s *Server) getAlive(r *request) error {
	return r.writeJSON(fasthttp.StatusOK, map[string]bool{"alive": true})
}

// getReady needs no token, so it says which checks fail and not why: the reasons name hosts and paths.
func (s *Server) getReady(r *request) error {
	if wanted := r.query("for"); wanted != "" && wanted != "lookups" {
		return problem(fasthttp.StatusBadRequest, "for may only be lookups; leave it out to ask about all the node's work")
	}
	readiness, status := s.Health.Readiness(r.query("for") != ""), fasthttp.StatusOK
	for i := range readiness.Checks {
		if check := &readiness.Checks[i]; !check.OK {
			check.Detail, status = "see `dossier status`", fasthttp.StatusServiceUnavailable
		}
	}
	return r.writeJSON(status, readiness)
}

func (s *Server) getHealth(r *request) error {
	return r.writeJSON(fasthttp.StatusOK, s.Health.Report())
}

func (s *Server) getActivity(r *request) error {
	return r.writeJSON(fasthttp.StatusOK, s.Activity.Minutes())
}

func (s *Server) getSafeToStop(r *request) error {
	node := s.Node
	if err := s.Health.CanSpare(node, false); err != nil {
		return problem(fasthttp.StatusConflict, "node %s is not safe to stop: %v", node, err)
	}
	return r.writeJSON(fasthttp.StatusOK, client.StopCheck{Safe: true, Node: node, Detail: "the other nodes have a quorum, and can do its work"})
}

func (s *Server) postDoctor(r *request) error {
	return r.writeJSON(fasthttp.StatusOK, s.Health.ExamineCluster(s.working))
}

// getMetrics answers whatever becomes of the token, since metrics are needed most when a node can no longer check one.
func (s *Server) getMetrics(r *request) error {
	caller, err := s.Auth.Identify(s.working, r.Request.Header.Peek("Authorization"), r.RemoteAddr(), auth.Local)
	withNames := err == nil && caller.Access.ReadsSystem(model.SystemMetrics)
	fasthttpadaptor.NewFastHTTPHandler(s.Metrics.Handler(withNames))(r.RequestCtx)
	return nil
}

func (s *Server) getBackup(r *request) error {
	r.SetContentType("application/zstd")
	r.Response.SetBodyRaw(s.Backup(r.State))
	return nil
}
