package plan

import (
	"time"

	"dossier/catalog"
)

// An expired token is kept this long, so that its holder is told why it fails.
const expiredTokensKept = 30 * 24 * time.Hour

// PutToken adds a token, or replaces the one with its ID.
type PutToken struct{ catalog.Token }

func (p *planner) putToken(c *PutToken) {
	if p.Tokens.Get(c.ID) != nil {
		p.Cluster.Access = p.stamp()
	}
	p.Tokens.Put(c.ID, &c.Token)
}

// RevokeToken removes a token.
type RevokeToken struct{ ID string }

func (p *planner) revokeToken(c *RevokeToken) error {
	if p.Tokens.Get(c.ID) == nil {
		return refuse(NotFound, "there is no token %s; see `dossier token list`", c.ID)
	}
	p.Tokens.Delete(c.ID)
	p.Cluster.Access = p.stamp()
	return nil
}

func (p *planner) forgetExpiredTokens() {
	for token := range p.Tokens.All() {
		if !token.ExpiresAt.IsZero() && p.safeNow().Sub(token.ExpiresAt) > expiredTokensKept {
			p.Tokens.Delete(token.ID)
		}
	}
}
