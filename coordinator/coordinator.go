// Package coordinator makes the cluster's decisions, one entry at a time. Any node
// takes a command and passes it to the leader, which plans it on the latest
// state and commits the outcome to the replicated log. The package also owns
// the cluster's time, the leases that heartbeats renew, and when the journal is written.
//
// Invariants:
//   - A leader plans only once its state has every committed entry, and plans one entry at a time.
//   - A refusal, or a panic in the planner, changes nothing, because the draft is dropped.
//   - When Do succeeds, the calling node's own state has the outcome.
//   - Heartbeats stay in the leader's memory. Only a change in what a node is, or in whether it is present, goes into the log.
package coordinator

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"dossier/coordinator/plan"
	"dossier/coordinator/plan/membership"
	"dossier/coordinator/state"
)

// commitTimeout is a last resort: Raft ends a commit sooner if the leader loses its quorum.
const commitTimeout = 15 * time.Second

// Log is the replicated state.
type Log interface {
	// Watch returns the latest state that this node has, and a channel that closes when there is a newer one.
	Watch() (*state.State, <-chan struct{})
	// Leader is the node that this one takes to lead, or "".
	Leader() string
	// Term is the Raft term.
	Term() uint64
	// Lead returns once this node's state has every committed entry, or state.ErrNotLeader.
	Lead(ctx context.Context) error
	// Confirm asks a quorum whether this node still leads.
	Confirm(ctx context.Context) error
	// Commit returns nil once the entry is durable and in Watch's state. After
	// state.ErrStale it had no effect; after any other error it may yet have one.
	Commit(ctx context.Context, entry *state.Entry) error
	// Members lists the nodes that get the log, and whether each votes.
	Members() map[string]bool
	// ChangeMembership makes one change to the membership, or hands the leadership over.
	ChangeMembership(ctx context.Context, move membership.Move) error
}

// Peers are the other nodes.
type Peers interface {
	Call(ctx context.Context, node, name string, request, reply any) error
	// Heard reports whether gossip finds the node alive, and whether it has ever heard of it.
	Heard(node string) (alive, known bool)
}

// Options describe a node's coordinator.
type Options struct {
	plan.Settings
	Node string
	// Clock is the wall clock.
	Clock func() time.Time
	// Lease is how long a node may be silent before its tasks move on.
	Lease   time.Duration
	Peers   Peers // nil without a cluster port
	Journal Journal
	// Decided is shown each draft that this node has committed as the leader, and the state that it was made from.
	Decided func(base, draft *state.State)
	Logger  *slog.Logger
}

// Coordinator runs commands. It is safe for concurrent use.
type Coordinator struct {
	Options
	log     Log
	started time.Time
	turn    chan struct{} // held while planning and committing
	queue   queue

	journalTurn chan struct{} // held while writing the journal, and guards the next two fields
	// journaledRevision is the latest that this node has written to the journal, and journaledTerm the Raft term in which it did.
	journaledRevision, journaledTerm uint64
	journaledAt                      atomic.Pointer[time.Time]

	// origin is the cluster's time, in nanoseconds, at which the monotonic clock read zero.
	origin atomic.Int64

	mu       sync.Mutex
	clock    clock
	contacts map[string]Contact
	// heardLeader is when a leader last answered this node, which had then caught up with it.
	heardLeader time.Time
}

// New returns a coordinator on the log.
func New(log Log, options Options) *Coordinator {
	c := &Coordinator{
		Options: options, log: log, started: time.Now(), contacts: map[string]Contact{},
		turn: make(chan struct{}, 1), journalTurn: make(chan struct{}, 1),
	}
	c.journaledAt.Store(&c.started)
	c.clock.start(c.wall(), c.State().LastSeen(), c.monotonic())
	c.now()
	return c
}

// State is the latest state that this node has.
func (c *Coordinator) State() *state.State {
	s, _ := c.log.Watch()
	return s
}

// Watch is State, with a channel that closes when there is a newer one.
func (c *Coordinator) Watch() (*state.State, <-chan struct{}) { return c.log.Watch() }

// Leader is the node that this one takes to lead, or "".
func (c *Coordinator) Leader() string { return c.log.Leader() }

// Votes lists the nodes that get the log, and whether each votes.
func (c *Coordinator) Votes() map[string]bool { return c.log.Members() }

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

// pause sleeps, and returns false if the context ends first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
