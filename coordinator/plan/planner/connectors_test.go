package planner

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/model"
	"dossier/model/parse"
)

func scheduled(t *testing.T, connections int, tables string) *bench {
	b := newBench(t)
	m, err := parse.Model(
		[]model.File{{Name: "m.yaml", Text: fmt.Sprintf("sources: {pas: {connections: %d, postgres: {url_env: URL}}}\ntables:\n%s", connections, tables)}},
		nil,
	)
	if err != nil {
		t.Fatal(err)
	}
	b.must(plan.Command{Propose: &plan.Propose{Model: m}})
	return b
}

func (b *bench) pass(d time.Duration) {
	b.now = b.now.Add(d)
	b.must(plan.Command{})
}

// running checks the tables of each assignment, with spaces between assignments.
func (b *bench) running(want string) []*catalog.Assignment {
	b.Helper()
	var got []string
	assignments := slices.Collect(b.state.Assignments.All())
	for _, assignment := range assignments {
		got = append(got, "")
		for _, name := range assignment.Connectors {
			got[len(got)-1] += b.state.Model().Connector(name).Table.Name
		}
	}
	if strings.Join(got, " ") != want {
		b.Fatalf("at %s %q run, want %q", b.now.UTC(), got, want)
	}
	return assignments
}

func (b *bench) finish(want, failure string) {
	b.Helper()
	for _, assignment := range b.running(want) {
		b.must(plan.Command{Advance: &plan.Advance{Assignment: assignment.Fence, Step: assignment.Step + 1, Ends: true, Error: failure}})
	}
}

func TestTablesThatAreDueTogetherRunTogetherAndMissedRunsBecomeOne(t *testing.T) {
	// It is 08:00 in UTC.
	b := scheduled(t, 2, `
  a: {from: {source: pas, every: 1m}}
  b: {from: {source: pas, every: 5m}}
  c: {from: {source: pas, cron: "10 9 * * *", timezone: Europe/Berlin}}
  d: {from: {source: pas, every: 1d, start: "2027-01-15T08:01:30Z"}}`)
	b.finish("abc", "")
	b.pass(59 * time.Second)
	b.running("")
	b.pass(time.Second)
	b.finish("a", "")
	b.pass(30 * time.Second)
	b.finish("d", "")
	b.pass(210 * time.Second)
	b.finish("ab", "")
	b.pass(5 * time.Minute)
	b.finish("abc", "")
	b.pass(72 * time.Hour)
	b.finish("abcd", "")
	b.running("")
}

func TestPrioritiesTakeTheConnectionsInOrder(t *testing.T) {
	b := scheduled(t, 1, `
  a: {from: {source: pas, priority: -1}}
  b: {from: pas}
  c: {from: {source: pas, priority: 5}}`)
	b.finish("c", "")
	b.finish("b", "")
	b.finish("a", "")
	b.running("")
}

func TestFailuresBackOffAndTryOtherNodes(t *testing.T) {
	b, nodes := scheduled(t, 2, "  a: {from: {source: pas, every: 1d}}"), ""
	for _, seconds := range []time.Duration{1, 2, 4, 8, 16, 32, 60, 60} {
		nodes += b.running("a")[0].Node
		b.finish("a", "no route")
		b.pass(seconds*time.Second - time.Millisecond)
		b.running("")
		b.pass(time.Millisecond)
	}
	if nodes != "abababab" {
		t.Errorf("it ran on %s", nodes)
	}
}

