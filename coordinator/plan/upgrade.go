package plan

import (
	"cmp"
	"slices"

	"dossier/catalog"
	"dossier/model"
)

// Upgrade moves the cluster to this release's version of the state. The leader sends it to itself once every member knows that version.
type Upgrade struct {
	// Nodes are the members that have said so.
	Nodes []string
}

// has reports whether the cluster may use what came with that version of the state.
//
//nolint:unparam // each later version adds its own calls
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

	for _, t := range p.Model().Tables {
		for _, sender := range append([]*model.Sender{{}}, p.Model().Senders...) {
			if _, feeds := p.Model().Mapping(sender.Name, t); feeds && t.From == nil && p.Table(t.ID).Latest != 0 {
				p.guessFields(&catalog.Delivery{Sender: sender.Name}, catalog.Part{Table: t.ID}, t)
			}
		}
	}
	recent := slices.AppendSeq(slices.Collect(p.Ledger.All()), p.Pending.All())
	slices.SortFunc(recent, func(a, b *catalog.Delivery) int { return cmp.Compare(a.ID, b.ID) })
	for _, d := range recent {
		p.upgradeDelivery(d)
	}
}

// upgradeDelivery does for one that the state still has what version 2 does at a commit or a rejection.
func (p *planner) upgradeDelivery(d *catalog.Delivery) {
	if d.Problem != nil && d.Problem.Value != "" && !p.Visibility().ShowsFaults(d.Problem.Table) && p.Ledger.Get(d.ID) != nil {
		p.Ledger.Edit(d.ID).Problem.Value = ""
	}
	for i, part := range d.Parts {
		if t := p.Model().TableByID(part.Table); t != nil && d.Source == "" && (d.Status == catalog.Served || d.Status == catalog.Committed) && !d.Reverting {
			p.guessFields(d, part, t)
			p.openQuarantine(d, i)
			if id := p.namedCorrection(d, part); id != 0 {
				part.Contents.Corrects = []catalog.Correction{{Delivery: id, Vague: true}}
				p.noteCorrections(d, part)
			}
		}
	}
}
