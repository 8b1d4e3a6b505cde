package main

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	"dossier/client"
)

type findCommand struct {
	documentName
	Parameters []string `arg:"" sep:"none" name:"field=value" help:"Such as surname=sil, broker.is=BR1, paid.from=100 or paid.before=500."`
	Fields     string   `help:"Only these paths, with commas."`
}

func (f *findCommand) Run(ctx context.Context, c *client.Client) error {
	query := url.Values{"fields": {f.Fields}}
	for _, parameter := range f.Parameters {
		name, text, _ := strings.Cut(parameter, "=")
		query.Add(name, text)
	}
	for {
		page, err := c.Find(ctx, f.Document, query)
		for _, found := range page.Documents {
			fmt.Printf("%s\n", found.Document)
		}
		query.Set("cursor", page.Next)
		if err != nil || page.Next == "" {
			return err
		}
	}
}

type versionsCommand struct {
	documentName
	Key []string `arg:"" help:"One value for each column of the document's key."`
	output
}

func (v *versionsCommand) Run(ctx context.Context, c *client.Client) error {
	var all []client.Version
	for next, first := (time.Time{}), true; first || !next.IsZero(); first = false {
		page, err := c.Versions(ctx, v.Document, v.Key, next)
		if err != nil {
			return err
		}
		all = append(all, page.Versions...)
		next = page.Next
	}
	return v.show(all, func() {
		g := newGrid("AS OF", "DELIVERIES", "CHANGED")
		defer g.flush()
		for _, version := range all {
			what := strings.Join(version.Changed, ", ")
			if version.Removed {
				what = "(removed)"
			} else if what == "" {
				what = "(new)"
			}
			g.row(version.At.Format(time.RFC3339Nano), strings.Join(version.Deliveries, ", "), what)
		}
	})
}
