package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sys/unix"

	"dossier/catalog"
	"dossier/client"
	"dossier/model"
	"dossier/tests/daemon"
	"dossier/tests/upstream"
)

const (
	claimsSQL = `CREATE TABLE claim (id bigint PRIMARY KEY, policy_id bigint, number text, status text, cause text, loss_on date,
		reserve numeric(12,2), paid numeric(12,2), disputed boolean, handler uuid, note text, updated_at timestamptz);
	INSERT INTO claim SELECT n, n / 3, 'C-' || n, (ARRAY['open', 'closed', 'denied'])[1 + n %% 3],
		(ARRAY['fire', 'theft', 'water', 'storm'])[1 + n %% 4], date '2020-01-01' + n %% 2000,
		n::bigint * 7919 %% 1000000 / 100.0, n::bigint * 104729 %% 1000000 / 100.0, n %% 17 = 0, md5((n %% 500)::text)::uuid,
		'Reported by phone, reference ' || left(md5(n::text), 12),
		timestamptz '2020-01-01' + n * interval '61.000123s' FROM generate_series(1, %d) n;
	CREATE TABLE live (id bigint PRIMARY KEY, n bigint, updated_at timestamptz); INSERT INTO live VALUES (1, 0, now())`
	claimColumns = `key: [id], columns: {id: bigint, policy_id: bigint, number: text, status: text, cause: text, loss_on: date,
      reserve: "decimal(12,2)", paid: "decimal(12,2)", disputed: boolean, handler: text, note: text, updated_at: timestamptz}`
)

type sourceServers struct {
	*run
	postgres *upstream.Postgres
	kafka    *upstream.Kafka
	db       *pgx.Conn
	sources  string
}

// sources measures pulls and topics beside the simplest programs that read the same.
func (r *run) sources() {
	s := &sourceServers{run: r, postgres: must(upstream.StartPostgres()), kafka: must(upstream.StartKafka(must(os.MkdirTemp(r.folder, "kafka"))))}
	defer s.postgres.Close()
	defer s.kafka.Kill()
	url := filepath.Join(r.folder, "url")
	check(os.WriteFile(url, []byte(s.postgres.URL("postgres")), 0o600))
	s.sources = fmt.Sprintf("sources: {pas: {postgres: {url_file: %s}}, bus: {kafka: {brokers: [\"%s\"]}}}\n", url, s.kafka.Address)
	s.db = must(pgx.Connect(ctx, s.postgres.URL("postgres")))
	must(s.db.Exec(ctx, fmt.Sprintf(claimsSQL, 30*r.policies)))
	must(s.db.Exec(ctx, "VACUUM FREEZE claim"))
	s.pulls()
	s.topics()
}

// fill starts a node with one table, and times it until that has so many rows.
func (s *sourceServers) fill(table string, rows int) (n *node, started time.Time, took time.Duration) {
	n = &node{data: must(os.MkdirTemp(s.folder, "node-"))}
	n.start()
	unix.Sync()
	started = time.Now()
	n.apply([]model.File{{Name: "model.yaml", Text: s.sources + "tables:\n  " + table}})
	await("the table is full", func() bool { return must(n.Health(ctx)).Tables[0].Rows == int64(rows) })
	return n, started, time.Since(started)
}

func (s *sourceServers) pulls() {
	var copies, histories, currents []time.Duration
	for range 3 {
		file := filepath.Join(s.folder, "claim.tsv")
		copies = append(copies, timed(func() { output(command("psql", s.postgres.URL("postgres"), "-c", `\copy claim to `+file)) }))
		check(os.Remove(file))
		n, started, took := s.fill("claim: {from: pas, "+claimColumns+"}", 30*s.policies)
		for _, job := range must(n.Jobs(ctx, 500)) {
			if job.Kind == catalog.ConvertJob {
				histories, currents = append(histories, job.EndedAt.Sub(started)), append(currents, took)
			}
		}
		n.close()
	}
	s.times("COPY to a file with psql, over a first pull into history", median(copies), median(histories), atLeast(0.5))
	s.times("COPY to a file with psql, over a first pull into the current table", median(copies), median(currents), target{})
}

