package kafka

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"dossier/catalog"
	"dossier/ingest/event"
)

const requestTimeout = 15 * time.Second

// topicInfo is what the brokers say of a topic.
type topicInfo struct {
	id      string
	extents map[int32]extent
	// absent is why it cannot be read, if so.
	absent error
}

func (c *consumer) survey(ctx context.Context) (map[string]topicInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var names, present []string
	for _, t := range c.topics {
		names = append(names, t.From.Object)
	}
	admin, all := kadm.NewClient(c.client), map[string]topicInfo{}
	metadata, err := admin.Metadata(ctx, names...)
	if err != nil {
		return nil, fmt.Errorf("ask the brokers for the topics: %w", err)
	}
	for _, name := range names {
		switch detail := metadata.Topics[name]; {
		case errors.Is(detail.Err, kerr.UnknownTopicOrPartition):
			all[name] = topicInfo{absent: fmt.Errorf("there is no topic %s yet; if Debezium has not just had nothing to send, check its name", name)}
		case detail.Err != nil:
			all[name] = topicInfo{absent: fmt.Errorf("topic %s: %w", name, detail.Err)}
		default:
			all[name] = topicInfo{id: detail.ID.String(), extents: map[int32]extent{}}
			present = append(present, name)
		}
	}
	if present == nil {
		return all, nil
	}
	askedAt := time.Now()
	starts, startsErr := admin.ListStartOffsets(ctx, present...)
	ends, endsErr := admin.ListCommittedOffsets(ctx, present...)
	if err := cmp.Or(startsErr, endsErr, starts.Error(), ends.Error()); err != nil {
		return nil, fmt.Errorf("ask the brokers for the offsets: %w", err)
	}
	ends.Each(func(end kadm.ListedOffset) {
		all[end.Topic].extents[end.Partition] = extent{starts[end.Topic][end.Partition].Offset, end.Offset, askedAt}
	})
	return all, nil
}

func (c *consumer) start(ctx context.Context) error {
	for _, table := range c.Tables {
		t := &topic{Table: table, plain: table.Connector.Plain, placeholders: event.PlaceholdersOf(table.From)}
		t.Position(&t.position)
		c.topics = append(c.topics, t)
	}
	all, err := c.survey(ctx)
	if err != nil {
		return err
	}
	offsets := map[string]map[int32]kgo.Offset{}
	for _, t := range c.topics {
		name, has := t.From.Object, all[t.From.Object]
		if t.Connector.Backfill != "" {
			if err := c.backfill(ctx, t); err != nil {
				t.Report(nil, catalog.ConnectorStatus{Stopped: true, Plain: t.plain, Error: err.Error()})
				continue
			}
		}
		if has.absent != nil {
			t.Report(nil, catalog.ConnectorStatus{Plain: t.plain, Error: has.absent.Error()})
			continue
		} else if why := t.gap(has.id, has.extents); why != "" && t.Connector.Backfill == "" {
			t.stop(why)
			continue
		}
		t.seek(has.id, has.extents)
		c.reading[name] = append(c.reading[name], t)
		if offsets[name] == nil {
			offsets[name] = map[int32]kgo.Offset{}
		}
		for number, p := range t.Partitions {
			if other, shared := offsets[name][number]; !shared || p.read < other.EpochOffset().Offset {
				offsets[name][number] = kgo.NoResetOffset().At(p.read)
			}
		}
	}
	for name, partitions := range offsets {
		for number := range int32(len(partitions)) {
			c.queues[name] = append(c.queues[name], &queue{partition: number, next: partitions[number].EpochOffset().Offset})
		}
	}
	c.client.AddConsumePartitions(offsets)
	return c.land(ctx)
}

// resurvey notes how far the topics go, and reports whether any has come, gone, grown a partition or lost events.
func (c *consumer) resurvey(ctx context.Context) (changed bool, err error) {
	all, err := c.survey(ctx)
	if err != nil {
		return false, err
	}
	clear(c.retentions)
	for _, t := range c.topics {
		has := all[t.From.Object]
		if (has.absent == nil) != (c.reading[t.From.Object] != nil) {
			return true, nil
		} else if has.absent == nil && (len(has.extents) != len(t.Partitions) || t.gap(has.id, has.extents) != "") {
			return true, nil
		}
		for number, extent := range has.extents {
			t.Partitions[number].surveyed(extent)
		}
	}
	return false, nil
}

// backfill starts a plain topic from its beginning, or asks Debezium for a snapshot.
// The signal goes out before the commit that records it. If that fails, the next assignment signals again, which does no harm.
func (c *consumer) backfill(ctx context.Context, t *topic) error {
	if prefix, captured, known := t.From.Signal(); t.plain {
		t.position = position{}
	} else if known {
		// Debezium takes each name as a pattern.
		pattern := strings.ReplaceAll(regexp.QuoteMeta(captured), `\.`, ".")
		data := map[string]any{"type": "incremental", "data-collections": []string{pattern}}
		signal, _ := json.Marshal(map[string]any{"type": "execute-snapshot", "data": data})
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		if err := c.client.ProduceSync(ctx, &kgo.Record{Topic: c.Source.SignalTopic, Key: []byte(prefix), Value: signal}).FirstErr(); err != nil {
			return fmt.Errorf("send the signal to topic %s: %w; run `dossier sources backfill %s` again, or `resume` to do without",
				c.Source.SignalTopic, err, t.Name)
		}
	}
	if t.Connector.Backfill == catalog.FromEmpty {
		t.SetWhole()
	}
	t.Report(nil, catalog.ConnectorStatus{}).Backfilled = true
	return nil
}
