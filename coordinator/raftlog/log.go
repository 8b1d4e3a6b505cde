// Package raftlog replicates the cluster's state with hashicorp/raft, and owns a node's Raft folder.
//
// Invariants:
//   - A voter never starts with less than it had. A folder that is lost or damaged stops the start, since a voter that has
//     forgotten entries or votes could undo what was committed. Only a running node mends its log, from the state in memory.
//   - Entries, terms and snapshots' members are written with checksums, and checked when they are read.
//   - A node starts with the state that it had applied, without waiting for a leader, so lookups work without a quorum.
//   - After an entry that it cannot apply, other than a stale one, a node applies nothing more and takes no snapshot.
package raftlog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"dossier/coordinator/plan/membership"
	"dossier/coordinator/state"
)

// Options describe a node's log.
type Options struct {
	Folder, Node string
	// Streams reaches the other nodes. It is nil for a node that has no cluster port.
	Streams raft.StreamLayer
	// Timeout is how long a leader may be silent before an election.
	Timeout time.Duration
	Log     *slog.Logger
}

// Log is this node's part of the Raft cluster.
type Log struct {
	disk
	raft    *raft.Raft
	machine *machine
	// caughtUp is the term in which this node, as leader, has applied all earlier entries.
	caughtUp atomic.Uint64
	// handOverDue is when the latest hand-over must have ended, however slow its calls.
	handOverDue atomic.Pointer[time.Time]
	callTimeout time.Duration
	folder      string
	mending     sync.Mutex
}

// Open opens a log that Create made.
func Open(o Options) (*Log, error) {
	d, err := openExisting(o.Folder, o.Node, o.Log)
	if err != nil {
		return nil, err
	}
	return run(d, d.store, o)
}

