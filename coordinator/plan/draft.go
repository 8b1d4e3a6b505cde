// Package plan has what all parts of the planner share: the commands that it takes, the draft that it changes, and its refusals.
//
// The planner decides what the cluster does next. [dossier/coordinator/plan/planner.Run] is its only entry.
// The package scheduler runs jobs and tasks of any kind, and each other package below this one plans one kind of work.
//
// All of them keep to these rules:
//
//  1. The planner is pure. It does no I/O and reads no clock, so the same draft, command and time always give the same result.
//  2. A record from Get or All is shared with readers and must not be changed. Edit gives the draft a copy of its own.
//  3. After an error the whole draft is dropped, so a command may fail halfway.
//  4. Any command may come twice, since its sender repeats it when the reply is lost.
//  5. All that the planner knows is in the state, so a new leader goes on where the last one stopped.
package plan

import (
	"cmp"
	"slices"
	"time"

	"dossier/catalog"
	"dossier/coordinator/state"
)

// Settings are the leader's, and shape its plans.
type Settings struct {
	Sizes catalog.Sizes
	// Retention is how long old versions of documents are kept.
	Retention time.Duration
	// SparkRows is the size from which a build goes to Spark, if there is one.
	SparkRows int64
	// ScrubEvery is how often a slow scrub starts by itself. Zero is never.
	ScrubEvery time.Duration
}

// Draft is the state while one command changes it.
type Draft struct {
	*state.State
	Settings
	// Now is the cluster's time, in UTC.
	Now time.Time
}

// HasVersion reports whether the cluster may use what came with that version of the state.
func (p *Draft) HasVersion(stateVersion int) bool { return p.Cluster.StateVersion() >= stateVersion }

// EditTable is Tables.Edit for a table that may have no record yet.
func (p *Draft) EditTable(id int) *catalog.Table {
	if p.Tables.Get(id) == nil {
		p.Tables.Put(id, &catalog.Table{ID: id})
	}
	return p.Tables.Edit(id)
}

// EndRejections notes that a sender's rejected deliveries to a table no longer need a person. Sources have the sender "".
func (p *Draft) EndRejections(sender string, table int) {
	key := state.SenderTableKey(sender, table)
	if r := p.Rejections.Get(key); r != nil && !r.Over {
		p.Rejections.Edit(key).Over = true
	}
}

// SortedUnion lists each value of either slice once, in order.
func SortedUnion[T cmp.Ordered](a, b []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// FalseFirst is cmp.Compare for booleans.
func FalseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}
