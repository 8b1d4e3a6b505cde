package coordinator

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"sync"
	"testing"
	"time"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
)

// slowLog commits an entry only when it is let through.
type slowLog struct {
	Log
	mu      sync.Mutex
	state   *state.State
	entries int
	gate    chan struct{}
}

func (l *slowLog) Watch() (*state.State, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.state, nil
}

func (*slowLog) Lead(context.Context) error { return nil }

func (l *slowLog) Commit(_ context.Context, entry *state.Entry) (err error) {
	<-l.gate
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries++
	l.state, err = l.state.Apply(entry)
	return err
}

// crowd has a task for each of some reports, and holds the turn with a first one until the others wait behind it.
func crowd(t *testing.T, ctx context.Context, fences ...uint64) (log *slowLog, answers func() []error) {
	start := state.New().Draft()
	start.Jobs.Put(1, &catalog.Job{JobSummary: catalog.JobSummary{ID: 1, Kind: catalog.CompactJob, Tasks: len(fences) + 1}, Tables: []int{1}})
	for number := range len(fences) + 1 {
		start.Tasks.Put(state.TaskKey(1, number), &catalog.Task{Job: 1, Number: number, Fence: 7})
	}
	log = &slowLog{state: start, gate: make(chan struct{})}
	c := New(log, Options{Clock: time.Now, Decided: func(_, _ *state.State) {}, Logger: slog.New(slog.DiscardHandler)})
	failures := make([]error, len(fences))
	var callers sync.WaitGroup
	for number, fence := range fences {
		callers.Go(func() {
			_, failures[number] = c.decide(ctx, plan.Command{Report: &plan.Report{Job: 1, Task: number, Fence: fence, Result: &catalog.Result{}}})
		})
		for waiting := -1; waiting != number || len(c.turn) == 0; runtime.Gosched() {
			if t.Context().Err() != nil {
				t.FailNow()
			}
			c.queue.mu.Lock()
			waiting = len(c.queue.waiting)
			c.queue.mu.Unlock()
		}
	}
	return log, func() []error {
		close(log.gate)
		callers.Wait()
		return failures
	}
}

func TestCommandsThatWaitShareAnEntry(t *testing.T) {
	log, answers := crowd(t, t.Context(), 7, 7, 7, 7, 7)
	if err := errors.Join(answers()...); err != nil || log.entries != 2 {
		t.Errorf("%d entries, %v", log.entries, err)
	}
}

func TestARefusalIsOnlyItsOwnCallers(t *testing.T) {
	log, answers := crowd(t, t.Context(), 7, 7, 6, 7)
	got := fmt.Sprint(answers())
	if want := "[<nil> <nil> attempt 6 is no longer the one running task 2 of job 1 <nil>]"; got != want ||
		log.state.Tasks.Get(state.TaskKey(1, 3)).Result == nil {
		t.Errorf("got %s", got)
	}
}

func TestACommandThatIsUnderWayOutlastsItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	log, answers := crowd(t, ctx, 7, 7)
	cancel()
	got := answers()
	// The second may have got its turn or have given up, and its answer must say which.
	if isDone := log.state.Tasks.Get(state.TaskKey(1, 1)).Result != nil; got[0] != nil || isDone != (got[1] == nil) {
		t.Errorf("got %v, and the second is done: %t", got, isDone)
	}
}
