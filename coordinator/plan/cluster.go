package plan

import (
	"cmp"

	"dossier/catalog"
)

// Found gives a new cluster its ID.
type Found struct{ ID string }

func (p *planner) found(c *Found) { p.Cluster.ID = cmp.Or(p.Cluster.ID, c.ID) }

// ClaimLake records that the lake carries this cluster's ID.
type ClaimLake struct{}

// RefillStore says that the store has none of the cluster's documents, so all must be built.
type RefillStore struct{}

func (p *planner) refillStore() {
	for _, d := range p.Model().Documents {
		p.Documents.Edit(d.Name).Built = false
		p.openBuild(catalog.RebuildJob, d.Name)
	}
}

// PutToken adds a token, or replaces the one with its ID.
type PutToken struct{ catalog.Token }

// RevokeToken removes a token.
type RevokeToken struct{ ID string }

func (p *planner) revokeToken(c *RevokeToken) error {
	if p.Tokens.Get(c.ID) == nil {
		return refuse(NotFound, "there is no token %s; see `dossier token list`", c.ID)
	}
	p.Tokens.Delete(c.ID)
	return nil
}
