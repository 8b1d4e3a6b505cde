package backup

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"dossier/catalog"
	"dossier/coordinator/state"
	"dossier/storage/lake"
)

// A restore reads at most this many steps after a whole state.
const mostSteps = 200

// position orders states. A recovery starts a new epoch, whose revisions may repeat the old one's.
type position struct{ epoch, revision uint64 }

func positionOf(s *state.State) position { return position{s.Cluster.Epoch, s.Revision} }

func (p position) compare(o position) int {
	return cmp.Or(cmp.Compare(p.epoch, o.epoch), cmp.Compare(p.revision, o.revision))
}

// IsNewer reports whether a state is later in the cluster's life than another.
func IsNewer(s, than *state.State) bool { return positionOf(s).compare(positionOf(than)) > 0 }

// A name says enough of its state for a new leader to compare its own without reading any file.
const nameFormat = "epoch-%d.from-%d.to-%d.delivery-%d.fence-%d.%s"

type step struct {
	name string
	position
	delivery, fence uint64
}

func parseName(name string) (s step, ok bool) {
	s.name = name
	_, err := fmt.Sscanf(path.Base(name), nameFormat, &s.epoch, new(uint64), &s.revision, &s.delivery, &s.fence, new(string))
	return s, err == nil
}

func listSteps(ctx context.Context, l lake.Lake) (steps []step, err error) {
	err = l.List(ctx, catalog.BackupZone, func(e lake.Entry) {
		if s, ok := parseName(e.Name); ok {
			steps = append(steps, s)
		}
	})
	slices.SortFunc(steps, func(a, b step) int { return a.compare(b.position) })
	return steps, err
}

// Journal is the leader's running backup in the lake: a whole state, and then a step for each write.
//
// Nothing is acknowledged or swept until the journal has the state that says
// so. Its latest state therefore has every delivery, and all its files exist.
type Journal struct {
	Lake lake.Lake
	Put  func(ctx context.Context, name string, content []byte) error
	// Owns says why the lake is not this epoch's, if so.
	Owns func(context.Context) error
	// Failed is told of a failed write. It holds up all deliveries, so the leader must find out whether to hand over.
	Failed     func()
	SealedKeys []byte
	Site       Site
	// Every is how often a whole state is written, if anything has changed.
	Every time.Duration

	written *state.State
	term    uint64
	steps   int
	wholeAt time.Time
	whole   atomic.Pointer[position]
}

// Write implements coordinator.Journal.
func (j *Journal) Write(ctx context.Context, s *state.State, term uint64) error {
	// After another node has led, the steps written here may have been swept.
	fresh, due := j.written == nil || j.term != term, j.steps >= mostSteps || time.Since(j.wholeAt) > j.Every
	// A scrub does not read the journal, but makes all of it needless.
	scrubbing := !fresh && !s.Cluster.ScrubBeganAt.Equal(j.written.Cluster.ScrubBeganAt)
	var b Backup
	switch {
	case fresh || scrubbing || (due && (j.steps > 0 || s.Revision != j.written.Revision)):
		if err := j.Owns(ctx); err != nil {
			return err
		}
		if fresh {
			if err := j.checkMatch(ctx, s); err != nil {
				return err
			}
		}
		b = Backup{SealedKeys: j.SealedKeys, Site: j.Site, Entry: s.Snapshot()}
	case s.Revision != j.written.Revision:
		b = Backup{Entry: s.Since(j.written)}
	default:
		return nil
	}
	name := fmt.Sprintf(nameFormat, s.Cluster.Epoch, b.Entry.Base, s.Revision, s.Cluster.Delivery, s.Cluster.Fence, strings.ToLower(rand.Text()[:8])+".json.zst")
	if err := j.Put(ctx, catalog.BackupZone+"/"+name, b.encode()); err != nil {
		j.Failed()
		return fmt.Errorf("write the backup in the lake: %w", err)
	}
	// A recovery marks the lake before it reads the journal. So either it finds this file, or this finds its mark.
	if err := j.Owns(ctx); err != nil {
		return err
	}
	j.written, j.term, j.steps = s, term, j.steps+1
	if b.Entry.Base == 0 {
		j.steps, j.wholeAt = 0, time.Now()
		j.whole.Store(new(positionOf(s)))
	}
	return nil
}

// Outdated reports whether a file is the journal's, and from before a whole state that this node has written.
func (j *Journal) Outdated(name string) bool {
	p, ok := parseName(name)
	whole := j.whole.Load()
	return ok && whole != nil && p.compare(*whole) < 0
}