func run(d disk, entries raft.LogStore, o Options) (*Log, error) {
	transport, _ := alone(o.Node)
	callTimeout := 5 * o.Timeout
	if o.Streams == nil {
		o.Timeout = 50 * time.Millisecond // there is nobody to wait for
	} else {
		transport = newTransport(o.Streams, callTimeout, d.config.Logger)
	}
	d.config.HeartbeatTimeout, d.config.ElectionTimeout, d.config.LeaderLeaseTimeout = o.Timeout, o.Timeout, o.Timeout
	// Followers learn of a commit, and so of their tasks, with the next entry or after this.
	d.config.CommitTimeout = 10 * time.Millisecond
	d.config.SnapshotThreshold, d.config.TrailingLogs, d.config.SnapshotInterval = 1024, 1024, 5*time.Second

	progress, err := os.OpenFile(filepath.Join(o.Folder, appliedFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, errors.Join(err, d.store.Close())
	}
	l := &Log{disk: d, machine: newMachine(progress), callTimeout: callTimeout, folder: o.Folder}
	applied := readApplied(o.Folder).index
	started := make(chan struct{})
	defer close(started)
	d.store.damaged = l.mendInBackground(started, o.Log)
	last, _ := entries.LastIndex() // Raft reports a failure
	guarded := &guardedStore{LogStore: entries, last: last, fail: l.machine.fail}
	if l.raft, err = raft.NewRaft(d.config, l.machine, guarded, d.store, d.snapshots, transport); err != nil {
		return nil, errors.Join(l.machine.fault(), err, d.store.Close(), progress.Close())
	}
	l.replay(applied)
	if err := l.machine.fault(); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// mendInBackground returns a function that starts a Repair, unless one is under way. Raft reads
// entries before its constructor returns, so the Repair waits until started is closed.
func (l *Log) mendInBackground(started <-chan struct{}, log *slog.Logger) func() {
	var running atomic.Bool
	return func() {
		if running.Swap(true) {
			return
		}
		go func() {
			defer running.Store(false)
			<-started
			if l.raft != nil {
				mended, err := l.Repair()
				log.Error("an entry of the Raft log is damaged", "repaired", mended, "error", err)
			}
		}()
	}
}

// replay brings back the state that the node had when it stopped. Raft would
// wait for a leader first, and lookups must not. An entry applied twice is stale the second time.
func (l *Log) replay(applied uint64) {
	restored, _ := strconv.ParseUint(l.raft.Stats()["last_snapshot_index"], 10, 64)
	for index := restored + 1; index <= applied; index++ {
		var entry raft.Log
		if l.store.GetLog(index, &entry) != nil {
			return
		}
		if entry.Type == raft.LogCommand {
			_ = l.machine.advance(entry.Data, false) // a fault stays in the machine
		}
	}
}

// Watch implements coordinator.Log.
func (l *Log) Watch() (*state.State, <-chan struct{}) {
	latest := l.machine.latest.Load()
	return latest.state, latest.changed
}

// Leader implements coordinator.Log.
func (l *Log) Leader() string {
	_, id := l.raft.LeaderWithID()
	return string(id)
}

// Term implements coordinator.Log.
func (l *Log) Term() uint64 { return l.raft.CurrentTerm() }

// Fault says why this node cannot follow the log any further, if so.
func (l *Log) Fault() error { return l.machine.fault() }

// Confirm implements coordinator.Log.
func (l *Log) Confirm(ctx context.Context) error { return wait(ctx, l.raft.VerifyLeader()) }

var (
	errHandingOver = fmt.Errorf("%w", state.ErrNotLeader)
	errStuck       = errors.New("an earlier hand-over of the leadership is stuck, so this node cannot lead; start it again")
)

// Lead implements coordinator.Log.
func (l *Log) Lead(ctx context.Context) error {
	if l.raft.State() != raft.Leader {
		return state.ErrNotLeader
	}
	if term := l.raft.CurrentTerm(); l.caughtUp.Load() != term {
		err := wait(ctx, l.raft.Barrier(0))
		// A hand-over that was under way when the node last lost the lead may never end (hashicorp/raft#696).
		if errors.Is(err, errHandingOver) && time.Now().After(*l.handOverDue.Load()) {
			l.machine.fail(errStuck)
		}
		if err != nil {
			return err
		}
		l.caughtUp.Store(term)
	}
	return l.machine.fault()
}

// Commit implements coordinator.Log.
func (l *Log) Commit(ctx context.Context, entry *state.Entry) error {
	encoded, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	applied := l.raft.Apply(encoded, 0)
	if err := wait(ctx, applied); err != nil {
		return fmt.Errorf("commit to Raft: %w", err)
	}
	err, _ = applied.Response().(error)
	return err
}

// Members implements coordinator.Log.
func (l *Log) Members() map[string]bool {
	votes := map[string]bool{}
	for _, server := range l.raft.GetConfiguration().Configuration().Servers {
		votes[string(server.ID)] = server.Suffrage == raft.Voter
	}
	return votes
}

// ChangeMembership implements coordinator.Log.
func (l *Log) ChangeMembership(ctx context.Context, move membership.Move) error {
	id, address := raft.ServerID(move.Node), raft.ServerAddress(move.Node)
	switch move.Step {
	case membership.Add:
		return wait(ctx, l.raft.AddNonvoter(id, address, 0, 0))
	case membership.Promote:
		return wait(ctx, l.raft.AddVoter(id, address, 0, 0))
	case membership.Demote:
		return wait(ctx, l.raft.DemoteVoter(id, 0, 0))
	case membership.Drop:
		return wait(ctx, l.raft.RemoveServer(id, 0, 0))
	default:
		l.handOverDue.Store(new(time.Now().Add(3 * l.callTimeout)))
		return wait(ctx, l.raft.LeadershipTransferToServer(id, address))
	}
}

// wait exists because Raft's futures watch neither a context nor a shutdown.
func wait(ctx context.Context, future raft.Future) error {
	done := make(chan error, 1)
	go func() { done <- future.Error() }()
	select {
	case err := <-done:
		if errors.Is(err, raft.ErrNotLeader) || errors.Is(err, raft.ErrLeadershipLost) {
			return state.ErrNotLeader
		} else if errors.Is(err, raft.ErrLeadershipTransferInProgress) {
			return errHandingOver
		}
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close stops Raft.
func (l *Log) Close() error {
	return errors.Join(l.raft.Shutdown().Error(), l.store.Close(), l.machine.progress.Close())
}
