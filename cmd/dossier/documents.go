package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"golang.org/x/term"

	"dossier/catalog"
	"dossier/client"
)

type documentName struct {
	Document string `arg:"" help:"The document's name in the model."`
}

type asOf struct {
	AsOf time.Time `help:"As served at this time, such as 2026-01-31T10:00:00Z." placeholder:"TIME"`
}

type getCommand struct {
	documentName
	Key []string `arg:"" help:"One value for each column of the document's key."`
	On  string   `help:"Only the nested rows that are valid on this day, such as 2026-04-11." placeholder:"DAY"`
	asOf
}

func (g *getCommand) Run(ctx context.Context, c *client.Client) error {
	document, err := c.GetOn(ctx, g.Document, g.Key, g.AsOf, g.On)
	if err != nil {
		return err
	}
	// People get it indented. Programs get the bytes that the API serves.
	var indented bytes.Buffer
	if term.IsTerminal(int(os.Stdout.Fd())) && json.Indent(&indented, document, "", "  ") == nil {
		document = indented.Bytes()
	}
	_, err = os.Stdout.Write(append(document, '\n'))
	return err
}

type exportCommand struct {
	documentName
	asOf
}

func (e *exportCommand) Run(ctx context.Context, c *client.Client) error {
	skipped, err := c.Export(ctx, e.Document, e.AsOf, os.Stdout)
	if err == nil && skipped.Count > 0 {
		err = fmt.Errorf("the export lacks %s; the first: %s", plural(int64(skipped.Count), "key"), skipped.Why)
	}
	return err
}

func runJob(ctx context.Context, c *client.Client, wanted client.NewJob) (client.Job, error) {
	job, err := withProgress(ctx, runningJobs(c), func() (client.Job, error) { return c.Run(ctx, wanted) })
	if err == nil && job.Status == client.JobFailed {
		err = fmt.Errorf("job %d failed: %s", job.ID, job.Error)
	}
	return job, err
}

type rebuildCommand struct{ documentName }

func (r *rebuildCommand) Run(ctx context.Context, c *client.Client) error {
	job, err := runJob(ctx, c, client.NewJob{Kind: catalog.RebuildJob, Document: r.Document})
	if err == nil {
		say("Rebuilt %s in %s: %s.", r.Document, took(job.EndedAt.Sub(job.OpenedAt)), tallyText(job.Tally))
	}
	return err
}
