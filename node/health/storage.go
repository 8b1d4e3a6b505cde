package health

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"dossier/catalog"
	"dossier/coordinator/plan"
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

// Owner is a cluster in one of its epochs.
type Owner struct {
	Cluster string
	Epoch   uint64
	Founder string
}

// lakeLabel is the name of an empty file, so it is never half written.
type lakeLabel struct {
	Owner
	format int
}

func (k lakeLabel) name() string {
	return markerFolder + "/" + strings.ReplaceAll(fmt.Sprintf(markerFormat, k.Cluster, k.Epoch, k.Founder, k.format), " ", ".")
}

func (s Site) ownLabel() lakeLabel { return lakeLabel{s.Owner, catalog.LakeFormat.Latest()} }

func (s Site) labels(ctx context.Context) (markers []lakeLabel, err error) {
	err = s.Lake.List(ctx, markerFolder, func(e lake.Entry) {
		var k lakeLabel
		_, _ = fmt.Sscanf(strings.ReplaceAll(path.Base(e.Name), ".", " "), markerFormat, &k.Cluster, &k.Epoch, &k.Founder, &k.format) // any other name is a stranger's
		markers = append(markers, k)
	})
	return markers, err
}

func (s Site) takenLake(owner string) error {
	return wrongStorage("the lake at %s belongs to cluster %s; to make this node one of its members, empty the data folder and give --join and --join-token-file; "+
		"if all its nodes are lost, see `dossier restore --help`; for a new cluster, give --lake an unused path", s.LakeLocation, owner)
}

func (s Site) otherLake() error {
	return wrongStorage("the lake at %s does not hold this cluster's files; give --lake the place that does, or copy them all there", s.LakeLocation)
}

// LakeOwner is the latest that the lake is marked with, if any.
func (s Site) LakeOwner(ctx context.Context) (Owner, error) {
	markers, err := s.labels(ctx)
	latest := slices.MaxFunc(append(markers, lakeLabel{}), func(a, b lakeLabel) int { return cmp.Compare(a.Epoch, b.Epoch) })
	return latest.Owner, cmp.Or(catalog.LakeFormat.Check("the lake", latest.format), err)
}

// CheckOwner is for a node that is about to join that cluster, or with "" to found one.
func (s Site) CheckOwner(ctx context.Context, cluster string) error {
	markers, err := s.labels(ctx)
	switch ours := slices.ContainsFunc(markers, func(k lakeLabel) bool { return k.Cluster == cluster }); {
	case err != nil:
		return err
	case !ours && cluster != "":
		return s.otherLake()
	case !ours && len(markers) > 0:
		return s.takenLake(markers[0].Cluster)
	}
	found, err := s.readStore(ctx, markerKey)
	return cmp.Or(err, s.checkLabel(string(found.Body), cluster))
}

func (s Site) checkLabel(mark, cluster string) error {
	if owner, _, _ := strings.Cut(mark, "."); mark != "" && owner != cluster {
		return wrongStorage("the store at %s belongs to cluster %s, and the lake does not; give --store this cluster's, or an unused prefix", s.StoreLocation, owner)
	}
	return nil
}

// LabelLake marks the lake as the node's cluster's. If the cluster has claimed one before, it must be this one.
func (s Site) LabelLake(ctx context.Context, claimed bool) error {
	marked, err := s.isLabelled(ctx, claimed)
	if err == nil && !marked {
		// Of two clusters that mark one lake at once, at least one then sees the other.
		if err = s.Put(ctx, s.ownLabel().name(), nil); err == nil {
			_, err = s.isLabelled(ctx, claimed)
		}
	}
	return err
}

// OwnsLake says why the lake is not known to be this epoch's, if so.
func (s Site) OwnsLake(ctx context.Context) error {
	_, err := s.isLabelled(ctx, true)
	return err
}