func TestALostAssignmentMovesOnAndItsLateDeliveryIsRefused(t *testing.T) {
	b := scheduled(t, 2, "  a: {from: pas}")
	landing := func(assignment *catalog.Assignment, step uint64, position string) plan.Command {
		command := b.landing(assignment.Node)
		command.Land.Source = "pas"
		command.Land.Advance = &plan.Advance{
			Assignment: assignment.Fence,
			Step:       step,
			Progress:   []catalog.Progress{{Connector: assignment.Connectors[0], Position: json.RawMessage(position)}},
		}
		return command
	}
	lost := b.running("a")[0]
	b.must(plan.Command{Lose: &plan.Lose{Node: lost.Node, Session: lost.Session}})
	next := b.running("a")[0]
	b.refused(landing(lost, 1, "1"), plan.Conflict)
	first := landing(next, 1, "2")
	id := b.must(first)
	b.must(landing(next, 2, "3"))
	again := b.must(first)
	if again != id || next.Node == lost.Node || b.state.Pending.Len() != 2 || string(b.state.Connectors.Get(next.Connectors[0]).Position) != "3" {
		t.Errorf("%d and %d, %+v", id, again, b.state.Connectors.Get(next.Connectors[0]))
	}
	b.refused(plan.Command{Advance: first.Land.Advance}, plan.Conflict)
	b.finish("a", "")
	b.pass(time.Hour)
	b.running("") // its deliveries have yet to be applied
}

func TestFiveHundredTablesKeepTheirSchedules(t *testing.T) {
	tables, runs := "", map[string]int{}
	for i := range 500 {
		tables += fmt.Sprintf("  t%d: {from: {source: pas, every: %ds, priority: %d}}\n", i, 1+i%5, i%3)
	}
	b := scheduled(t, 2, tables)
	for range 60 {
		for b.state.Assignments.Len() > 0 {
			assignment := slices.Collect(b.state.Assignments.All())[0]
			if b.state.Assignments.Len() > 2 {
				t.Fatalf("%d connections", b.state.Assignments.Len())
			}
			for _, name := range assignment.Connectors {
				runs[name]++
			}
			b.must(plan.Command{Advance: &plan.Advance{Assignment: assignment.Fence, Step: 1, Ends: true}})
		}
		b.pass(time.Second)
	}
	for i, f := range b.state.Model().Connectors {
		if want := 60 / (1 + i%5); runs[f.Name] != want {
			t.Fatalf("%s ran %d times, want %d", f.Subject, runs[f.Name], want)
		}
	}
}

// replicated has tables a and b in BigQuery, and an `after` that follows them there.
func replicated(t *testing.T) *bench {
	return scheduled(t, 1, `
  a: {key: [id], columns: {id: bigint}}
  b: {key: [id], columns: {id: bigint}}
replicas: {bq: {tables: '*', every: 1m, bigquery: {project: p, dataset: d, credentials_file: /key}}}
after: {dbt: {tables: '*', replica: bq, command: dbt}}`)
}

func (b *bench) load(assignment *catalog.Assignment, failure string) {
	b.must(
		plan.Command{
			Advance: &plan.Advance{
				Assignment: assignment.Fence,
				Step:       1,
				Ends:       true,
				Error:      failure,
				Progress:   []catalog.Progress{{Connector: assignment.Connectors[0], Moved: failure == ""}},
			},
		},
	)
}

func (b *bench) hasAfters(want int) {
	b.Helper()
	if got := len(slices.DeleteFunc(slices.Collect(b.state.Jobs.All()), func(j *catalog.Job) bool { return j.Kind != catalog.HookJob })); got != want {
		b.Fatalf("%d jobs, want %d", got, want)
	}
}

func TestASlowLoadHoldsUpItsAfterAndNoOtherTable(t *testing.T) {
	b := replicated(t)
	b.load(b.running("a b")[1], "")
	b.pass(time.Minute)
	assignments := b.running("a b")
	b.hasAfters(0)
	b.load(assignments[0], "")
	b.hasAfters(1)
}

func TestAFailingTableHoldsUpAnAfterUntilItIsPaused(t *testing.T) {
	b := replicated(t)
	assignments := b.running("a b")
	b.load(assignments[0], "no route")
	b.load(assignments[1], "")
	b.hasAfters(0)
	b.must(plan.Command{Steer: &plan.Steer{Connectors: assignments[0].Connectors, How: plan.Pause}})
	b.hasAfters(1)
}
