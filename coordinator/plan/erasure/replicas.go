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
		// A replica may have rows that have expired here.
		mayHaveThem := func(t *model.Table) bool { return len(e.Found[t.ID]) > 0 || p.ExpiredThrough(t.ID) > 0 }
		if !slices.ContainsFunc(p.Model().SubjectsSentBy(c), mayHaveThem) {
			continue
		}
		e.SentTo = plan.SortedUnion(e.SentTo, []string{c.Replica.Name})
		if c.Replica.Purge() == model.ByCopy {
			connector.Backfill(p, c.Name, plan.Backfill)
		} else if c.Replica.Purge() == model.ByRewrite {
			e.Replicas = append(e.Replicas, c.Name)
		}
	}
}
