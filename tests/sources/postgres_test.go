//go:build upstream

package sources

import (
	"fmt"
	"strings"
	"testing"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator/state"
	"dossier/ingest/propose"
	"dossier/model"
	"dossier/tests/daemon"
	"dossier/tests/erasure"
	"dossier/tests/harness"
	"dossier/tests/upstream"
)

func TestPullsEndEqualToTheDatabaseThroughKillsAndRestarts(t *testing.T) {
	db, n := newDatabase(t, loadedSchema), harness.Spawn(t)
	n.UseModel(db.source() + `
tables:
  policy: {from: {source: pas, cursor: updated_at, overlap: 1s, compare_keys_every: 3s}, ` + loadedColumns + `}
  by_number: {from: {source: pas, table: policy, cursor: stamp, overlap: 1s, compare_keys_every: 3s}, ` + loadedColumns + `}
  whole: {from: {source: pas, table: public.policy}, ` + loadedColumns + `}
documents: {policy: {table: policy, key: [id]}}`)
	restart := func() { db.server.Crash(); harness.Check(t, daemon.Start(db.server.Daemon)) }
	underLoad(t, db.write, n.Crash, restart, n.Crash, n.Crash, restart, n.Crash)
	for _, table := range []string{"policy", "by_number", "whole"} {
		n.AwaitRows(strings.Replace(ownPolicies, "policy", table, 1), db.rows(theirPolicies))
		n.AwaitRows("select count(*) > 200, count(*) = count(distinct stamp) from history."+table+" where _deleted is null", "true,true")
	}
	has(t, site{n.Node, t}.source("by_number").Position, "stamp >= ")
	n.Verified("policy")
	keepsSecret(t, n.Folder)
}

// pulls waits until the table has been pulled so many more times.
func (s site) pulls(table string, times int) {
	name := model.ConnectorOf(s.Running.Coordinator.State().Model().Table(table).ID)
	for range times {
		last := s.Running.Coordinator.State().Connectors.Get(name).RanAt
		s.Await("it is pulled again", func(now *state.State) bool { return now.Connectors.Get(name).RanAt.After(last) })
	}
}

func TestACursorMissesNeitherSlowTransactionsNorTies(t *testing.T) {
	db := newDatabase(t, `CREATE TABLE party (id serial PRIMARY KEY, at timestamptz DEFAULT now(), local timestamp DEFAULT now());
		INSERT INTO party (at) SELECT '2020-01-01' FROM generate_series(1, 1000)`)
	yaml := db.source() + "tables:\n"
	for _, cursor := range []string{"id", "at", "local"} {
		yaml += fmt.Sprintf("  by_%s: {from: {source: pas, table: party, cursor: %[1]s, overlap: 1ms}, key: [id], columns: {id: bigint}}\n", cursor)
	}
	s := start(t, yaml)
	const counts = "select (select count(*) from history.by_id), (select count(*) from history.by_at), (select count(*) from history.by_local)"
	s.pulls("by_id", 3)
	slow, err := db.Begin(t.Context())
	harness.Check(t, err)
	_, err = slow.Exec(t.Context(), "INSERT INTO party DEFAULT VALUES")
	harness.Check(t, err)
	db.run("BEGIN; INSERT INTO party DEFAULT VALUES; PREPARE TRANSACTION 'later'")
	db.run("INSERT INTO party DEFAULT VALUES; INSERT INTO party (at, local) VALUES (NULL, NULL)")
	s.pulls("by_id", 4)
	harness.Check(t, slow.Commit(t.Context()))
	s.AwaitRows(counts, "1003,1003,1003")
	s.pulls("by_id", 4)
	db.run("COMMIT PREPARED 'later'")
	s.AwaitRows(counts, "1004,1004,1004")
	harness.Eventually(t, "the bound moves on", func() bool { return s.source("by_id").Position == "id >= 1004" })
}

