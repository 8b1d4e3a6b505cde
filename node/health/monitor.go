// Package health watches what a node depends on, and describes the cluster for the status, alerts and the doctor.
//
// Invariants:
//
//  1. The lake and the store are probed in the background, so asking whether they work never waits for them.
//  2. Both carry the label of their cluster. A node that finds another cluster's, or a later epoch's, stops with a *WrongStorageError.
//  3. Lookups read the store only while its label is the one in the state.
//  4. The store is labelled only once the lake is known to be this cluster's.
package health

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator"
	"dossier/coordinator/state"
	"dossier/storage/lake"
)

// Monitor knows what its node can do just now.
type Monitor struct {
	Site
	Coordinator *coordinator.Coordinator
	// Self is the part of the node's heartbeat that does not change.
	Self         catalog.NodeInfo
	Version      string
	SFTPHostKeys []string
	MaxBacklog   int
	// PIIPatience is how long the node shows PII after it last heard a leader.
	PIIPatience time.Duration
	Log         *slog.Logger
	// Changed gets a signal after each probe. It must have a buffer of one.
	Changed chan struct{}

	lake, store probe
	// disk is watched only so that the log says why the node takes no deliveries.
	disk probe
	// ownsLake says that the lake has been seen to be this epoch's. Until then the node writes nothing to the store.
	ownsLake atomic.Bool
	// storeLabel is the label that the store was last seen to have, and storeAccess the Cluster.Access that it has been told.
	storeLabel  atomic.Pointer[string]
	storeAccess atomic.Uint64
	// ownLabel is the last that this node gave the store. Only the store's probe uses it.
	ownLabel  string
	repairing sync.Mutex
	// rebuilt has, by document, when a damaged record last led to a rebuild.
	rebuilt sync.Map
}

// Run probes until the context ends. It returns early only with a *WrongStorageError.
func (m *Monitor) Run(ctx context.Context) error {
	probes, ctx := errgroup.WithContext(ctx)
	probes.Go(func() error { m.watchGenerations(ctx); return nil })
	probes.Go(func() error { return m.watch(ctx, "lake", &m.lake, m.checkLake) })
	probes.Go(func() error { return m.watch(ctx, "store", &m.store, m.checkStore) })
	probes.Go(func() error {
		return m.watch(ctx, "disk", &m.disk, func(context.Context) error { return m.CheckDisk(0) })
	})
	return probes.Wait()
}

func (m *Monitor) signal() {
	select {
	case m.Changed <- struct{}{}:
	default:
	}
}

// LakeError returns the reason why the lake may not be used, or nil.
func (m *Monitor) LakeError() error { return m.lake.err() }

// CanLookUp returns the reason why the store may not be read, or nil. The cluster's own is
// always tried, since a failing probe may mean that only one region is down.
func (m *Monitor) CanLookUp() error {
	if label := m.storeLabel.Load(); label == nil || *label == "" || *label != m.Coordinator.State().Cluster.Store {
		return fmt.Errorf("the store is unavailable: %w", cmp.Or(m.store.err(), errUnchecked))
	}
	return nil
}

// StoreFails reports whether the latest probe of the store failed.
func (m *Monitor) StoreFails() bool { return m.store.err() != nil }

// KnowsAccess returns the reason why the state's tokens and visibility cannot be trusted, or nil.
// The store tells a node that is cut off from the leader that they have changed.
func (m *Monitor) KnowsAccess(s *state.State) error {
	if m.storeAccess.Load() > s.Cluster.Access {
		return errors.New("tokens or the model have changed, and this node cannot reach the leader to learn how; ask another node")
	}
	return nil
}

// ErrUnconfirmed is why only admins are served after a recovery.
var ErrUnconfirmed = errors.New("the cluster was recovered and may have lost PII marks, so it serves only admins; " +
	"check `dossier token list`, and run `dossier apply`")

// CanShowPII returns the reason why the node shows no PII just now, or nil.
func (m *Monitor) CanShowPII() error {
	if m.Coordinator.LeaderSilence() > m.PIIPatience {
		return fmt.Errorf("this node shows PII only within %s of hearing a leader, since a token may have been revoked; "+
			"ask another node, or use a role without PII", m.PIIPatience)
	}
	return nil
}

