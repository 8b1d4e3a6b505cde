package worker

import (
	"context"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"dossier/catalog"
	"dossier/coordinator/state"
	"dossier/storage/lake"
)

const (
	removalsAtOnce = 4
	// While a purge waits for the sweeper, that pauses no longer than this.
	hurriedSweep = 500 * time.Millisecond
)

func isAwaited(s *state.State) bool {
	return s.Erasing.Len() > 0 && s.Tasks.Any(func(t *catalog.Task) bool {
		return t.Erase != nil && t.Erase.Step == catalog.AwaitSweep && t.Result == nil
	})
}

// SweepEvery removes unneeded files while this node leads, until the context
// ends. A file goes on the second sweep that finds it, which leaves time for
// requests that began on an older state. Jobs need none: their inputs are in the state.
func (w *Worker) SweepEvery(ctx context.Context, interval time.Duration) {
	var swept uint64
	var unneeded []string
	var unsure bool
	for rest := time.Duration(0); ; {
		least := max(rest, min(interval, hurriedSweep))
		select {
		case <-ctx.Done():
			return
		case <-time.After(least):
		}
		pause, cancel := context.WithTimeout(ctx, interval-least)
		_, _ = w.Coordinator.Await(pause, isAwaited) // either way it is time
		cancel()
		if ctx.Err() != nil {
			return
		}
		revision := w.Coordinator.State().Revision
		isIdle := revision == swept && len(unneeded) == 0 && !unsure && !isAwaited(w.Coordinator.State())
		if w.Coordinator.Leader() != w.Node || w.LakeError() != nil || isIdle {
			continue
		}
		err := w.remove(ctx, unneeded)
		started := time.Now()
		if err == nil {
			unneeded, unsure, err = w.findUnneeded(ctx)
		}
		if err == nil {
			swept = revision
		} else if ctx.Err() == nil {
			w.Log.Warn("the sweep failed and will be retried", "error", err)
		}
		// Listing a very large lake must not keep its NameNode busy. Removals earn no pause, or a backlog of them would feed itself.
		rest = 4 * time.Since(started)
	}
}

// remove first has the journal catch up, so that a restore never needs the files.
func (w *Worker) remove(ctx context.Context, names []string) error {
	if err := w.Coordinator.SyncJournal(ctx); err != nil {
		return err
	}
	removals, ctx := errgroup.WithContext(ctx)
	removals.SetLimit(removalsAtOnce)
	for _, name := range names {
		removals.Go(func() error { return w.Files.Remove(ctx, name) })
	}
	return removals.Wait()
}

// findUnneeded lists the files that can be removed. It is unsure if an upload may yet land one of the others.
//
//  1. It lists the lake, and only then reads the state, so that the state knows the fence of each file that was listed.
//  2. A file that the state lists, directly or through a manifest, is needed.
//  3. Any other is unneeded once its fence can no longer commit: the attempt or assignment has ended, or the upload has been sealed.
//  4. If some uploads are not sealed yet, it asks for that, so that a later sweep can decide.
//
// For example, attempt 7 writes a run and loses its lease, and attempt 9 takes over. The run of 7 is unneeded. That of 9 stays while 9 runs.
func (w *Worker) findUnneeded(ctx context.Context) (unneeded []string, unsure bool, err error) {
	names, s, needed, err := w.listLake(ctx)
	if err != nil {
		return nil, false, err
	}
	running, isPurging := map[uint64]bool{}, isAwaited(s)
	for task := range s.Tasks.All() {
		running[task.Fence] = true
	}
	for assignment := range s.Assignments.All() {
		running[assignment.Fence] = true
	}
	for _, name := range names {
		fence, given := catalog.FenceOf(name)
		zone, _, _ := strings.Cut(name, "/")
		switch {
		case zone == catalog.BackupZone && w.Journal.Outdated(name):
			unneeded = append(unneeded, name)
		case given == "" || needed[given] || fence > s.Cluster.Fence:
		case (zone == catalog.RawZone || zone == catalog.LedgerZone) && fence < catalog.FirstFence(s.Cluster.Epoch) && !isPurging:
			// It may be all that is left of a delivery that a recovery lost. But it may also hold someone who has been erased.
		case zone == catalog.RawZone && fence >= s.Cluster.Sealed:
			unsure = unsure || fence < s.Cluster.Fence
		case fence == 0 || !running[fence]:
			unneeded = append(unneeded, name, given)
		}
	}
	slices.Sort(unneeded)
	if unsure {
		err = w.Coordinator.SealUploads(ctx)
	}
	return slices.Compact(unneeded), unsure, err
}

// listLake is steps 1 and 2. Needed has names as catalog.FenceOf gives them.
func (w *Worker) listLake(ctx context.Context) (names []string, s *state.State, needed map[string]bool, err error) {
	for _, zone := range append([]string{catalog.BackupZone}, catalog.DataZones...) {
		if err := w.Files.Lake.List(ctx, zone, func(e lake.Entry) { names = append(names, e.Name) }); err != nil {
			return nil, nil, nil, err
		}
	}
	s, needed = w.Coordinator.State(), map[string]bool{}
	listed, err := w.Files.ExpandManifests(ctx, s.Files())
	for name := range listed {
		_, given := catalog.FenceOf(name)
		needed[given] = true
	}
	return names, s, needed, err
}
