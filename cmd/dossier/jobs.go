package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"dossier/catalog"
	"dossier/client"
	"dossier/model"
)

type jobsCommand struct {
	List   listJobsCommand  `cmd:"" default:"withargs" help:"List the running jobs and the latest."`
	Cancel cancelJobCommand `cmd:"" help:"Stop a rebuild, verify or scrub job, a view's refresh, or an after."`
	Show   showJobCommand   `cmd:"" help:"Show one job, with what its command or call said."`
}

type showJobCommand struct {
	ID uint64 `arg:"" help:"The job's number."`
	output
}

func (j *showJobCommand) Run(ctx context.Context, c *client.Client) error {
	job, err := c.Job(ctx, j.ID)
	if err != nil {
		return err
	}
	return j.show(job, func() {
		printJobs(job)
		if job.Output != "" {
			say("\n%s", strings.NewReplacer("\t", "    ", "\r", "").Replace(job.Output))
		}
	})
}

type cancelJobCommand struct {
	ID uint64 `arg:"" help:"The job's number."`
}

func (j *cancelJobCommand) Run(ctx context.Context, c *client.Client) error {
	job, err := c.CancelJob(ctx, j.ID)
	if err == nil {
		fmt.Printf("Job %d has ended: %s.\n", job.ID, printable(cmp.Or(job.Error, "it was done already")))
	}
	return err
}

type listJobsCommand struct {
	Limit int `help:"How many." default:"20"`
	output
}

func (j *listJobsCommand) Run(ctx context.Context, c *client.Client) error {
	jobs, err := c.Jobs(ctx, j.Limit)
	if err != nil {
		return err
	}
	return j.show(jobs, func() { printJobs(jobs...) })
}

func printJobs(jobs ...client.Job) {
	g := newGrid("ID", "KIND", "OF", "STATUS", "STARTED", "TOOK", "TASKS", "ENGINE", "NOTE")
	defer g.flush()
	for _, job := range jobs {
		elapsed := cmp.Or(job.EndedAt, time.Now()).Sub(job.OpenedAt)
		tasks := fmt.Sprintf("%d/%d", job.TasksDone, job.Tasks)
		g.row(job.ID, job.Kind, job.Subject, job.Status, job.OpenedAt, took(elapsed), tasks, cmp.Or(job.Engine, model.NodeEngine), jobNote(job))
	}
}

func jobNote(job client.Job) string {
	switch {
	case job.Error != "":
		return job.Error
	case job.Retries > 0:
		return fmt.Sprintf("%s: %s", plural(int64(job.Retries), "retry"), job.LastRetry)
	case job.Kind == catalog.VerifyViewJob:
		return fmt.Sprintf("%s, %d different", plural(job.Tally.Rows, "row"), job.Tally.Different)
	case job.Kind == catalog.ScrubJob:
		return scrubText(job.Tally)
	case job.Kind == catalog.ExpireJob:
		return expiredText(job.Tally)
	case job.Kind == catalog.SnapshotJob || job.Kind == catalog.RebuildJob || job.Kind == catalog.VerifyJob:
		return tallyText(job.Tally)
	}
	return fmt.Sprintf("%.80s", job.Output[strings.LastIndexByte(job.Output, '\n')+1:])
}

func tallyText(t catalog.Tally) string {
	text := plural(t.Documents, "document")
	if t.Removed > 0 {
		text += fmt.Sprintf(", %d removed", t.Removed)
	}
	if t.Unservable > 0 {
		text += fmt.Sprintf(", %s with two root rows or past a size limit", plural(t.Unservable, "key"))
	}
	if t.Different > 0 {
		text += fmt.Sprintf(", %d different", t.Different)
	}
	return text
}
