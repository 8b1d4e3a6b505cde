package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"dossier/client"
	"dossier/model"
)

type viewsCommand struct {
	List    listViewsCommand `cmd:"" default:"withargs" help:"List the views."`
	Refresh refreshCommand   `cmd:"" help:"Work a materialised view out now, and wait."`
}

type listViewsCommand struct{ output }

func printViews(views ...client.View) {
	g := newGrid("VIEW", "LAYER", "ROWS", "REFRESHED", "STATE", "UPKEEP")
	defer g.flush()
	for _, v := range views {
		behind := "behind its inputs by " + took(time.Duration(v.LagSeconds*float64(time.Second))).String()
		switch {
		case !v.Materialized:
			g.row(v.Name, v.Layer, "-", "-", "current", "worked out when read")
		case v.Current:
			g.row(v.Name, v.Layer, *v.Rows, v.RefreshedAt, "current", v.Upkeep)
		default:
			g.row(v.Name, v.Layer, *v.Rows, v.RefreshedAt, cmp.Or(v.Error, behind), v.Upkeep)
		}
	}
}

func (l *listViewsCommand) Run(ctx context.Context, c *client.Client) error {
	views, err := c.Views(ctx)
	if err != nil {
		return err
	}
	return l.show(views, func() { printViews(views...) })
}

type refreshCommand struct {
	View string `arg:""`
	output
}

func (r *refreshCommand) Run(ctx context.Context, c *client.Client) error {
	v, err := withProgress(ctx, runningJobs(c), func() (client.View, error) { return c.Refresh(ctx, r.View) })
	if err != nil {
		return err
	} else if v.Error != "" {
		return errors.New("the view keeps its old rows: " + v.Error)
	}
	return r.show(v, func() { printViews(v) })
}

type checksCommand struct{ output }

func (k *checksCommand) Run(ctx context.Context, c *client.Client) error {
	results, err := withProgress(ctx, runningJobs(c), func() ([]client.CheckResult, error) { return c.RunChecks(ctx) })
	if err != nil {
		return err
	}
	failed := slices.DeleteFunc(slices.Clone(results), func(r client.CheckResult) bool { return r.Status == client.CheckPassed })
	err = k.show(results, func() {
		g := newGrid("TABLE OR VIEW", "CHECK", "RESULT", "FAILING ROWS")
		for _, r := range results {
			g.row(r.Relation, r.Name, cmp.Or(r.Error, r.Status), r.FailingRows)
		}
		g.flush()
		for _, r := range failed {
			say("\n-- The rows that fail %s\n%s", r.Name, strings.TrimSpace(r.SQL))
		}
	})
	if err == nil && len(failed) > 0 {
		err = errors.New(plural(int64(len(failed)), "check") + " failed")
	}
	return err
}

type lineageCommand struct {
	Name string `arg:"" optional:"" help:"A sender, table, view or document, or a column such as policy.premium. Default: everything."`
	output
}

func pointText(p model.Point) string {
	text := p.Kind + " " + p.String()
	if p.Column == model.Presence {
		text = "the rows of view " + p.Name
	}
	if p.PII {
		text += " (PII)"
	}
	return text
}

func (l *lineageCommand) Run(ctx context.Context, c *client.Client) error {
	edges, err := c.Lineage(ctx, l.Name)
	if err != nil {
		return err
	}
	return l.show(edges, func() {
		g := newGrid("FROM", "TO")
		defer g.flush()
		for _, e := range edges {
			g.row(pointText(e.From), pointText(e.To))
		}
	})
}

type dictionaryCommand struct {
	Name string `arg:"" optional:"" help:"A table, view or document. Default: all that you may read."`
	output
}

func (d *dictionaryCommand) Run(ctx context.Context, c *client.Client) error {
	entries, err := c.Dictionary(ctx)
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(e client.Entry) bool { return d.Name != "" && !model.SameName(e.Name, d.Name) })
	if len(entries) == 0 {
		return errors.New("there is nothing of that name that you may read; leave the name out to see all")
	}
	return d.show(entries, func() {
		for _, e := range entries {
			say("%s", strings.TrimSpace(e.Layer+" "+e.Kind+" "+e.Name+"  "+e.Description))
			g := newGrid("  COLUMN", "TYPE", "PII", "DESCRIPTION")
			for _, column := range e.Columns {
				g.row("  "+column.Name, column.Type, map[bool]string{true: "yes", false: "-"}[column.PII], column.Description)
			}
			g.flush()
			say("")
		}
	})
}
