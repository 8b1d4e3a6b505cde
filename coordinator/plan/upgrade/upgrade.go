// Package upgrade moves the state to this release's version, in one entry, once every member knows that version. There is no way back.
package upgrade

import (
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/delivery"
	"dossier/coordinator/plan/scheduler"
)

// Run fills in what the earlier versions did not record.
func Run(p *plan.Draft, c *plan.Upgrade) error {
	if p.Nodes.Any(func(n *catalog.Node) bool { return !slices.Contains(c.Nodes, n.ID) }) {
		return plan.Refuse(plan.Outdated, "a node has joined meanwhile")
	}
	if !p.HasVersion(2) {
		toVersion2(p)
	}
	return nil
}

func toVersion2(p *plan.Draft) {
	aged := p.LastSeen()
	if aged.IsZero() {
		aged = p.Now
	}
	p.Cluster.Format, p.Cluster.Seen, p.Cluster.Aged = 2, p.Now, plan.Earlier(p.Now, aged)
	// A new cluster has nothing to scrub. For any other a scrub is due at once, and gives the old files their checksums.
	if p.Tables.Len() == 0 {
		p.Cluster.ScrubBeganAt = p.Now
	}
	delivery.UpgradeToVersion2(p)
	for job := range p.Jobs.All() {
		if job.Kind == catalog.RefreshJob || job.Kind == catalog.MigrateJob {
			scheduler.EndJob(p, job, "it starts over, with the locks that views now need")
		}
	}
	for _, t := range p.Model().Views {
		if stored := p.Table(t.ID); t.View.Materialize && stored.Problem != nil {
			p.EditTable(t.ID).StaleSince = stored.TriedAt
		}
	}
}
