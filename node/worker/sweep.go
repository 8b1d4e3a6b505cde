package worker

import (
	"context"
	"time"

	"dossier/catalog"
	"dossier/storage/lake"
)

// SweepEvery removes unneeded files at that interval, until the context ends.
func (w *Worker) SweepEvery(ctx context.Context, interval time.Duration) {
	var swept uint64
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
		revision := w.Coordinator.State().Revision
		if revision == swept {
			continue
		}
		if err := w.sweep(ctx); err == nil {
			swept = revision
		} else if ctx.Err() == nil {
			w.Log.Warn("the sweep failed and will be retried", "error", err)
		}
	}
}

// sweep removes the files that tasks wrote and nothing lists. No grace period
// is needed: every reader is a job, whose inputs are in the state, and a file
// whose attempt has lost its fence can never be committed.
func (w *Worker) sweep(ctx context.Context) error {
	var names []string
	for _, zone := range []string{catalog.HistoryZone, catalog.CurrentZone, catalog.WorkZone} {
		if err := w.Files.Lake.List(ctx, zone, func(e lake.Entry) { names = append(names, e.Name) }); err != nil {
			return err
		}
	}
	s := w.Coordinator.State()
	listed, running := s.Files(), map[uint64]bool{}
	for task := range s.Tasks.All() {
		running[task.Fence] = true
	}
	for _, name := range names {
		if fence, ours := catalog.FenceOf(name); ours && fence <= s.Cluster.Fence && !running[fence] && !listed[name] {
			if err := w.Files.Remove(ctx, name); err != nil {
				return err
			}
		}
	}
	return nil
}
