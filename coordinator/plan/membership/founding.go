package membership

import (
	"cmp"

	"dossier/catalog"
	"dossier/coordinator/plan"
)

// What a recovery skips, so that no ID which the lost entries gave out is given again.
const (
	skippedDeliveries = 1_000_000
	skippedVersions   = 1000
)

// Found starts a cluster, or with a later epoch, recovers one on a single node.
func Found(p *plan.Draft, c *plan.Found) {
	p.Cluster.ID = cmp.Or(p.Cluster.ID, c.ID)
	if p.Nodes.Get(c.Node) == nil {
		p.Nodes.Put(c.Node, &catalog.Node{ID: c.Node})
	}
	if c.Epoch > p.Cluster.Epoch {
		startEpoch(p, c)
	}
}

func startEpoch(p *plan.Draft, c *plan.Found) {
	for node := range p.Nodes.All() {
		if node.ID != c.Node {
			expel(p, node)
		}
	}
	p.Nodes.Edit(c.Node).Draining = false
	p.Cluster.Epoch, p.Cluster.Fence = c.Epoch, catalog.FirstFence(c.Epoch)
	p.Cluster.Access = p.NewStamp()
	p.Cluster.Unconfirmed = p.Cluster.Model != 0
	p.Cluster.Resuming = p.Cluster.Delivery + 1
	p.Cluster.Delivery += skippedDeliveries
	p.Cluster.Version += skippedVersions
}
