//go:build chaos

package chaos

import (
	"flag"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"dossier/tests/harness"
)

var (
	seedFlag  = flag.Uint64("seed", 1, "the seed of the schedule")
	countFlag = flag.Int("faults", 0, "how many faults to inflict; 0 is one of each kind")
	kindsFlag = flag.String("kinds", "", "a regular expression for the names of the kinds of fault; all by default")
	nodesFlag = flag.Int("nodes", 3, "how many nodes to run")
)

// storm is a cluster under steady load.
type storm struct {
	*fleet
	load    *Load
	witness *Witness
}

// weather inflicts the rounds one after another, and returns the promises that were broken.
func weather(t *testing.T, binary string, seed uint64, rounds []round) []string {
	s := &storm{fleet: newFleet(t, binary, *nodesFlag)}
	s.load = NewLoad(t, clients(s.hosts), ModelWithTotals)
	s.witness = NewWitness(s.load)

	stop, recoveries := s.load.Start(seed), map[string][]time.Duration{}
	leader := s.whole()
	for i, r := range rounds {
		began := time.Now()
		t.Logf("%s fault %d: %s", began.Format(time.TimeOnly), i+1, r)
		took := s.endure(r, leader, rand.New(rand.NewPCG(seed, uint64(1000+i))))
		if violations := s.load.History.Violations(); len(violations) > 0 {
			return violations
		}
		leader = s.whole()
		if r.losesVersions() {
			s.load.LookUpAll()
		}
		s.witness.Check(r.losesVersions())
		t.Logf("a new delivery was served after %s, and all was well after %s", took, time.Since(began).Round(time.Second))
		recoveries[r.kind()] = append(recoveries[r.kind()], took)
	}
	stop()
	s.load.Audit()

	t.Logf("%d faults, %d deliveries acknowledged, %d lookups checked", len(rounds), s.load.Deliveries.Load(), s.load.Lookups.Load())
	for _, kind := range slices.Sorted(maps.Keys(recoveries)) {
		times := slices.Sorted(slices.Values(recoveries[kind]))
		t.Logf("%-42s %3d times, median %s, longest %s", kind, len(times), times[len(times)/2], times[len(times)-1])
	}
	return s.load.History.Violations()
}

// endure inflicts a round and mends it, and returns how long it was until a new delivery was served.
// That must happen while the faults last, through the nodes that they spare, unless they are an outage.
func (s *storm) endure(r round, leader *host, dice *rand.Rand) time.Duration {
	targets := r.aim(leader, s.others(leader), dice)
	time.Sleep(time.Duration(dice.Int64N(int64(writeEvery)))) // so that it meets deliveries at any stage
	began := time.Now()
	mend, spared := r.inflict(targets, dice), s.others(targets...)
	if r.isOutage() {
		time.Sleep(r.lasts())
		mend()
	}
	served := s.witness.Serve(clients(spared), dice)
	took := time.Since(began).Round(100 * time.Millisecond)
	if !served && len(s.load.History.Violations()) == 0 {
		health, err := spared[0].Health(harness.Context(s))
		s.Fatalf("the cluster did not recover, or the machine is too busy to keep up with the load; health: %+v, %v", health, err)
	}
	if !r.isOutage() {
		time.Sleep(r.lasts() - took)
		mend()
	}
	return took
}

func TestNoPromiseIsBrokenInAStorm(t *testing.T) {
	t.Logf("replay with: make chaos SEED=%d FAULTS=%d NODES=%d KINDS='%s'", *seedFlag, *countFlag, *nodesFlag, *kindsFlag)
	rounds := schedule(t, rand.New(rand.NewPCG(*seedFlag, 0)), *kindsFlag, *countFlag)
	RequireNoViolations(t, weather(t, harness.Build(t, "-overlay", settableClock(t)), *seedFlag, rounds))
}

// The planted fault does no harm until a node dies: the tasks that it leaves count as done, and are not run again.
func TestAPlantedFaultIsCaught(t *testing.T) {
	if *kindsFlag != "" {
		t.Skip("only some kinds of fault are asked for")
	}
	source, err := filepath.Abs("../../coordinator/plan/planner/planner.go")
	harness.Check(t, err)
	overlay := harness.Plant(t, source, "if ids[i], err = dispatch(p, command)", `for task := range p.Tasks.All() {
		if command.Lose != nil && task.Worker == command.Lose.Node {
			_, _ = dispatch(p, plan.Command{Report: &plan.Report{Job: task.Job, Task: task.Number, Fence: task.Fence, Result: &catalog.Result{}}})
		}
	}
	if ids[i], err = dispatch(p, command)`)
	violations := weather(t, harness.Build(t, "-overlay", overlay), 1, schedule(t, rand.New(rand.NewPCG(1, 0)), "^pause", 20))
	if len(violations) == 0 {
		t.Fatal("the fault went unnoticed")
	}
	t.Log("caught:", violations[0])
}
