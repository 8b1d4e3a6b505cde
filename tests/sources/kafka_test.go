//go:build upstream

package sources

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"dossier/client"
	"dossier/tests/daemon"
	"dossier/tests/harness"
	"dossier/tests/upstream"
)

type broker struct {
	*upstream.Kafka
	t *testing.T
}

func newBroker(t *testing.T) broker {
	k, err := kafkaOnce()
	harness.Check(t, err)
	return broker{k, t}
}

func (b broker) source(more string) string {
	return fmt.Sprintf("sources: {bus: {kafka: {brokers: [\"%s\"]%s}}}\n", b.Address, more)
}

func (b broker) create(topic string, partitions int32) {
	_, err := kadm.NewClient(b.Client).CreateTopic(harness.Context(b.t), partitions, 1, nil, topic)
	harness.Check(b.t, err)
}

// send takes keys and values in turn, with "" for none.
func (b broker) send(topic string, pairs ...string) {
	orNil := func(text string) []byte { return append([]byte(nil), text...) }
	var records []*kgo.Record
	for i := 0; i < len(pairs); i += 2 {
		records = append(records, &kgo.Record{Topic: topic, Key: orNil(pairs[i]), Value: orNil(pairs[i+1])})
	}
	harness.Check(b.t, b.Client.ProduceSync(harness.Context(b.t), records...).FirstErr())
}

func (b broker) debezium(db *database, more upstream.Properties) *daemon.Daemon {
	b.create(db.name+"-signals", 1)
	connect := b.Debezium(db.server, db.name, more)
	b.t.Cleanup(connect.Kill)
	harness.Check(b.t, daemon.Start(connect))
	return connect
}

func TestDebeziumsEventsAreInHistoryOnceThroughKillsAndRestarts(t *testing.T) {
	b, db, n := newBroker(t), newDatabase(t, loadedSchema), harness.Spawn(t)
	connect := b.debezium(db, upstream.Properties{"table.include.list": "public.policy", "snapshot.mode": "no_data"})
	n.UseModel(fmt.Sprintf(`
sources: {bus: {kafka: {brokers: ["%s"], ca_file: %s, sasl: scram-sha-512, user: dossier, password_file: %s}}}
tables:
  policy: {from: {source: bus, topic: %s.public.policy}, %s}
  named: {from: {source: bus, topic: %[4]s.public.policy}}
documents: {policy: {table: policy, key: [id]}}`, b.Secure, b.CAFile, secretFile(t, upstream.Password), db.name, loadedColumns))
	restart := func(d *daemon.Daemon) { d.Kill(); harness.Check(t, daemon.Start(d)) }
	underLoad(t, db.write, n.Crash, func() { restart(connect) }, n.Crash, func() { restart(b.Daemon) }, func() {
		connect.Kill()
		db.server.Crash()
		n.Crash()
		harness.Check(t, daemon.Start(db.server.Daemon))
		restart(connect)
	}, n.Crash)
	n.AwaitRows(ownPolicies, db.rows(theirPolicies))
	n.AwaitRows(
		"select _id::bigint, (state ->> 'stamp')::bigint, (state ->> 'premium')::decimal(12,2), md5(coalesce(state ->> 'terms', '')) from named order by 1",
		db.rows(theirPolicies),
	)
	n.AwaitRows("select id, _op, if(_op = 'd', 0, stamp) from history.policy where _source_at is not null order by 1, 3",
		db.rows(`SELECT format('%s,"%s",%s', id, op, stamp) FROM log ORDER BY id, stamp`))
	ends, err := kadm.NewClient(b.Client).ListEndOffsets(t.Context(), db.name+".public.policy")
	harness.Check(t, err)
	t.Logf("the topic ends at %v, and the database logged %s", ends.KOffsets(), db.rows("SELECT format('%s %s', count(*), op) FROM log GROUP BY op"))
	n.Verified("policy")
	keepsSecret(t, n.Folder)
}

