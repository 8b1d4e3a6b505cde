// Package worker runs the tasks that the coordinator assigns to this node, and sweeps the files that they leave behind.
package worker

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"dossier/catalog"
	"dossier/coordinator"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
	"dossier/ingest/convert"
	"dossier/node/auth"
	"dossier/query/dedupe"
	"dossier/query/snapshot"
	"dossier/storage/store"
	"dossier/storage/table"
)

const departTimeout = 3 * time.Second

// Worker follows the state: a task that bears its name is started, and an attempt that has lost its fence is stopped.
type Worker struct {
	Node        string
	Slots       int
	Coordinator *coordinator.Coordinator
	Files       *table.Files
	Store       store.Store
	Limits      catalog.Limits
	Log         *slog.Logger
}

// Run takes tasks until the context ends, and then hands back those that are unfinished.
func (w *Worker) Run(ctx context.Context) {
	session := auth.NewID()
	if w.insist(ctx, plan.Command{Attend: &plan.Attend{Node: w.Node, Session: session, Slots: w.Slots}}) != nil {
		return
	}
	var attempts sync.WaitGroup
	running := map[uint64]context.CancelFunc{}
	for ctx.Err() == nil {
		s, changed := w.Coordinator.Watch()
		mine := map[uint64]context.CancelFunc{}
		for task := range s.Tasks.All() {
			if task.Fence == 0 || task.Worker != w.Node {
				continue
			}
			if mine[task.Fence] = running[task.Fence]; mine[task.Fence] == nil {
				attemptCtx, cancel := context.WithCancel(ctx)
				mine[task.Fence] = cancel
				attempts.Go(func() { w.attempt(attemptCtx, s, task) })
			}
			delete(running, task.Fence)
		}
		for _, cancel := range running {
			cancel()
		}
		running = mine
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	attempts.Wait()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), departTimeout)
	defer cancel()
	_, _ = w.Coordinator.Do(ctx, plan.Command{Depart: &plan.Depart{Node: w.Node, Session: session}}) // else the next start takes them back
}

// insist repeats a command until it is carried out or refused.
func (w *Worker) insist(ctx context.Context, command plan.Command) error {
	pauses := &backoff.ExponentialBackOff{InitialInterval: 10 * time.Millisecond, Multiplier: 2, MaxInterval: time.Second}
	_, err := backoff.Retry(ctx, func() (uint64, error) {
		id, err := w.Coordinator.Do(ctx, command)
		if errors.As(err, new(*plan.Refusal)) {
			err = backoff.Permanent(err)
		}
		return id, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0))
	return err
}

func (w *Worker) attempt(ctx context.Context, s *state.State, task *catalog.Task) {
	job, started := s.Jobs.Get(task.Job), time.Now()
	log := w.Log.With("job", job.ID, "kind", job.Kind, "subject", job.Subject, "task", task.Number)
	report := &plan.Report{Job: task.Job, Task: task.Number, Fence: task.Fence}

	work := w.Files.NewWorkspace(ctx, task.Fence)
	work.Run(func() { report.Result = w.execute(work, s, job, task) })
	err := work.Err()
	work.Close()

	var crash *table.Crash
	switch {
	case ctx.Err() != nil:
		return
	case errors.As(err, &crash):
		log.Error("task crashed", "error", err, "stack", string(crash.Stack))
	case err != nil:
		log.Warn("task failed and will be retried", "error", err)
	default:
		log.Debug("task done", "took", time.Since(started))
	}
	if err != nil {
		report.Result, report.Error, report.Crashed = nil, err.Error(), crash != nil
	}
	_ = w.insist(ctx, plan.Command{Report: report}) // a refusal means that another attempt has the task
}

func (w *Worker) execute(work *table.Workspace, s *state.State, job *catalog.Job, task *catalog.Task) *catalog.Result {
	m := s.ModelAt(job.Model)
	switch {
	case task.Convert != nil:
		result, err := convert.Job{Model: m, Earlier: s.AppliedSince, Limits: w.Limits}.Run(work, task.Convert)
		work.Failed(err)
		return result
	case task.Dedupe != nil:
		return dedupe.Run(work, m.TableByID(task.Dedupe.Table), task.Dedupe)
	case task.Compact != nil:
		return dedupe.Compact(work, m.TableByID(task.Compact.Table), task.Compact)
	}
	build := snapshot.Job{Job: job, Document: m.Document(job.Build.Document), Store: w.Store, Limits: w.Limits}
	if task.Gather != nil {
		return build.Gather(work)
	}
	return build.Assemble(work, task.Assemble)
}
