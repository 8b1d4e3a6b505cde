package client

import (
	"context"
	"fmt"
	"net/http"

	"dossier/catalog"
)

// JobStatus is where a job stands.
type JobStatus string

// The statuses of a job.
const (
	JobRunning  JobStatus = "running"
	JobRetrying JobStatus = "retrying"
	JobDone     JobStatus = "done"
	JobFailed   JobStatus = "failed"
)

// Job is a job that is running or has run.
type Job struct {
	catalog.JobSummary
	Status    JobStatus `json:"status"`
	TasksDone int       `json:"tasks_done"`
}

// NewJob asks for a rebuild, a verify, a scrub or an expiry. With a Table or a Document that has left the model, an expiry purges that.
type NewJob struct {
	Kind     catalog.JobKind `json:"kind"`
	Document string          `json:"document"`
	View     string          `json:"view,omitempty"`
	Table    string          `json:"table,omitempty"`
	// GiveUp has a scrub accept the loss of the files that cannot be repaired.
	GiveUp bool `json:"give_up,omitempty"`
}

// Jobs lists running jobs and then recent ones, newest first.
func (c *Client) Jobs(ctx context.Context, limit int) ([]Job, error) {
	return call[[]Job](ctx, c, http.MethodGet, fmt.Sprint("/v1/jobs?limit=", limit), nil)
}

// Job returns a job that is running, or is among the recent ones.
func (c *Client) Job(ctx context.Context, id uint64) (Job, error) {
	return call[Job](ctx, c, http.MethodGet, fmt.Sprint("/v1/jobs/", id), nil)
}

// CancelJob ends a job that RunJob started. One that has ended already stays as it is.
func (c *Client) CancelJob(ctx context.Context, id uint64) (Job, error) {
	return call[Job](ctx, c, http.MethodPost, fmt.Sprint("/v1/jobs/", id, "/cancel"), nil)
}

// RunJob rebuilds or verifies the documents of one name, and waits.
func (c *Client) RunJob(ctx context.Context, kind catalog.JobKind, document string) (Job, error) {
	return c.Run(ctx, NewJob{Kind: kind, Document: document})
}

// Scrub reads every stored file, repairs what can be derived again, and waits. The job fails if anything stays damaged.
func (c *Client) Scrub(ctx context.Context, giveUp bool) (Job, error) {
	return c.Run(ctx, NewJob{Kind: catalog.ScrubJob, GiveUp: giveUp})
}

// Run starts a job, and waits.
func (c *Client) Run(ctx context.Context, wanted NewJob) (Job, error) {
	job, err := call[Job](ctx, c, http.MethodPost, "/v1/jobs", wanted)
	if err != nil {
		return job, err
	}
	return await(ctx, c, fmt.Sprint("/v1/jobs/", job.ID), func(j Job) bool { return !j.EndedAt.IsZero() })
}