func (m *Monitor) checkLake(ctx context.Context) error {
	cluster := m.Coordinator.State().Cluster
	err := m.LabelLake(ctx, cluster.LakeClaimed)
	if err == nil && !cluster.LakeClaimed {
		_, err = m.Coordinator.Do(ctx, plan.Command{ClaimLake: &plan.ClaimLake{}})
	}
	if err == nil {
		m.ownsLake.Store(true)
	}
	if err == nil && m.Doubted.Swap(false) {
		if err = m.tryLake(ctx, func(string, time.Time) {}); err != nil {
			m.DoubtLake()
		}
	}
	return err
}

func (s Site) isLabelled(ctx context.Context, claimed bool) (marked bool, err error) {
	markers, err := s.labels(ctx)
	own, ours := s.ownLabel(), false
	for _, k := range markers {
		switch {
		case k.Cluster != own.Cluster && !claimed:
			return false, errors.Join(s.takenLake(k.Cluster), s.Lake.Remove(ctx, own.name()))
		case k.Cluster != own.Cluster:
		case k.Epoch > own.Epoch || (k.Epoch == own.Epoch && k.Founder != own.Founder):
			return false, wrongStorage("the cluster has been recovered without this node; empty its data folder, and join it again as a new node")
		case k.format > own.format:
			return false, wrongStorage("%v", catalog.LakeFormat.Check("the lake", k.format))
		default:
			ours, marked = true, marked || k == own
		}
	}
	if err == nil && claimed && !ours {
		err = wrongStorage("%v; if it has them and lacks only its mark, make the empty file %s in it", s.otherLake(), own.name())
	}
	return marked, err
}

// Put writes a small file in the lake.
func (s Site) Put(ctx context.Context, name string, content []byte) error {
	local, err := os.CreateTemp(s.Spool, "small-")
	if err != nil {
		return err
	}
	defer os.Remove(local.Name())
	_, err = local.Write(content)
	if err := errors.Join(err, local.Close()); err != nil {
		return err
	}
	return s.Lake.Put(ctx, name, local.Name())
}

// tryLake writes a file, shows it with the time that the lake gave it, and removes it. One left behind is swept.
func (s Site) tryLake(ctx context.Context, inspect func(name string, modified time.Time)) error {
	const folder = catalog.WorkZone + "/probes"
	name := catalog.NewFileName(folder, 0, "")
	if err := s.Put(ctx, name, []byte("probe")); err != nil {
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
	if errors.Is(err, store.ErrNotFound) || (err == nil && !record.Intact()) {
		return store.Record{}, nil // what is damaged is written again
	} else if err == nil {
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
	if err := m.checkLabel(mark, m.Owner.Cluster); err != nil {
		return err
	}
	m.storeLabel.Store(&mark)
	for (mark == "" || mark != cluster.Store) && !m.ownsLake.Load() {
		select {
		case <-time.After(time.Millisecond):
		case <-ctx.Done():
			return errors.New("it is claimed only after the lake")
		}
	}
	if mark == "" {
		m.ownLabel = m.Owner.Cluster + "." + strings.ToLower(rand.Text()[:10])
		if err := m.writeStore(ctx, markerKey, 1, m.ownLabel); err != nil {
			return err
		}
		return m.checkStore(ctx)
	}
	if mark != cluster.Store {
		claim := plan.ClaimStore{Node: m.Coordinator.Node, Label: mark, Outdated: mark != m.ownLabel}
		if _, err := m.Coordinator.Do(ctx, plan.Command{ClaimStore: &claim}); err != nil {
			return errors.New(err.Error()) // to a lookup this is an outage, not a refusal
		}
	}
	access, err := m.readStore(ctx, accessKey)
	if err != nil {
		return err
	}
	m.storeAccess.Store(access.Stamp)
	if access.Stamp < cluster.Access && m.ownsLake.Load() {
		return m.writeStore(ctx, accessKey, cluster.Access, "")
	}
	return nil
}
