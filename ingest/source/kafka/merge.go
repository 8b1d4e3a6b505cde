package kafka

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Once a topic has been given more partitions, a key's earlier events lie in one partition and its later ones in another.
// Nothing tells a reader when that happened. So the partitions are always merged by their records' times,
// and no record is taken while another partition may have an earlier one that is still to be fetched.

const (
	// A topic's queues share queuedBytes, but each may always hold leastQueueBytes, which is more than one fetch brings it.
	queuedBytes     = 32 << 20
	leastQueueBytes = 2 << 20
	// recordOverhead is about what a record takes beside its key and value.
	recordOverhead = 256
	// Compaction can leave a partition's last offsets without records, so the wait for them must end.
	fetchPatience = 2 * requestTimeout
)

// queue has the fetched records of one partition.
type queue struct {
	partition int32
	records   []*kgo.Record
	bytes     int
	paused    bool
	// next is the offset after the last record that was fetched.
	next int64
	// awaitedSince is when the other partitions began to wait for this one's next fetch.
	awaitedSince time.Time
}

func sizeOf(r *kgo.Record) int { return recordOverhead + len(r.Key) + len(r.Value) }

func (c *consumer) enqueue(fetched kgo.FetchTopicPartition) {
	for _, t := range c.reading[fetched.Topic] {
		p := t.Partitions[fetched.Partition]
		p.end = max(p.end, fetched.LastStableOffset)
	}
	q := c.queues[fetched.Topic][fetched.Partition]
	for _, r := range fetched.Records {
		q.records = append(q.records, r)
		q.bytes += sizeOf(r)
		q.next, q.awaitedSince = r.Offset+1, time.Time{}
	}
}

// takeInOrder takes a topic's queued records, the earliest first, for as long as it is known which that is.
func (c *consumer) takeInOrder(ctx context.Context, name string) error {
	defer c.limitQueues(name)
	var ready []*queue
	for _, q := range c.queues[name] {
		if len(q.records) > 0 {
			ready = append(ready, q)
		}
	}
	awaited := false
	for _, q := range c.queues[name] {
		awaited = c.isAwaited(name, q) || awaited
	}
	for len(ready) > 0 && !awaited {
		first := 0
		for i, q := range ready {
			if q.records[0].Timestamp.Before(ready[first].records[0].Timestamp) {
				first = i
			}
		}
		q := ready[first]
		err := c.takeFirst(ctx, name, q)
		if errors.Is(err, errWait) {
			c.waiting = true // what it waits for is in another partition, so those go on
		} else if err != nil {
			return err
		}
		if err != nil || len(q.records) == 0 {
			ready = append(ready[:first], ready[first+1:]...)
			awaited = c.isAwaited(name, q)
		}
	}
	return nil
}

func (c *consumer) takeFirst(ctx context.Context, name string, q *queue) error {
	for _, t := range c.reading[name] {
		if err := c.take(ctx, t, q.records[0]); err != nil {
			return err
		}
	}
	q.bytes -= sizeOf(q.records[0])
	q.records[0] = nil
	q.records = q.records[1:]
	return nil
}

// isAwaited reports whether the queue is empty although its partition has more.
func (c *consumer) isAwaited(name string, q *queue) bool {
	if len(q.records) > 0 || q.next >= c.reading[name][0].Partitions[q.partition].end {
		return false
	}
	if q.awaitedSince.IsZero() {
		q.awaitedSince = time.Now()
	}
	return time.Since(q.awaitedSince) < fetchPatience
}

// limitQueues stops the fetching of partitions that are far ahead of the others, and resumes it.
func (c *consumer) limitQueues(name string) {
	limit := max(leastQueueBytes, queuedBytes/len(c.queues[name]))
	for _, q := range c.queues[name] {
		full := q.bytes > limit
		if full && !q.paused {
			c.client.PauseFetchPartitions(map[string][]int32{name: {q.partition}})
		} else if !full && q.paused {
			c.client.ResumeFetchPartitions(map[string][]int32{name: {q.partition}})
		}
		q.paused = full
	}
}
