package api

import "github.com/valyala/fasthttp"

func (s *Server) getAlive(r *request) error {
	return r.writeJSON(fasthttp.StatusOK, map[string]bool{"alive": true})
}

// getReady needs no token, so it says which checks fail and not why: the reasons name hosts and paths.
func (s *Server) getReady(r *request) error {
	readiness, status := s.Health.Readiness(), fasthttp.StatusOK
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
