package plan

import (
	"cmp"

	"dossier/catalog"
)

// What a recovery skips, so that no ID which the lost entries gave out is given again.
const (
	skippedDeliveries = 1_000_000
	skippedVersions   = 1000
)

// Found makes a node the only member: of a new cluster, or of one recovered from a lost quorum.
type Found struct {
	ID, Node string
	Epoch    uint64
}

func (p *planner) found(c *Found) {
	p.Cluster.ID = cmp.Or(p.Cluster.ID, c.ID)
	if p.Nodes.Get(c.Node) == nil {
		p.Nodes.Put(c.Node, &catalog.Node{ID: c.Node})
	}
	if c.Epoch > p.Cluster.Epoch {
		p.startEpoch(c)
	}
	_ = p.upgrade(&Upgrade{Nodes: []string{c.Node}}) // with other members, the leader first has to hear from them
}

func (p *planner) startEpoch(c *Found) {
	for node := range p.Nodes.All() {
		if node.ID != c.Node {
			p.expel(node)
		}
	}
	p.Nodes.Edit(c.Node).Draining = false
	p.Cluster.Epoch, p.Cluster.Fence, p.Cluster.Access = c.Epoch, catalog.FirstFence(c.Epoch), p.stamp()
	p.Cluster.Unconfirmed = p.Cluster.Model != 0
	p.Cluster.Resuming = p.Cluster.Delivery + 1
	p.Cluster.Delivery += skippedDeliveries
	p.Cluster.Version += skippedVersions
}

// resume ends a recovery. The store may already show deliveries that this state has yet to apply, so a
// build before then would take documents back in time. It may also show some that were never acknowledged.
func (p *planner) resume() {
	if p.Cluster.Resuming == 0 {
		return
	}
	for d := range p.Pending.Before(p.Cluster.Resuming) {
		if d.Status == catalog.Accepted {
			return
		}
	}
	p.Cluster.Resuming = 0
	for _, d := range p.Model().Documents {
		p.openBuild(catalog.RebuildJob, d.Name)
	}
}

// ClaimLake records that the lake carries this cluster's ID.
type ClaimLake struct{}

// ClaimStore makes the store with that mark the cluster's. It is new or out of date, so all documents are built.
type ClaimStore struct {
	Node  string
	Label string `json:"Mark"`
	// Outdated says that the store had that mark already, and so may have documents from an earlier time.
	Outdated bool `json:",omitempty" since:"2,optional"`
}

func (p *planner) claimStore(c *ClaimStore) error {
	if c.Label == p.Cluster.Store {
		return nil
	}
	for node := range p.Nodes.All() {
		if node.ID != c.Node && node.Present() && node.Store != "" && node.Store == p.Cluster.Store {
			return refuse(Conflict, "this is not the store that node %s uses; give every node the same --store", node.ID)
		}
	}
	p.Cluster.Store = c.Label
	for _, d := range p.Model().Documents {
		p.refill(d.Name, catalog.Versions)
		document := p.Documents.Edit(d.Name)
		document.Generations = nil
		if c.Outdated {
			document.Outdated = document.Lost
		}
	}
	return nil
}

// Seal ends the uploads with lower fences, so that the files of those that never landed can be swept.
type Seal struct{ Fence uint64 }
