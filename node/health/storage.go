package health

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/node/auth"
	"dossier/storage/lake"
	"dossier/storage/store"
)

// The lake and the store each carry the ID of the cluster that they belong to.
// Without that, a node started on a fresh data folder would sweep away an old cluster's files.
const (
	markerFolder     = "cluster"
	markerFormat     = "%s epoch-%d by-%s format-%d"
	markerCollection = "_cluster"
	markerKey        = "id"
	accessKey        = "access"
	storeTimeout     = 4 * time.Second
)

// WrongStorageError says that the lake or the store is not this cluster's. Waiting will not help.
type WrongStorageError struct{ Detail string }

func (e *WrongStorageError) Error() string { return e.Detail }

func wrongStorage(format string, args ...any) error {
	return &WrongStorageError{fmt.Sprintf(format, args...)}
}

// marker is the name of an empty file, so it is never half written.
type marker struct {
	cluster string
	epoch   uint64
	founder string
	format  int
}

func (k marker) name() string {
	return markerFolder + "/" + strings.ReplaceAll(fmt.Sprintf(markerFormat, k.cluster, k.epoch, k.founder, k.format), " ", ".")
}

func (s Site) markers(ctx context.Context) (markers []marker, err error) {
	err = s.Lake.List(ctx, markerFolder, func(e lake.Entry) {
		var k marker
		_, _ = fmt.Sscanf(strings.ReplaceAll(path.Base(e.Name), ".", " "), markerFormat, &k.cluster, &k.epoch, &k.founder, &k.format) // any other name is a stranger's
		markers = append(markers, k)
	})
	return markers, err
}

func (s Site) takenLake(owner string) error {
	return wrongStorage("the lake at %s belongs to cluster %s; to make this node one of its members, empty the data folder and give --join and --join-token-file; "+
		"for a new cluster, give --lake an unused path", s.LakeLocation, owner)
}

func (s Site) otherLake() error {
	return wrongStorage("the lake at %s does not hold this cluster's files; give --lake the place that does, or copy them all there", s.LakeLocation)
}

// LakeOwner is the cluster that the lake is marked with, or "" if none or if that cannot be read.
func (s Site) LakeOwner(ctx context.Context) string {
	markers, _ := s.markers(ctx)
	return append(markers, marker{})[0].cluster
}

// CheckOwner is for a node that is about to join that cluster, or with "" to found one.
func (s Site) CheckOwner(ctx context.Context, cluster string) error {
	markers, err := s.markers(ctx)
	switch ours := slices.ContainsFunc(markers, func(k marker) bool { return k.cluster == cluster }); {
	case err != nil:
		return err
	case !ours && cluster != "":
		return s.otherLake()
	case !ours && len(markers) > 0:
		return s.takenLake(markers[0].cluster)
	}
	found, err := s.readStore(ctx, markerKey)
	return cmp.Or(err, s.checkMark(string(found.Body), cluster))
}

func (s Site) checkMark(mark, cluster string) error {
	if owner, _, _ := strings.Cut(mark, "."); mark != "" && owner != cluster {
		return wrongStorage("the store at %s belongs to cluster %s, and the lake does not; give --store this cluster's, or an unused prefix", s.StoreLocation, owner)
	}
	return nil
}

func (m *Monitor) checkLake(ctx context.Context) error {
	cluster := m.Coordinator.State().Cluster
	own := marker{cluster.ID, m.Epoch, m.Founder, catalog.Format}
	marked, err := m.isMarked(ctx, own, cluster.LakeClaimed)
	if err == nil && !marked {
		// Of two clusters that mark one lake at once, at least one then sees the other.
		if err = m.put(ctx, own.name(), ""); err == nil {
			_, err = m.isMarked(ctx, own, cluster.LakeClaimed)
		}
	}
	if err == nil && !cluster.LakeClaimed {
		_, err = m.Coordinator.Do(ctx, plan.Command{ClaimLake: &plan.ClaimLake{}})
	}
	if err == nil && !isClosed(m.ownsLake) {
		close(m.ownsLake)
	}
	if err == nil && m.doubted.Swap(false) {
		if err = m.tryLake(ctx, func(string, time.Time) {}); err != nil {
			m.DoubtLake()
		}
	}
	return err
}

