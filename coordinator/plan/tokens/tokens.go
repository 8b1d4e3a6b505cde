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

// Expiry removes the tokens that expired long ago, and the admin tokens of removed nodes, which have their node's ID.
var Expiry = scheduler.Work{Advance: func(p *plan.Draft) {
	for token := range p.Tokens.All() {
		if p.Removed.Get(token.ID) != nil {
			revoke(p, token.ID)
		} else if !token.ExpiresAt.IsZero() && p.SafeNow().Sub(token.ExpiresAt) > expiredTokensStay {
			p.Tokens.Delete(token.ID)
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

func revoke(p *plan.Draft, id string) {
	p.Tokens.Delete(id)
	p.Cluster.Access = p.NewStamp()
}
