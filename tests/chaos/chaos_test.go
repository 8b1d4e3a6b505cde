//go:build chaos

package chaos

import (
	"flag"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"dossier/model"
	"dossier/tests/harness"
)

var (
	seedFlag  = flag.Uint64("seed", 1, "the seed of the schedule")
	countFlag = flag.Int("faults", len(faults), "how many faults to inflict")
	nodesFlag = flag.Int("nodes", 3, "how many nodes to run")
)

func build(t *testing.T, flags ...string) string {
	binary := filepath.Join(t.TempDir(), "dossier")
	if output, err := exec.Command("go", slices.Concat([]string{"build", "-o", binary}, flags, []string{"dossier/cmd/dossier"})...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return binary
}

// storm inflicts the faults one after another under steady load, and returns the promises that were broken.
func storm(t *testing.T, binary string, seed uint64, drawn []fault) []string {
	l := &load{fleet: newFleet(t, binary, *nodesFlag), history: NewHistory()}
	change, err := l.hosts[0].Apply(harness.Context(t), []model.File{{Name: "model.yaml", Text: Model}}, false)
	harness.Check(t, err)
	_, err = l.hosts[0].AwaitModel(harness.Context(t), change.Version)
	harness.Check(t, err)

	stop, recoveries := l.start(seed), map[string][]time.Duration{}
	for i, f := range drawn {
		dice := rand.New(rand.NewPCG(seed, uint64(1000+i)))
		target := l.whole()
		if others := l.others(target); !f.onLeader {
			target = others[dice.IntN(len(others))]
		}
		time.Sleep(time.Duration(dice.Int64N(int64(writeEvery)))) // so that it meets deliveries at any stage
		began, mend := time.Now(), f.inflict(target, dice)
		id, served := l.deliver(harness.Context(t), l.others(target), dice)
		served = served && l.awaitServed(harness.Context(t), l.others(target), id)
		took := time.Since(began).Round(100 * time.Millisecond)
		t.Logf("%s fault %d: %s (%s); a new delivery was served after %s", began.Format(time.TimeOnly), i+1, f.name, target.name, took)
		if violations := l.history.Violations(); len(violations) > 0 {
			mend()
			return violations
		} else if !served {
			health, err := l.others(target)[0].Health(harness.Context(t))
			t.Fatalf("the cluster did not recover, or the machine is too busy to keep up with the load; health: %+v, %v", health, err)
		}
		recoveries[f.name] = append(recoveries[f.name], took)
		time.Sleep(f.lasts - took)
		mend()
	}
	l.whole()
	stop()
	l.audit()

	t.Logf("%d faults, %d deliveries acknowledged, %d lookups checked", len(drawn), l.deliveries.Load(), l.lookups.Load())
	for _, f := range faults {
		if times := slices.Sorted(slices.Values(recoveries[f.name])); len(times) > 0 {
			t.Logf("%-26s %3d times, median %s, longest %s", f.name, len(times), times[len(times)/2], times[len(times)-1])
		}
	}
	return l.history.Violations()
}

func TestNoPromiseIsBrokenInAStorm(t *testing.T) {
	t.Logf("replay with: make chaos SEED=%d FAULTS=%d NODES=%d", *seedFlag, *countFlag, *nodesFlag)
	if violations := storm(t, build(t), *seedFlag, schedule(rand.New(rand.NewPCG(*seedFlag, 0)), *countFlag)); len(violations) > 0 {
		t.Fatalf("%d violations, starting with:\n%s", len(violations), strings.Join(violations[:min(10, len(violations))], "\n"))
	}
}

// The planted fault does no harm until a node dies: the tasks that it leaves count as done, and are not run again.
func TestAPlantedFaultIsCaught(t *testing.T) {
	source, err := filepath.Abs("../../coordinator/plan/nodes.go")
	harness.Check(t, err)
	overlay := harness.Plant(t, source, `task.Fence, task.Worker, task.LostOn = 0, "", append(task.LostOn, c.Node)`,
		`_ = p.report(&Report{Job: task.Job, Task: task.Number, Fence: task.Fence, Result: &catalog.Result{}})`)
	pauses := slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return !strings.HasPrefix(f.name, "pause") })
	violations := storm(t, build(t, "-overlay", overlay), 1, slices.Repeat(pauses, 10))
	if len(violations) == 0 {
		t.Fatal("the fault went unnoticed")
	}
	t.Log("caught:", violations[0])
}
