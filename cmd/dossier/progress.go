package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"dossier/client"
)

// withProgress keeps one line on a terminal up to date while the work runs.
func withProgress[T any](ctx context.Context, describe func(context.Context) string, work func() (T, error)) (T, error) {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return work()
	}
	ctx, stop := context.WithCancel(ctx)
	stopped, started := make(chan struct{}), time.Now()
	go func() {
		defer close(stopped)
		for {
			select {
			case <-ctx.Done():
				fmt.Fprint(os.Stderr, "\r\x1b[K")
				return
			case <-time.After(250 * time.Millisecond):
				fmt.Fprintf(os.Stderr, "\r\x1b[K%4.0fs  %.70s", time.Since(started).Seconds(), printable(describe(ctx)))
			}
		}
	}()
	defer func() { stop(); <-stopped }()
	return work()
}

// runningJobs describes what the node is doing. A token that may not list jobs gets less.
func runningJobs(c *client.Client) func(context.Context) string {
	return func(ctx context.Context) string {
		jobs, _ := c.Jobs(ctx, 3)
		var running []string
		for _, job := range jobs {
			switch job.Status {
			case client.JobRetrying:
				return fmt.Sprintf("retrying %s: %s", job.Kind, job.LastRetry)
			case client.JobRunning:
				running = append(running, fmt.Sprintf("%s %s %d/%d", job.Kind, job.Subject, job.TasksDone, job.Tasks))
			default:
			}
		}
		return cmp.Or(strings.Join(running, ", "), "working")
	}
}