func TestAPullNeitherBringsTheErasedBackNorDeliversThemEachTime(t *testing.T) {
	mark := erasure.Mark("pulled")
	db := newDatabase(t, `CREATE TABLE party (id int PRIMARY KEY, name text, score int); CREATE TABLE login (email text PRIMARY KEY, party int);
		INSERT INTO party VALUES (1, '`+mark+`', 1), (2, 'Bob', 2); INSERT INTO login VALUES ('`+mark+`', 1), ('bob', 2)`)
	s := start(t, db.source()+`
tables:
  party: {from: pas, key: [id], columns: {id: bigint, name: {type: text, pii: true}, score: bigint}}
  login: {from: pas, key: [email], columns: {email: {type: text, pii: true}, party: bigint}}
subjects: {person: {table: party, nest: {logins: {many: login, join: {id: party}}}}}`)
	const all = "select id, name, score, email from party left join login on party = id order by id"
	erase := func() {
		receipt, err := s.Erase(harness.Context(t), "person", client.People{Keys: [][]string{{"1"}}, Reason: "a test"})
		harness.Check(t, err)
		receipt, err = s.AwaitReceipt(harness.Context(t), receipt.ID)
		has(t, fmt.Sprint(err, " ", receipt.Status), "<nil> done")
	}
	s.AwaitRows("select count(email) from ("+all+")", "2")
	erase()
	db.run("UPDATE party SET score = 9 WHERE id = 1")
	s.AwaitRows(all, `1,null,9,null 2,"Bob",2,"bob"`)
	s.pulls("party", 2)
	last := s.Running.Coordinator.State().Cluster.Delivery
	s.pulls("party", 2)
	erase() // for its purge
	if now, found := s.Running.Coordinator.State().Cluster.Delivery, erasure.Search(t, []string{mark}, s.Config.Data); now != last || len(found) > 0 {
		t.Errorf("pulls of an unchanged database made %d deliveries, and the mark is in %v", now-last, found)
	}
}

func TestComparingKeysFindsDeletesAndRowsFromThePast(t *testing.T) {
	db := newDatabase(t, `CREATE TABLE line (policy text, n int, at timestamptz, PRIMARY KEY (policy, n));
		INSERT INTO line VALUES (E'a\tb\\', 1, '2020-01-01'), ('c', 1, '2020-01-01')`)
	s := start(t, db.source()+"tables: {line: {from: {source: pas, cursor: at, compare_keys_every: 2s}, key: [policy, n], columns: {policy: text, n: bigint}}}")
	s.AwaitRows("select policy from line order by 1", `"a\tb\\" "c"`)
	db.run("DELETE FROM line WHERE policy <> 'c'; INSERT INTO line VALUES ('backdated', 1, '2019-01-01')")
	s.AwaitRows("select policy from line order by 1", `"backdated" "c"`)
	s.AwaitRows("select count(*) from history.line", "4")
}

