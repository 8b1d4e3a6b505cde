//go:build services

package upgrade

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dossier/client"
	"dossier/tests/chaos"
	"dossier/tests/daemon"
	"dossier/tests/harness"
)

const (
	seed = 1
	// Each stage lasts for this many of the load's deliveries.
	deliveriesPerStage = 10

	releasedFormat, todaysFormat = 1, 2
)

// rollout is a cluster under steady load, whose nodes run either binary.
type rollout struct {
	*cluster
	released, todays string
	load             *chaos.Load
	witness          *chaos.Witness
	dice             *rand.Rand
}

func TestARollingUpgradeFromTheRelease(t *testing.T) {
	released, err := BuildReleased("released")
	if errors.Is(err, ErrNoRelease) {
		t.Skip(err)
	}
	harness.Check(t, err)
	r := &rollout{released: released, todays: harness.Build(t), dice: rand.New(rand.NewPCG(seed, 0))}
	r.cluster = startCluster(t, released)
	r.load = chaos.NewLoad(t, r.clients(), chaos.Model) // the release's totals lag, and so cannot be judged
	r.witness = chaos.NewWitness(r.load)
	stopLoad := r.load.Start(seed)
	a, b, c := r.nodes[0], r.nodes[1], r.nodes[2]
	r.stage("all nodes are old", a)

	r.restartWith(b, r.todays)
	r.mixedStage("an old node leads one new one", a)
	r.mixedStage("a new node leads two old ones", b)

	r.restartWith(b, r.released)
	r.stage("the new node has gone back, and leads", b)

	r.restartWith(b, r.todays)
	r.restartWith(c, r.todays)
	r.mixedStage("an old node leads two new ones", a)
	r.mixedStage("a new node leads the last old one", c)

	// The leader must not take a member that is away for one that is upgraded.
	r.stop(a)
	r.awaitDeliveries()
	r.requireReleasedFormat()
	a.Binary = r.todays
	a.Crash()
	r.awaitWhole()
	for _, n := range r.nodes {
		harness.Eventually(t, "the cluster uses today's format", func() bool { return r.health(n).Format == todaysFormat })
	}
	r.stage("all nodes are new", a)
	for _, arguments := range r.newCommands() {
		if output, err := r.command(b, arguments...); err != nil {
			t.Errorf("after the upgrade, %s gives %v: %s", arguments, err, output)
		}
	}

	newcomer := harness.NewProcess(t, r.released, r.flags(fmt.Sprint("127.0.0.1:", daemon.FreePort()))...)
	t.Log(newcomer.Refusal())
	if members := r.health(a).Nodes; len(members) != 3 {
		t.Errorf("a node of the release has been let in: %+v", members)
	}

	r.stop(b)
	b.Binary = r.released
	harness.Has(t, b.Refusal(), "format 2")
	b.Binary = r.todays
	b.Crash()
	r.awaitWhole()
	r.stage("the old binary has been refused, and has harmed nothing", b)

	stopLoad()
	r.load.Audit()
	chaos.RequireNoViolations(t, r.load.History.Violations())
	t.Logf("%d deliveries acknowledged, %d lookups checked", r.load.Deliveries.Load(), r.load.Lookups.Load())
}

func (r *rollout) awaitDeliveries() {
	want := r.load.Deliveries.Load() + deliveriesPerStage
	harness.Eventually(r.t, "the load has gone on", func() bool { return r.load.Deliveries.Load() >= want })
}

// stage has that node lead, and requires each node to serve a new delivery, old versions and an old token.
func (r *rollout) stage(name string, leader *harness.Process) {
	r.t.Log(name)
	r.makeLead(leader)
	for i, n := range r.nodes {
		if !r.witness.Serve([]*client.Client{n.Client}, r.dice) {
			r.t.Fatalf("node %d did not serve a delivery: %v", i, r.load.History.Violations())
		}
	}
	r.awaitDeliveries()
	r.witness.Check(false)
	chaos.RequireNoViolations(r.t, r.load.History.Violations())
}

func (r *rollout) mixedStage(name string, leader *harness.Process) {
	r.stage(name, leader)
	r.requireReleasedFormat()
}

// requireReleasedFormat asks each new node, which must refuse what an old one could not follow.
func (r *rollout) requireReleasedFormat() {
	for i, n := range r.nodes {
		if n.Binary != r.todays {
			continue
		}
		if format := r.health(n).Format; format != releasedFormat {
			r.t.Fatalf("node %d says that the cluster uses format %d, while a member is old", i, format)
		}
		for _, arguments := range r.newCommands() {
			if output, err := r.command(n, arguments...); err == nil || !strings.Contains(output, "upgrade every node") {
				r.t.Errorf("while a member is old, %s on node %d gives %v: %s", arguments, i, err, output)
			}
		}
	}
}

// newCommands need today's format. The model renames a table but keeps its files and its place, so the load goes on as before.
func (r *rollout) newCommands() [][]string {
	rename := strings.NewReplacer("  credit: {", "  receipt: {was: credit, files: credit-*.csv, ", "many: credit", "many: receipt")
	file := filepath.Join(r.t.TempDir(), "model.yaml")
	harness.Check(r.t, os.WriteFile(file, []byte(rename.Replace(chaos.Model)), 0o600))
	return [][]string{{"cluster", "trust-clock"}, {"scrub"}, {"apply", file}}
}
