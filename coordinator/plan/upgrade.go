package plan

import (
	"slices"

	"dossier/catalog"
)

// Upgrade moves the cluster to this release's version of the state. The leader sends it to itself once every member knows that version.
type Upgrade struct {
	// Nodes are the members that have said so.
	Nodes []string
}

// has reports whether the cluster may use what came with that version of the state.
func (p *planner) has(stateVersion int) bool { return p.Cluster.StateVersion() >= stateVersion }

func (p *planner) upgrade(c *Upgrade) error {
	if p.Nodes.Any(func(n *catalog.Node) bool { return !slices.Contains(c.Nodes, n.ID) }) {
		return refuse(Outdated, "a node has joined meanwhile")
	}
	if !p.has(2) {
		p.upgradeToVersion2()
	}
	return nil
}

func (p *planner) upgradeToVersion2() {
	aged := p.LastSeen()
	if aged.IsZero() {
		aged = p.now
	}
	// Otherwise a scrub is due at once, and gives the old files their checksums.
	if p.Tables.Len() == 0 {
		p.Cluster.ScrubBeganAt = p.now
	}
	p.Cluster.Format, p.Cluster.Seen, p.Cluster.Aged = 2, p.now, earlier(p.now, aged)
}