func TestValuesArriveAsTheyAreAndDroppedColumnsAreNeverSelected(t *testing.T) {
	db := newDatabase(t, `
CREATE DOMAIN amount AS numeric(30,10); CREATE TYPE place AS (town text, zip int); CREATE TYPE mood AS ENUM ('calm');
CREATE TABLE "Odd ""Name" (id uuid PRIMARY KEY, big amount, tags text[], grid int[][], extra jsonb, home place, cash money, ratio float8,
  small real, at timestamptz, local timestamp,
  day date, span interval, raw bytea, mood mood, note text, ok boolean, ssn text);
INSERT INTO "Odd ""Name" VALUES ('a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', 12345678901234567890.0123456789, '{a,"b,c",NULL}', '{{1,2},{3,4}}',
  '{"n": 1.10, "big": 12345678901234567890123}',
  ('Łódź', 90), 1234.56, 0.30000000000000004, 1.1, '2024-01-31 10:00:00.123456+02', '9999-12-31 23:59:59', '2024-02-03', '1 day 2 hours', '\x00ff',
    'calm', E'\\N\t"x"\r\n', true, 'SECRET');
CREATE TABLE tally (n int, ssn text); INSERT INTO tally VALUES (1, 'SECRET'), (1, 'SECRET');
CREATE TABLE bare (a int, b text, ssn text, tags int[], PRIMARY KEY (a, b)); INSERT INTO bare VALUES (1, 'x', 'SECRET', '{1}');
CREATE ROLE narrow LOGIN PASSWORD '`+upstream.Password+`';
GRANT SELECT (id, big, tags, grid, extra, home, cash, ratio, small, at, local, day, span, raw, mood, note, ok) ON "Odd ""Name" TO narrow;
GRANT SELECT (n) ON tally TO narrow; GRANT SELECT (a, b, tags) ON bare TO narrow`)
	s := start(t, "sources: {pas: {every: 1s, postgres: {url_file: "+secretFile(t, strings.Replace(db.server.URL(db.name), "postgres:s", "narrow:s", 1))+`}}}
tables:
  odd:
    from: {source: pas, table: 'public.Odd "Name'}
    key: [id]
    columns: {id: text, big: "decimal(30,10)", tags: json, grid: json, extra: json, home: json, cash: "decimal(19,2)", ratio: double, small: double,
      at: timestamptz, local: timestamp,
      day: date, span: text, raw: text, mood: text, remark: {type: text, from: NOTE}, ok: boolean, later: {type: text, optional: true}, ssn: {drop: true}}
  tally: {from: pas, columns: {n: bigint}}
  bare: {from: pas, columns: {ssn: {drop: true}}}
  greedy: {from: {source: pas, table: tally}, columns: {ssn: text}}
  blind: {from: {source: pas, table: bare, cursor: a}, key: [a], columns: {a: bigint}}
  typo: {from: {source: pas, table: bare}, key: [a], columns: {a: bigint, tag: json}}
  leaky: {from: {source: pas, table: bare}, columns: {snn: {drop: true}}}
  twice: {from: {source: pas, table: tally}, key: [n], columns: {n: bigint}}
  nothing: {from: pas}`)
	s.AwaitRows(
		"select * exclude (_deleted) from odd",
		`"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",12345678901234567890.0123456789,["a","b,c",null],[[1,2],[3,4]],`+
			`{"n":1.10,"big":12345678901234567890123},{"town":"Łódź","zip":90},1234.56,0.30000000000000004,1.1,"2024-01-31T08:00:00.123456Z",`+
			`"9999-12-31T23:59:59",`+
			`"2024-02-03","P1DT2H","\\x00ff","calm","\\N\t\"x\"\r\n",true,null`,
	)
	s.AwaitRows("select _id, state from bare", `"{\"a\":1,\"b\":\"x\"}",{"a":1,"b":"x","tags":[1]}`)
	s.AwaitRows("from tally", "1 1")
	s.awaitState("greedy", client.ConnectorFailing, "permission denied")
	s.awaitState("blind", client.ConnectorFailing, "GRANT pg_read_all_stats")
	s.awaitState("typo", client.ConnectorFailing, `did you mean "tags"`)
	s.awaitState("leaky", client.ConnectorFailing, `did you mean "ssn"`)
	s.awaitState("twice", client.ConnectorFailing, "same key")
	s.awaitState("nothing", client.ConnectorFailing, "no table or view nothing")
	s.pulls("odd", 2)
	s.AwaitRows("select count(*) from system.deliveries", "1")
	db.run("TRUNCATE tally; DELETE FROM bare")
	s.AwaitRows("select (select count(*) from tally), count(*) from bare", "0,0")
}

func TestABadRowIsOneDeadLetterAndANewColumnIsPulled(t *testing.T) {
	db := newDatabase(t, `CREATE TABLE cover (id int PRIMARY KEY, ends date, name text, at timestamptz DEFAULT '2020-01-01');
		INSERT INTO cover VALUES (1, '2030-01-01', 'fire'), (2, 'infinity', 'flood')`)
	declared := func(from, columns string) string {
		return db.source() + "tables: {cover: {from: {source: pas" + from + "}, key: [id], columns: {id: bigint, " + columns + "}}}"
	}
	s := start(t, declared("", "ends: date"))
	s.AwaitRows("select id from cover", "1")
	db.run("UPDATE cover SET ends = 'infinity'")
	s.AwaitRows("select count(*) from system.dead_letters", "2")
	s.pulls("cover", 3)
	s.AwaitRows("select id, (select count(*) from system.dead_letters) from cover", "1,2")
	s.UseModel(declared(", cursor: at", "ends: {type: date, null_if: [infinity]}"))
	s.AwaitRows("select id, ends, (select count(*) from system.dead_letters) from cover order by 1", "1,null,0 2,null,0")
	s.pulls("cover", 2)
	s.UseModel(declared(", cursor: at", "ends: {type: date, null_if: [infinity]}, name: text"))
	s.AwaitRows("select name from cover order by id", `"fire" "flood"`)
	db.run("UPDATE cover SET name = 'unstamped'")
	s.steer("pas", "backfill")
	s.AwaitRows("select distinct name from cover", `"unstamped"`)
}

func TestAPulledRowThatBreaksAViewIsOneDeadLetter(t *testing.T) {
	db := newDatabase(t, `CREATE TABLE pay (id int PRIMARY KEY, policy int, amount text); INSERT INTO pay VALUES (1, 1, '5'), (2, 1, 'ten')`)
	s := start(t, db.source()+"tables: {pay: {from: pas, key: [id], columns: {id: bigint, policy: bigint, amount: text}}}"+totalsView)
	const state = "select total, (select count(*) from system.dead_letters) from totals"
	s.AwaitRows(state, "5,1")
	s.pulls("pay", 3)
	s.AwaitRows(state, "5,1")
	db.run("UPDATE pay SET amount = '10' WHERE id = 2")
	s.AwaitRows(state, "15,1")
}

