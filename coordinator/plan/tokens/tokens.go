// Package tokens adds and removes API tokens. Whenever a secret stops being valid,
// Cluster.Access rises, so that a node which has missed the change can tell.
package tokens

import (
	"time"

	"dossier/coordinator/plan"
	"dossier/coordinator/plan/scheduler"
)

// An expired token stays this long, so that its holder is told why it fails.
const expiredTokensStay = 30 * 24 * time.Hour

// Anyone with a token can sign in and out, so the state must not keep any number of those.
const mostSignOuts = 10_000

// Expiry removes the tokens and sign-ins that have expired, and the admin tokens of removed nodes, which have their node's ID.
var Expiry = scheduler.Work{Advance: func(p *plan.Draft) {
	for token := range p.Tokens.All() {
		if p.Removed.Get(token.ID) != nil {
			revoke(p, token.ID)
		} else if !token.ExpiresAt.IsZero() && p.SafeNow().Sub(token.ExpiresAt) > expiredTokensStay {
			p.Tokens.Delete(token.ID)
		}
	}
	for ended := range p.SignOuts.All() {
		if p.SafeNow().After(ended.Until) {
			p.SignOuts.Delete(ended.SignIn)
		}
	}
}}

// Put adds a token, or replaces the one with its ID.
func Put(p *plan.Draft, c *plan.PutToken) {
	if p.Tokens.Get(c.ID) != nil {
		p.Cluster.Access = p.NewStamp()
	}
	p.Tokens.Put(c.ID, &c.Token)
}

// Revoke removes a token.
func Revoke(p *plan.Draft, c *plan.RevokeToken) error {
	if p.Tokens.Get(c.ID) == nil {
		return plan.Refuse(plan.NotFound, "there is no token %s; see `dossier token list`", c.ID)
	}
	revoke(p, c.ID)
	return nil
}

// SignOut ends a sign-in.
func SignOut(p *plan.Draft, c *plan.SignOut) error {
	if p.SignOuts.Len() >= mostSignOuts {
		return plan.Refuse(plan.Conflict, "too many sign-ins have been ended lately to record another; to end this one, revoke its token")
	}
	p.SignOuts.Put(c.SignIn, &c.SignOut)
	p.Cluster.Access = p.NewStamp()
	return nil
}

func revoke(p *plan.Draft, id string) {
	p.Tokens.Delete(id)
	p.Cluster.Access = p.NewStamp()
}
