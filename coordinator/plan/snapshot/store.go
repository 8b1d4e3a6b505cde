package snapshot

import (
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
)

// ClaimStore switches the cluster to another store, and fills that.
func ClaimStore(p *plan.Draft, c *plan.ClaimStore) error {
	if c.Label == p.Cluster.Store {
		return nil
	}
	for node := range p.Nodes.All() {
		if node.ID != c.Node && node.Present() && p.Cluster.IsStoreOf(node) {
			return plan.Refuse(plan.Conflict, "this is not the store that node %s uses; give every node the same --store", node.ID)
		}
	}
	p.Cluster.Store = c.Label
	for _, d := range p.Model().Documents {
		refill(p, d.Name, catalog.Versions)
		document := p.Documents.Edit(d.Name)
		document.Generations = nil
		if c.Outdated {
			document.Outdated = document.Lost
		}
	}
	return nil
}

// SetGenerations fills again each collection that the store has lost, as when someone has dropped an HBase table.
func SetGenerations(p *plan.Draft, c *plan.SetGenerations) {
	if p.Documents.Get(c.Document) == nil || c.Store != p.Cluster.Store {
		return
	}
	document := p.Documents.Edit(c.Document)
	if document.Generations == nil {
		document.Generations = map[catalog.Collection]uint64{}
	}
	var lost []catalog.Collection
	for collection, generation := range c.Generations {
		before := document.Generations[collection]
		if before != 0 && generation > before {
			lost = append(lost, collection)
		}
		document.Generations[collection] = max(before, generation)
	}
	if lost != nil {
		p.Cluster.Repairs++
		refill(p, c.Document, lost...)
	}
}

// refill stops readers from taking these collections for complete, and builds again those that can be.
func refill(p *plan.Draft, name string, lost ...catalog.Collection) {
	document := p.Documents.Edit(name)
	versions, entries := slices.Contains(lost, catalog.Versions), slices.Contains(lost, catalog.SearchEntries)
	if versions || slices.Contains(lost, catalog.ChangeLists) {
		document.Forgotten = p.NewStamp()
	}
	if !versions && !entries {
		return
	}
	hadDocuments := document.Built && p.Table(p.Model().Document(name).Root.Table.ID).Changed != 0
	document.Built = document.Built && !versions
	document.SearchModel = 0
	document.Refill = openFullRebuild(p, name, p.Cluster.Model).Build.Stamp
	if versions && (hadDocuments || document.Lost != 0) {
		document.Lost = document.Refill
	}
}
