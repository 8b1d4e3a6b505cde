package coordinator

import (
	"context"
	"maps"
	"time"

	"dossier/catalog"
	"dossier/coordinator/plan"
)

// An upload to the lake survives a silence of its node this long.
const uploadPatience = 10 * time.Minute

// Heartbeat is what a node tells the leader ten times in a lease, to renew that lease and so hold on to
// its tasks. It leads to a log entry only if its NodeInfo has changed, or the node had been away.
type Heartbeat struct {
	Node    string
	Version string
	// Format is the latest version of the state that the node knows. Releases with only version 1 leave it out.
	Format int `json:",omitempty"`
	catalog.NodeInfo
	Revision uint64
	// OldestUpload is a lower bound on the fences of the node's uploads, both those under way and those to come.
	OldestUpload uint64
	Clock        time.Time
	// Problems lists what it cannot do, and why.
	Problems              []string `json:"Trouble,omitempty"`
	FreeBytes, TotalBytes int64
	CertificateExpiry     time.Time `json:",omitzero"`
}

// Contact is a node's latest heartbeat. The leader passes all of them on, so any node can describe the cluster.
type Contact struct {
	Heartbeat
	Silence time.Duration
	// Skew is how far its clock is ahead of the cluster's time, and Lag how many entries it was behind.
	Skew time.Duration
	Lag  uint64

	at time.Time
}

// SendHeartbeat sends this node's heartbeat.
func (c *Coordinator) SendHeartbeat(ctx context.Context, heartbeat Heartbeat) error {
	heartbeat.Node, heartbeat.Revision, heartbeat.Clock = c.Node, c.State().Revision, c.wall()
	heartbeat.Format = catalog.StateFormat.Latest()
	_, err := c.ask(ctx, Question{Heartbeat: &heartbeat})
	return err
}

func (c *Coordinator) takeHeartbeat(ctx context.Context, heartbeat Heartbeat) error {
	s, now := c.State(), c.now()
	c.mu.Lock()
	c.contacts[heartbeat.Node] = Contact{Heartbeat: heartbeat, Skew: heartbeat.Clock.Sub(now), Lag: s.Revision - heartbeat.Revision, at: time.Now()}
	maps.DeleteFunc(c.contacts, func(node string, _ Contact) bool { return s.Nodes.Get(node) == nil })
	c.mu.Unlock()
	if node := s.Nodes.Get(heartbeat.Node); node != nil && node.NodeInfo == heartbeat.NodeInfo && node.Present() {
		return nil
	}
	_, err := c.decide(ctx, plan.Command{UpdateNode: &plan.UpdateNode{Node: heartbeat.Node, NodeInfo: heartbeat.NodeInfo}})
	return err
}

// follow copies the leader's time and contacts from its answer to a heartbeat.
func (c *Coordinator) follow(reply Reply) {
	if c.log.Leader() == c.Node {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.clock.trust(reply.Time, c.monotonic())
	c.clock.synced = true
	clear(c.contacts)
	for node, contact := range reply.Contacts {
		contact.at = time.Now().Add(-contact.Silence)
		c.contacts[node] = contact
	}
}

// Contacts has the latest heartbeat that this node knows of from each node.
func (c *Coordinator) Contacts() map[string]Contact {
	c.mu.Lock()
	defer c.mu.Unlock()
	contacts := map[string]Contact{}
	for node, contact := range c.contacts {
		contact.Silence = time.Since(contact.at)
		contacts[node] = contact
	}
	return contacts
}

// Heard reports whether gossip finds the node alive, and whether it has ever heard of it.
func (c *Coordinator) Heard(node string) (alive, known bool) {
	if node == c.Node || c.Peers == nil {
		return node == c.Node, true
	}
	return c.Peers.Heard(node)
}

func (c *Coordinator) awaitSpread(ctx context.Context, revision uint64) error {
	behind := func() bool {
		contacts := c.Contacts()
		for node := range c.State().Nodes.All() {
			if node.ID != c.Node && node.Present() && contacts[node.ID].Revision < revision {
				return true
			}
		}
		return false
	}
	for behind() && pause(ctx, retryAfter) {
		if err := c.takeLead(ctx); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// SealUploads raises the fence below which no upload can land, as far as the oldest upload that a node
// may still be working on. The sweeper can then remove the files of abandoned ones. Only the leader may call it.
func (c *Coordinator) SealUploads(ctx context.Context) error {
	s, contacts := c.State(), c.Contacts()
	fence := s.Cluster.Fence
	for node := range s.Nodes.All() {
		if contact, found := contacts[node.ID]; node.Present() || (found && node.Session != "" && contact.Silence < uploadPatience) {
			fence = min(fence, contact.OldestUpload)
		}
	}
	_, err := c.decide(ctx, plan.Command{Seal: &plan.Seal{Fence: fence}})
	return err
}

// upgrade moves the cluster to this release's version of the state, once every member runs and has said that it knows it.
func (c *Coordinator) upgrade(ctx context.Context) {
	s, contacts, latest := c.State(), c.Contacts(), catalog.StateFormat.Latest()
	if s.Cluster.StateVersion() == latest {
		return
	}
	var command plan.Upgrade
	for node := range s.Nodes.All() {
		contact := contacts[node.ID]
		if !node.Present() || contact.Session != node.Session || contact.Silence > c.Lease/2 || contact.Format < latest {
			return
		}
		command.Nodes = append(command.Nodes, node.ID)
	}
	if _, err := c.decide(ctx, plan.Command{Upgrade: &command}); err == nil {
		c.Logger.Info("every node is upgraded, so the cluster now uses the new formats", "format", latest)
	}
}
