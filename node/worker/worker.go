// Package worker runs the tasks that the coordinator assigns to this node, and sweeps the files that they leave behind.
package worker

import (
	"cmp"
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
	"dossier/coordinator/plan/delivery"
	"dossier/coordinator/state"
	"dossier/egress"
	"dossier/egress/after"
	"dossier/ingest/convert"
	"dossier/ingest/program"
	"dossier/ingest/unwrap"
	"dossier/jobs/compaction"
	"dossier/jobs/dedupe"
	"dossier/jobs/snapshot"
	"dossier/jobs/spark"
	"dossier/jobs/view"
	"dossier/model"
	"dossier/node/backup"
	"dossier/query/sql/engine"
	"dossier/storage/attempt"
	"dossier/storage/ledger"
	"dossier/storage/store"
	"dossier/storage/table"
)

// Worker follows the state: a task or shift that bears its name is started, and an attempt that has lost its fence is stopped.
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
	// RunAssignment gives a shift's last word.
	RunAssignment func(context.Context, *state.State, *catalog.Assignment) *plan.Advance
	// Failed is told when a task fails for a cause outside itself.
	Failed func()
	// CanSweep says why the lake is not known to be this cluster's just now, if so.
	CanSweep func() error
	// ScrubNode checks the node's own files and the store, and counts its repairs. A *catalog.Problem is damage that stays.
	ScrubNode func(context.Context) (repaired int, err error)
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
		for shift := range s.Assignments.All() {
			if shift.Session == w.Session {
				start(shift.Fence, func(ctx context.Context) { w.serve(ctx, s, shift) })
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

func (w *Worker) serve(ctx context.Context, s *state.State, shift *catalog.Assignment) {
	last := w.RunAssignment(ctx, s, shift)
	if ctx.Err() != nil {
		return
	} else if last.Error != "" && s.Connectors.Get(shift.Connectors[0]).Failures == 0 {
		w.Log.Warn("a shift failed and will be retried; `dossier status` has the cause", "of", shift.Group) // which may quote a value
	}
	_ = w.insist(ctx, plan.Command{Advance: last}) // a refusal means that the shift has ended already
}

func (w *Worker) attempt(ctx context.Context, s *state.State, task *catalog.Task) {
	job, started := s.Jobs.Get(task.Job), time.Now()
	log := w.Log.With("job", job.ID, "kind", job.Kind, "subject", job.Subject, "task", task.Number)
	report := &plan.Report{Job: task.Job, Task: task.Number, Fence: task.Fence}

	work := w.Files.NewWorkspace(ctx, task.Fence)
	work.StateVersion = s.Cluster.StateVersion()
	work.Run(func() { report.Result = w.execute(work, s, job, task) })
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
		report.Result, report.Error, report.Crashed = nil, err.Error(), crash != nil
	}
	_ = w.insist(ctx, plan.Command{Report: report}) // a refusal means that another attempt has the task
}

func (w *Worker) execute(work *table.Workspace, s *state.State, job *catalog.Job, task *catalog.Task) *catalog.Result {
	m := s.ModelAt(job.Model)
	switch {
	case task.Unwrap != nil:
		return w.unwrap(work, m, job, s.Pending.Get(job.Deliveries[0]))
	case task.Convert != nil:
		givenUp := func(name string) bool { return cmp.Or(s.Damage.Get(name), &catalog.Damage{}).GivenUp }
		result, err := convert.Job{Model: m, Earlier: s.AppliedSince, Archive: job.Ledger, Limits: w.Limits, GivenUp: givenUp}.Run(work, task.Convert)
		work.Failed(err)
		return result
	case task.Dedupe != nil:
		return dedupe.Run(work, m.TableByID(task.Dedupe.Table), task.Dedupe)
	case task.Compact != nil:
		return compaction.Run(work, m.TableByID(task.Compact.Table), task.Compact)
	case task.Refresh != nil:
		return view.Job{Engine: w.SQL, Spark: w.Spark, Model: m}.Refresh(work, task.Refresh)
	case task.Check != nil:
		return view.Job{Engine: w.SQL, Model: m}.Check(work, task.Check)
	case task.After != nil:
		return after.Job{
			After: m.After(job.Subject), ID: job.ID, Cluster: s.Cluster.ID, Folder: w.AfterDir, Scratch: w.Scratch, OwnKey: egress.OwnKey(w.Derive, job.Subject),
		}.Run(work.Context(), task.After)
	case task.Archive != nil:
		return archive(work, s, task.Archive)
	case task.Scrub != nil:
		return w.scrub(work, s, job, task.Scrub)
	case task.Relist != nil:
		return relist(work, s, job)
	case task.Prune != nil && task.Prune.Entries:
		work.Failed(snapshot.TrimEntries(work.Context(), w.Store, m.Document(task.Prune.Document), task.Prune, job.Model))
		return &catalog.Result{}
	case task.Prune != nil:
		tally, err := snapshot.Prune(work.Context(), w.Store, task.Prune)
		work.Failed(err)
		return &catalog.Result{Tally: tally}
	}
	build := snapshot.Job{Job: job, Document: m.Document(job.Build.Document), Store: w.Store, Spark: w.Spark, Limits: w.Limits, Quick: task.Lane == catalog.QuickLane}
	if task.Gather != nil {
		return build.Gather(work, task.Gather)
	}
	return build.Assemble(work, task.Assemble)
}

func (w *Worker) unwrap(work *table.Workspace, m *model.Model, job *catalog.Job, d *catalog.Delivery) *catalog.Result {
	result, err := unwrap.Job{Model: m, Limits: w.Limits, Keys: w.PGPKeys, Commands: w.Commands}.Run(work, d)
	if !work.Failed(err) && result.Problem == nil {
		result.Fingerprints = ledger.Reader{Work: work, Archive: job.Ledger}.Fingerprints(delivery.FingerprintNames(m, &catalog.Delivery{Sender: d.Sender, Parts: result.Parts}))
	}
	return result
}

// archive takes its records from the state, where they stay for as long as the task does.
func archive(work *table.Workspace, s *state.State, task *catalog.ArchiveTask) *catalog.Result {
	var deliveries []*catalog.Delivery
	for _, id := range task.Deliveries {
		deliveries = append(deliveries, s.Ledger.Get(id))
	}
	return ledger.Archive(work, deliveries, func(yield func(string, *catalog.FingerprintRecord) bool) {
		for name, seen := range s.Fingerprints.Keyed() {
			if seen.Revision < task.Revision && !yield(name, seen) {
				return
			}
		}
	})
}
