package health

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
)

// Each collection in the store is labelled with a generation, which the state has too. That is how a loss of records shows:
//
//  1. A collection that is dropped, truncated or damaged loses its label.
//  2. Readers find a lower generation than the state's, and refuse, so they never take a lost key for an absent one.
//  3. The leader labels the collection with the next generation, and tells the planner, which has its documents built again.
//
// For example, the state has generation 3 for policy, and someone truncates its table. The label is gone, so it becomes 4.

// watchGenerations does step 3 while this node leads, and labels new collections.
func (m *Monitor) watchGenerations(ctx context.Context) {
	for ctx.Err() == nil {
		waitCtx, cancel := context.WithTimeout(ctx, probeEvery)
		_, _ = m.Coordinator.Await(waitCtx, func(s *state.State) bool { return m.Coordinator.Leader() == m.Coordinator.Node && lacksGeneration(s) })
		cancel()
		if m.Coordinator.Leader() != m.Coordinator.Node {
			continue
		}
		if _, err := m.RepairStore(ctx, false); err != nil || lacksGeneration(m.Coordinator.State()) {
			time.Sleep(reprobeAfter) // the store's probe reports an outage
		}
	}
}

func collectionsOf(s *state.State, document string) []catalog.Collection {
	collections := []catalog.Collection{catalog.Versions, catalog.ChangeLists}
	if d := s.Model().Document(document); d != nil && len(d.Find) > 0 {
		collections = append(collections, catalog.SearchEntries)
	}
	return collections
}

func lacksGeneration(s *state.State) bool {
	return s.Cluster.StateVersion() >= 2 && s.Documents.Any(func(d *catalog.Document) bool {
		return slices.ContainsFunc(collectionsOf(s, d.Name), func(c catalog.Collection) bool { return d.Generations[c] == 0 })
	})
}

// RepairStore has the store remove its damaged files, and the cluster build again what the store has lost. It counts the files that were damaged.
func (m *Monitor) RepairStore(ctx context.Context, thorough bool) (repaired int, err error) {
	m.repairing.Lock()
	defer m.repairing.Unlock()
	// New collections get their generations first, or a loss would not show.
	if errors.Is(m.store.err(), errUnchecked) {
		return 0, errUnchecked
	} else if m.CanLookUp() == nil && lacksGeneration(m.Coordinator.State()) {
		_ = m.checkGenerations(ctx) // the check below has any failure
	}
	repaired, repairErr := m.Store.Repair(ctx, thorough)
	if err = cmp.Or(repairErr, m.CanLookUp()); err == nil {
		err = m.checkGenerations(ctx)
	}
	return repaired, err
}

func (m *Monitor) checkGenerations(ctx context.Context) (err error) {
	s := m.Coordinator.State()
	if s.Cluster.StateVersion() < 2 {
		return nil
	}
	if !m.ownsLake.Load() {
		return errors.New("the store is written only once the lake is known to be this cluster's")
	}
	for document := range s.Documents.All() {
		command := plan.SetGenerations{Document: document.Name, Store: s.Cluster.Store, Generations: map[catalog.Collection]uint64{}}
		for _, collection := range collectionsOf(s, document.Name) {
			generation, labelErr := m.ensureGeneration(ctx, document, collection)
			if labelErr == nil && generation != document.Generations[collection] {
				command.Generations[collection] = generation
			}
			err = cmp.Or(err, labelErr)
		}
		if len(command.Generations) > 0 {
			_, doErr := m.Coordinator.Do(ctx, plan.Command{SetGenerations: &command})
			err = cmp.Or(err, doErr)
		}
	}
	return err
}

// ensureGeneration labels a collection that is new or has lost its label, and returns its generation.
// All nodes would choose the same, so two may do this at once.
func (m *Monitor) ensureGeneration(ctx context.Context, document *catalog.Document, collection catalog.Collection) (uint64, error) {
	name, expected := collection.Of(document.Name), document.Generations[collection]
	if expected == 0 {
		first := max(document.Since, document.Refill) + 1
		return first, m.Store.SetLabel(ctx, name, first)
	}
	found, err := m.Store.Label(ctx, name)
	if err != nil || found >= expected {
		return found, err
	}
	m.Log.Error("the store has lost records, which are built again", "collection", name)
	return expected + 1, m.Store.SetLabel(ctx, name, expected+1)
}

// Rebuild has a document built again, unless that is under way. It is for a record that fails its checksum, and does not wait.
func (m *Monitor) Rebuild(document string) {
	s, now := m.Coordinator.State(), time.Now()
	// An old version stays damaged, and must not start one rebuild after another.
	if last, found := m.rebuilt.Load(document); found && now.Sub(last.(time.Time)) < rebuildEvery {
		return
	}
	m.rebuilt.Store(document, now)
	if s.Jobs.Any(func(job *catalog.Job) bool { return job.Kind == catalog.RebuildJob && job.Subject == document }) {
		return
	}
	m.Log.Error("a stored record fails its checksum, so its documents are built again", "document", document)
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
		defer cancel()
		_, _ = m.Coordinator.Do(ctx, plan.Command{BuildAll: &plan.BuildAll{Document: document}}) // or a scrub finds it
	}()
}

const rebuildEvery = time.Hour
