// Package coordinator makes the cluster's decisions, one at a time: it plans
// each command on the latest state and commits the outcome to the replicated log.
package coordinator

import (
	"context"
	"errors"
	"time"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
)

// Log is the replicated state.
type Log interface {
	// Watch returns the latest state that this node has, and a channel that closes when there is a newer one.
	Watch() (*state.State, <-chan struct{})
	// Lead returns once this node leads and its state has every committed entry.
	Lead(ctx context.Context) error
	// Commit returns nil once the entry is durable and in Watch's state. After
	// state.ErrStale it had no effect; after any other error it may yet have one.
	Commit(ctx context.Context, entry *state.Entry) error
}

// Coordinator runs commands. It is safe for concurrent use.
type Coordinator struct {
	log     Log
	sizes   catalog.Sizes
	started time.Time

	turn  chan struct{} // held while planning and committing
	clock clock
}

// New returns a coordinator on the log.
func New(log Log, sizes catalog.Sizes) *Coordinator {
	return &Coordinator{log: log, sizes: sizes, started: time.Now(), turn: make(chan struct{}, 1)}
}

// State is the latest state that this node has.
func (c *Coordinator) State() *state.State {
	s, _ := c.log.Watch()
	return s
}

// Watch is State, with a channel that closes when there is a newer one.
func (c *Coordinator) Watch() (*state.State, <-chan struct{}) { return c.log.Watch() }

// Await returns the first state that satisfies the condition, or the latest one and the context's error.
func (c *Coordinator) Await(ctx context.Context, condition func(*state.State) bool) (*state.State, error) {
	for {
		s, changed := c.log.Watch()
		if condition(s) {
			return s, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return s, ctx.Err()
		}
	}
}

// Do carries out a command and returns the ID of what it made. A *plan.Refusal
// changed nothing; after any other error the command may or may not have taken effect.
func (c *Coordinator) Do(ctx context.Context, command plan.Command) (uint64, error) {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	for {
		if err := c.log.Lead(ctx); err != nil {
			return 0, err
		}
		base := c.State()
		draft := base.Draft()
		id, err := plan.Run(draft, command, c.clock.now(time.Now().Round(0), 1+time.Since(c.started)), c.sizes)
		if err != nil {
			return 0, err
		}
		if entry := draft.EntryFrom(base); entry != nil {
			err = c.log.Commit(ctx, entry)
		}
		if !errors.Is(err, state.ErrStale) {
			return id, err
		}
	}
}

// Run lets time pass for the planner, so that tasks are retried when their backoff ends.
func (c *Coordinator) Run(ctx context.Context) {
	ticks := time.NewTicker(100 * time.Millisecond)
	defer ticks.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks.C:
			if plan.HasRetries(c.State()) {
				_, _ = c.Do(ctx, plan.Command{}) // the next tick tries again
			}
		}
	}
}
