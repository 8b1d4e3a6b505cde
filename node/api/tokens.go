package api

import (
	"cmp"
	"slices"
	"time"

	"github.com/valyala/fasthttp"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator/plan"
	"dossier/model"
	"dossier/node/auth"
)

const longestTTL = 100 * 365 * 24 * time.Hour

func tokenOf(t *catalog.Token) client.Token {
	return client.Token{ID: t.ID, Name: t.Name, Role: t.Role, Sender: t.Sender, CreatedAt: t.CreatedAt, ExpiresAt: t.ExpiresAt}
}

func (s *Server) listTokens(r *request) error {
	list := []client.Token{}
	for token := range r.State.Tokens.All() {
		list = append(list, tokenOf(token))
	}
	slices.SortFunc(list, func(a, b client.Token) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return r.writeJSON(fasthttp.StatusOK, list)
}

func (s *Server) postToken(r *request) error {
	var wanted client.NewToken
	if err := r.readJSON(&wanted); err != nil {
		return err
	}
	if err := checkName("a token's name", wanted.Name); err != nil {
		return err
	}
	if wanted.Sender != "" {
		if err := checkSender(r, wanted.Sender); err != nil {
			return err
		}
		wanted.Role = cmp.Or(wanted.Role, model.Loader)
		if wanted.Role != model.Loader {
			return problem(fasthttp.StatusUnprocessableEntity, "a sender's token has the role loader")
		}
	}
	if roles := r.State.Model().RoleNames(); !slices.Contains(roles, string(wanted.Role)) {
		return problem(fasthttp.StatusUnprocessableEntity, "there is no role %q; %s", wanted.Role, model.Suggest(string(wanted.Role), roles))
	}
	if wanted.TTLSeconds < 0 || wanted.TTLSeconds > int64(longestTTL/time.Second) {
		return problem(fasthttp.StatusUnprocessableEntity, "a token lasts from a second to 100 years; leave the time out for one that never expires")
	}
	id := auth.NewID()
	token, secret := auth.NewToken(id, cmp.Or(wanted.Name, string(wanted.Role)+"-"+id), wanted.Role, time.Duration(wanted.TTLSeconds)*time.Second)
	token.Sender = model.Fold(wanted.Sender)
	if _, err := s.do(r, plan.Command{PutToken: &plan.PutToken{Token: token}}); err != nil {
		return err
	}
	_ = s.Auth.Note(&r.Caller, "create token", token.ID, token.Name+", with role "+string(token.Role))
	shown := tokenOf(&token)
	shown.Secret = secret
	return r.writeJSON(fasthttp.StatusCreated, shown)
}

func (s *Server) deleteToken(r *request) error {
	var matches []*catalog.Token
	for token := range r.State.Tokens.All() {
		if token.ID == r.values[0] || token.Name == r.values[0] {
			matches = append(matches, token)
		}
	}
	switch {
	case len(matches) == 0:
		return problem(fasthttp.StatusNotFound, "no token has that ID or name; see `dossier token list`")
	case len(matches) > 1:
		return problem(fasthttp.StatusConflict, "%d tokens have that name; give an ID from `dossier token list`", len(matches))
	}
	if _, err := s.do(r, plan.Command{RevokeToken: &plan.RevokeToken{ID: matches[0].ID}}); err != nil {
		return err
	}
	_ = s.Auth.Note(&r.Caller, "revoke token", string(r.Path()), "")
	if s.syncJournal(s.working) != nil {
		return problem(fasthttp.StatusServiceUnavailable, "every node now refuses token %s, but the lake's backup could not be told; "+
			"it catches up when the lake is back, and if you restore before that, revoke the token again", matches[0].ID)
	}
	return r.writeJSON(fasthttp.StatusOK, tokenOf(matches[0]))
}
