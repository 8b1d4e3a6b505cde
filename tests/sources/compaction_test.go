//go:build upstream

package sources

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"dossier/client"
	"dossier/tests/harness"
)

func (b broker) createCompacted(topic, retention string) {
	settings := map[string]*string{
		"cleanup.policy": new("compact"), "delete.retention.ms": &retention, "segment.ms": new("1"), "min.cleanable.dirty.ratio": new("0"),
	}
	_, err := kadm.NewClient(b.Client).CreateTopic(harness.Context(b.t), 1, 1, settings, topic)
	harness.Check(b.t, err)
}

// awaitCompaction waits until an offset is gone. It sends events of the key "filler", since only closed segments are cleaned.
func (b broker) awaitCompaction(topic string, offset int64) {
	harness.Eventually(b.t, fmt.Sprint("offset ", offset, " is compacted away"), func() bool {
		b.send(topic, "filler", "{}")
		reader, err := kgo.NewClient(kgo.SeedBrokers(b.Address),
			kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: {0: kgo.NewOffset().At(offset)}}))
		harness.Check(b.t, err)
		defer reader.Close()
		records := reader.PollRecords(harness.Context(b.t), 1).Records()
		return len(records) > 0 && records[0].Offset > offset
	})
}

func TestTombstonesThatWereCompactedAwayStopATableUntilItIsRefilled(t *testing.T) {
	b := newBroker(t)
	b.createCompacted("brief", "1000")
	b.createCompacted("lasting", "86400000")
	s := start(t, b.source("")+"tables: {brief: {from: bus}, lasting: {from: bus}}")
	for _, topic := range []string{"brief", "lasting"} {
		b.send(topic, "a", "{}", "b", "{}")
		s.AwaitRows("select _id from "+topic+" order by 1", `"a" "b"`)
	}
	s.steer("bus", "pause")
	b.send("brief", "a", "")
	b.send("lasting", "a", `{"superseded": true}`, "a", "")
	b.awaitCompaction("brief", 2)
	b.awaitCompaction("lasting", 2)
	s.steer("bus", "resume")
	s.AwaitRows("select _id from lasting order by 1", `"b" "filler"`)
	s.awaitState("brief", client.ConnectorStopped, "compacted away")
	has(t, s.attention(), "sources backfill brief", "--from-empty")

	// A longer retention brings no tombstone back.
	longer := []kadm.AlterConfig{{Name: "delete.retention.ms", Value: new("86400000")}}
	_, err := kadm.NewClient(b.Client).AlterTopicConfigs(t.Context(), longer, "brief")
	harness.Check(t, err)
	s.steer("brief", "resume")
	s.awaitState("brief", client.ConnectorStopped, "compacted away")
	s.steer("brief", "refill")
	s.AwaitRows("select _id from brief order by 1", `"b" "filler"`)
}

func TestEachUpdateOfACompressedMySQLTransactionCounts(t *testing.T) {
	b := newBroker(t)
	b.create("binlog", 1)
	update := func(pos int, before, after string) {
		b.send("binlog", `{"id":1}`, fmt.Sprintf(
			`{"op":"u","before":{"id":1,"v":%q},"after":{"id":1,"v":%q},`+
				`"source":{"connector":"mysql","file":"bin.1","pos":%d,"row":0,"ts_ms":1000}}`,
			before, after, pos))
	}
	s := start(t, b.source("")+"tables: {binlog: {from: bus, key: [id], columns: {id: bigint, v: text}}}")
	const history = "select string_agg(v, '' order by _delivery, _file, _line) from history.binlog"
	update(4, "0", "A")
	update(90, "A", "B")
	update(90, "B", "A")
	s.AwaitRows(history, `"ABA"`)
	s.Restart()
	// Debezium has crashed too, and sends all again before the rest of the transaction.
	update(4, "0", "A")
	update(90, "A", "B")
	update(90, "B", "A")
	update(90, "A", "B")
	s.AwaitRows(history, `"ABAB"`)
	s.AwaitRows("select v from binlog", `"B"`)
}
