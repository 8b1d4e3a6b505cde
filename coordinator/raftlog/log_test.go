package raftlog

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"dossier/coordinator/plan/membership"
	"dossier/coordinator/state"
)

const silent = "silent"

// streams reaches any address on loopback, and hangs on the node called silent.
type streams struct {
	net.Listener
	t *testing.T
}

func listen(t *testing.T) streams {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return streams{listener, t}
}

func (s streams) Dial(address raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
	if address == silent {
		<-s.t.Context().Done()
		return nil, net.ErrClosed
	}
	return net.DialTimeout("tcp", string(address), timeout)
}

type fillingDisk struct {
	raft.LogStore
	full *atomic.Bool
}

func (d fillingDisk) StoreLogs(entries []*raft.Log) error {
	if d.full.Load() {
		return syscall.ENOSPC
	}
	return d.LogStore.StoreLogs(entries)
}

// subject is a real node, whose leaders the test plays.
type subject struct {
	*Log
	t       *testing.T
	options Options
	full    atomic.Bool
	leader  guardedTransport
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newSubject(t *testing.T, founder bool) *subject {
	s := &subject{t: t, options: Options{Folder: t.TempDir(), Node: "subject", Timeout: 200 * time.Millisecond, Log: slog.New(slog.DiscardHandler)}}
	s.leader = newTransport(listen(t), time.Minute, hclog.NewNullLogger())
	check(t, Create(s.options.Folder, s.options.Node, founder))
	check(t, s.restart())
	t.Cleanup(func() { s.stop(); _ = s.leader.Close() })
	return s
}

func (s *subject) stop() {
	if s.Log != nil {
		check(s.t, s.Close())
	}
}

func (s *subject) restart() error {
	s.stop()
	d, err := openExisting(s.options.Folder, s.options.Node, s.options.Log)
	check(s.t, err)
	s.options.Streams = listen(s.t)
	s.Log, err = run(d, fillingDisk{d.store, &s.full}, s.options)
	return err
}

func (s *subject) address() raft.ServerAddress {
	return raft.ServerAddress(s.options.Streams.Addr().String())
}

// hear makes a leader's call, and reports whether the node took it.
func (s *subject) hear(call raft.AppendEntriesRequest) bool {
	call.RPCHeader = raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte("leader"), Addr: []byte("leader")}
	var reply raft.AppendEntriesResponse
	check(s.t, s.leader.AppendEntries("subject", s.address(), &call, &reply))
	return reply.Success
}