func TestAReplayAndAnotherSourceEachBringAFullPull(t *testing.T) {
	const schema = "CREATE TABLE note (id int PRIMARY KEY, body jsonb, at timestamptz DEFAULT now()); INSERT INTO note VALUES (1, '%d', '2020-01-01')"
	const tables = "tables: {note: {from: {source: pas, cursor: at, overlap: 1ms}, key: [id], columns: {id: bigint, body: json}}}"
	db := newDatabase(t, fmt.Sprintf(schema, 1))
	s := start(t, db.source()+tables)
	s.AwaitRows("select body from note", "1")
	db.run("UPDATE note SET body = (repeat('[', 300) || repeat(']', 300))::jsonb, at = now()")
	s.AwaitRows("select count(*) from system.dead_letters", "1")
	db.run("UPDATE note SET body = '1', at = now()")
	s.pulls("note", 3)
	s.Config.Limits.JSONDepth = 1000
	s.Restart()
	s.steer("note", "replay")
	s.AwaitRows("select body, (select count(*) from history.note) from note", "1,3")
	s.UseModel(newDatabase(t, fmt.Sprintf(schema, 2)).source() + tables)
	s.AwaitRows("select body from note", "2")
}

func TestATableTruncatedDuringAPullIsNotTakenForEmpty(t *testing.T) {
	db := newDatabase(t, "CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY); INSERT INTO b VALUES (1)")
	s := start(t, db.source()+"tables: {a: {from: pas}, b: {from: pas}}")
	s.AwaitRows("select _id from b", `"1"`)
	tx, err := db.Begin(t.Context())
	harness.Check(t, err)
	_, err = tx.Exec(t.Context(), "LOCK a")
	harness.Check(t, err)
	harness.Eventually(t, "the pull waits", func() bool { return db.rows("SELECT count(*)::text FROM pg_locks WHERE NOT granted") == "1" })
	db.run("BEGIN; TRUNCATE b; INSERT INTO b VALUES (1), (2); COMMIT")
	harness.Check(t, tx.Commit(t.Context()))
	s.AwaitRows("select _id, _deleted from history.b order by 1", `"1",null "2",null`)
}

func TestAWrongURLIsNeverQuoted(t *testing.T) {
	db := newDatabase(t, "SELECT 1")
	for url, want := range map[string]string{
		strings.Replace(db.server.URL(db.name), "@", "x@", 1):  "password authentication failed",
		"postgres://u:" + upstream.Password + "/%zz@127.0.0.1": "cannot be read",
		db.server.URL(upstream.Password):                       "does not exist",
	} {
		s := start(t, "sources: {pas: {postgres: {url_file: "+secretFile(t, url)+"}}}\ntables: {a: {from: pas}}")
		s.awaitState("a", client.ConnectorFailing, want)
		has(t, s.attention(), want, "!"+upstream.Password)
		keepsSecret(t, s.Config.Data)
	}
}

// The address 0.0.0.0 leads to loopback, but does not look like it.
func TestAnotherHostMustShowACertificateUnlessTheURLSaysOtherwise(t *testing.T) {
	db := newDatabase(t, "CREATE TABLE a (id int PRIMARY KEY); INSERT INTO a VALUES (1)")
	local := strings.TrimSuffix(db.server.URL(db.name), "?sslmode=disable")
	remote := strings.Replace(local, "127.0.0.1", "0.0.0.0", 1)
	startOn := func(url string) site {
		return start(t, "sources: {pas: {postgres: {url_file: "+secretFile(t, url)+"}}}\ntables: {a: {from: pas}}")
	}
	startOn(remote).awaitState("a", client.ConnectorFailing, "sslrootcert")
	startOn(remote+"?sslmode=prefer").AwaitRows("select count(*) from a", "1")
	startOn(local).AwaitRows("select count(*) from a", "1")
}

