package plan

import (
	"maps"
	"slices"

	"dossier/catalog"
)

// SetGenerations records the marks that a document's collections now carry in the store. One that had another has lost records.
type SetGenerations struct {
	Document string
	// Store is the mark of the store that was looked at.
	Store       string
	Generations map[catalog.Collection]uint64
}

func (p *planner) markCollections(c *SetGenerations) {
	if p.Documents.Get(c.Document) == nil || c.Store != p.Cluster.Store {
		return
	}
	document := p.Documents.Edit(c.Document)
	if document.Generations == nil {
		document.Generations = map[catalog.Collection]uint64{}
	}
	var lost []catalog.Collection
	for _, collection := range slices.Sorted(maps.Keys(c.Generations)) {
		before := document.Generations[collection]
		if before != 0 && c.Generations[collection] > before {
			lost = append(lost, collection)
		}
		document.Generations[collection] = max(before, c.Generations[collection])
	}
	if lost != nil {
		p.Cluster.Repairs++
		p.refill(c.Document, lost...)
	}
}

// refill keeps readers from taking a collection for whole, and builds again what can be.
func (p *planner) refill(name string, lost ...catalog.Collection) {
	document := p.Documents.Edit(name)
	versions, entries := slices.Contains(lost, catalog.Versions), slices.Contains(lost, catalog.SearchEntries)
	if versions || slices.Contains(lost, catalog.ChangeLists) {
		document.Forgotten = p.stamp()
	}
	if !versions && !entries {
		return
	}
	served := document.Built && p.Table(p.Model().Document(name).Root.Table.ID).Changed != 0
	document.Built, document.SearchModel = document.Built && !versions, 0
	document.Refill = p.openRemake(name, p.Cluster.Model).Build.Stamp
	if versions && (served || document.Lost != 0) {
		document.Lost = document.Refill
	}
}
