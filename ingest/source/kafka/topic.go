package kafka

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"dossier/catalog"
	"dossier/ingest/event"
	"dossier/ingest/source"
)

// position is how far a table has come in its topic.
type position struct {
	// Topic is the topic's ID, which changes if it is deleted and created again.
	Topic      string               `json:"topic"`
	Partitions map[int32]*partition `json:"partitions"`
}

type partition struct {
	Next int64 `json:"next"`
	// Remembered is the offset from which the memory of repeats is rebuilt.
	Remembered int64 `json:"remembered"`
	Forgotten  int64 `json:"forgotten,omitempty"`
	// Deleted stands for the key of the last event, if that was a delete. Its tombstone is no event of its own.
	Deleted uint64 `json:"deleted,omitempty"`
	// CaughtUpAt is a time before which no delete that is still to be read was written, or else when the reading began.
	CaughtUpAt time.Time `json:"caught_up_at,omitzero"`
	// Lost says why deletes may be missing. It stays until a backfill, whatever becomes of the topic's settings.
	Lost string `json:"lost,omitempty"`

	goal         extent // the partition as a survey found it, until the reader has come that far
	repeats      repeats
	read, end    int64
	at           time.Time // of the last event
	waitingSince time.Time
}

// topic is one table's progress in a topic. Several tables may read the same one.
type topic struct {
	*source.Table
	position
	opener       event.Opener
	placeholders event.Placeholders
	moves        moves
	// changed says that the position has yet to be reported. plain says that the last event was not a change event.
	changed, plain bool
	reported       catalog.ConnectorStatus
}

func (t *topic) status() catalog.ConnectorStatus {
	s := catalog.ConnectorStatus{CurrentAt: time.Now(), Plain: t.plain}
	var offsets []string
	for _, number := range slices.Sorted(maps.Keys(t.Partitions)) {
		p := t.Partitions[number]
		offsets = append(offsets, fmt.Sprint(number, ":", p.Next))
		if p.end > p.Next {
			s.Behind += p.end - p.Next
			if p.at.Before(s.CurrentAt) {
				s.CurrentAt = p.at
			}
		}
	}
	s.Shown = strings.Join(offsets, " ")
	return s
}

// report sets the position and status for the next landing, unless nothing has changed and the last report is recent.
func (t *topic) report() {
	status := t.status()
	if !t.changed && status.Behind == t.reported.Behind && status.CurrentAt.Sub(t.reported.CurrentAt) < source.ReportEvery {
		return
	}
	for _, p := range t.Partitions {
		p.Remembered, p.Forgotten = min(p.read, p.Next), p.repeats.forgotten
		if len(p.repeats.events) > 0 {
			p.Remembered = min(p.Remembered, p.repeats.events[0].offset)
		}
	}
	t.changed = false
	t.reported = status
	t.Report(t.position, status)
}

// extent is what a partition had, no earlier than a time.
type extent struct {
	start, end int64
	at         time.Time
}

// gap says why going on from the position would miss events, if so.
func (t *topic) gap(id string, extents map[int32]extent) string {
	if t.Topic != "" && t.Topic != id {
		return "it has been deleted and made anew"
	}
	for _, number := range slices.Sorted(maps.Keys(extents)) {
		has, next := extents[number], int64(0)
		if p := t.Partitions[number]; p != nil && p.Lost != "" {
			return p.Lost
		} else if p != nil {
			next = p.Next
		}
		if t.Topic != "" && next < has.start {
			return fmt.Sprintf("offsets %d to %d of partition %d expired before they were read", next, has.start-1, number)
		} else if next > has.end {
			return fmt.Sprintf("partition %d ends at offset %d, and had been read up to %d", number, has.end, next)
		}
	}
	return ""
}

// seek puts the position within what the topic has.
func (t *topic) seek(id string, extents map[int32]extent) {
	if t.Topic != id {
		t.position = position{id, map[int32]*partition{}}
	}
	for number, has := range extents {
		p := t.Partitions[number]
		if p == nil || p.Next < has.start || p.Next > has.end {
			p = &partition{Next: has.start, Remembered: has.start, CaughtUpAt: has.at}
		} else if p.Remembered < has.start {
			p.Remembered, p.Forgotten = p.Next, time.Now().UnixMilli()
		}
		if p.Next == 0 || t.Connector.Backfill != "" {
			p.CaughtUpAt, p.Lost = has.at, ""
		} else if p.CaughtUpAt.IsZero() {
			p.CaughtUpAt = t.Connector.CurrentAt // an earlier release wrote the position
		}
		p.read, p.repeats.forgotten = p.Remembered, p.Forgotten
		t.Partitions[number] = p
		p.surveyed(has)
	}
	t.changed = true
}

func (t *topic) stop(why string) {
	t.Report(nil, catalog.ConnectorStatus{Stopped: true, Plain: t.plain, Error: fmt.Sprintf(
		"events of topic %s are lost: %s; run `dossier sources backfill %s` to go on from what is left, with --from-empty if deletes may be among them",
		t.From.Object, why, t.Name)})
}
