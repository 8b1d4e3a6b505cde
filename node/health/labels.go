package health

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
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
	LabelFolder     = "cluster"
	labelFormat     = "%s epoch-%d by-%s format-%d"
	LabelCollection = "_cluster"
	labelKey        = "id"
	accessKey       = "access"
	// moverKey has the cluster that has begun to move into the store. The label comes only when the move is complete.
	moverKey     = "mover"
	storeTimeout = 4 * time.Second
)

// WrongStorageError says that the lake or the store is not this cluster's, or cannot be used at all. Waiting will not help.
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

func (l lakeLabel) name() string {
	return LabelFolder + "/" + strings.ReplaceAll(fmt.Sprintf(labelFormat, l.Cluster, l.Epoch, l.Founder, l.format), " ", ".")
}

func (s Site) ownLabel() lakeLabel { return lakeLabel{s.Owner, catalog.LakeFormat.Latest()} }

func (s Site) labels(ctx context.Context) (labels []lakeLabel, err error) {
	err = s.Lake.List(ctx, LabelFolder, func(e lake.Entry) {
		var l lakeLabel
		words := strings.ReplaceAll(path.Base(e.Name), ".", " ")
		_, _ = fmt.Sscanf(words, labelFormat, &l.Cluster, &l.Epoch, &l.Founder, &l.format) // a name of another form counts as another cluster's
		labels = append(labels, l)
	})
	return labels, err
}

func (s Site) takenLake(owner string) error {
	return wrongStorage("the lake at %s belongs to cluster %s; "+
		"to make this node one of its members, empty the data folder and give --join and --join-token-file; "+
		"if all its nodes are lost, see `dossier restore --help`; for a new cluster, give --lake an unused path", s.LakeLocation, owner)
}

func (s Site) otherLake() error {
	return wrongStorage("the lake at %s does not hold this cluster's files; give --lake the place that does, or copy them all there", s.LakeLocation)
}

// LakeOwner returns the owner in the lake's label of the latest epoch, or a zero Owner if it has no label.
func (s Site) LakeOwner(ctx context.Context) (Owner, error) {
	labels, err := s.labels(ctx)
	latest := slices.MaxFunc(append(labels, lakeLabel{}), func(a, b lakeLabel) int { return cmp.Compare(a.Epoch, b.Epoch) })
	return latest.Owner, cmp.Or(catalog.LakeFormat.Check("the lake", latest.format), err)
}

// CheckOwner checks that the lake and the store suit a node that is about to join that cluster, or with "" to found one.
func (s Site) CheckOwner(ctx context.Context, cluster string) error {
	labels, err := s.labels(ctx)
	switch ours := slices.ContainsFunc(labels, func(l lakeLabel) bool { return l.Cluster == cluster }); {
	case err != nil:
		return err
	case !ours && cluster != "":
		return s.otherLake()
	case !ours && len(labels) > 0:
		return s.takenLake(labels[0].Cluster)
	}
	return s.checkStoreOwner(ctx, cluster)
}

func (s Site) checkStoreOwner(ctx context.Context, cluster string) error {
	label, err := s.readLabel(ctx)
	return cmp.Or(err, s.checkLabel(label, cluster))
}

// readLabel gives the store's label, or else the cluster that has begun to move there, or "".
func (s Site) readLabel(ctx context.Context) (string, error) {
	found, err := s.readStore(ctx, labelKey)
	if err == nil && found.Body == nil {
		found, err = s.readStore(ctx, moverKey)
	}
	return string(found.Body), err
}

// ReserveFor checks that the lake and the store each belong to no cluster, or to that one, and keeps others from the store while that one moves in.
func (s Site) ReserveFor(ctx context.Context, cluster string) error {
	owner, err := s.LakeOwner(ctx)
	if err != nil {
		return err
	} else if owner != (Owner{}) && owner.Cluster != cluster {
		return wrongStorage("the lake at %s belongs to cluster %s; give --lake an unused path", s.LakeLocation, owner.Cluster)
	}
	if err := s.checkStoreOwner(ctx, cluster); err != nil {
		return err
	}
	return s.writeStore(ctx, moverKey, 1, cluster)
}

func (s Site) checkLabel(label, cluster string) error {
	if owner, _, _ := strings.Cut(label, "."); label != "" && owner != cluster {
		return wrongStorage("the store at %s belongs to cluster %s, and the lake does not; "+
			"give --store this cluster's, or an unused prefix", s.StoreLocation, owner)
	}
	return nil
}

