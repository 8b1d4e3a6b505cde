package main

import (
	"context"
	"errors"
	"fmt"

	"dossier/catalog"
	"dossier/client"
)

type scrubCommand struct {
	GiveUp bool `help:"Accept the loss of the files that the last scrub could not repair. Tables that are derived again then lack their rows."`
	output
}

func (s *scrubCommand) Run(ctx context.Context, c *client.Client) error {
	job, err := withProgress(ctx, runningJobs(c), func() (client.Job, error) { return c.Scrub(ctx, s.GiveUp) })
	if err != nil {
		return err
	}
	err = s.show(job, func() { say("Scrubbed in %s: %s.", took(job.EndedAt.Sub(job.OpenedAt)), scrubText(job.Tally)) })
	if job.Status == client.JobFailed {
		return errors.Join(err, errors.New(job.Error))
	}
	return err
}

func scrubText(t catalog.Tally) string {
	return fmt.Sprintf("%s (%s) and %s checked, %s", plural(t.Files, "file"), bytesText(t.Bytes), plural(t.Documents, "document"), plural(t.Repaired, "repair"))
}
