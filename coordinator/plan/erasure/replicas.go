package erasure

import (
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/connector"
	"dossier/model"
)

// Every replica gets an erasure as a change like any other. One that keeps what it had before is then purged as model.Purge says.

// PlaceOf is what a receipt calls a connector's replica.
func PlaceOf(c *model.Connector) catalog.Place { return catalog.Place("replica " + c.Replica.Name) }

// hurryReplicas has those that may have the people start a run now, since each then says how far it is.
func hurryReplicas(p *plan.Draft) {
	for _, c := range p.Model().Connectors {
		if c.Replica != nil && (p.Model().SendsSubjects(c) || (c.Table != nil && p.Model().MayHoldSubjects(c.Table))) {
			connector.Restart(p, c.Name)
		}
	}
}

// purgeReplicas takes a record from Erasing.Edit, once tables and documents lack the people.
func purgeReplicas(p *plan.Draft, e *catalog.Erasure) {
	hurryReplicas(p)
	for _, c := range p.Model().Connectors {
		hadThem := slices.ContainsFunc(p.Model().SubjectsSentBy(c), func(t *model.Table) bool { return len(e.Found[t.ID]) > 0 })
		switch {
		case !hadThem:
		case c.Replica.Purge() == model.ByCopy:
			connector.Backfill(p, c.Name, plan.Backfill)
		case c.Replica.Purge() == model.ByRewrite:
			e.Replicas = append(e.Replicas, c.Name)
		}
	}
}

// dropRemovedReplicas takes a record from Erasing.Edit.
func dropRemovedReplicas(p *plan.Draft, e *catalog.Erasure) {
	e.Replicas = slices.DeleteFunc(e.Replicas, func(name string) bool {
		isRemoved := p.Model().Connector(name) == nil
		if isRemoved {
			e.Leave(catalog.Leftover{Place: "former replicas", BeyondReach: true, Detail: "one has left the model before it was purged; remove its files"})
		}
		return isRemoved
	})
}