func isClosed(signal chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

func (m *Monitor) isMarked(ctx context.Context, own marker, claimed bool) (marked bool, err error) {
	markers, err := m.markers(ctx)
	ours := false
	for _, k := range markers {
		switch {
		case k.cluster != own.cluster && !claimed:
			return false, errors.Join(m.takenLake(k.cluster), m.Lake.Remove(ctx, own.name()))
		case k.cluster != own.cluster:
		case k.epoch > own.epoch || (k.epoch == own.epoch && k.founder != own.founder):
			return false, wrongStorage("the cluster has been recovered without this node; empty its data folder, and join it again as a new node")
		case k.format > own.format:
			return false, wrongStorage("the lake is in format %d, and this Dossier reads format %d; upgrade this node", k.format, own.format)
		default:
			ours, marked = true, marked || k == own
		}
	}
	if err == nil && claimed && !ours {
		err = m.otherLake()
	}
	return marked, err
}

func (s Site) put(ctx context.Context, name, content string) error {
	local, err := os.CreateTemp(s.Spool, "probe-")
	if err != nil {
		return err
	}
	defer os.Remove(local.Name())
	_, err = io.WriteString(local, content)
	if err := errors.Join(err, local.Close()); err != nil {
		return err
	}
	return s.Lake.Put(ctx, name, local.Name())
}

// tryLake writes a file, shows it with the time that the lake gave it, and removes it. One left behind is swept.
func (s Site) tryLake(ctx context.Context, inspect func(name string, modified time.Time)) error {
	const folder = catalog.WorkZone + "/probes"
	name := catalog.NewFileName(folder, 0, "")
	if err := s.put(ctx, name, "probe"); err != nil {
		return err
	}
	err := s.Lake.List(ctx, folder, func(e lake.Entry) {
		if e.Name == name {
			inspect(name, e.Modified)
		}
	})
	return errors.Join(err, s.Lake.Remove(ctx, name))
}

// readStore gives a zero record for a key that is not there, and explains a failure if it can.
func (s Site) readStore(ctx context.Context, key string) (store.Record, error) {
	readCtx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	record, err := s.Store.Get(readCtx, markerCollection, key, store.Latest)
	if err == nil || errors.Is(err, store.ErrNotFound) {
		return record, nil
	}
	return record, cmp.Or(s.Store.Diagnose(ctx), err)
}

func (m *Monitor) writeStore(ctx context.Context, key string, stamp uint64, body string) error {
	if err := m.Store.Prepare(ctx, markerCollection); err != nil {
		return err
	}
	return m.Store.Put(ctx, markerCollection, []store.Record{store.NewRecord(key, stamp, store.Live, 0, []byte(body))})
}

// checkStore marks an empty store. A mark is the cluster's ID and a random part, which tells its stores apart.
func (m *Monitor) checkStore(ctx context.Context) error {
	cluster := m.Coordinator.State().Cluster
	found, err := m.readStore(ctx, markerKey)
	if err != nil {
		return err
	}
	mark := string(found.Body)
	if err := m.checkMark(mark, cluster.ID); err != nil {
		return err
	}
	m.storeMark.Store(&mark)
	if mark == "" || mark != cluster.Store {
		select {
		case <-m.ownsLake:
		case <-ctx.Done():
			return errors.New("it is claimed only after the lake")
		}
	}
	if mark == "" {
		if err := m.writeStore(ctx, markerKey, 1, cluster.ID+"."+auth.NewID()); err != nil {
			return err
		}
		return m.checkStore(ctx)
	}
	if mark != cluster.Store {
		if _, err := m.Coordinator.Do(ctx, plan.Command{ClaimStore: &plan.ClaimStore{Node: m.Coordinator.Node, Mark: mark}}); err != nil {
			return errors.New(err.Error()) // to a lookup this is an outage, not a refusal
		}
	}
	access, err := m.readStore(ctx, accessKey)
	if err != nil {
		return err
	}
	if m.storeAccess.Store(access.Stamp); access.Stamp < cluster.Access && isClosed(m.ownsLake) {
		return m.writeStore(ctx, accessKey, cluster.Access, "")
	}
	return nil
}
