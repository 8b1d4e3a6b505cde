// Package past gives SQL the tables as they stood at an earlier time.
//
// Nothing is kept for that but the times at which each delivery was committed and reverted. A table is worked out when it is asked for:
//
//  1. The ledger says which deliveries were in force at the time; see deliveries.go.
//  2. History has their rows, except those of a reverted delivery if the table has been derived since. Those are converted again from its originals.
//  3. Dedupe replays them, as it does for a revert, with every other delivery left out. The files that it writes stay on this node; see scratch.go.
//  4. They are kept for the next query; see cache.go.
//
// Invariants:
//   - The answer is exact under today's model, or it is refused with an *engine.Error.
//   - Nothing is written to the lake or the state.
package past

import (
	"os"
	"slices"
	"time"

	"dossier/catalog"
	"dossier/coordinator/state"
	"dossier/jobs/dedupe"
	"dossier/model"
	"dossier/model/erased"
	"dossier/query/sql"
	"dossier/query/sql/engine"
	"dossier/storage/table"
)

const (
	// A caller's "now" is accepted, even if its clock is this far ahead.
	callerSkew = 5 * time.Second
	// A commit gets its time before Raft has it, so a time this recent may still gain one.
	settling = time.Minute
)

// Service opens moments. It is safe for concurrent use.
type Service struct {
	Files *table.Files
	// Folder is for local files, and must be on the disk of Files' own scratch folder.
	Folder string
	Limits catalog.Limits
	// Erased lists the people who must stay out of originals that are read again.
	Erased func(*state.State) *erased.List

	replays cache
}

// Moment is one query's view of one time. It implements sql.Past.
type Moment struct {
	service  *Service
	state    *state.State
	at       time.Time
	isRecent bool
	scratch  *scratchLake
	// inForce has an entry for each table, once the ledger has been read.
	inForce map[int]*inForce
}

// Open starts a view of the state as of a time. Close it.
func (svc *Service) Open(s *state.State, at, now time.Time) (*Moment, error) {
	if at.After(now.Add(callerSkew)) {
		return nil, engine.Errorf("%s has not come yet, so its figures could still change; give a time up to %s, or none for the latest data",
			spell(at), spell(now.Truncate(time.Second)))
	}
	folder, err := os.MkdirTemp(svc.Folder, "past-")
	if err != nil {
		return nil, err
	}
	return &Moment{service: svc, state: s, at: at, isRecent: now.Sub(at) < settling, scratch: &scratchLake{svc.Files.Lake, folder}}, nil
}

func spell(at time.Time) string { return at.UTC().Format(time.RFC3339Nano) }

// Close removes the moment's files. A session that has linked them keeps them.
func (m *Moment) Close() { _ = os.RemoveAll(m.scratch.folder) } // the node's next start removes what is left

// Files implements sql.Past.
func (m *Moment) Files() *table.Files { return m.service.Files.In(m.scratch) }

// Runs implements sql.Past.
func (m *Moment) Runs(w *table.Workspace, t *model.Table) catalog.Runs {
	stored := m.state.Table(t.ID)
	if w.Failed(m.checkNoneLost(w, t)) {
		return nil
	}
	if !stored.UpdatedAt.After(m.at) {
		return stored.Indexes[model.KeyIndex]
	}
	key := replayKey{model: m.state.Cluster.Model, table: t.ID, at: m.at.UTC(), erasures: m.state.Erased.Len()}
	for e := range m.state.Erasing.All() {
		if e.Stage > catalog.ErasingHistory {
			key.erasures++
		}
	}
	if m.isRecent {
		key.commit = stored.Changed
	}
	run, found := m.service.replays.get(key, m.scratch)
	if !found || !m.scratch.hasSound(w.Files, run) {
		run = m.replay(w, t)
		if w.Settle() != nil {
			return nil
		}
		w.Failed(m.service.replays.put(key, run, m.scratch))
	}
	return catalog.Runs{run}
}

// History implements sql.Past.
func (m *Moment) History(w *table.Workspace, t *model.Table) sql.History {
	then := m.inForceFor(w, t)
	if w.Failed(m.checkNoneLost(w, t)) || then.last == 0 {
		return sql.History{}
	}
	before, _ := slices.BinarySearch(then.leftOut, then.last)
	return sql.History{Files: m.historyFiles(w, t, then), LeftOut: then.leftOut[:before], Last: then.last}
}

// replay is step 3.
func (m *Moment) replay(w *table.Workspace, t *model.Table) catalog.Run {
	then := m.inForceFor(w, t)
	if w.Err() != nil || then.last == 0 {
		return nil
	}
	replays := m.replays(w, t, then)
	keyIndexOnly := *t
	keyIndexOnly.Indexes = nil
	result := dedupe.Run(w, &keyIndexOnly, &catalog.DedupeTask{
		Table: t.ID, Whole: true, Replay: true, Replaces: replays.Replaces, Reverted: replays.Reverted,
		History: sinceLastFullFile(w, t, m.historyFiles(w, t, then), replays.Replaces),
	})
	return result.Runs[model.KeyIndex]
}
