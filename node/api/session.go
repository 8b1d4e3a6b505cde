package api

import (
	"errors"
	"slices"
	"time"

	"github.com/valyala/fasthttp"
	"github.com/valyala/fasthttp/fasthttpadaptor"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator/plan"
	"dossier/model"
	"dossier/node/auth"
	"dossier/node/console"
)

var permissionNames = map[model.Permission]string{model.Read: "read", model.SeePII: "pii", model.Deliver: "deliver", model.Administer: "administer"}

func sessionOf(r *request) client.Session {
	rules := r.Access.Digest(r.State.Model(), r.State.Visibility().Shows)
	session := client.Session{Name: r.Name, Role: r.Role, May: []string{}, Rules: rules, ExpiresAt: r.ExpiresAt}
	for permission, name := range permissionNames {
		if r.Access.May(permission) {
			session.May = append(session.May, name)
		}
	}
	slices.Sort(session.May)
	return session
}

func (s *Server) getSession(r *request) error { return r.writeJSON(fasthttp.StatusOK, sessionOf(r)) }

func (s *Server) postSession(r *request) error {
	session, life := sessionOf(r), auth.SessionLife
	link, err := r.flag("link")
	switch {
	case err != nil:
		return err
	case len(session.May) == 0:
		return problem(fasthttp.StatusForbidden, "role %s may do nothing here; ask for a token with another role", r.Role)
	case link:
		life = auth.LinkLife
	}
	session.Pass, session.ExpiresAt = s.Passes.Issue(r.Token, life, time.Now())
	return r.writeJSON(fasthttp.StatusCreated, session)
}

func (s *Server) deleteSession(r *request) error {
	if r.SignIn == "" {
		return problem(fasthttp.StatusBadRequest, "only a pass can be signed out; end a token with `dossier token revoke`")
	}
	if _, err := s.do(r, plan.Command{SignOut: &plan.SignOut{SignOut: catalog.SignOut{SignIn: r.SignIn, Until: r.ExpiresAt}}}); err != nil {
		return err
	}
	return r.writeJSON(fasthttp.StatusOK, sessionOf(r))
}

func (s *Server) getSignIn(r *request) error {
	return r.writeJSON(fasthttp.StatusOK, map[string]bool{"provider": s.Provider != nil})
}

// postSignIn starts an attempt at the identity provider, or with a code, finishes it.
func (s *Server) postSignIn(r *request) error {
	var attempt auth.Attempt
	if s.Provider == nil {
		return problem(fasthttp.StatusNotFound, "this node has no identity provider; sign in with a token, or set --oidc-issuer")
	}
	if err := r.readJSON(&attempt); err != nil {
		return err
	}
	if attempt.Code == "" {
		started, err := s.Provider.Start(s.working, attempt.Redirect)
		if err != nil {
			return err
		}
		return r.writeJSON(fasthttp.StatusOK, started)
	}
	token, err := s.Provider.Finish(s.working, r.State.Model(), attempt)
	if errors.Is(err, auth.ErrProviderDown) {
		return err
	} else if err != nil {
		return problem(fasthttp.StatusUnauthorized, "%v", err)
	}
	pass, _ := s.Passes.Issue(token, auth.LinkLife, time.Now())
	return r.writeJSON(fasthttp.StatusOK, map[string]string{"pass": pass})
}

var serveConsole = fasthttpadaptor.NewFastHTTPHandler(console.Handler())

func (s *Server) getConsole(r *request) error {
	serveConsole(r.RequestCtx)
	return nil
}
