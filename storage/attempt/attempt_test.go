package attempt

import (
	"bytes"
	"context"
	"errors"
	"os"
	"testing"
	"testing/synctest"

	"dossier/storage/memory"
)

func start(t *testing.T, ctx context.Context) *Attempt {
	a := New(ctx, t.TempDir(), memory.NewBudget(64<<20))
	t.Cleanup(a.Close)
	return a
}

func TestTheFirstErrorWins(t *testing.T) {
	a, first := start(t, t.Context()), errors.New("first")
	if a.Failed(nil) || a.Err() != nil {
		t.Fatalf("a new attempt has failed with %v", a.Err())
	}
	for _, err := range []error{first, errors.New("second"), nil} {
		if !a.Failed(err) || !errors.Is(a.Err(), first) || a.Context().Err() == nil {
			t.Fatalf("after Failed(%v), the error is %v", err, a.Err())
		}
	}
	if _, err := a.TempFile(); !errors.Is(err, first) {
		t.Errorf("TempFile after a failure gives %v", err)
	}
}

func TestItFailsWhenItsParentEnds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	a := start(t, ctx)
	cancel()
	if !a.Failed(nil) || !errors.Is(a.Err(), context.Canceled) {
		t.Errorf("the error is %v", a.Err())
	}
}

func TestAPanicFailsTheAttemptAndRunWaitsForTheOtherSteps(t *testing.T) {
	a, stopped := start(t, t.Context()), false
	a.Run(func() { <-a.Context().Done(); stopped = true }, func() { panic("boom") })
	crash, ok := errors.AsType[*Crash](a.Err())
	if !ok || crash.Value != "boom" || !bytes.Contains(crash.Stack, []byte("attempt_test.go")) || !stopped {
		t.Errorf("the error is %v, and stopped is %v", a.Err(), stopped)
	}
}

func TestCloseFreesItsOwnFilesAndMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		scratch, budget := t.TempDir(), memory.NewBudget(64<<20)
		attempts := []*Attempt{New(t.Context(), scratch, budget), New(t.Context(), scratch, budget)}
		for _, a := range attempts {
			if _, err := a.TempFile(); err != nil || !a.NewShare().Cover(4<<20) {
				t.Fatalf("no file or no memory: %v", err)
			}
		}
		each := budget.Used() / 2
		for i, a := range attempts {
			a.Close()
			synctest.Wait() // files are removed in the background
			files, _ := os.ReadDir(scratch)
			if open := len(attempts) - 1 - i; len(files) != open || budget.Used() != int64(open)*each {
				t.Errorf("%d open attempts hold %d files and %d bytes", open, len(files), budget.Used())
			}
		}
	})
}
