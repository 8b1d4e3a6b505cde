// Package worker runs the tasks and assignments that the planner gives to this node, and sweeps the files that they leave behind.
// tasks.go says which package does each kind of task.
//
// Invariants:
//
//  1. The worker claims nothing. It starts what the state gives to this process, once for each fence, and cancels what has lost its fence.
//  2. An attempt that was not cancelled is reported until the planner takes or refuses the report. A panic is reported as a crash.
//  3. A file is swept only when no state lists it, no attempt or upload can still commit it, and the journal has caught up.
package worker

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/cenkalti/backoff/v5"

	"dossier/catalog"
	"dossier/coordinator"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
	"dossier/ingest/program"
	"dossier/jobs/spark"
	"dossier/node/backup"
	"dossier/node/subject"
	"dossier/query/sql/engine"
	"dossier/storage/attempt"
	"dossier/storage/store"
	"dossier/storage/table"
)

// Worker follows the state: a task or an assignment that bears its name is started, and an attempt that has lost its fence is stopped.
type Worker struct {
	// Session tells this process's tasks from those of the one before it.
	Node, Session     string
	Coordinator       *coordinator.Coordinator
	Journal           *backup.Journal
	Files             *table.Files
	Store             store.Store
	Spark             *spark.Engine // nil without one
	SQL               *engine.Engine
	Limits            catalog.Limits
	Log               *slog.Logger
	PGPKeys           openpgp.EntityList
	Commands          program.Commands
	AfterDir, Scratch string
	Derive            func(purpose string) []byte
	// CommitSQL is for the views that a commit waits for. Its child is ready whatever queries run.
	CommitSQL *engine.Engine
	// RunAssignment runs an assignment, and returns the command that ends it.
	RunAssignment func(context.Context, *state.State, *catalog.Assignment) *plan.Advance
	// Failed is told when a task fails for a cause outside itself.
	Failed func()
	// LakeError returns nil while the lake is reachable and known to be this cluster's.
	LakeError func() error
	// ScrubNode checks the node's own files and the store, and counts its repairs. A *catalog.Problem is damage that stays.
	ScrubNode func(context.Context) (repaired int, err error)
	// Subjects has the list of erased people. DrainAudit returns once the lake has all of the node's audit log.
	Subjects   *subject.Service
	DrainAudit func(context.Context) error
	// PurgeNode removes from the node's folder all that is older than its state, and lists what it had to leave.
	PurgeNode func() ([]catalog.Leftover, error)
}

// Run runs tasks until the context ends.
func (w *Worker) Run(ctx context.Context) {
	var attempts sync.WaitGroup
	running := map[uint64]context.CancelFunc{}
	for ctx.Err() == nil {
		s, changed := w.Coordinator.Watch()
		mine, self := map[uint64]context.CancelFunc{}, s.Nodes.Get(w.Node)
		start := func(fence uint64, run func(context.Context)) {
			mine[fence] = running[fence]
			if mine[fence] == nil {
				attemptCtx, cancel := context.WithCancel(ctx)
				mine[fence] = cancel
				attempts.Go(func() { run(attemptCtx) })
			}
			delete(running, fence)
		}
		for task := range s.Tasks.All() {
			if task.Fence != 0 && task.Worker == w.Node && self.Session == w.Session {
				start(task.Fence, func(ctx context.Context) { w.attempt(ctx, s, task) })
			}
		}
		for assignment := range s.Assignments.All() {
			if assignment.Session == w.Session {
				start(assignment.Fence, func(ctx context.Context) { w.serve(ctx, s, assignment) })
			}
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
}

// doWithRetries repeats a command until it is carried out or refused.
func (w *Worker) doWithRetries(ctx context.Context, command plan.Command) error {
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

func (w *Worker) serve(ctx context.Context, s *state.State, assignment *catalog.Assignment) {
	last := w.RunAssignment(ctx, s, assignment)
	if ctx.Err() != nil {
		return
	} else if last.Error != "" && s.Connectors.Get(assignment.Connectors[0]).Failures == 0 {
		// The cause is not logged, since it may quote a value.
		w.Log.Warn("a connector failed and will be retried; `dossier status` has the cause", "of", assignment.Group)
	}
	_ = w.doWithRetries(ctx, plan.Command{Advance: last}) // a refusal means that the assignment has ended already
}

func (w *Worker) attempt(ctx context.Context, s *state.State, task *catalog.Task) {
	job, started := s.Jobs.Get(task.Job), time.Now()
	log := w.Log.With("job", job.ID, "kind", job.Kind, "subject", job.Subject, "task", task.Number)
	report := &plan.Report{Job: task.Job, Task: task.Number, Partition: task.Partition, Fence: task.Fence}

	work := w.Files.NewWorkspace(ctx, task.Fence)
	work.StateVersion, work.Node = s.Cluster.StateVersion(), w.Node
	work.HistoryFiles = func(table int) int { return catalog.Count(s.Table(table).History) }
	e := execution{Worker: w, work: work, state: s, job: job, model: s.ModelAt(job.Model)}
	work.Run(func() { report.Result = e.run(task) })
	err := work.Settle()
	work.Close()

	var crash *attempt.Crash
	switch {
	case ctx.Err() != nil:
		return
	case errors.As(err, &crash):
		log.Error("task crashed", "error", err, "stack", string(crash.Stack))
	case err != nil:
		log.Warn("task failed and will be retried", "error", err)
		w.Failed()
	default:
		log.Debug("task done", "took", time.Since(started))
	}
	if err != nil {
		report.Result = nil
		report.Error, report.Crashed = err.Error(), crash != nil
	}
	_ = w.doWithRetries(ctx, plan.Command{Report: report}) // a refusal means that another attempt has the task
}
