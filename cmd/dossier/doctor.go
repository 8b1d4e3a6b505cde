package main

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/alecthomas/kong"

	"dossier/client"
	"dossier/node"
)

type doctorCommand struct {
	settings
	output
}

func (d *doctorCommand) examine(ctx context.Context, parsed *kong.Context) ([]client.Finding, error) {
	if d.Config != "" || slices.ContainsFunc(parsed.Path, func(p *kong.Path) bool { return p.Flag != nil && p.Flag.Name != "json" }) {
		d.startLog()
		return node.Examine(ctx, d.nodeConfig())
	}
	c, err := connect()
	if err != nil {
		return nil, err
	}
	return c.Examine(ctx)
}

func (d *doctorCommand) Run(ctx context.Context, parsed *kong.Context) error {
	findings, err := d.examine(ctx, parsed)
	if err != nil {
		return err
	}
	err = d.show(findings, func() {
		g := newGrid("NODE", "CHECK", "RESULT", "DETAIL")
		defer g.flush()
		for _, f := range findings {
			g.row(cmp.Or(f.Node, "-"), f.Check, f.Level, f.Detail)
		}
	})
	if err == nil && slices.ContainsFunc(findings, func(f client.Finding) bool { return f.Level == client.Failure }) {
		err = errors.New("some checks failed")
	}
	return err
}
