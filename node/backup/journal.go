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

// The journal is a chain of files in the lake. Each is a whole state, or a step from one revision to a later one.
// coordinator/journal.go decides when it is written. Then the leader, in Write:
//
//  1. Writes a whole state if this is its first write in a Raft term, if a scrub or a purge has begun, or if one is due by age or by
//     the number of steps. Otherwise it writes the step from the state that it wrote last.
//  2. Before its first write in a term, checks that neither the data folder nor the lake is an old copy (checkMatch).
//  3. After each write, checks that the lake has no label of a later epoch. Only then does the write count.
//  4. Lets the sweeper remove the files from before its latest whole state (Outdated).
//
// A recovery or a restore starts a new epoch, perhaps from an older state, while nodes of the old epoch may still run. The new leader:
//
//  5. Labels the lake with the new epoch, which makes step 3 fail in the old one.
//  6. Only then reads the journal to its end (Replay), and adopts that state if it is newer than its own.
//
// Each side writes before it reads, and the lake lists a file as soon as it is written.
// So for every write of the old leader, either step 6 finds the file, or step 3 finds the
// new label and nothing is acknowledged. For example, a node that has only revision 44 is recovered:
//
//	epoch-0.from-0.to-40     a whole state
//	epoch-0.from-40.to-43    a step
//	epoch-0.from-43.to-47    a step, acknowledged       the node labels the lake with epoch 1, replays, and adopts 47
//	epoch-0.from-47.to-52    the old leader's, late     step 3 fails, so it is not acknowledged
//	epoch-1.from-0.to-49     a whole state              a later Replay ends here, since the epoch counts before the revision
//
// Invariants:
//   - No delivery is acknowledged, and no file swept, until the journal has the state that says so.
//     Its latest state therefore has every acknowledged delivery, and all the files that it lists exist.
//   - Each write makes a new file, so a failed one cannot damage an earlier one.
//   - A step's base is in the same epoch.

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

// A file's name has its state's counters, so that a new leader can compare them with its own without reading any file.
const nameFormat = "epoch-%d.from-%d.to-%d.delivery-%d.fence-%d.%s"

// journalFile is what a file's name says of it.
type journalFile struct {
	name string
	position
	delivery, fence uint64
}

func parseName(name string) (f journalFile, ok bool) {
	f.name = name
	_, err := fmt.Sscanf(path.Base(name), nameFormat, &f.epoch, new(uint64), &f.revision, &f.delivery, &f.fence, new(string))
	return f, err == nil
}

// listJournal gives the journal's files, oldest first.
func listJournal(ctx context.Context, l lake.Lake) (files []journalFile, err error) {
	err = l.List(ctx, catalog.BackupZone, func(e lake.Entry) {
		if f, ok := parseName(e.Name); ok {
			files = append(files, f)
		}
	})
	slices.SortFunc(files, func(a, b journalFile) int { return a.compare(b.position) })
	return files, err
}

// Journal writes the journal, on the leader.
type Journal struct {
	Lake lake.Lake
	Put  func(ctx context.Context, name string, content []byte) error
	// Owns returns an error unless the lake's label has this cluster and epoch.
	Owns func(context.Context) error
	// Failed is told of a failed write. It holds up all deliveries, so the leader must find out whether to hand over.
	Failed     func()
	SealedKeys []byte
	Site       Site
	// Every is how often a whole state is written, if anything has changed.
	Every time.Duration

	// written is the state last written, and term the Raft term in which it was.
	written *state.State
	term    uint64
	// whole is the latest whole state that this node has written, at wholeAt. steps counts the writes since.
	whole   atomic.Pointer[position]
	wholeAt time.Time
	steps   int
}

// Write implements coordinator.Journal.
func (j *Journal) Write(ctx context.Context, s *state.State, term uint64) error {
	// After another node has led, the steps written here may have been swept.
	fresh := j.written == nil || j.term != term
	due := j.steps >= mostSteps || time.Since(j.wholeAt) > j.Every
	// A scrub does not check the journal's files. A new whole state replaces them instead, along with any damage in them.
	scrubbing := !fresh && !s.Cluster.ScrubBeganAt.Equal(j.written.Cluster.ScrubBeganAt)
	var b Backup
	switch {
	case fresh || scrubbing || s.Cluster.PurgedAt != j.written.Cluster.PurgedAt || (due && (j.steps > 0 || s.Revision != j.written.Revision)):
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
	suffix := strings.ToLower(rand.Text()[:8]) + ".json.zst"
	name := fmt.Sprintf(nameFormat, s.Cluster.Epoch, b.Entry.Base, s.Revision, s.Cluster.Delivery, s.Cluster.Fence, suffix)
	if err := j.Put(ctx, catalog.BackupZone+"/"+name, b.encode()); err != nil {
		j.Failed()
		return fmt.Errorf("write the backup in the lake: %w", err)
	}
	// A recovery labels the lake before it reads the journal. So either it finds this file, or this check finds its label.
	if err := j.Owns(ctx); err != nil {
		return err
	}
	j.written, j.term = s, term
	j.steps++
	if b.Entry.Base == 0 {
		j.steps, j.wholeAt = 0, time.Now()
		j.whole.Store(new(positionOf(s)))
	}
	return nil
}

// Outdated reports whether a file is the journal's, and from before a whole state that this node has written.
func (j *Journal) Outdated(name string) bool {
	f, ok := parseName(name)
	whole := j.whole.Load()
	return ok && whole != nil && f.compare(*whole) < 0
}

// IsBefore reports whether a file is the journal's, and has a state from before that revision of the epoch.
func IsBefore(name string, epoch, revision uint64) bool {
	f, ok := parseName(name)
	return ok && f.compare(position{epoch, revision}) < 0
}
