// Package health watches what a node depends on, and describes the cluster.
package health

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator"
	"dossier/coordinator/state"
	"dossier/storage/lake"
	"dossier/storage/store"
)

const (
	probeEvery   = 2 * time.Second
	reprobeAfter = 200 * time.Millisecond
	probeTimeout = time.Minute
)

// Monitor probes the lake and the store in the background, so that asking about them never hangs.
type Monitor struct {
	Node, Rack                  string
	Coordinator                 *coordinator.Coordinator
	Lake                        lake.Lake
	Store                       store.Store
	LakeLocation, StoreLocation string
	Spool                       string
	MinFreeBytes                int64
	MaxBacklog                  int
	Log                         *slog.Logger

	lake, store probe
}

// probe is the outcome of the latest check.
type probe struct {
	failure atomic.Pointer[error]
	// verified says that the storage has been seen to be this cluster's.
	verified atomic.Bool
}

var errUnchecked = errors.New("not reached yet")

func (p *probe) err() error {
	if failure := p.failure.Load(); failure != nil {
		return *failure
	}
	return errUnchecked
}

// Run probes until the context ends. It returns early only with a *WrongStorageError.
func (m *Monitor) Run(ctx context.Context) error {
	probes, ctx := errgroup.WithContext(ctx)
	probes.Go(func() error { return m.watch(ctx, "lake", &m.lake, m.checkLake) })
	probes.Go(func() error { return m.watch(ctx, "store", &m.store, m.checkStore) })
	return probes.Wait()
}

func (m *Monitor) watch(ctx context.Context, name string, p *probe, check func(context.Context) error) error {
	for {
		probeCtx, cancel := context.WithTimeout(ctx, probeTimeout)
		err, before := check(probeCtx), p.err()
		cancel()
		if ctx.Err() != nil {
			return nil
		}
		if errors.As(err, new(*WrongStorageError)) {
			return err
		}
		p.verified.CompareAndSwap(false, err == nil)
		p.failure.Store(&err)
		pause := probeEvery
		switch {
		case err != nil:
			if pause = reprobeAfter; before == nil || errors.Is(before, errUnchecked) {
				m.Log.Warn("the "+name+" is unavailable; waiting for it", "error", err)
			}
		case before != nil && !errors.Is(before, errUnchecked):
			m.Log.Info("the " + name + " is available again")
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
	}
}

// AwaitVerified returns once the lake and the store are known to be this cluster's.
func (m *Monitor) AwaitVerified(ctx context.Context) error {
	for !m.lake.verified.Load() || !m.store.verified.Load() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(5 * time.Millisecond):
		}
	}
	return nil
}

// CanLookUp says why the store may not be read, if so. Once verified it is always tried.
func (m *Monitor) CanLookUp() error {
	if m.store.verified.Load() {
		return nil
	}
	return fmt.Errorf("the store is unavailable: %w", m.store.err())
}

// CanAccept says why a delivery of this size must wait, if so.
func (m *Monitor) CanAccept(bytes int64) error {
	if err := m.lake.err(); err != nil {
		return fmt.Errorf("the lake is unavailable: %w", err)
	}
	if err := m.checkDisk(bytes); err != nil {
		return err
	}
	if s := m.Coordinator.State(); s.Pending.Len() >= m.MaxBacklog {
		if waiting := backlogOf(s).Deliveries; waiting >= m.MaxBacklog {
			return fmt.Errorf("%d deliveries are waiting, which is the limit (--max-backlog); see `dossier jobs`", waiting)
		}
	}
	return nil
}

func (m *Monitor) disk() (client.Disk, error) {
	var stat syscall.Statfs_t
	err := syscall.Statfs(m.Spool, &stat)
	return client.Disk{FreeBytes: int64(stat.Bavail) * stat.Bsize, TotalBytes: int64(stat.Blocks) * stat.Bsize}, err
}

func (m *Monitor) checkDisk(bytes int64) error {
	disk, err := m.disk()
	if err == nil && disk.FreeBytes-bytes < m.MinFreeBytes {
		err = fmt.Errorf("the node's disk has %s free and must keep %s (--min-free-disk); free some space",
			humanize.IBytes(uint64(disk.FreeBytes)), humanize.IBytes(uint64(m.MinFreeBytes)))
	}
	return err
}

// Readiness says whether the node can do all its work.
func (m *Monitor) Readiness() client.Readiness {
	var joined error
	if node := m.Coordinator.State().Nodes.Get(m.Node); node == nil || node.Session == "" {
		joined = errors.New("the node takes no tasks yet")
	}
	r := client.Readiness{Ready: true}
	add := func(name string, err error) {
		check := client.Check{Name: name, OK: err == nil}
		if err != nil {
			check.Detail, r.Ready = err.Error(), false
		}
		r.Checks = append(r.Checks, check)
	}
	add("coordinator", joined)
	add("lake", m.lake.err())
	add("store", m.store.err())
	add("disk", m.checkDisk(0))
	return r
}

func backlogOf(s *state.State) (b client.Backlog) {
	for d := range s.Pending.All() {
		if d.Status == catalog.Held {
			b.Held++
		} else if b.Deliveries++; b.Deliveries == 1 {
			b.OldestSeconds = time.Since(d.AcceptedAt).Round(time.Millisecond).Seconds()
		}
	}
	for task := range s.Tasks.All() {
		if task.Result == nil {
			b.Tasks++
		}
	}
	b.Jobs = s.Jobs.Len()
	return b
}
