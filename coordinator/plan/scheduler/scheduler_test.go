package scheduler

import (
	"testing"
	"time"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
)

const testJob catalog.JobKind = "test"

// cluster has nodes with two slots each, and one job with a task in each of the lanes.
func cluster(nodes []string, lanes ...catalog.Lane) (*plan.Draft, *catalog.Job) {
	p := &plan.Draft{State: state.New().Draft(), Now: time.Unix(1_800_000_000, 0)}
	for _, id := range nodes {
		p.Nodes.Put(id, &catalog.Node{ID: id, NodeInfo: catalog.NodeInfo{Session: "1", Slots: 2, Fit: true}})
	}
	job := OpenJob(p, testJob, "")
	for _, lane := range lanes {
		AddTask(p, job, catalog.Task{Lane: lane})
	}
	return p, job
}

// workers gives each task's node, or - if it waits.
func workers(p *plan.Draft) (text string) {
	for task := range p.Tasks.All() {
		if task.Fence == 0 {
			text += "-"
		} else {
			text += task.Worker
		}
	}
	return text
}

func TestLanesShareTheSlots(t *testing.T) {
	const quick, bulk, background, scrubbing = catalog.QuickLane, catalog.BulkLane, catalog.BackgroundLane, catalog.ScrubLane
	for name, test := range map[string]struct {
		nodes []string
		lanes []catalog.Lane
		want  string
	}{
		"bulk work leaves the quick slots free":   {[]string{"a"}, []catalog.Lane{bulk, bulk, bulk, quick, quick, quick}, "aa-aa-"},
		"bulk work goes before background work":   {[]string{"a"}, []catalog.Lane{background, bulk, bulk}, "-aa"},
		"background work takes half of the slots": {[]string{"a"}, []catalog.Lane{background, background}, "a-"},
		"a slow scrub runs beside all else":       {[]string{"a"}, []catalog.Lane{bulk, bulk, scrubbing, scrubbing}, "aaa-"},
		"the least busy node is next":             {[]string{"a", "b"}, []catalog.Lane{bulk, bulk, bulk}, "aba"},
	} {
		p, _ := cluster(test.nodes, test.lanes...)
		Kinds{}.Assign(p)
		if got := workers(p); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestAKindHearsOfItsJobsEnd(t *testing.T) {
	good, bad := plan.Report{Result: &catalog.Result{}}, plan.Report{Result: &catalog.Result{Problem: &catalog.Problem{}}}
	outage, crash := plan.Report{Error: "down"}, plan.Report{Error: "killed", Crashed: true}
	for name, test := range map[string]struct {
		reports []plan.Report
		want    string
	}{
		"a result":                {[]plan.Report{good}, "concluded"},
		"bad input":               {[]plan.Report{bad}, "abandoned"},
		"outages never give up":   {[]plan.Report{outage, outage, outage, outage, outage}, ""},
		"two crashes are retried": {[]plan.Report{crash, outage, crash, good}, "concluded"},
		"three are not":           {[]plan.Report{crash, crash, outage, crash}, "given up"},
	} {
		heard := ""
		kinds := Kinds{testJob: {
			Conclude: func(*plan.Draft, *catalog.Job, []*catalog.Task) { heard += "concluded" },
			Abandon:  func(*plan.Draft, *catalog.Job, *catalog.Problem) { heard += "abandoned" },
			GiveUp:   func(*plan.Draft, *catalog.Job, string) { heard += "given up" },
		}}
		p, job := cluster([]string{"a"}, catalog.QuickLane)
		for _, report := range test.reports {
			p.Now = p.Now.Add(longestRetry)
			kinds.Assign(p)
			report.Job, report.Fence = job.ID, p.Cluster.Fence
			if err := kinds.Report(p, &report, func(*plan.Draft, *catalog.Result) {}); err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			if kinds.Report(p, &report, nil) == nil {
				t.Errorf("%s: a report counted twice", name)
			}
		}
		if heard != test.want {
			t.Errorf("%s: got %q, want %q", name, heard, test.want)
		}
	}
}

func TestATaskWaitsForItsKindAndForItsPause(t *testing.T) {
	p, _ := cluster([]string{"a"}, catalog.QuickLane, catalog.QuickLane)
	waits := true
	kinds := Kinds{testJob: {Waits: func(_ *plan.Draft, task *catalog.Task) bool { return waits && task.Number == 0 }}}
	p.Tasks.Edit(state.TaskKey(1, 1)).NotBefore = p.Now.Add(time.Second)
	for _, step := range []struct {
		change func()
		want   string
	}{
		{func() {}, "--"},
		{func() { p.Now = p.Now.Add(time.Second) }, "-a"},
		{func() { waits = false }, "aa"},
	} {
		step.change()
		kinds.Assign(p)
		if got := workers(p); got != step.want {
			t.Fatalf("got %s, want %s", got, step.want)
		}
	}
}
