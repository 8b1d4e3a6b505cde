// Package attempt holds what one try at a task owns: its context, its first error, its temporary files and its memory.
// Code in a row loop reports an error with Failed instead of returning it, and the task checks Err once, at its end.
//
// Invariants:
//   - The first error wins, and cancels the context, so that all other steps stop. What they produce after it is not to be used.
//   - A temporary file is removed soon after the context ends. Memory is given back by Close.
//   - A panic in a step of Run fails the attempt, and not the process.
package attempt

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"sync"

	"dossier/storage/memory"
)

// Attempt is one try at a task, or one read. It is safe for concurrent use.
type Attempt struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	scratch string
	budget  *memory.Budget
}

// New starts an attempt whose temporary files go in the scratch folder. Close it when done.
func New(ctx context.Context, scratch string, budget *memory.Budget) *Attempt {
	a := &Attempt{scratch: scratch, budget: budget}
	a.ctx, a.cancel = context.WithCancelCause(ctx)
	return a
}

// Context ends when the attempt fails or is closed.
func (a *Attempt) Context() context.Context { return a.ctx }

// Failed records err, if there is one, and reports whether the attempt has failed.
func (a *Attempt) Failed(err error) bool {
	if err != nil {
		a.cancel(err)
	}
	return a.ctx.Err() != nil
}

// Err is the first failure, or nil. After Close it is never nil.
func (a *Attempt) Err() error { return context.Cause(a.ctx) }

// NewShare is an empty share of the node's memory, which Close gives back.
func (a *Attempt) NewShare() *memory.Share { return a.budget.NewShare(a) }

// TempFile makes a local file that lasts no longer than the attempt.
func (a *Attempt) TempFile() (*os.File, error) {
	if err := a.Err(); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(a.scratch, "task-")
	if err == nil {
		context.AfterFunc(a.ctx, func() {
			_ = errors.Join(file.Close(), os.Remove(file.Name())) // either may be done already
		})
	}
	return file, err
}

// Close removes the attempt's local files, and gives back its memory.
func (a *Attempt) Close() {
	a.cancel(errors.New("the task has ended"))
	a.budget.ReleaseAll(a)
}

// Run runs the steps side by side and waits for them. A panic in one fails the attempt with a *Crash.
func (a *Attempt) Run(steps ...func()) {
	var running sync.WaitGroup
	for _, step := range steps {
		running.Go(func() { a.Failed(CatchPanic(func() error { step(); return nil })) })
	}
	running.Wait()
}

// Crash is a panic in a task.
type Crash struct {
	Value any
	Stack []byte
}

func (c *Crash) Error() string { return fmt.Sprintf("the task crashed: %v", c.Value) }

// CatchPanic turns a panic into a *Crash.
func CatchPanic(step func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &Crash{value, debug.Stack()}
		}
	}()
	return step()
}
