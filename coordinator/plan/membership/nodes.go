// Package membership decides which nodes are in the cluster, and which of them vote.
//
// Invariants:
//
//  1. No two members share an address, and the ID of a node among the last removedKept to be removed does not become a member's again.
//  2. No change to the voters loses the quorum.
//  3. After a recovery, no delivery ID, model version or fence is given out that the lost entries may have used.
package membership

import (
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/scheduler"
	"dossier/model"
)

// Admit makes a node a member.
func Admit(p *plan.Draft, c *plan.Admit) error {
	if p.Removed.Get(c.Node) != nil {
		return plan.Refuse(plan.Conflict, "node %s has been removed from the cluster; empty its data folder, and join again", c.Node)
	}
	for other := range p.Nodes.All() {
		if other.ID == c.Node || other.Address != c.Address {
			continue
		}
		if other.Present() {
			return plan.Refuse(plan.Outdated, "node %s still has the address %s", other.ID, c.Address)
		}
		expel(p, other)
	}
	if p.Nodes.Get(c.Node) == nil {
		p.Nodes.Put(c.Node, &catalog.Node{ID: c.Node, NodeInfo: catalog.NodeInfo{Address: c.Address}, AwaySince: p.Now})
	}
	return nil
}

func editMember(p *plan.Draft, id string) (*catalog.Node, error) {
	if node := p.Nodes.Edit(id); node != nil {
		return node, nil
	}
	return nil, plan.Refuse(plan.NotFound, "node %s is not a member; see `dossier cluster members`", id)
}

// UpdateNode records what a node says of itself, and gives it a lease unless it is stopping.
func UpdateNode(p *plan.Draft, c *plan.UpdateNode, kinds scheduler.Kinds) error {
	node, err := editMember(p, c.Node)
	if err != nil {
		return err
	}
	before := node.NodeInfo
	*node = catalog.Node{ID: node.ID, NodeInfo: c.NodeInfo, Draining: node.Draining}
	if c.Session == "" {
		node.AwaySince = p.Now
	}
	kinds.NodeUpdated(p, node, before)
	return nil
}

// Lose ends the lease of one session of a node.
func Lose(p *plan.Draft, c *plan.Lose) {
	if node := p.Nodes.Get(c.Node); node != nil && node.Present() && node.Session == c.Session {
		p.Nodes.Edit(c.Node).AwaySince = p.Now
		scheduler.NodeLost(p, c.Node)
	}
}

// Drain refuses to drain the last node that works.
func Drain(p *plan.Draft, c *plan.Drain) error {
	node, err := editMember(p, c.Node)
	if err != nil {
		return err
	}
	node.Draining = !c.Undo
	if c.Undo || p.Nodes.Any(func(other *catalog.Node) bool { return other.Present() && !other.Draining }) {
		return nil
	}
	return plan.Refuse(plan.Conflict, "no other node is there to take over from %s; add one, or see `dossier cluster members`", c.Node)
}

// Remove takes only a node that is away or drained.
func Remove(p *plan.Draft, c *plan.Remove) error {
	if p.Removed.Get(c.Node) != nil {
		return nil
	}
	node, err := editMember(p, c.Node)
	if err != nil {
		return err
	}
	if node.Present() && !node.Draining {
		return plan.Refuse(plan.Conflict, "node %s is at work; run `dossier cluster drain %[1]s` first, or stop it", c.Node)
	}
	expel(p, node)
	return nil
}

// A removed node that returns is told so, and stops. One that is forgotten has no vote and gets no work all the same, since it is no member.
const removedKept = 256

func expel(p *plan.Draft, node *catalog.Node) {
	scheduler.NodeRemoved(p, node.ID)
	p.Nodes.Delete(node.ID)
	p.Removed.Put(node.ID, &catalog.Node{ID: node.ID, NodeInfo: catalog.NodeInfo{Host: node.Host, Address: node.Address}, AwaySince: p.Now})
	for p.Removed.Len() > removedKept {
		others := slices.DeleteFunc(slices.Collect(p.Removed.All()), func(other *catalog.Node) bool { return other.ID == node.ID })
		p.Removed.Delete(slices.MinFunc(others, func(a, b *catalog.Node) int { return a.AwaySince.Compare(b.AwaySince) }).ID)
	}
	if _, found := p.Table(model.Audit.ID).Appended[node.ID]; found {
		delete(p.Tables.Edit(model.Audit.ID).Appended, node.ID)
	}
	p.Cluster.Access = p.NewStamp()
}
