//go:build mutants

// Package mutants plants faults in the source, one at a time, and requires the tests to notice. `make test-mutants` runs it.
package mutants

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"dossier/tests/harness"
)

type mutant struct {
	name, file, right, wrong string
	// test must fail, and say what the pattern does.
	test, complaint string
}

var mutants = []mutant{
	{
		"the place that a row has left is not rebuilt", "jobs/snapshot/changes.go",
		"{change.Added, change.Removed}", "{change.Added}", "./tests/property", "differs from|has orphans",
	},
	{
		"changes are not walked up past a row's parent", "jobs/snapshot/changes.go",
		"for value, causes := range withCauses(below) {", "for value, causes := range withCauses(below) {\nif p.Parent != nil { break }",
		"./tests/property", "differs from",
	},
	{
		"compaction revives rows that have moved", "jobs/compaction/compaction.go",
		"(!task.Bottom && !w.Failed(nil))", "false", "./tests/property", "differs from|has orphans",
	},
	{
		"the group that a row has left is not worked out again", "jobs/view/slices.go",
		"slices.Concat(change.Added, change.Removed)...", "change.Added...", "./tests/property -run TestViews", "differs from plain DuckDB|is held, want",
	},
	{
		"a view is sliced by the far side of an outer join", "query/sql/incremental/join.go",
		"case j.kind == leftJoin:\n\t\treturn left, fitOn(left)", "", "./tests/property -run TestViews", "differs from plain DuckDB",
	},
	{
		"two commits work one view out at once",
		"coordinator/plan/view/following.go",
		"!update.Trial && !scheduler.Lock(",
		"false && !scheduler.Lock(",
		"./coordinator/plan/planner -run TestSimulation",
		"passes for current|has fallen behind",
	},
	{
		"a revert dedupes a table that has left the model", "coordinator/plan/commit/jobs.go",
		"return p.Model().TableByID(id) == nil", "return false", "./coordinator/plan/planner -run TestSimulation$ -runs 300", "panicked",
	},
	{
		"a failed write to the store counts as done", "jobs/snapshot/sink.go",
		"s.work.Failed(s.job.write(s.work.Context(), b.records))", "_ = s.job.write(s.work.Context(), b.records)",
		"./tests/faults -run /store-put", "documents differ",
	},
	{
		"a delivery is acknowledged before the journal has it", "node/intake/intake.go",
		"if err == nil {\n\t\terr = in.syncJournal(ctx)", "if false {\n\t\terr = in.syncJournal(ctx)", "./tests/api -run UntilTheJournalHasIt", "want 503",
	},
	{
		"heartbeats are handled beside Raft's main loop", "coordinator/raftlog/guards.go",
		") SetHeartbeatHandler(", ") Unused(", "./coordinator/raftlog -run DeposedLeader -count 5", "in another leader's term",
	},
	{
		"a follower commits to the end of its own log", "coordinator/raftlog/guards.go",
		"call.LeaderCommitIndex = min(", "_ = min(", "./coordinator/raftlog -run LeftoverEntry", "applied the leftover",
	},
}

func TestPlantedFaultsAreCaught(t *testing.T) {
	root, err := filepath.Abs("../..")
	harness.Check(t, err)
	for _, m := range append(mutants, erasureMutants()...) {
		t.Run(m.name, func(t *testing.T) {
			overlay := harness.Plant(t, filepath.Join(root, m.file), m.right, m.wrong)
			test := exec.Command("go", append([]string{"test", "-overlay", overlay, "-count=1", "-failfast"}, strings.Fields(m.test)...)...)
			test.Dir = root
			output, _ := test.CombinedOutput()
			if !regexp.MustCompile(m.complaint).Match(output) {
				t.Fatalf("the fault went unnoticed:\n%s", output)
			}
		})
	}
}