// CanAccept returns the reason why a delivery of this size must wait, or nil.
func (m *Monitor) CanAccept(bytes int64) error {
	if err := m.lake.err(); err != nil {
		return fmt.Errorf("the lake is unavailable: %w", err)
	}
	if err := m.CheckDisk(bytes); err != nil {
		return err
	}
	if s := m.Coordinator.State(); s.Pending.Len() >= m.MaxBacklog {
		if waiting := backlogOf(s).Deliveries; waiting >= m.MaxBacklog {
			return fmt.Errorf("%d deliveries are waiting, which is the limit (--max-backlog); see `dossier jobs`", waiting)
		}
	}
	return nil
}

// Heartbeat is what the node has to tell the leader, but for its uploads.
func (m *Monitor) Heartbeat() coordinator.Heartbeat {
	h := coordinator.Heartbeat{NodeInfo: m.Self, Version: m.Version, Format: catalog.StateFormat.Latest()}
	h.FreeBytes, h.TotalBytes, _ = lake.Space(m.Spool) // the disk check reports a failure
	checks := m.ownChecks()
	lakeOK, storeOK, diskOK := checks[0].OK, checks[1].OK, checks[2].OK
	h.Fit = lakeOK && diskOK
	if storeOK {
		h.Store = *m.storeLabel.Load()
	}
	for _, check := range checks {
		if !check.OK {
			h.Problems = append(h.Problems, check.Name+": "+check.Detail)
		}
	}
	for _, certificate := range m.Certificates {
		if expiry, _ := certificate.Status(); h.CertificateExpiry.IsZero() || expiry.Before(h.CertificateExpiry) {
			h.CertificateExpiry = expiry
		}
	}
	return h
}

func check(name string, err error) client.Check {
	if err != nil {
		return client.Check{Name: name, Detail: err.Error()}
	}
	return client.Check{Name: name, OK: true}
}

func (m *Monitor) ownChecks() []client.Check {
	return []client.Check{check("lake", m.lake.err()), check("store", m.store.err()), check("disk", m.CheckDisk(0))}
}

// Readiness says whether the node can do all its work, or only whether it can serve lookups.
func (m *Monitor) Readiness(onlyLookups bool) client.Readiness {
	s := m.Coordinator.State()
	var draining error
	if self := s.Nodes.Get(m.Coordinator.Node); self != nil && self.Draining {
		draining = errors.New("the node is drained; run `dossier cluster undrain`")
	}
	checks := []client.Check{check("store", m.store.err()), check("access", m.KnowsAccess(s))}
	if !onlyLookups {
		checks = append(m.ownChecks(), check("leader", m.hasLeader()), check("membership", m.checkMembership(s)))
	}
	checks = append(checks, check("drain", draining))
	return client.Readiness{Ready: !slices.ContainsFunc(checks, func(c client.Check) bool { return !c.OK }), Checks: checks}
}

func (m *Monitor) hasLeader() error {
	if m.Coordinator.Leader() == "" || m.Coordinator.LeaderSilence() > m.Coordinator.Lease {
		return fmt.Errorf("%w; start the voters that are down, or see `dossier cluster recover --help`", state.ErrNotLeader)
	}
	return nil
}

// checkMembership fails until the leader has this node's heartbeat, and has given it any vote that is due.
// Readiness waits for the vote so that a cluster whose nodes are all ready can lose one.
func (m *Monitor) checkMembership(s *state.State) error {
	self, heartbeat := s.Nodes.Get(m.Coordinator.Node), m.Heartbeat()
	if self == nil || self.NodeInfo != heartbeat.NodeInfo || !self.Present() {
		return errors.New("the leader has not heard how this node stands yet")
	}
	votes, voters := m.Coordinator.Votes(), 0
	for node := range s.Nodes.All() {
		if votes[node.ID] {
			voters++
		}
	}
	if !votes[self.ID] && voters < 3 && !self.Draining {
		return errors.New("the node has yet to be given its vote")
	}
	return nil
}