func (s *subject) until(what string, condition func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (s *subject) awaitLead() {
	s.until("it leads", func() bool { return s.Lead(s.t.Context()) == nil })
}

func (s *subject) state() *state.State {
	latest, _ := s.Watch()
	return latest
}

// naming gives the entry that names the cluster so, and the state after it.
func naming(t *testing.T, base *state.State, name string) (*state.Entry, *state.State) {
	draft := base.Draft()
	draft.Cluster.ID = name
	entry := draft.EntryFrom(base)
	next, err := base.Apply(entry)
	check(t, err)
	return entry, next
}

func at(index, term uint64, entry *state.Entry) *raft.Log {
	encoded, _ := json.Marshal(entry)
	return &raft.Log{Index: index, Term: term, Data: encoded}
}

// withLeftover has an entry at index 2 that its leader never committed. The call puts the next leader's in its place.
func withLeftover(t *testing.T) (*subject, raft.AppendEntriesRequest) {
	s := newSubject(t, false)
	leftover, _ := naming(t, state.New(), "leftover")
	committed, _ := naming(t, state.New(), "committed")
	if !s.hear(raft.AppendEntriesRequest{Term: 1, Entries: []*raft.Log{{Index: 1, Term: 1, Type: raft.LogNoop}, at(2, 1, leftover)}}) {
		t.Fatal("the first entries were refused")
	}
	return s, raft.AppendEntriesRequest{Term: 2, PrevLogEntry: 1, PrevLogTerm: 1, LeaderCommitIndex: 2, Entries: []*raft.Log{at(2, 2, committed)}}
}

func (s *subject) expectCommitted() {
	s.t.Helper()
	s.until("an entry is applied", func() bool { return s.state().Revision == 1 })
	if applied := s.state().Cluster.ID; applied != "committed" {
		s.t.Fatalf("it applied the %s entry", applied)
	}
}

func TestADeposedLeaderAppendsNothingInTheNewLeadersTerm(t *testing.T) {
	s := newSubject(t, true)
	s.awaitLead()
	entry, _ := naming(t, s.state(), "late")
	s.hear(raft.AppendEntriesRequest{Term: 100})
	_ = s.Commit(t.Context(), entry) // it may have been elected again
	var last raft.Log
	check(t, s.store.GetLog(s.raft.LastIndex(), &last))
	if last.Term == 100 {
		t.Fatal("it appended an entry in another leader's term")
	}
}

func TestALeftoverEntryIsNotTakenForTheCommittedOne(t *testing.T) {
	s, replace := withLeftover(t)
	short := replace
	short.Entries = nil
	s.hear(short)
	s.hear(replace)
	s.expectCommitted()
}

func TestANodeThatCannotReplaceALeftoverStopsAndThenRecovers(t *testing.T) {
	s, replace := withLeftover(t)
	s.full.Store(true)
	s.hear(replace)
	s.full.Store(false)
	if !errors.Is(s.Fault(), syscall.ENOSPC) {
		t.Fatalf("it goes on, and takes the entry now: %v", s.hear(replace))
	}
	check(t, s.restart())
	s.hear(replace)
	s.expectCommitted()
}

func TestANodeThatOnlyCannotAppendGoesOn(t *testing.T) {
	s := newSubject(t, false)
	entry, _ := naming(t, state.New(), "committed")
	call := raft.AppendEntriesRequest{Term: 1, LeaderCommitIndex: 1, Entries: []*raft.Log{at(1, 1, entry)}}
	s.full.Store(true)
	if s.hear(call) {
		t.Fatal("a full disk took an entry")
	}
	s.full.Store(false)
	s.hear(call)
	s.expectCommitted()
}

func TestALeaderWithAStuckHandOverStops(t *testing.T) {
	s := newSubject(t, true)
	s.awaitLead()
	check(t, s.ChangeMembership(t.Context(), membership.Move{Step: membership.Add, Node: silent}))
	handOver := func() bool {
		return !errors.Is(s.ChangeMembership(t.Context(), membership.Move{Step: membership.HandOver, Node: silent}), errHandingOver)
	}
	s.until("it gives up", func() bool {
		if s.Lead(t.Context()) == nil {
			entry, _ := naming(t, s.state(), fmt.Sprint("what the silent node lacks in term ", s.Term()))
			check(t, s.Commit(t.Context(), entry))
			s.until("a hand-over times out, and leaves its request queued", handOver)
			s.until("another cannot even queue its own", handOver)
			s.hear(raft.AppendEntriesRequest{Term: s.Term() + 1})
		}
		return errors.Is(s.Fault(), errStuck)
	})
	if early := time.Until(*s.handOverDue.Load()); early > 0 {
		t.Fatalf("it gave up %s early", early)
	}
}

func TestCallsAreNotPipelinedPastTheGuard(t *testing.T) {
	s := newSubject(t, false)
	if _, err := s.leader.AppendEntriesPipeline("subject", s.address()); !errors.Is(err, raft.ErrPipelineReplicationNotSupported) {
		t.Fatalf("got %v", err)
	}
}

func TestANodeWhoseStateDiffersStopsAndStaysStopped(t *testing.T) {
	first, shared := naming(t, state.New(), "first")
	own, _ := naming(t, shared, "own")
	missed, theirs := naming(t, shared, "theirs")
	next, _ := naming(t, theirs, "next")
	for name, entries := range map[string][]*raft.Log{
		"by an entry of its own": {at(1, 1, first), at(2, 1, own), at(3, 1, missed), at(4, 1, next)},
		"by a missing entry":     {at(1, 1, first), at(2, 1, next)},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSubject(t, false)
			s.hear(raft.AppendEntriesRequest{Term: 1, LeaderCommitIndex: uint64(len(entries)), Entries: entries})
			s.until("it stops", func() bool { return errors.Is(s.Fault(), state.ErrDiverged) })
			if err := s.restart(); !errors.Is(err, state.ErrDiverged) {
				t.Fatalf("a restart gave: %v", err)
			}
		})
	}
}

func TestARestartedNodeHasItsStateAndItsTagWithoutALeader(t *testing.T) {
	s := newSubject(t, true)
	s.awaitLead()
	for _, name := range []string{"in the snapshot", "in the log"} {
		entry, want := naming(t, s.state(), name)
		check(t, s.Commit(t.Context(), entry))
		if name == "in the snapshot" {
			check(t, s.raft.Snapshot().Error())
		}
		check(t, s.restart())
		if got := s.state(); got.Cluster.ID != name || got.Tag != want.Tag {
			t.Fatalf("got %q with tag %d, want %q with %d", got.Cluster.ID, got.Tag, name, want.Tag)
		}
		s.awaitLead()
	}
}

func TestEntriesWithAndWithoutTagsFollowEachOther(t *testing.T) {
	tagged, first := naming(t, state.New(), "tagged")
	untagged, second := naming(t, first, "untagged")
	untagged.BaseTag, untagged.Tag = 0, 0
	last, _ := naming(t, second, "last")
	s := newSubject(t, false)
	s.hear(raft.AppendEntriesRequest{Term: 1, LeaderCommitIndex: 3, Entries: []*raft.Log{at(1, 1, tagged), at(2, 1, untagged), at(3, 1, last)}})
	s.until("all are applied", func() bool { return s.state().Cluster.ID == "last" })
}
