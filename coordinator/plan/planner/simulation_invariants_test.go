package planner

import (
	"bytes"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/state"
	"dossier/model"
)

func (s *simulation) checkInvariants(before *state.State) {
	was, is := before.Cluster, s.state.Cluster
	require(was.Fence <= is.Fence && was.Job <= is.Job && was.Commit <= is.Commit && was.Stamp <= is.Stamp && was.Delivery <= is.Delivery,
		"a counter has gone back: %+v, and then %+v", was, is)
	s.checkTasks()
	s.checkDeliveries()
	s.checkViews()
	for stored := range s.state.Tables.All() {
		if stored != before.Tables.Get(stored.ID) {
			s.checkTable(stored)
		}
	}
}

func (s *simulation) checkTasks() {
	tasks, migrations, fences, locked := 0, 0, map[uint64]bool{}, map[int]bool{}
	for job := range s.state.Jobs.All() {
		own := slices.Collect(s.state.TasksOf(job.ID))
		tasks += len(own)
		own = slices.DeleteFunc(own, func(task *catalog.Task) bool { return task.Partition > 0 })
		require(len(own) == job.Tasks && (job.Tasks > 0 || job.Wants != nil), "job %d counts %d tasks, and has %d", job.ID, job.Tasks, len(own))
		for _, id := range job.Locks {
			require(!locked[id], "two jobs have locked %d", id)
			locked[id] = true
		}
		if job.Kind == catalog.MigrateJob {
			migrations++
			require(job.Model == s.state.Cluster.Proposed && migrations == 1, "job %d migrates to a model that is not proposed", job.ID)
		}
		for _, id := range job.Deliveries {
			d := s.state.Pending.Get(id)
			require(d != nil && d.Job == job.ID, "job %d works on delivery %d, which does not know it", job.ID, id)
		}
	}
	require(tasks == s.state.Tasks.Len(), "a task has no job")
	for task := range s.state.Tasks.All() {
		partitions := len(slices.Collect(s.state.PartitionsOf(task)))
		require(task.Partition > 0 || (task.Result == nil && partitions == task.Partitions) || (task.Result != nil && partitions == 0),
			"task %d of job %d has %d partitions", task.Number, task.Job, partitions)
		if task.Fence == 0 {
			continue
		}
		node := s.state.Nodes.Get(task.Worker)
		require(node != nil && node.Present(), "job %d has a task on node %s, which is away", task.Job, task.Worker)
		require(!fences[task.Fence] && task.Result == nil, "fence %d is given twice, or to a task that is done", task.Fence)
		fences[task.Fence] = true
	}
	assigned := map[string]bool{}
	for assignment := range s.state.Assignments.All() {
		for _, name := range assignment.Connectors {
			require(!assigned[name], "connector %s runs twice", name)
			assigned[name] = true
		}
	}
}

func (s *simulation) checkDeliveries() {
	for d := range s.state.Pending.All() {
		require(s.state.Ledger.Get(d.ID) == nil, "delivery %d is both pending and settled", d.ID)
		require(d.Job == 0 || s.state.Jobs.Get(d.Job) != nil, "delivery %d waits for job %d, which has ended", d.ID, d.Job)
	}
}

// checkViews is the promise that a view changes in the same commit as its inputs, or else is known to be stale.
func (s *simulation) checkViews() {
	m := s.state.Model()
	for _, t := range m.Views {
		stored := s.state.Table(t.ID)
		if s.state.Cluster.StateVersion() > 1 && stored.StaleSince.IsZero() {
			got, want := s.files.readRuns(stored.Indexes[model.KeyIndex]), s.files.evaluate(m, t, s.state.Table)
			require(slices.Equal(got, want), "view %s passes for current with deliveries %v, want %v", t.Name, got, want)
		}
		mayLag := !t.Follows() || s.mayHaveStaleViews
		require(mayLag || stored.StaleSince.IsZero(), "view %s has fallen behind, though nothing was damaged", t.Name)
	}
}

