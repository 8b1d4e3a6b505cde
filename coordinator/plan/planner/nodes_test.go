package planner

import (
	"errors"
	"slices"
	"testing"
	"time"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/scheduler"
	"dossier/coordinator/state"
	"dossier/model"
	"dossier/model/parse"
)

// bench runs commands on a state, with nodes a and b and one table.
type bench struct {
	*testing.T
	state *state.State
	now   time.Time
}

func newBench(t *testing.T) *bench {
	b := &bench{t, state.New(), time.Unix(1_800_000_000, 0)}
	for _, node := range []string{"a", "b"} {
		b.must(plan.Command{Admit: &plan.Admit{Node: node, Address: node}})
		b.attend(node, "first")
	}
	m, err := parse.Model([]model.File{{Name: "m.yaml", Text: "tables: {t: {key: [id], columns: {id: bigint}}}"}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	b.must(plan.Command{Propose: &plan.Propose{Model: m}})
	return b
}

func (b *bench) try(command plan.Command) (uint64, error) {
	draft := b.state.Draft()
	ids, err := Run(draft, []plan.Command{command}, b.now, plan.Settings{Sizes: catalog.DefaultSizes(), Retention: time.Hour})
	if entry := draft.EntryFrom(b.state); err == nil && entry != nil {
		b.state, err = b.state.Apply(entry)
	}
	return ids[0], err
}

func (b *bench) must(command plan.Command) uint64 {
	b.Helper()
	id, err := b.try(command)
	if err != nil {
		b.Fatal(err)
	}
	return id
}

func (b *bench) attend(node, session string) {
	b.must(plan.Command{UpdateNode: &plan.UpdateNode{Node: node, NodeInfo: catalog.NodeInfo{Session: session, Slots: 1, Fit: true}}})
}

func (b *bench) landing(node string) plan.Command {
	part := catalog.Part{Table: b.state.Model().Tables[0].ID, Name: "t.csv", Raw: catalog.File{Name: catalog.NewFileName("raw", b.state.Cluster.Fence, "")}}
	return plan.Command{Land: &plan.Land{Parts: []catalog.Part{part}, Node: node}}
}

func (b *bench) task() *catalog.Task { return slices.Collect(b.state.Tasks.All())[0] }

func (b *bench) refused(command plan.Command, reason plan.Reason) {
	b.Helper()
	_, err := b.try(command)
	if refusal, ok := errors.AsType[*plan.Refusal](err); !ok || refusal.Reason != reason {
		b.Fatalf("got %v", err)
	}
}

func TestALostNodesLateResultIsRefused(t *testing.T) {
	b := newBench(t)
	b.must(b.landing("b"))
	first := b.task()
	b.must(plan.Command{Lose: &plan.Lose{Node: "b", Session: "first"}})
	if second := b.task(); first.Worker != "b" || second.Worker != "a" || second.Fence <= first.Fence {
		t.Fatalf("the task was %+v, and is %+v", first, second)
	}
	b.attend("b", "first")
	b.refused(plan.Command{Report: &plan.Report{Job: first.Job, Fence: first.Fence, Result: &catalog.Result{}}}, plan.Conflict)
}

func TestPausesNeverHoldADeliveryButCrashesDo(t *testing.T) {
	b := newBench(t)
	id := b.must(b.landing("a"))
	sessions := map[string]string{"a": "first", "b": "first"}
	silence := func(restarts bool) {
		b.now = b.now.Add(time.Minute)
		b.must(plan.Command{})
		node := b.task().Worker
		b.must(plan.Command{Lose: &plan.Lose{Node: node, Session: sessions[node]}})
		if restarts {
			sessions[node] += "+"
		}
		b.attend(node, sessions[node])
	}
	for range 10 {
		silence(false)
	}
	for range scheduler.MaxCrashes {
		if status := b.state.Delivery(id).Status; status != catalog.Accepted {
			t.Fatalf("it is %s too soon", status)
		}
		silence(true)
	}
	if d := b.state.Delivery(id); d.HeldBy != catalog.CrashGuard {
		t.Fatalf("it is %s", d.Status)
	}
}

func TestALandingCountsOnceAndNeverAfterItsFilesMayBeSwept(t *testing.T) {
	b := newBench(t)
	once, late := b.landing("a"), b.landing("a")
	id := b.must(once)
	b.must(plan.Command{Seal: &plan.Seal{Fence: b.state.Cluster.Fence}})
	if again := b.must(once); again != id || b.state.Cluster.Delivery != id {
		t.Fatalf("it landed as %d and as %d", id, again)
	}
	b.refused(late, plan.Outdated)
}

func TestAFailedTaskTriesAnotherNode(t *testing.T) {
	b := newBench(t)
	b.must(b.landing("a"))
	b.must(plan.Command{Report: &plan.Report{Job: b.task().Job, Fence: b.task().Fence, Error: "bad cable"}})
	b.now = b.now.Add(time.Second)
	b.must(plan.Command{})
	if b.task().Worker != "b" {
		t.Fatalf("it is on %s again", b.task().Worker)
	}
}
