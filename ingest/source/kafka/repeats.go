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
// For each change:
//
//  1. changeOf takes a fingerprint of its position in the database's log, its operation and its key.
//  2. If it is from an entry of the log before the latest, that entry is complete. So it is a repeat if its fingerprint is known.
//  3. The latest entry may have more to come, and a position does not tell its changes apart. There the rows are compared too; see latestEntry.
//  4. Any other change is taken and remembered. The oldest are forgotten, by the limits below.
//  5. If a change that is taken is as old as a forgotten one, it may be a repeat that sets its row back.
//     Then all are forgotten, so that the later changes are applied again too.
//
// For example, where A1 is a change of row A in entry 1, and Debezium goes back after entry 3:
//
//	offset             0     1     2     3        4        5        6
//	change             A1    B2    A3    A1       B2       A3       B4
//	all remembered     take  take  take  repeat   repeat   repeat   take
//	A1 forgotten       take  take  take  take     take     take     take
//
// In the second case, to leave out A3 at offset 5 would leave row A as it was in entry 1.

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
	// position covers the position in the log, the operation and the key.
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
	inLog := m.LogPosition()
	if inLog == nil || (r.Key == nil && m.Op != event.Truncate) {
		return change{}, false
	}
	position := fingerprintOf(inLog, []byte{m.Op}, r.Key)
	return change{
		remembered: remembered{position, r.Offset, m.SourceMillis()},
		entry:      string(m.LogEntry()), key: string(r.Key), content: fingerprintOf(position[:], m.Before, m.After),
	}, true
}

// repeats is one partition's memory of changes. It is not stored, but rebuilt, when an assignment starts, by reading its events again.
type repeats struct {
	events    []remembered
	positions map[fingerprint]bool
	latest    latestEntry
	// forgotten is the newest source time of any change that is no longer remembered.
	forgotten int64
	afterGap  bool
}

// latestEntry has the changes taken from the newest entry of the log. MySQL puts a whole compressed transaction in one, where
// a row may go from A to B, back to A, and to B again. So a change that is just like a known one need not be a repeat.
type latestEntry struct {
	name     string
	keys     map[string]bool
	contents map[fingerprint]bool
	// expected counts its changes that are yet to come again, once Debezium is known to have gone back to an earlier entry.
	expected int
	// doubtful says that a change that may have been a repeat was taken, so that all the rest must be.
	doubtful bool
}

func (e *latestEntry) has(c change) bool {
	// While no row has changed twice, a known change is its row's last, and cannot follow itself.
	return !e.doubtful && e.contents[c.content] && (e.expected > 0 || len(e.contents) == len(e.keys))
}

func (e *latestEntry) add(c change) {
	if e.name != c.entry {
		*e = latestEntry{name: c.entry, keys: map[string]bool{}, contents: map[fingerprint]bool{}}
	}
	e.expected = 0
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

// dropped notes that a repeat has been left out.
func (r *repeats) dropped(c change) {
	if c.entry == r.latest.name {
		r.latest.expected = max(0, r.latest.expected-1)
	} else {
		r.latest.expected = len(r.latest.contents)
	}
}

// noteGap notes that offsets are missing, as after compaction. Their changes count as forgotten.
func (r *repeats) noteGap() {
	r.afterGap = true
	r.latest.expected = 0
}

// add notes that a change has been taken.
func (r *repeats) add(c change) {
	if r.positions == nil {
		r.positions = map[fingerprint]bool{}
	}
	if r.afterGap {
		r.forgotten = max(r.forgotten, c.millis)
		r.latest = latestEntry{}
		r.afterGap = false
	}
	for tooOld := c.millis <= r.forgotten; len(r.events) > 0; r.events = r.events[1:] {
		first := r.events[0]
		if !tooOld && len(r.events) < rememberedEvents && c.millis-first.millis < rememberedFor.Milliseconds() {
			break
		}
		delete(r.positions, first.position)
		r.forgotten = max(r.forgotten, first.millis)
	}
	r.events = append(r.events, c.remembered)
	r.positions[c.position] = true
	r.latest.add(c)
}