func TestInitWritesAModelThatLoads(t *testing.T) {
	db := newDatabase(t, `
CREATE SCHEMA crm;
CREATE TABLE crm.party (id uuid PRIMARY KEY, "LastName" text, updated_at timestamptz);
CREATE TABLE policy (id int PRIMARY KEY, policy_number text UNIQUE NOT NULL, holder_id uuid REFERENCES crm.party, premium numeric, tags text[]);
CREATE TABLE cover (policy_id bigint REFERENCES policy, n int, "limit" numeric(12,2), PRIMARY KEY (policy_id, n));
CREATE TABLE clause (id int PRIMARY KEY, policy_id bigint, cover_n int, FOREIGN KEY (policy_id, cover_n) REFERENCES cover) PARTITION BY HASH (id);
CREATE TABLE clause_0 PARTITION OF clause FOR VALUES WITH (modulus 1, remainder 0);
CREATE TABLE remark (policy_id int REFERENCES policy, text text);
COMMENT ON COLUMN policy.premium IS 'For a year: gross';
INSERT INTO crm.party VALUES ('a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', 'Silva'); INSERT INTO policy SELECT 1, '007', id, 1.125, '{a}' FROM crm.party;
INSERT INTO cover VALUES (1, 1, 5), (1, 2, 6); INSERT INTO clause VALUES (9, 1, 2); INSERT INTO remark VALUES (1, 'hi')`)
	yaml, err := propose.Database(t.Context(), db.server.URL(db.name), nil)
	harness.Check(t, err)
	has(t, yaml, "url_env: "+strings.ToUpper(db.name)+"_URL", "add `cursor: updated_at`", "pii: true", "For a year: gross", "!clause_0", "!"+upstream.Password)
	t.Setenv(strings.ToUpper(db.name)+"_URL", db.server.URL(db.name))
	s := start(t, yaml)
	s.AwaitRows("select status from system.deliveries", `"served"`)
	harness.Expect(t, s.Request("GET", "/v1/documents/policy/007", ""), 200, `"premium":1.125,"tags":["a"]`, `"n":1,"limit":5.00,"clause":[]`,
		`"limit":6.00,"clause":[{"id":9,`, `"remark":[{"policy_id":1,"text":"hi"}]`, `"last_name":"Silva"`, "!_deleted")
}

func TestFiveHundredTablesArePulledEverySecondAsOneDelivery(t *testing.T) {
	sql, yaml := "", "tables:\n"
	for i := range 500 {
		sql += fmt.Sprintf("CREATE TABLE t%d (id int PRIMARY KEY); INSERT INTO t%[1]d VALUES (%[1]d);", i)
		yaml += fmt.Sprintf("  t%d: {from: pas, key: [id], columns: {id: bigint}}\n", i)
	}
	db := newDatabase(t, sql)
	s := start(t, db.source()+yaml)
	s.AwaitRows("select new, status from system.deliveries", `500,"served"`)
	db.run("INSERT INTO t7 VALUES (0); DELETE FROM t499")
	s.AwaitRows("select new, deleted from system.deliveries where status = 'served' order by id", "500,0 1,1")
}

func TestAPullThatWouldRemoveMostOfATableIsHeld(t *testing.T) {
	db := newDatabase(t, `CREATE TABLE party AS SELECT generate_series(1, 900)::bigint id; CREATE TABLE queue AS SELECT generate_series(1, 5)::bigint id`)
	const declared = "{from: {source: pas, every: 1s}, key: [id], columns: {id: bigint}}"
	s := start(t, db.source()+"tables: {party: "+declared+", queue: "+declared+"}")
	const counts = "select (select count(*) from party), (select count(*) from queue)"
	change := func(sql string) {
		_, err := db.Exec(t.Context(), sql)
		harness.Check(t, err)
	}
	held := func() (id uint64) {
		s.Await("a pull is held", func(now *state.State) bool {
			return now.Pending.Any(func(d *catalog.Delivery) bool { id = d.ID; return d.Status == catalog.Held })
		})
		return id
	}
	s.AwaitRows(counts, "900,5")
	change("DELETE FROM queue")
	s.AwaitRows(counts, "900,0")

	change("DELETE FROM party WHERE id > 1; INSERT INTO party VALUES (1000)")
	first := held()
	s.pulls("queue", 3)
	if s.Rows(counts) != "900,0" || s.Running.Coordinator.State().Cluster.Delivery != first {
		t.Errorf("the tables have %s, and more pulls have followed delivery %d", s.Rows(counts), first)
	}
	change("INSERT INTO party SELECT generate_series(2, 900)")
	_, err := s.Discard(t.Context(), first)
	harness.Check(t, err)
	s.AwaitRows(counts, "901,0")

	change("DELETE FROM party")
	_, err = s.Release(t.Context(), held())
	harness.Check(t, err)
	s.AwaitRows(counts, "0,0")
}
