package raftlog

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"dossier/coordinator/state"
)

// machine is the Raft state machine.
type machine struct {
	// progress is the appliedFile.
	progress *os.File

	mu     sync.Mutex // held while advancing
	latest atomic.Pointer[view]
	// broken is why the node cannot follow the log. The machine applies no more after that.
	broken atomic.Pointer[error]
}

// view is a state, with the channel that closes when a newer one replaces it.
type view struct {
	state   *state.State
	changed chan struct{}
}

func newMachine(progress *os.File) *machine {
	m := &machine{progress: progress}
	m.latest.Store(&view{state.New(), make(chan struct{})})
	return m
}

func (m *machine) fail(err error) { m.broken.CompareAndSwap(nil, &err) }

func (m *machine) fault() error {
	if broken := m.broken.Load(); broken != nil {
		return *broken
	}
	return nil
}

func (m *machine) advance(encoded []byte, isSnapshot bool) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.fault(); err != nil {
		return err
	}
	from := m.latest.Load().state
	if isSnapshot {
		from = state.New()
	}
	var entry state.Entry
	err := json.Unmarshal(encoded, &entry)
	if err == nil {
		from, err = from.Apply(&entry)
	}
	if err == nil {
		close(m.latest.Swap(&view{from, make(chan struct{})}).changed)
	} else if !errors.Is(err, state.ErrStale) {
		m.fail(err)
	}
	return err
}

// Apply implements raft.FSM.
func (m *machine) Apply(entry *raft.Log) any {
	if m.progress != nil {
		writeApplied(m.progress, entry.Index)
	}
	return m.advance(entry.Data, false)
}

// Restore implements raft.FSM.
func (m *machine) Restore(source io.ReadCloser) error {
	encoded, err := io.ReadAll(source)
	if err != nil {
		return err
	}
	return m.advance(encoded, true)
}

// Snapshot implements raft.FSM. A broken machine gives none, since Raft would then drop the entries that it skipped.
func (m *machine) Snapshot() (raft.FSMSnapshot, error) {
	return snapshot{m.latest.Load().state}, m.fault()
}

type snapshot struct{ state *state.State }

func (s snapshot) Persist(sink raft.SnapshotSink) error {
	if err := json.NewEncoder(sink).Encode(s.state.Snapshot()); err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return sink.Close()
}

func (snapshot) Release() {}