func (s *sourceServers) topics() {
	events := 5 * s.policies
	rows, _ := s.db.Query(ctx, "SELECT id::text, to_json(claim)::text FROM claim LIMIT $1", events)
	var key, value string
	must(pgx.ForEachRow(rows, []any{&key, &value}, func() error {
		s.kafka.Client.Produce(ctx, &kgo.Record{Topic: "claim", Key: []byte(key), Value: []byte(value)}, func(_ *kgo.Record, err error) { check(err) })
		return nil
	}))
	check(s.kafka.Client.Flush(ctx))
	s.intake("plain events", "claim", events)

	must(s.db.Exec(ctx, "DELETE FROM claim WHERE id > $1", events))
	connect := s.kafka.Debezium(s.postgres, "postgres", upstream.Properties{"signal.enabled.channels": "source"})
	defer connect.Kill()
	check(daemon.Start(connect))
	s.latencies()
	connect.Kill()
	s.intake("Debezium's events with schemas", "postgres.public.claim", events)
}

func (s *sourceServers) intake(what, topic string, events int) {
	var bare, own []time.Duration
	for range 3 {
		bare = append(bare, timed(func() {
			consumer := must(kgo.NewClient(kgo.SeedBrokers(s.kafka.Address), kgo.ConsumeTopics(topic)))
			defer consumer.Close()
			for left := events; left > 0; {
				consumer.PollFetches(ctx).EachRecord(func(r *kgo.Record) {
					var parsed map[string]any
					check(json.Unmarshal(r.Value, &parsed))
					left--
				})
			}
		}))
		n, _, took := s.fill("claim: {from: {source: bus, topic: "+topic+"}, "+claimColumns+"}", events)
		own = append(own, took)
		n.close()
	}
	rate := func(took []time.Duration) float64 { return float64(events) / median(took).Seconds() }
	s.rates("Kafka into the current table over a bare consumer, "+what, rate(own), rate(bare), atLeast(0.5))
}

// latencies times a commit until a lookup shows it, beside the same change as a file.
func (s *sourceServers) latencies() {
	const live = "key: [id], columns: {id: bigint, n: bigint}}\n"
	n, _, _ := s.fill("streamed: {from: {source: bus, topic: postgres.public.live}, "+live+
		"  pulled: {from: {source: pas, table: live, cursor: updated_at, every: 1s}, "+live+
		"  sent: {"+live+
		"documents: {streamed: {table: streamed, key: [id]}, pulled: {table: pulled, key: [id]}, sent: {table: sent, key: [id]}}", 1)
	defer n.close()
	changes := 0
	shown := func(document string, change func()) time.Duration {
		return repeat(21, func() time.Duration {
			changes++
			time.Sleep(time.Duration(300+changes*379%1000) * time.Millisecond) // at any point between two pulls
			return timed(func() {
				for change(); ; time.Sleep(time.Millisecond) {
					if body, _ := n.Get(ctx, document, []string{"1"}, time.Time{}); bytes.Contains(body, fmt.Appendf(nil, `"n":%d}`, changes)) {
						return
					}
				}
			})
		})
	}
	commit := func() { must(s.db.Exec(ctx, "UPDATE live SET n = $1, updated_at = now()", changes)) }
	file := shown("sent", func() {
		must(n.Deliver(ctx, []client.Upload{client.Bytes("sent.csv", fmt.Appendf(nil, "id,n\n1,%d\n", changes))}, client.DeliverOptions{}))
	})
	s.times("From a commit to its document through Debezium, over a file", shown("streamed", commit), file, target{})
	s.times("From a commit to its document with a pull each second, over a file", shown("pulled", commit), file, target{})
}
