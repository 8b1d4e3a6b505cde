package kafka

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"dossier/model"
)

// Compaction leaves holes among a partition's offsets, and does not move its start. Most are harmless, since a later
// event has the same key. But a tombstone is removed too, once it has been kept for delete.retention.ms, and the row
// that it deletes would then stay for good. So a reader may pass a hole only if it was caught up less than that long ago.

const (
	// defaultRetention is Kafka's default, which is assumed where the brokers do not let the user see a topic's settings.
	defaultRetention = 24 * time.Hour
	forever          = time.Duration(math.MaxInt64)
)

// surveyed takes the partition's end as the next goal, unless the last is still ahead: a busy partition's reader is never at its newest end.
func (p *partition) surveyed(has extent) {
	p.end = has.end
	if p.goal.at.IsZero() {
		p.goal = has
	}
	p.noteProgress()
}

func (p *partition) noteProgress() {
	if !p.goal.at.IsZero() && p.Next >= p.goal.end {
		p.CaughtUpAt, p.goal = p.goal.at, extent{}
	}
}

// checkHole sets the partition's Lost if deletes may have been among the offsets that are missing before the record. The next survey then stops the table.
func (c *consumer) checkHole(ctx context.Context, t *topic, r *kgo.Record) error {
	p := t.Partitions[r.Partition]
	if p.Lost != "" || p.Next == 0 || t.Mode == model.Append {
		return nil // with nothing read, or in a table of events, there is no row to delete
	}
	retention, asked := c.retentions[r.Topic]
	if !asked {
		var err error
		if retention, err = c.tombstoneRetention(ctx, r.Topic); err != nil {
			return fmt.Errorf("ask the brokers for the settings of topic %s: %w", r.Topic, err)
		}
		c.retentions[r.Topic] = retention
	}
	if retention != forever && time.Since(p.CaughtUpAt).Abs() >= retention {
		p.Lost = fmt.Sprintf("offsets %d to %d of partition %d were compacted away unread, and deletes may be among them, "+
			"since the table has been behind for longer than delete.retention.ms (%s; raise it if the whole topic takes longer to read)",
			p.Next, r.Offset-1, r.Partition, retention)
		t.changed = true
	}
	return nil
}

func (c *consumer) tombstoneRetention(ctx context.Context, name string) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	all, err := kadm.NewClient(c.client).DescribeTopicConfigs(ctx, name)
	if errors.Is(err, kerr.TopicAuthorizationFailed) {
		return defaultRetention, nil
	} else if err != nil {
		return 0, err
	}
	described, err := all.On(name, func(topic *kadm.ResourceConfig) error { return topic.Err })
	if err != nil {
		return 0, err
	}
	settings := map[string]string{}
	for _, setting := range described.Configs {
		settings[setting.Key] = setting.MaybeValue()
	}
	millis, err := strconv.ParseInt(settings["delete.retention.ms"], 10, 64)
	switch {
	case !strings.Contains(settings["cleanup.policy"], "compact"): // the hole is an aborted transaction
		return forever, nil
	case err != nil:
		return defaultRetention, nil
	case millis >= forever.Milliseconds():
		return forever, nil
	}
	return time.Duration(millis) * time.Millisecond, nil
}
