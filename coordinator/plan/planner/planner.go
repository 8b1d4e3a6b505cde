// Package planner wires the kinds of work together: it gives each command to the package that carries
// it out, and then lets every kind start what it can. The package plan has the rules that all follow.
package planner

import (
	"slices"
	"time"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/archive"
	"dossier/coordinator/plan/commit"
	"dossier/coordinator/plan/compaction"
	"dossier/coordinator/plan/connector"
	"dossier/coordinator/plan/delivery"
	"dossier/coordinator/plan/erasure"
	"dossier/coordinator/plan/hook"
	"dossier/coordinator/plan/migration"
	"dossier/coordinator/plan/repair"
	"dossier/coordinator/plan/scheduler"
	"dossier/coordinator/plan/scrub"
	"dossier/coordinator/plan/snapshot"
	"dossier/coordinator/plan/tokens"
	"dossier/coordinator/plan/view"
	"dossier/coordinator/state"
)

// stages lists every kind of work, in the order in which they advance after a command. A new kind needs one line here.
// A stage of several is repeated until nothing moves, because each may clear the way for another.
var stages = [][]scheduler.Work{
	// Repairs come first, since they end the jobs that read a damaged file, and later stages then start those again.
	{repair.Work},
	// A commit may let a waiting model go ahead, and a model that comes into force lets the deliveries behind it go on.
	// A job that ends frees its locks for the next.
	{commit.Overtaken, migration.Plans, migration.Work, erasure.Work, delivery.Work, commit.Work, view.Refreshes},
	// Documents follow the commits that were just made.
	{snapshot.Builds},
	// A delivery is served once no view or build is left to show it, and only then may the hooks that follow it run.
	{commit.Served},
	{view.Checks},
	{view.Verifies},
	{hook.Work},
	// Upkeep depends on nothing in particular. It is late so that its jobs queue behind those that users wait for.
	{erasure.Expiry},
	{compaction.Work},
	{archive.Work},
	{archive.Compression},
	{snapshot.Prunes},
	{scrub.Work},
	{tokens.Expiry},
	{connector.Work},
}

var kinds = scheduler.KindsOf(slices.Concat(stages...))

// MayJoinGroup is true of the commands that come with every delivery. Each only adds to what the stages have yet to see, so they can advance once for all.
// A report that makes many tasks goes alone, which bounds the entry.
func MayJoinGroup(c plan.Command) bool {
	if c.Report != nil && c.Report.Result != nil {
		return len(c.Report.Result.Partitions)+len(c.Report.Result.Assemble) == 0
	}
	return c.Land != nil || c.Report != nil
}

// Run carries out one command, or several that may join a group, on a draft of the state, and then starts whatever can start.
// It returns the ID of what each command made, if anything. An error is the whole group's, and the draft must then be dropped.
func Run(draft *state.State, commands []plan.Command, now time.Time, settings plan.Settings) (ids []uint64, err error) {
	p, ids := &plan.Draft{State: draft, Settings: settings, Now: now.UTC()}, make([]uint64, len(commands))
	for i, command := range commands {
		if ids[i], err = dispatch(p, command); err != nil {
			return make([]uint64, len(commands)), err
		}
	}
	if p.Now.Sub(p.Cluster.Seen) >= plan.TimeStep {
		p.NoteTime()
	}
	for _, stage := range stages {
		advance(p, stage)
	}
	kinds.Assign(p)
	return ids, draft.Restrict()
}

func advance(p *plan.Draft, stage []scheduler.Work) {
	if len(stage) == 1 {
		if stage[0].Advance != nil {
			stage[0].Advance(p)
		}
		return
	}
	for {
		before, granted := progressOf(p), kinds.GrantLocks(p)
		for _, work := range stage {
			work.Advance(p)
		}
		if progressOf(p) == before && !granted {
			return
		}
	}
}

// progress changes whenever a model, a job or a delivery has moved on in a way that another may be waiting for.
type progress struct {
	proposed, lastJob uint64
	accepted, jobs    int
}

func progressOf(p *plan.Draft) progress {
	now := progress{proposed: p.Cluster.Proposed, lastJob: p.Cluster.Job, jobs: p.Jobs.Len()}
	for d := range p.Pending.All() {
		if d.Status == catalog.Accepted {
			now.accepted++
		}
	}
	return now
}
