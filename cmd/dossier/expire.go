package main

import (
	"context"
	"errors"
	"fmt"

	"dossier/catalog"
	"dossier/client"
)

type expireCommand struct{ output }

func (e *expireCommand) Run(ctx context.Context, c *client.Client) error {
	return runExpiry(ctx, c, e.output, client.NewJob{}, func(job client.Job) {
		say("This run has let go of %s. It keeps what a hold protects, and `dossier jobs` shows the runs before it.", expiredText(job.Tally))
		if job.Tally.People > 0 {
			say("It has also started to erase %s that `due` lists; see `dossier subject receipt`.", plural(job.Tally.People, "key"))
		}
	})
}

type purgeCommand struct {
	Kind    string `arg:"" enum:"table,document" help:"table or document."`
	Name    string `arg:"" help:"The name that it had in the model."`
	Confirm bool   `help:"Accept that this cannot be undone."`
	output
}

func (p *purgeCommand) Run(ctx context.Context, c *client.Client) error {
	wanted, what := client.NewJob{Table: p.Name}, "history and originals"
	if p.Kind == "document" {
		wanted, what = client.NewJob{Document: p.Name}, "stored versions"
	}
	if !p.Confirm {
		return usageError{fmt.Errorf("this removes all the %s of %s %s for good; if that is meant, give --confirm", what, p.Kind, p.Name)}
	}
	return runExpiry(ctx, c, p.output, wanted, func(client.Job) {
		say("Purged the %s of %s %s. Files in the lake go with its next sweep, within minutes.", what, p.Kind, p.Name)
	})
}

func runExpiry(ctx context.Context, c *client.Client, o output, wanted client.NewJob, report func(client.Job)) error {
	wanted.Kind = catalog.ExpireJob
	job, err := withProgress(ctx, runningJobs(c), func() (client.Job, error) { return c.Run(ctx, wanted) })
	if err != nil {
		return err
	} else if job.Status == client.JobFailed {
		return errors.New(job.Error)
	}
	return o.show(job, func() { report(job) })
}

func expiredText(t catalog.Tally) string {
	return fmt.Sprintf("%s, and %s of history and the audit log", plural(t.Files, "original"), plural(t.Rows, "row"))
}