// LabelLake labels the lake as the node's cluster's. If the cluster has claimed one before, it must be this one.
func (s Site) LabelLake(ctx context.Context, claimed bool) error {
	labelled, err := s.isLabelled(ctx, claimed)
	if err == nil && !labelled {
		// Of two clusters that label one lake at once, at least one then sees the other.
		if err = s.Put(ctx, s.ownLabel().name(), nil); err == nil {
			_, err = s.isLabelled(ctx, claimed)
		}
	}
	return err
}

// OwnsLake returns the reason why the lake is not known to be this epoch's, or nil.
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

func (s Site) isLabelled(ctx context.Context, claimed bool) (labelled bool, err error) {
	labels, err := s.labels(ctx)
	own, ours := s.ownLabel(), false
	for _, l := range labels {
		switch {
		case l.Cluster != own.Cluster && !claimed:
			return false, errors.Join(s.takenLake(l.Cluster), s.Lake.Remove(ctx, own.name()))
		case l.Cluster != own.Cluster:
		case l.Epoch > own.Epoch || (l.Epoch == own.Epoch && l.Founder != own.Founder):
			return false, wrongStorage("the cluster has been recovered without this node; empty its data folder, and join it again as a new node")
		case l.format > own.format:
			return false, wrongStorage("%v", catalog.LakeFormat.Check("the lake", l.format))
		default:
			ours = true
			labelled = labelled || l == own
		}
	}
	if err == nil && claimed && !ours {
		err = wrongStorage("%v; if `dossier move` was cut off, run it again; if the lake has every file and lacks only its label, make the empty file %s in it",
			s.otherLake(), own.name())
	}
	return labelled, err
}

// readStore gives a zero record for a key that is not there, and explains a failure if it can.
func (s Site) readStore(ctx context.Context, key string) (store.Record, error) {
	readCtx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	record, err := s.Store.Get(readCtx, LabelCollection, key, store.Latest)
	if errors.Is(err, store.ErrNotFound) || (err == nil && !record.Intact()) {
		return store.Record{}, nil // what is damaged is written again
	} else if err == nil {
		return record, nil
	}
	return record, cmp.Or(s.Store.Diagnose(ctx), err)
}

func (s Site) writeStore(ctx context.Context, key string, stamp uint64, body string) error {
	if err := s.Store.Prepare(ctx, LabelCollection); err != nil {
		return err
	}
	return s.Store.Put(ctx, LabelCollection, []store.Record{store.NewRecord(key, stamp, store.Live, 0, []byte(body))})
}

// checkStore is the store's probe. A store's label is the cluster's ID and a random part, which tells that cluster's stores apart.
//
//  1. It reads the label. Another cluster's stops the node.
//  2. A store without one gets a new label, once the lake is known to be this cluster's.
//  3. If the state has another label, the store has been replaced, and a ClaimStore command tells the planner.
//  4. It reads the latest Cluster.Access that any node has written there, and writes its own if that is later. See KnowsAccess.
//
// For example, after HBase is wiped the state has "c1.abc" and the store nothing. The store gets "c1.xyz", which is then claimed.
func (m *Monitor) checkStore(ctx context.Context) error {
	cluster := m.Coordinator.State().Cluster
	found, err := m.readStore(ctx, labelKey)
	if err != nil {
		return err
	}
	label := string(found.Body)
	if err := m.checkLabel(label, m.Owner.Cluster); err != nil {
		return err
	}
	m.storeLabel.Store(&label)
	for (label == "" || label != cluster.Store) && !m.ownsLake.Load() {
		select {
		case <-time.After(time.Millisecond):
		case <-ctx.Done():
			return errors.New("it is claimed only after the lake")
		}
	}
	if label == "" {
		if err := m.checkStoreOwner(ctx, m.Owner.Cluster); err != nil {
			return err
		}
		m.ownLabel = m.Owner.Cluster + "." + strings.ToLower(rand.Text()[:10])
		if err := m.writeStore(ctx, labelKey, 1, m.ownLabel); err != nil {
			return err
		}
		return m.checkStore(ctx)
	}
	if label != cluster.Store {
		claim := plan.ClaimStore{Node: m.Coordinator.Node, Label: label, Outdated: label != m.ownLabel}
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
