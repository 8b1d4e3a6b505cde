package main

import (
	"context"
	"time"

	"dossier/client"
	"dossier/node"
)

type clusterCommand struct {
	Token      joinTokenCommand  `cmd:"" help:"Print a token with which nodes can join until it expires."`
	Members    membersCommand    `cmd:"" help:"List the nodes."`
	Drain      drainCommand      `cmd:"" help:"Move work and leadership off a node, and wait."`
	Undrain    undrainCommand    `cmd:"" help:"Give a drained node work again."`
	Remove     removeCommand     `cmd:"" help:"Put a drained or dead node out of the cluster for good."`
	SafeToStop safeToStopCommand `cmd:"" help:"Exit 0 if the cluster can do without the node that is asked."`
	TrustClock trustClockCommand `cmd:"" help:"Make the leader's clock the cluster's time, as after a long shutdown."`
	Recover    recoverCommand    `cmd:"" help:"After a lost quorum, make one stopped node the whole cluster."`
}

type joinTokenCommand struct {
	TTL period `name:"ttl" help:"How long it lasts, up to 7d." default:"1h" placeholder:"PERIOD"`
	output
}

func (t *joinTokenCommand) Run(ctx context.Context, c *client.Client) error {
	token, err := c.CreateJoinToken(ctx, time.Duration(t.TTL))
	if err != nil {
		return err
	}
	return t.show(token, func() { say("%s", token.Secret) })
}

type membersCommand struct{ output }

func (m *membersCommand) Run(ctx context.Context, c *client.Client) error {
	nodes, err := c.Nodes(ctx)
	if err != nil {
		return err
	}
	return m.show(nodes, func() { printNodes(nodes) })
}

type nodeArgument struct {
	Node string `arg:"" help:"Its ID, host or address, as cluster members shows them."`
}

type drainCommand struct{ nodeArgument }

func (d *drainCommand) Run(ctx context.Context, c *client.Client) error {
	n, err := c.Drain(ctx, d.Node)
	if err == nil {
		say("Node %s is %s, and gets no work until `dossier cluster undrain %[1]s`.", n.ID, n.State)
	}
	return err
}

type undrainCommand struct{ nodeArgument }

func (u *undrainCommand) Run(ctx context.Context, c *client.Client) error {
	n, err := c.Undrain(ctx, u.Node)
	if err == nil {
		say("Node %s gets work again.", n.ID)
	}
	return err
}

type removeCommand struct{ nodeArgument }

func (r *removeCommand) Run(ctx context.Context, c *client.Client) error {
	n, err := c.RemoveNode(ctx, r.Node)
	if err == nil {
		say("Node %s is removed, and its admin.token has ended. Wipe its data folder, which holds the cluster's keys.", n.ID)
	}
	return err
}

type safeToStopCommand struct{}

func (*safeToStopCommand) Run(ctx context.Context, c *client.Client) error {
	check, err := c.SafeToStop(ctx)
	if err == nil {
		say("Node %s is safe to stop: %s.", check.Node, check.Detail)
	}
	return err
}

type trustClockCommand struct{}

func (*trustClockCommand) Run(ctx context.Context, c *client.Client) error {
	clock, err := c.TrustClock(ctx)
	if err == nil {
		say("The cluster's time is now %s.", clock.Time.Format(time.RFC3339))
	}
	return err
}

type recoverCommand struct {
	Data string `required:"" help:"The stopped node's data folder." placeholder:"DIR"`
	Yes  bool   `help:"Do it. Without this, only show how far the node's log goes."`
}

func (*recoverCommand) Help() string {
	return `Use this only when most voters are gone for good. Stop every node, and run it without --yes on each that is left.
Run it with --yes on the one whose log goes furthest, and start that node. Then empty the other nodes' data folders, and join them again.`
}

func (r *recoverCommand) Run() error {
	s, err := node.Recover(r.Data, r.Yes)
	switch {
	case err != nil:
	case r.Yes:
		say("Node %s is now the only member of cluster %s. Start it and apply the model again; "+
			"then empty the other nodes' data folders, and join them again.", s.Node, s.Cluster)
	default:
		say("Node %s of cluster %s has its log up to term %d, entry %d. Nothing was changed.", s.Node, s.Cluster, s.Term, s.Index)
		say("Of the nodes that are left, take the one with the highest term, and then entry, and run this there with --yes.")
	}
	return err
}
