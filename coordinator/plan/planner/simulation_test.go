package planner

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"iter"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
)

// The simulation drives the planner as a cluster would, but with no I/O and no real time. A seed decides every step:
//
//   - what users and operators ask for, and what befalls the nodes (simulation_steps_test.go);
//   - which task ends next, and whether it fails (simulation_worker_test.go);
//   - which command is sent a second time, as after a lost reply.
//
// The invariants are checked after each command (simulation_invariants_test.go). When the steps are
// used up the faults stop, and all work must then end with every table and document right.

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the simulation")
	runs      = flag.Uint64("runs", 30, "how many seeds to simulate")
	steps     = flag.Int("steps", 400, "the steps of each run, before its faults stop")
	trace     = flag.Bool("trace", false, "print each command")
)

func TestSimulation(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*runs; seed++ {
		if _, err := simulate(seed, *steps); err != nil {
			t.Fatalf("%v\nreplay it with: go test ./coordinator/plan/planner -run 'TestSimulation$' -seed %d -runs 1 -steps %d -trace", err, seed, *steps)
		}
	}
}

func TestASeedAlwaysGivesTheSameHistory(t *testing.T) {
	first, _ := simulate(*firstSeed, 200)
	second, _ := simulate(*firstSeed, 200)
	if first != second {
		t.Fatal("two runs of one seed differ, so no failure could be replayed")
	}
}

type simulation struct {
	*rand.Rand
	state    *state.State
	now      time.Time
	settings plan.Settings
	// entries is the Raft log, and sent has the commands as they went over the wire.
	entries []*state.Entry
	sent    [][]byte
	// group is not nil while the commands that are sent wait to share an entry.
	group [][]byte
	// calm says that the faults have stopped.
	calm bool
	// mayHaveStaleViews says that a file has been damaged, or that the cluster began at version 1 of the state.
	mayHaveStaleViews bool

	files    *fakeLake
	sessions int
	features features
}

// violation is what the simulation panics with when an invariant does not hold.
type violation string

func require(holds bool, format string, args ...any) {
	if !holds {
		panic(violation(fmt.Sprintf(format, args...)))
	}
}

// simulate returns a digest of the run's Raft log.
func simulate(seed uint64, steps int) (digest [sha256.Size]byte, err error) {
	s := newSimulation(seed)
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case violation:
			err = fmt.Errorf("after command %d: %s", len(s.sent), cause)
		default:
			err = fmt.Errorf("command %d panicked: %v\n%s", len(s.sent), cause, debug.Stack())
		}
	}()
	s.startCluster()
	for range steps {
		s.step()
	}
	s.finishAllWork()
	s.checkEnd()
	return sha256.Sum256(encode(s.entries)), nil
}

func newSimulation(seed uint64) *simulation {
	s := &simulation{Rand: rand.New(rand.NewPCG(seed, 0)), state: state.New(), now: time.Unix(1_800_000_000, 0), files: newFakeLake()}
	// With sizes this small, a few deliveries are split, overtaken, compacted and archived.
	sizes := catalog.DefaultSizes()
	sizes.BulkRows, sizes.PartitionRows, sizes.CompactAfter, sizes.LedgerFiles = 1000, 1000, 2+s.IntN(3), 3+s.IntN(20)
	sizes.ReplayKeys = 1000
	sizes.PackBytes = 100
	s.settings = plan.Settings{Sizes: sizes, Retention: time.Hour, SparkRows: 5000, ScrubEvery: 6 * time.Hour}
	return s
}

func (s *simulation) oneIn(n int) bool { return s.IntN(n) == 0 }

// pick returns a random one of the records that meet the condition, or nil.
func pick[T any](s *simulation, all iter.Seq[*T], meets func(*T) bool) *T {
	found := slices.DeleteFunc(slices.Collect(all), func(record *T) bool { return meets != nil && !meets(record) })
	if len(found) == 0 {
		return nil
	}
	return found[s.IntN(len(found))]
}

func oneOf[T any](s *simulation, choices ...T) T { return choices[s.IntN(len(choices))] }

func encode(value any) []byte {
	text, err := json.Marshal(value)
	require(err == nil, "%v", err)
	return text
}

// do sends a command as a node would. It may be refused.
func (s *simulation) do(command plan.Command) {
	if command, err := command.For(s.state.Cluster.StateVersion()); err == nil {
		s.send(encode(command))
	}
}

// together makes one entry of the commands that some steps send. Those must send only ones that may join a group, and see none of each other's effects.
func (s *simulation) together(steps ...func()) {
	s.group = [][]byte{}
	for _, step := range steps {
		step()
	}
	group := s.group
	s.group = nil
	if len(group) > 0 {
		s.decide(group...)
	}
}

func (s *simulation) send(text []byte) {
	s.sent = append(s.sent, text)
	if *trace {
		fmt.Printf("%d %s\n", len(s.sent), text)
	}
	if s.group != nil {
		s.group = append(s.group, text)
	} else {
		s.decide(text)
	}
}

// decide does what the leader does with a group of commands.
func (s *simulation) decide(texts ...[]byte) {
	commands := make([]plan.Command, len(texts))
	for i, text := range texts {
		require(json.Unmarshal(text, &commands[i]) == nil, "the command cannot be read")
		require(len(texts) == 1 || MayJoinGroup(commands[i]), "%s may not join a group", text)
	}
	before := s.state
	next := before.Draft()
	if _, err := Run(next, commands, s.now, s.settings); err != nil {
		for i := 0; len(texts) > 1 && i < len(texts); i++ {
			s.decide(texts[i])
		}
		require(errors.As(err, new(*plan.Refusal)), "the planner failed: %v", err)
		return
	}
	entry := next.EntryFrom(before)
	if entry == nil {
		return
	}
	entry.BaseTag, entry.Tag = 0, 0 // they are random
	var err error
	s.state, err = before.Apply(entry)
	require(err == nil, "the entry cannot be applied: %v", err)
	s.entries = append(s.entries, entry)
	s.files.noteChanges(before, s.state)
	s.checkInvariants(before)
}

func (s *simulation) pass(d time.Duration) {
	s.now = s.now.Add(d)
	s.do(plan.Command{})
}

// finishAllWork stops the faults, and runs tasks until no job is left.
func (s *simulation) finishAllWork() {
	const mostRounds = 5000
	s.calm, s.settings.ScrubEvery = true, 0
	for node := range s.state.Nodes.All() {
		s.do(plan.Command{Drain: &plan.Drain{Node: node.ID, Undo: true}})
		s.updateNode(node.ID, node.Session)
	}
	waitsToRetry := func(d *catalog.Delivery) bool { return d.Status == catalog.Accepted && d.RetryAt.After(s.now) }
	for round := 0; s.state.Jobs.Len() > 0 || s.state.Pending.Any(waitsToRetry); round++ {
		require(round < mostRounds, "work does not end: %s", encode(slices.Collect(s.state.Jobs.All())))
		if !s.endTask() {
			s.pass(oneOf(s, time.Second, time.Minute))
		}
	}
}
