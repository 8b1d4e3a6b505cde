package health

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"strconv"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/storage/lake"
	"dossier/storage/store"
)

// The lake and the store each carry the ID of the cluster that they belong to.
// Without that, a node started on a fresh data folder would sweep away an old cluster's files.
const (
	markerFolder     = "cluster"
	markerCollection = "_cluster"
	markerKey        = "id"
)

// WrongStorageError says that the lake or the store is not this cluster's. Waiting will not help.
type WrongStorageError struct{ Detail string }

func (e *WrongStorageError) Error() string { return e.Detail }

func wrongStorage(format string, args ...any) error {
	return &WrongStorageError{fmt.Sprintf(format, args...)}
}

func (m *Monitor) marker() string {
	return m.Coordinator.State().Cluster.ID + ".format-" + strconv.Itoa(catalog.Format)
}

// checkLake claims an empty lake. The marker is the name of an empty file, so it is never half written.
func (m *Monitor) checkLake(ctx context.Context) error {
	claimed := m.Coordinator.State().Cluster.LakeClaimed
	var markers []string
	if err := m.Lake.List(ctx, markerFolder, func(e lake.Entry) { markers = append(markers, path.Base(e.Name)) }); err != nil {
		return err
	}
	for _, marker := range markers {
		if marker != m.marker() {
			return wrongStorage("the lake at %s belongs to cluster %s, and this is %s; start the node with that cluster's data folder, or give --lake an unused path",
				m.LakeLocation, marker, m.marker())
		}
	}
	switch {
	case claimed && len(markers) == 0:
		return wrongStorage("the lake at %s does not hold this cluster's files; give --lake the place that does, or copy them all there", m.LakeLocation)
	case claimed:
		return nil
	case len(markers) == 0:
		empty, err := os.CreateTemp(m.Spool, "marker-")
		if err != nil {
			return err
		}
		defer os.Remove(empty.Name())
		if err := errors.Join(empty.Close(), m.Lake.Put(ctx, markerFolder+"/"+m.marker(), empty.Name())); err != nil {
			return err
		}
	}
	_, err := m.Coordinator.Do(ctx, plan.Command{ClaimLake: &plan.ClaimLake{}})
	return err
}

// checkStore claims an empty store, and has it filled from the lake.
func (m *Monitor) checkStore(ctx context.Context) error {
	found, err := m.Store.Get(ctx, markerCollection, markerKey, store.Latest)
	switch {
	case err == nil && string(found.Body) != m.marker():
		return wrongStorage("the store at %s belongs to cluster %s, and this is %s; start the node with that cluster's data folder, or give --store an unused prefix",
			m.StoreLocation, found.Body, m.marker())
	case !errors.Is(err, store.ErrNotFound):
		return err
	}
	if err := m.Store.Prepare(ctx, markerCollection); err != nil {
		return err
	}
	if _, err := m.Coordinator.Do(ctx, plan.Command{RefillStore: &plan.RefillStore{}}); err != nil {
		return err
	}
	return m.Store.Put(ctx, markerCollection, []store.Record{store.NewRecord(markerKey, 1, store.Live, 0, []byte(m.marker()))})
}