func TestDebeziumsTypesTruncatesAndSnapshots(t *testing.T) {
	b := newBroker(t)
	db := newDatabase(t, `
CREATE TABLE cover (id int PRIMARY KEY, premium numeric(12,2), rate numeric, day date, at timestamp, short timestamp(3), zoned timestamptz,
  clock time, extra jsonb, tags text[], ids uuid[], raw bytea, ends timestamp);
ALTER TABLE cover ALTER extra SET STORAGE EXTERNAL, ALTER tags SET STORAGE EXTERNAL, ALTER ids SET STORAGE EXTERNAL, ALTER raw SET STORAGE EXTERNAL;
INSERT INTO cover VALUES (1, -12.50, 0.1234567890123456789, '1969-12-31', '1960-01-31 10:00:00.123456', '2024-01-31 10:00:00.5',
  '2024-01-31 10:00+02', '10:00:00.25', '{"a": {"b": 1}}', '{x}', NULL, NULL, 'infinity')`)
	b.create(db.name+".public.cover", 1)
	b.debezium(db, nil)
	s := start(t, b.source(", signal_topic: "+db.name+"-signals")+`
tables:
  cover:
    from: {source: bus, topic: `+db.name+`.public.cover}
    key: [id]
    columns: {id: bigint, premium: "decimal(12,2)", rate: "decimal(30,19)", day: date, at: timestamp, short: timestamp, zoned: timestamptz, clock: text,
      b: {type: bigint, from: extra.a.b}, tags: json, ids: json, raw: text, ends: {type: timestamp, null_if: [infinity]}}`)
	s.AwaitRows(
		"select * exclude (state, _source_at, _deleted) from cover",
		`1,-12.50,0.1234567890123456789,"1969-12-31","1960-01-31T10:00:00.123456","2024-01-31T10:00:00.500000","2024-01-31T08:00:00Z","10:00:00.25",`+
			`1,["x"],null,null,null,"r"`,
	)
	db.run(`UPDATE cover SET extra = jsonb_build_object('a', '{"b": 2}'::jsonb, 'pad', repeat('x', 5000)), tags = array_fill('tag'::text, '{1000}'),
		ids = array_fill(gen_random_uuid(), '{500}'), raw = convert_to(repeat('x', 6000), 'UTF8')`)
	db.run("UPDATE cover SET premium = 1")
	db.run("UPDATE cover SET id = 2")
	s.AwaitRows(
		"select id, premium, b, json_array_length(tags)::int, json_array_length(ids)::int, length(raw), length(state ->> '$.extra.pad') from cover",
		"2,1.00,2,1000,500,8000,5000",
	)
	s.steer("cover", "refill")
	s.AwaitRows("select id, _op from cover", `2,"r"`)
	db.run("BEGIN; TRUNCATE cover; INSERT INTO cover (id) VALUES (3); COMMIT")
	s.AwaitRows("select id from cover", "3")
	s.AwaitRows("select string_agg(_op, '' order by _delivery, _file, _line) from history.cover", `"ruudcrtc"`)
	s.steer("cover", "replay")
	s.AwaitRows("select id from cover", "3")
}

func TestPlainEventsTransactionsAndTopicsThatComeLater(t *testing.T) {
	b := newBroker(t)
	b.create("quote", 2)
	s := start(t, fmt.Sprintf(`
sources:
  bus: {kafka: {brokers: ["%s"], ca_file: %s, sasl: plain, user: dossier, password_file: %s}}
  locked: {kafka: {brokers: ["%[1]s"], ca_file: %[2]s, sasl: plain, user: other, password_file: %[3]s}}
tables: {quote: {from: bus}, click: {from: bus, mode: append, columns: {at: {type: timestamptz, epoch: ms}}}, barred: {from: locked}}`,
		b.Secure, b.CAFile, secretFile(t, upstream.Password)))
	s.awaitState("click", client.ConnectorFailing, "no topic click yet")
	s.awaitState("barred", client.ConnectorFailing, "SASL")
	b.send("quote", "007", `{"n": 1}`, "b", `{"n": 2}`, "007", `{"n": 3, "new": [1]}`, "b", "", "c", "\x00\x00\x00\x00\x01avro")
	producer, err := kgo.NewClient(kgo.SeedBrokers(b.Address), kgo.TransactionalID("one"))
	harness.Check(t, err)
	defer producer.Close()
	for _, end := range []kgo.TransactionEndTry{kgo.TryCommit, kgo.TryAbort} {
		harness.Check(t, producer.BeginTransaction())
		harness.Check(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: "quote", Key: fmt.Append(nil, end), Value: []byte(`{}`)}).FirstErr())
		harness.Check(t, producer.EndTransaction(t.Context(), end))
	}
	b.create("click", 1)
	b.send("click", "", `{"at": 1706695200000}`, "", `{"at": 1706695200000}`)
	s.AwaitRows("select _id, click.at from click order by 1", `"0:0","2024-01-31T10:00:00Z" "0:1","2024-01-31T10:00:00Z"`)
	s.AwaitRows("select _id, state from quote order by 1", `"007",{"n":3,"new":[1]} "true",{}`)
	has(t, s.Rows("select reason from system.dead_letters"), "Avro")
	s.steer("quote", "refill")
	s.AwaitRows("select count(*) from history.quote", "10")
	s.AwaitRows("select _id from quote order by 1", `"007" "true"`)
	if _, err := s.SteerSource(t.Context(), "click", "backfill"); err == nil || !strings.Contains(err.Error(), "twice") {
		t.Error(err)
	}
	harness.Eventually(t, "nothing is behind", func() bool { now := s.source("quote"); return now.Behind == 0 && *now.LagSeconds == 0 })
}

