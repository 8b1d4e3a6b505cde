package plan

import (
	"maps"
	"slices"

	"dossier/catalog"
)

// MarkCollections records the marks that a document's collections now carry in the store. One that had another has lost records.
type MarkCollections struct {
	Document string
	// Store is the mark of the store that was looked at.
	Store string
	Marks map[catalog.Collection]uint64
}

func (p *planner) markCollections(c *MarkCollections) {
	if p.Documents.Get(c.Document) == nil || c.Store != p.Cluster.Store {
		return
	}
	document := p.Documents.Edit(c.Document)
	if document.Marks == nil {
		document.Marks = map[catalog.Collection]uint64{}
	}
	var lost []catalog.Collection
	for _, collection := range slices.Sorted(maps.Keys(c.Marks)) {
		before := document.Marks[collection]
		if before != 0 && c.Marks[collection] > before {
			lost = append(lost, collection)
		}
		document.Marks[collection] = max(before, c.Marks[collection])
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
	document.Built, document.Indexed = document.Built && !versions, 0
	document.Refill = p.openRemake(name, p.Cluster.Model).Build.Stamp
	if versions && (served || document.Lost != 0) {
		document.Lost = document.Refill
	}
}
