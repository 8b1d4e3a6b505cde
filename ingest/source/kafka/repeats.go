package kafka

import (
	"crypto/sha256"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"dossier/ingest/event"
)

// After a crash Debezium goes back in the database's log, and sends all from there on again, at new offsets.
// A partition remembers its latest changes to leave those out. Where it is in doubt it takes the change, and
// then all that follow: history may so have a change twice, but the table ends right.
//
//  1. Once a later entry of the log has been seen, an entry is complete, and a change with a known position is a repeat.
//  2. That is safe only if the repeats start among the remembered: after an older one the newer must be applied
//     again too. So an unknown change that is as old as a forgotten one ends the memory.
//  3. The latest entry may have more to come, and a position does not tell its changes apart. See latestEntry.
const (
	rememberedEvents = 100_000
	rememberedFor    = 10 * time.Minute
)

type fingerprint [16]byte

func fingerprintOf(parts ...[]byte) fingerprint {
	sum := sha256.Sum256(slices.Concat(parts...))
	return fingerprint(sum[:])
}

type remembered struct {
	// position stands for the place in the log, the operation and the key.
	position       fingerprint
	offset, millis int64
}

// change is an event from a database's log.
type change struct {
	remembered
	entry, key string
	// content stands for the position, and the row before and after.
	content fingerprint
}

// changeOf reports false for an event that cannot be told from another like it.
func changeOf(r *kgo.Record, m *event.Message) (change, bool) {
	place := m.LogPosition()
	if place == nil || (r.Key == nil && m.Op != event.Truncate) {
		return change{}, false
	}
	position := fingerprintOf(place, []byte{m.Op}, r.Key)
	return change{
		remembered: remembered{position, r.Offset, m.SourceMillis()},
		entry:      string(m.LogEntry()), key: string(r.Key), content: fingerprintOf(position[:], m.Before, m.After),
	}, true
}

// repeats is rebuilt, when a shift starts, by reading its events again.
type repeats struct {
	events    []remembered
	positions map[fingerprint]bool
	latest    latestEntry
	// forgotten is the newest source time of any event that has left it.
	forgotten int64
	skipped   bool
}

// latestEntry has the changes taken from the newest entry of the log. MySQL puts a whole compressed transaction in one, where
// a row may go from A to B, back to A, and to B again. So a change that is just like a known one need not be a repeat.
type latestEntry struct {
	name     string
	keys     map[string]bool
	contents map[fingerprint]bool
	// owed counts its changes that are yet to come again, once Debezium is known to have gone back to an earlier entry.
	owed int
	// doubtful says that a change that may have been a repeat was taken, so that all the rest must be.
	doubtful bool
}

func (e *latestEntry) has(c change) bool {
	// While no row has changed twice, a known change is its row's last, and cannot follow itself.
	return !e.doubtful && e.contents[c.content] && (e.owed > 0 || len(e.contents) == len(e.keys))
}

func (e *latestEntry) add(c change) {
	if e.name != c.entry {
		*e = latestEntry{name: c.entry, keys: map[string]bool{}, contents: map[fingerprint]bool{}}
	}
	e.owed = 0
	e.doubtful = e.doubtful || e.contents[c.content] || len(e.contents) >= rememberedEvents
	if !e.doubtful {
		e.keys[c.key], e.contents[c.content] = true, true
	}
}

// has reports whether the change is surely a repeat.
func (r *repeats) has(c change) bool {
	if c.entry == r.latest.name {
		return r.latest.has(c)
	}
	return r.positions[c.position]
}

// pass notes that a repeat has been left out.
func (r *repeats) pass(c change) {
	if c.entry == r.latest.name {
		r.latest.owed = max(0, r.latest.owed-1)
	} else {
		r.latest.owed = len(r.latest.contents)
	}
}

// skip notes that offsets are missing, as after compaction. Their changes count as forgotten.
func (r *repeats) skip() {
	r.skipped, r.latest.owed = true, 0
}

// add notes that a change has been taken.
func (r *repeats) add(c change) {
	if r.positions == nil {
		r.positions = map[fingerprint]bool{}
	}
	if r.skipped {
		r.forgotten, r.latest, r.skipped = max(r.forgotten, c.millis), latestEntry{}, false
	}
	for tooOld := c.millis <= r.forgotten; len(r.events) > 0; r.events = r.events[1:] {
		first := r.events[0]
		if !tooOld && len(r.events) < rememberedEvents && c.millis-first.millis < rememberedFor.Milliseconds() {
			break
		}
		delete(r.positions, first.position)
		r.forgotten = max(r.forgotten, first.millis)
	}
	r.events, r.positions[c.position] = append(r.events, c.remembered), true
	r.latest.add(c)
}