// applied lists the deliveries whose rows a table should have, once for each of their files.
func (s *simulation) applied(table int) (ids []uint64) {
	for _, d := range s.files.deliveries(s.state) {
		reverted := d.Status == catalog.Reverted || (d.Reverting && d.Status == catalog.Committed)
		for range d.AppliedInputs(table) {
			if !reverted {
				ids = append(ids, d.ID)
			}
		}
	}
	return ids
}

// checkTable is the promise that every acknowledged delivery is applied exactly once.
func (s *simulation) checkTable(stored *catalog.Table) {
	declared := s.state.Model().TableByID(stored.ID)
	if declared == nil || declared.View != nil || stored.ID <= catalog.LedgerTable {
		return
	}
	want := s.applied(stored.ID)
	history := without(s.files.read(stored.History), s.withArchivedReverts(stored.Reverted))
	require(slices.Equal(history, want), "the history of %s has deliveries %v, want %v", declared.Name, history, want)
	want = slices.Compact(want)
	for _, index := range append([]model.Index{{ID: model.KeyIndex}}, declared.Indexes...) {
		got := s.files.readRuns(stored.Indexes[index.ID])
		require(slices.Equal(got, want), "index %s of %s has deliveries %v, want %v", index.ID, declared.Name, got, want)
	}
}

// checkEnd is for when the faults have stopped and no job is left.
func (s *simulation) checkEnd() {
	for d := range s.state.Pending.All() {
		require(d.Status == catalog.Held, "delivery %d stays %s", d.ID, d.Status)
	}
	require(s.state.Cluster.Proposed == 0 && s.state.Cluster.Resuming == 0, "a model or a recovery stays under way")
	require(s.state.Overtakes.Len() == 0, "the records of an overtaken job stay")
	require(!s.state.Damage.Any(func(d *catalog.Damage) bool { return d.Problem == "" }), "damage is neither repaired nor handed to a person")
	for _, view := range s.state.Model().Views {
		if stored := s.state.Table(view.ID); stored.Problem == nil && view.Follows() {
			require(stored.StaleSince.IsZero() && (view.View.Plan != nil || s.mayHaveStaleViews), "view %s stays stale, or without a plan", view.Name)
			got, want := s.files.readRuns(stored.Indexes[model.KeyIndex]), s.files.evaluate(s.state.Model(), view, s.state.Table)
			require(slices.Equal(got, want), "view %s has deliveries %v, want %v", view.Name, got, want)
		}
	}
	for _, document := range s.state.Model().Documents {
		s.checkDocument(document)
	}

	// The planner shares records with readers, so one that it changed in place would make the leader differ from its followers.
	follower := state.New()
	for _, entry := range s.entries {
		follower, _ = follower.Apply(entry)
	}
	require(bytes.Equal(encode(follower.Snapshot()), encode(s.state.Snapshot())), "a follower's state differs from the leader's")
}

func (s *simulation) checkDocument(document *model.Document) {
	require(s.state.Documents.Get(document.Name).Built, "document %s is never built", document.Name)
	if stored := s.state.Documents.Get(document.Name); document.Find != nil {
		want := catalog.SearchFormat.Under(s.state.Cluster.StateVersion())
		require(max(1, stored.SearchFormat) == want && !stored.HasOldEntries, "document %s keeps old search entries", document.Name)
	}
	for _, place := range document.Places {
		want := s.files.readRuns(s.state.Table(place.Table.ID).Indexes[model.KeyIndex])
		for _, d := range s.files.deliveries(s.state) {
			shown := s.files.store[storeKey{document.Name, place.Table.ID, d.ID}].shown
			require(shown == slices.Contains(want, d.ID), "whether %s shows delivery %d is %v, unlike its table", place.Path, d.ID, shown)
		}
	}
}