func TestAKeysLatestEventWinsAfterPartitionsAreAdded(t *testing.T) {
	b := newBroker(t)
	b.create("grown", 1)
	const keys = 4000
	producer, err := kgo.NewClient(kgo.SeedBrokers(b.Address), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.MetadataMinAge(10*time.Millisecond))
	harness.Check(t, err)
	defer producer.Close()
	began := time.Now().Add(-time.Hour)
	// The first partition takes many fetches, and the others' events come with the first fetch.
	send := func(round, partitions, padding int) {
		var records []*kgo.Record
		for key := range keys {
			records = append(records, &kgo.Record{
				Topic: "grown", Partition: int32(key % partitions), Timestamp: began.Add(time.Duration(round) * time.Minute),
				Key: fmt.Append(nil, key), Value: fmt.Appendf(nil, `{"round": %d, "pad": "%s"}`, round, strings.Repeat("x", padding)),
			})
		}
		harness.Check(t, producer.ProduceSync(harness.Context(t), records...).FirstErr())
	}
	send(1, 1, 2000)
	_, err = kadm.NewClient(b.Client).UpdatePartitions(t.Context(), 20, "grown")
	harness.Check(t, err)
	harness.Eventually(t, "the producer knows the new partitions", func() bool {
		producer.ForceMetadataRefresh()
		leader, _, _ := producer.PartitionLeader("grown", 19)
		return leader >= 0
	})
	send(2, 3, 2000)
	send(3, 20, 0)
	s := start(t, b.source("")+"tables: {grown: {from: bus, columns: {round: bigint}}}")
	s.AwaitRows("select count(*) from history.grown", fmt.Sprint(3*keys))
	has(t, s.Rows("select round, count(*) from grown group by 1"), fmt.Sprint("3,", keys))
}

func TestAnExpiredOffsetStopsItsTableAndNoOther(t *testing.T) {
	b := newBroker(t)
	b.create("short", 1)
	b.create("long", 1)
	s := start(t, b.source("")+"tables: {short: {from: bus}, long: {from: bus}}")
	b.send("short", "a", "{}")
	s.AwaitRows("select _id from short", `"a"`)
	s.steer("short", "pause")
	b.send("short", "b", "{}", "c", "{}")
	expired := kadm.Offsets{}
	expired.AddOffset("short", 0, 2, -1)
	_, err := kadm.NewClient(b.Client).DeleteRecords(t.Context(), expired)
	harness.Check(t, err)
	s.steer("short", "resume")
	s.awaitState("short", client.ConnectorStopped, "offsets 1 to 1 of partition 0 expired")
	if health, _ := s.Health(t.Context()); health.Healthy || !strings.Contains(s.attention(), "sources backfill short") {
		t.Errorf("%+v", health.Attention)
	}
	b.send("long", "z", "{}")
	s.AwaitRows("select _id from long union all select _id from short order by 1", `"a" "z"`)
	s.steer("short", "backfill")
	s.AwaitRows("select _id from short order by 1", `"a" "c"`)

	_, err = kadm.NewClient(b.Client).DeleteTopic(t.Context(), "long")
	harness.Check(t, err)
	s.awaitState("long", client.ConnectorFailing, "no topic")
	b.create("long", 1)
	s.awaitState("long", client.ConnectorStopped, "made anew")
}
