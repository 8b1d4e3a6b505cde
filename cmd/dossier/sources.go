package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"dossier/client"
)

type sourcesCommand struct {
	List        listSourcesCommand `cmd:"" default:"withargs" help:"Show each table's position, lag and last error."`
	Pause       pauseSource        `cmd:"" help:"Stop reading, and keep the position."`
	Resume      resumeSource       `cmd:"" help:"Go on from the position, or try again now."`
	Backfill    backfillSource     `cmd:"" help:"Read everything again. For Debezium's topics, ask it for a snapshot."`
	DeadLetters deadLettersCommand `cmd:"" help:"Show the latest events that could not be read, and why."`
	Replay      replaySource       `cmd:"" help:"Read a table's events again, its dead letters too, and wait."`
	Dismiss     dismissSource      `cmd:"" help:"Take note of the dead letters so far, so that they ask for no more attention."`
}

type listSourcesCommand struct{ output }

func lagText(status client.ConnectorStatus) string {
	if status.LagSeconds == nil {
		return "-"
	}
	text := time.Duration(*status.LagSeconds * float64(time.Second)).Round(time.Second).String()
	if status.Behind > 0 {
		text += fmt.Sprintf(" (%d behind)", status.Behind)
	}
	return text
}

func printSources(tables []client.SourceTable) {
	g := newGrid("SOURCE", "TABLE", "STATE", "LAG", "LAST DATA", "DEAD LETTERS", "POSITION", "ERROR")
	defer g.flush()
	for _, t := range tables {
		if t.Error == "" && t.Refused != 0 {
			t.Error = fmt.Sprintf("delivery %d was not applied; see `dossier deliveries show %[1]d`", t.Refused)
		}
		g.row(t.Source, t.Table, t.State, lagText(t.ConnectorStatus), t.MovedAt, t.DeadLetters, fmt.Sprintf("%.60s", cmp.Or(t.Position, "-")), t.Error)
	}
}

func (l *listSourcesCommand) Run(ctx context.Context, c *client.Client) error {
	tables, err := c.Sources(ctx)
	if err != nil {
		return err
	}
	return l.show(tables, func() { printSources(tables) })
}

type namedSource struct {
	Name string `arg:"" help:"A table, or a source for all its tables."`
	output
}

func (n *namedSource) steer(ctx context.Context, c *client.Client, action string) error {
	steered, err := c.SteerSource(ctx, n.Name, action)
	if err == nil && steered.Version != 0 {
		steered.Tables, err = awaitReplay(ctx, c, steered.Version)
	}
	if err != nil {
		return err
	}
	return n.show(steered.Tables, func() { printSources(steered.Tables) })
}

func awaitReplay(ctx context.Context, c *client.Client, version uint64) ([]client.SourceTable, error) {
	change, err := withProgress(ctx, runningJobs(c), func() (client.ModelChange, error) { return c.AwaitModel(ctx, version) })
	if err != nil {
		return nil, err
	} else if change.Error != nil {
		return nil, errors.New("nothing was replayed: " + change.Error.Detail)
	}
	return c.Sources(ctx)
}

type (
	pauseSource    struct{ namedSource }
	resumeSource   struct{ namedSource }
	replaySource   struct{ namedSource }
	dismissSource  struct{ namedSource }
	backfillSource struct {
		namedSource
		FromEmpty bool `help:"Empty a topic's table first, since a snapshot has no deletes. Its documents lack the rows until they come."`
	}
)

func (s *pauseSource) Run(ctx context.Context, c *client.Client) error {
	return s.steer(ctx, c, "pause")
}

func (s *resumeSource) Run(ctx context.Context, c *client.Client) error {
	return s.steer(ctx, c, "resume")
}

func (s *replaySource) Run(ctx context.Context, c *client.Client) error {
	return s.steer(ctx, c, "replay")
}

func (s *dismissSource) Run(ctx context.Context, c *client.Client) error {
	return s.steer(ctx, c, "dismiss")
}

func (s *backfillSource) Run(ctx context.Context, c *client.Client) error {
	if s.FromEmpty {
		return s.steer(ctx, c, "refill")
	}
	return s.steer(ctx, c, "backfill")
}

type deadLettersCommand struct {
	Table string `arg:"" optional:"" help:"Default: all."`
	Limit uint   `help:"How many." default:"20"`
}

func (d *deadLettersCommand) Run(ctx context.Context, c *client.Client) error {
	table, _ := json.Marshal(d.Table)
	g := newGrid("TABLE", "DELIVERY", "POSITION", "COLUMN", "REASON")
	defer say("\nThe events are in `dossier sql 'select * from system.dead_letters'`.")
	defer g.flush()
	text := fmt.Sprintf(`SELECT table_name, delivery::text, position, coalesce(column_name, '-'), reason
		FROM system.dead_letters d WHERE lower($1::text) IN ('', lower(table_name)) ORDER BY d.delivery DESC, position LIMIT %d`, d.Limit)
	return c.SQL(ctx, client.Query{Query: text, Parameters: []json.RawMessage{table}}, func([]client.ResultColumn) {}, func(values []json.RawMessage) {
		cells := make([]any, len(values))
		for i, value := range values {
			_ = json.Unmarshal(value, &cells[i]) // they are all text
		}
		g.row(cells...)
	})
}
