// Package kafka reads topics. It uses no consumer group: the offsets are in the cluster's state, beside the deliveries.
//
// Invariants:
//
//  1. Only committed records are read, each partition's in order, and a topic's by their times. See merge.go.
//  2. A change is left out as a repeat only if it surely is one. See repeats.go.
//  3. A table stops if events have expired unread, or deletes may have been compacted away. See topic.gap and compaction.go.
package kafka

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"dossier/ingest/brokers"
	"dossier/ingest/event"
	"dossier/ingest/source"
	"dossier/model"
)

const surveyEvery = 5 * time.Second

type consumer struct {
	*source.Assignment
	client *kgo.Client
	topics []*topic
	// reading has, by name, the topics that exist and whose tables have not stopped.
	reading map[string][]*topic
	// retentions has what the brokers have said since the last survey of how long topics retain tombstones.
	retentions map[string]time.Duration
	// queues has, for each topic that is read, what has been fetched and not yet taken.
	queues map[string][]*queue
	// waiting says that a record must be tried again soon.
	waiting bool
}

// Consume reads the assignment's topics. It returns nil when they have changed, and a new assignment should start.
func Consume(ctx context.Context, a *source.Assignment) (err error) {
	c := &consumer{Assignment: a, reading: map[string][]*topic{}, retentions: map[string]time.Duration{}, queues: map[string][]*queue{}}
	// Control records take up offsets. They are read too, or a position would never reach its partition's end.
	c.client, err = brokers.Connect(a.Source.Kafka, &a.Reader, kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()), kgo.FetchMaxBytes(4<<20), kgo.MaxConcurrentFetches(8), kgo.FetchMaxWait(time.Second))
	if err != nil {
		return err
	}
	defer c.client.Close()
	if err := c.start(ctx); err != nil {
		return err
	}
	for surveyAt := time.Now().Add(surveyEvery); ; {
		until := surveyAt
		if a.Holds() && a.DueAt().Before(until) {
			until = a.DueAt()
		}
		err := c.poll(ctx, until)
		if now := time.Now(); err == nil && !now.Before(surveyAt) {
			var changed bool
			changed, err = c.resurvey(ctx)
			if changed {
				return c.land(ctx)
			}
			surveyAt = now.Add(surveyEvery)
		} else if err == nil && (!a.Holds() || now.Before(a.DueAt())) {
			continue
		}
		if err == nil {
			err = c.land(ctx)
		}
		if err != nil {
			return err
		}
	}
}

func (c *consumer) land(ctx context.Context) error {
	for _, topics := range c.reading {
		for _, t := range topics {
			t.report()
		}
	}
	return c.Land(ctx)
}

func (c *consumer) poll(ctx context.Context, until time.Time) (err error) {
	if soon := time.Now().Add(source.Pace / 5); c.waiting && soon.Before(until) {
		until = soon
	}
	pollCtx, cancel := context.WithDeadline(ctx, until)
	defer cancel()
	c.client.PollFetches(pollCtx).EachPartition(func(fetched kgo.FetchTopicPartition) {
		switch lost, isLost := errors.AsType[*kgo.ErrDataLoss](fetched.Err); {
		case err != nil || errors.Is(fetched.Err, context.DeadlineExceeded):
		case isLost:
			for _, t := range c.reading[fetched.Topic] {
				t.stop(fmt.Sprintf("the brokers have cut partition %d back to offset %d", lost.Partition, lost.ResetTo))
			}
			err = errors.Join(fetched.Err, c.Land(ctx))
		case errors.Is(fetched.Err, kerr.OffsetOutOfRange):
			err = fmt.Errorf("topic %s no longer has the offset to read", fetched.Topic) // the next assignment says more
		case fetched.Err != nil:
			err = fmt.Errorf("topic %s: %w", fetched.Topic, fetched.Err)
		default:
			c.enqueue(fetched)
		}
	})
	c.waiting = false
	for name := range c.queues {
		if err == nil {
			err = c.takeInOrder(ctx, name)
		}
	}
	return errors.Join(err, ctx.Err())
}

// take handles one record for one table. A record before p.Next has been delivered already, and is read only to rebuild the memory of repeats.
func (c *consumer) take(ctx context.Context, t *topic, r *kgo.Record) error {
	p := t.Partitions[r.Partition]
	if r.Offset > p.Next {
		if err := c.checkHole(ctx, t, r); err != nil {
			return err
		}
	}
	if r.Offset < p.read || p.Lost != "" {
		return nil
	}
	if r.Offset > p.read {
		p.repeats.noteGap()
	}
	var m event.Message
	if !r.Attrs.IsControl() && bytes.Contains(r.Value, []byte(`"op"`)) {
		m, _ = t.opener.Open(r.Value) // what cannot be read becomes a dead letter later
	}
	own, identified := changeOf(r, &m)
	repeated := identified && p.repeats.has(own)
	if r.Offset >= p.Next && !r.Attrs.IsControl() {
		if !repeated && (r.Value != nil || p.Deleted != xxhash.Sum64(r.Key)) {
			if err := c.add(ctx, t, r, &m); err != nil {
				return err
			}
		}
		if r.Value != nil {
			t.plain = m.Op == 0
		}
		p.Deleted = 0
		if m.Op == event.Delete {
			p.Deleted = xxhash.Sum64(r.Key)
		}
	}
	if repeated {
		p.repeats.dropped(own)
	} else if identified {
		p.repeats.add(own)
		t.moves.note(r, &m)
	}
	p.waitingSince = time.Time{}
	p.read = r.Offset + 1
	p.Next = max(p.Next, p.read)
	p.at = r.Timestamp
	t.changed = true
	p.noteProgress()
	return nil
}

func (c *consumer) add(ctx context.Context, t *topic, r *kgo.Record, m *event.Message) (err error) {
	e := event.Event{Position: strconv.Itoa(int(r.Partition)) + ":" + strconv.FormatInt(r.Offset, 10), At: r.Timestamp, Key: r.Key, Value: r.Value}
	switch {
	case t.Mode == model.Append:
	case t.moves.awaits(r) && t.mayWait(r):
		return errWait
	case m.Op == event.Truncate && len(t.Partitions) == 1:
		err = c.land(ctx)
		t.SetWhole()
	case m.Op == event.Create && t.placeholders.In(m):
		e.Earlier, err = c.departed(ctx, t, r, &e)
	}
	if err == nil {
		c.AddEvent(t.Table, &e)
	}
	return err
}
