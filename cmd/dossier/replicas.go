package main

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"dossier/client"
	"dossier/model"
)

type replicasCommand struct {
	List    listReplicasCommand `cmd:"" default:"withargs" help:"Show each one's position, lag and last error."`
	Pause   pauseReplica        `cmd:"" help:"Stop sending, and keep the position."`
	Resume  resumeReplica       `cmd:"" help:"Go on from the position, or try again now."`
	Resync  resyncReplica       `cmd:"" help:"Send a new full copy."`
	Batches batchesCommand      `cmd:"" help:"Show the latest loads into BigQuery, with their job IDs."`
	Secret  secretCommand       `cmd:"" help:"Print the secret that signs the calls of a webhook, or of an after."`
}

type listReplicasCommand struct{ output }

func printReplicas(replicas []client.Replica) {
	g := newGrid("REPLICA", "OF", "STATE", "LAG", "LAST SENT", "POSITION", "ERROR")
	defer g.flush()
	for _, r := range replicas {
		g.row(r.Name, r.Of, r.State, lagText(r.ConnectorStatus), r.MovedAt, cmp.Or(r.Position, "-"), r.Error)
	}
}

func (l *listReplicasCommand) Run(ctx context.Context, c *client.Client) error {
	replicas, err := c.Replicas(ctx)
	if err != nil {
		return err
	}
	return l.show(replicas, func() { printReplicas(replicas) })
}

type namedReplica struct {
	Name string `arg:"" help:"The replica."`
	Only string `arg:"" optional:"" help:"One of its tables or documents. Default: all."`
	output
}

func (n *namedReplica) steer(ctx context.Context, c *client.Client, action string) error {
	replicas, err := c.SteerReplica(ctx, n.Name, n.Only, action)
	if err != nil {
		return err
	}
	return n.show(replicas, func() { printReplicas(replicas) })
}

type (
	pauseReplica  struct{ namedReplica }
	resumeReplica struct{ namedReplica }
	resyncReplica struct{ namedReplica }
)

func (r *pauseReplica) Run(ctx context.Context, c *client.Client) error {
	return r.steer(ctx, c, "pause")
}

func (r *resumeReplica) Run(ctx context.Context, c *client.Client) error {
	return r.steer(ctx, c, "resume")
}

func (r *resyncReplica) Run(ctx context.Context, c *client.Client) error {
	return r.steer(ctx, c, "resync")
}

type batchesCommand struct {
	Name string `arg:"" optional:"" help:"The replica. Default: all."`
}

func (b *batchesCommand) Run(ctx context.Context, c *client.Client) error {
	replicas, err := c.Replicas(ctx)
	if err != nil {
		return err
	}
	g := newGrid("REPLICA", "OF", "STATUS", "AT", "ROWS", "JOB", "ERROR")
	defer g.flush()
	for _, r := range replicas {
		for _, batch := range r.Batches {
			if model.SameName(cmp.Or(b.Name, r.Name), r.Name) {
				g.row(r.Name, r.Of, batch.Status, batch.At, batch.Rows, batch.Job, batch.Error)
			}
		}
	}
	return nil
}

type secretCommand struct {
	Name string `arg:""`
}

func (s *secretCommand) Run(ctx context.Context, c *client.Client) error {
	secret, err := c.SigningKey(ctx, s.Name)
	if err == nil {
		say("%s", secret)
	}
	return err
}

type alertsCommand struct {
	Test testAlertsCommand `cmd:"" help:"Send a message to each channel; exit 1 if one fails."`
}

type testAlertsCommand struct{}

func (testAlertsCommand) Run(ctx context.Context, c *client.Client) error {
	failures, err := c.TestAlerts(ctx)
	for _, name := range slices.Sorted(maps.Keys(failures)) {
		say("%s: %s", name, cmp.Or(failures[name], "sent"))
		if failures[name] != "" {
			err = errors.New("not every channel took the message")
		}
	}
	return err
}
