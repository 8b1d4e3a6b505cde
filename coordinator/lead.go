package coordinator

import (
	"context"
	"time"

	"dossier/coordinator/plan"
	"dossier/coordinator/plan/membership"
)

const (
	tick = 100 * time.Millisecond
	// A voter that has been away for this many leases gives its vote to a worker, if there is one.
	leasesUntilGone = 12
	// A worker that is more entries behind than this would slow commits down as a voter.
	maxVoterLag = 250
)

// Run does what the leader must do unasked, whenever this node leads: it ends
// leases, adjusts who votes, and runs the planner so that it acts on timeouts and schedules.
func (c *Coordinator) Run(ctx context.Context) {
	var leader string
	// Leases count from when this node began to listen: at its election, or after a pause of its own.
	listening, last := time.Now(), time.Now()
	for ; pause(ctx, tick); last = time.Now() {
		c.now() // keeps Now current
		if now := c.log.Leader(); now != leader {
			leader = now
			if c.Peers != nil && leader == "" {
				c.Logger.Warn("there is no leader; lookups go on, and deliveries wait")
			} else if c.Peers != nil {
				c.Logger.Info("there is a leader", "node", leader)
			}
		}
		if leader != c.Node || time.Since(last) > c.Lease/2 {
			listening = time.Now()
		}
		if leader == c.Node {
			c.lead(ctx, listening)
		}
	}
}

// lead drops its errors, since the next tick tries again.
func (c *Coordinator) lead(ctx context.Context, listening time.Time) {
	ctx, cancel := context.WithTimeout(ctx, c.Lease)
	defer cancel()
	if _, err := c.decide(ctx, plan.Command{}); err != nil {
		return
	}
	c.upgrade(ctx)
	contacts := c.Contacts()
	var members []membership.Member
	for node := range c.State().Nodes.All() {
		contact, found := contacts[node.ID]
		if !found {
			contact.Silence = time.Since(c.started)
		}
		alive, known := c.Heard(node.ID)
		expired := min(contact.Silence, time.Since(listening)) > c.Lease || (known && !alive && contact.Silence > c.Lease/2)
		if node.Present() && node.ID != c.Node && expired {
			c.Logger.Warn("a node has fallen silent, and its tasks move on", "node", node.ID, "host", node.Host)
			_, _ = c.decide(ctx, plan.Command{Lose: &plan.Lose{Node: node.ID, Session: node.Session}})
		}
		members = append(members, membership.Member{
			Node: node.ID, Rack: node.Rack, Draining: node.Draining, Fit: node.Fit && c.State().Cluster.IsStoreOf(node),
			Up:   node.ID == c.Node || (node.Present() && found && contact.Silence < c.Lease/2 && contact.Lag < maxVoterLag),
			Gone: !node.AwaySince.IsZero() && time.Since(node.AwaySince) > leasesUntilGone*c.Lease,
		})
	}
	if move, needed := membership.NextMove(members, c.log.Members(), c.Node); needed {
		err := c.log.ChangeMembership(ctx, move)
		c.Logger.Info("changing the membership", "node", move.Node, "step", move.Step, "error", err)
	}
}

// StepDown hands the leadership to another voter, if this node has it, so that stopping costs no election.
func (c *Coordinator) StepDown(ctx context.Context) {
	for node, votes := range c.log.Members() {
		if other := c.State().Nodes.Get(node); c.log.Leader() == c.Node && node != c.Node && votes && other != nil && other.Present() {
			_ = c.log.ChangeMembership(ctx, membership.Move{Step: membership.HandOver, Node: node}) // at worst there is an election
		}
	}
}
