//go:build services && site

package site

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"dossier/catalog"
	"dossier/client"
	"dossier/ingest/propose"
	"dossier/ingest/source/spark"
	"dossier/node"
	"dossier/storage/backend"
	"dossier/storage/lake"
	"dossier/storage/lake/hdfs"
	"dossier/storage/sparkconnect"
	"dossier/tests/hadoop"
	"dossier/tests/harness"
	"dossier/tests/upstream"
)

// hiveSite is HDFS, a metastore and Spark.
type hiveSite struct{ HDFS, Spark, API, Log string }

var openHiveSite = func(t *testing.T) hiveSite {
	cluster, server, err := hadoop.OpenHiveSite(python)
	harness.Check(t, err)
	t.Cleanup(func() { _ = cluster.Close() })
	return hiveSite{HDFS: cluster.Lake(""), Spark: server.Address, API: server.API, Log: cluster.Path("spark.log")}
}

// hiveTest has a database in the metastore, and a node with a lake, of its own.
type hiveTest struct {
	*harness.Node
	hiveSite
	t        *testing.T
	database string
}

func (s hiveSite) newTest(t *testing.T) *hiveTest {
	h := &hiveTest{hiveSite: s, t: t, database: "pas_" + strings.ToLower(rand.Text()[:6])}
	h.run("CREATE DATABASE PAS")
	h.Node = harness.Start(t, func(c *node.Config) {
		c.Lake, c.Spark, c.SweepEvery = s.HDFS+h.database, s.Spark, 200*time.Millisecond
		c.Lease = time.Minute // the servers may keep the cores busy
	})
	return h
}

// named puts the database's name for PAS.
func (h *hiveTest) named(text string) string { return strings.ReplaceAll(text, "PAS", h.database) }

// run writes as Hive does: through its own serialisers, and with times in the zone of the JVM.
func (h *hiveTest) run(statements ...string) {
	h.t.Helper()
	server, err := sparkconnect.Parse(h.Spark)
	harness.Check(h.t, err)
	s := server.Connect(h.t.Context(), "spark.sql.session.timeZone="+hadoop.HiveZone, "spark.sql.hive.convertMetastoreOrc=false",
		"hive.exec.dynamic.partition.mode=nonstrict", "spark.sql.parquet.outputTimestampType=TIMESTAMP_MICROS")
	for _, statement := range statements {
		s.Run(h.named(statement))
	}
	harness.Check(h.t, s.Close())
}

// use applies tables that are pulled only at first, and when pull asks.
func (h *hiveTest) use(tables string) {
	h.t.Helper()
	h.UseModel(h.named("sources: {hive: {spark: {}, every: 1d}}\ntables:\n" + tables))
}

func (h *hiveTest) source(table string) client.SourceTable {
	all, err := h.Sources(h.t.Context())
	harness.Check(h.t, err)
	for _, each := range all {
		if each.Table == table {
			return each
		}
	}
	return client.SourceTable{}
}

// pull reads all of a table again, and waits until that has been applied or held.
func (h *hiveTest) pull(table string) {
	h.t.Helper()
	_, err := h.SteerSource(h.t.Context(), table, "backfill")
	harness.Check(h.t, err)
	s := h.Running.Coordinator.State()
	name := fmt.Sprint("table ", s.Model().Table(table).ID)
	harness.Eventually(h.t, table+" is pulled", func() bool {
		s := h.Running.Coordinator.State()
		if failure := s.Connectors.Get(name).Error; failure != "" {
			h.t.Fatal(failure)
		}
		return s.Connectors.Get(name).Position != nil
	})
}

func (h *hiveTest) awaitFailure(table string, texts ...string) string {
	h.t.Helper()
	harness.Eventually(h.t, table+" fails", func() bool { return h.source(table).Error != "" })
	failure := h.source(table).Error
	h.t.Log(failure)
	harness.Has(h.t, failure, texts...)
	_, err := h.SteerSource(h.t.Context(), table, "pause")
	harness.Check(h.t, err)
	return failure
}

func (h *hiveTest) lastDelivery() client.Delivery {
	all, err := h.Deliveries(h.t.Context(), "", 0, 1)
	harness.Check(h.t, err)
	return h.Settled(all[0].ID)
}

// sparksFiles counts what Spark has written, or is writing, to the lake.
func (h *hiveTest) sparksFiles() (count int) {
	files, err := backend.OpenLake(h.HDFS+h.database, hdfs.Cache{Folder: h.t.TempDir(), Bytes: 1 << 20}, hdfs.Site{})
	harness.Check(h.t, err)
	defer files.Close()
	harness.Check(h.t, files.List(h.t.Context(), catalog.WorkZone, func(e lake.Entry) { count += strings.Count(e.Name, "/rows/") }))
	return count
}

func TestSparkSource(t *testing.T) {
	site := openHiveSite(t)
	for _, test := range []struct {
		name string
		run  func(*hiveTest)
	}{
		{"ORC", servesAPartitionedORCTable}, {"types", keepsValuesExact}, {"JDBC", servesPostgreSQLByJDBC}, {"cursor", followsACursor},
		{"guards", holdsAndRevertsPulls}, {"errors", explainsFailures}, {"kill", survivesKills}, {"subfolders", readsSubfolders},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(site.newTest(t)) })
	}
}

func servesAPartitionedORCTable(h *hiveTest) {
	h.run(`CREATE TABLE PAS.policy (policy_id bigint, policy_number string COMMENT 'As printed', premium decimal(12,2), surname string, updated_at timestamp)
		PARTITIONED BY (year int, line string) STORED AS ORC`,
		`INSERT INTO PAS.policy VALUES (1, 'P-1', 100.10, 'Müller', TIMESTAMP '2024-07-01 12:00:00.123456', 2024, 'motor'),
		(2, 'P-2', 0.05, NULL, NULL, 2025, 'home/contents'), (3, 'P-3', -7, 'O''Neil', NULL, 2025, NULL)`,
		"CREATE TABLE PAS.claim (claim_id int, policy_id bigint, paid decimal(10,2)) STORED AS ORC", "INSERT INTO PAS.claim VALUES (7, 1, 12.5), (8, 1, 1)")
	yaml, err := propose.Spark(h.t.Context(), h.Spark, spark.JDBC{}, []string{h.database})
	harness.Check(h.t, err)
	h.t.Log(yaml)
	harness.Has(h.t, yaml, "spark: {}", "updated_at: timestamp\n", "cursor: updated_at", "surname: {type: text, pii: true}", "As printed")
	h.UseModel(yaml)
	h.AwaitRows("select policy_id, year, line from policy order by 1", `1,2024,"motor" 2,2025,"home/contents" 3,2025,null`)
	h.AwaitIdle()
	harness.Expect(h.t, h.Request("GET", "/v1/documents/policy/P-1", ""), http.StatusOK,
		`"premium":100.10`, "Müller", "2024-07-01T12:00:00.123456", `"claim_id":7`, `"paid":12.50`)

	h.run("ALTER TABLE PAS.policy DROP PARTITION (year = 2025, line = 'home/contents')",
		"INSERT OVERWRITE PAS.policy PARTITION (year = 2024, line = 'motor') VALUES (1, 'P-1', 99, 'Müller', NULL), (4, 'P-4', 4, NULL, NULL)")
	h.pull("policy")
	h.AwaitRows("select policy_id, premium from policy order by 1", "1,99.00 3,-7.00 4,4.00")
	h.pull("policy")
	h.AwaitIdle()
	harness.Expect(h.t, h.Request("GET", "/v1/documents/policy/P-2", ""), http.StatusNotFound)
	h.AwaitRows("select count(*) from history.policy", "6")
	h.Verified("policy")
	if left := h.sparksFiles(); left > 0 {
		h.t.Errorf("%d of Spark's files are left", left)
	}
}

func readsSubfolders(h *hiveTest) {
	folder := "file://" + h.t.TempDir()
	h.run("CREATE EXTERNAL TABLE PAS.united (id int) STORED AS ORC LOCATION '"+folder+"'",
		"INSERT OVERWRITE DIRECTORY '"+folder+"/HIVE_UNION_SUBDIR_1' USING orc SELECT 7 AS id")
	h.use(`
  united: {from: {source: hive, table: PAS.united}, key: [id], columns: {id: bigint}}
`)
	h.AwaitRows("select id from united", "7")
}

func keepsValuesExact(h *hiveTest) {
	h.run("CREATE TABLE PAS.hive (id int, wide decimal(38,20), day date, local timestamp, code char(4), f float, d double, bin binary, "+
		"tags array<string>, car struct<make:string,price:decimal(9,2)>, limits map<string,int>, note string) STORED AS ORC",
		`INSERT INTO PAS.hive VALUES
		(1, -123456789012345678.01234567890123456789, DATE '0001-01-01', TIMESTAMP '1969-12-31 23:59:58.000001', 'A', 0.1, 5e-324, X'00FF',
			array('a', NULL), named_struct('make', 'VW', 'price', 1.50), map('fire', 1), 'a\tb\n\\N "c"'),
		(2, 0.00000000000000000001, DATE '9999-12-31', TIMESTAMP '2024-10-27 02:30:00', NULL, NULL, double('NaN'), NULL, array(), NULL, NULL, '\\N')`,
		"CREATE TABLE PAS.own (id int, `it's ${x}.y` string, instant timestamp, local timestamp_ntz) USING parquet",
		"INSERT INTO PAS.own VALUES (1, 'x', TIMESTAMP '2024-10-27 01:30:00.000001Z', TIMESTAMP_NTZ '2024-03-31 02:30:00')")
	h.use(`
  hive:
    from: {source: hive, table: PAS.hive}
    key: [id]
    columns: {id: bigint, wide: "decimal(38,20)", day: date, local: timestamp, code: text, f: double, d: double, bin: text, tags: json, car: json,
      limits: json, note: text, absent: {type: date, optional: true}}
  own:
    from: {source: hive, table: PAS.own}
    key: [id]
    columns: {id: bigint, odd: {type: text, from: "it's ${x}.y"}, instant: timestamptz, local: timestamp}
  keyless:
    from:
      source: hive
      query: |
        select null nothing, interval 2 days span, parse_json('{"a": 1}') v from PAS.hive -- twice the same
    columns: {nothing: text, span: text, v: json}`)
	h.AwaitRows("select wide, day, local, code, f, d, bin from hive order by id",
		`-123456789012345678.01234567890123456789,"0001-01-01","1969-12-31T23:59:58.000001","A   ",0.1,5e-324,"\\x00ff" `+
			`0.00000000000000000001,"9999-12-31","2024-10-27T02:30:00",null,null,"NaN",null`)
	h.AwaitRows("select tags, car, limits, note, absent from hive order by id",
		`["a",null],{"make":"VW","price":1.50},{"fire":1},"a\tb\n\\N \"c\"",null [],null,null,"\\N",null`)
	h.AwaitRows("select odd, instant, local from own", `"x","2024-10-27T01:30:00.000001Z","2024-03-31T02:30:00"`)
	h.AwaitRows("select nothing, span, v from keyless", `null,"INTERVAL '2' DAY",{"a":1} null,"INTERVAL '2' DAY",{"a":1}`)
}

func servesPostgreSQLByJDBC(h *hiveTest) {
	earlier, err := os.Stat(h.Log)
	harness.Check(h.t, err)
	logged := earlier.Size()
	server, err := upstream.StartPostgres()
	harness.Check(h.t, err)
	defer server.Close()
	db, err := pgx.Connect(h.t.Context(), server.URL("postgres"))
	harness.Check(h.t, err)
	run := func(statements string) {
		_, err := db.Exec(h.t.Context(), statements)
		harness.Check(h.t, err)
	}
	run(`CREATE TABLE policy (policy_id int PRIMARY KEY, premium numeric(20,4), starts_on date, local timestamp, updated_at timestamptz, "Odd name" text);
		INSERT INTO policy VALUES (1, 1234567890123456.7891, '0001-01-01', '2024-10-27 02:30:00.000001', '2024-10-27 01:30Z', 'x');
		CREATE VIEW broken AS SELECT ('Secret ' || "Odd name")::int id FROM policy`)
	login := spark.JDBC{URL: fmt.Sprintf("jdbc:postgresql://127.0.0.1:%d/postgres", server.Port), User: "postgres", Password: upstream.Password}
	yaml, err := propose.Spark(h.t.Context(), h.Spark, login, nil)
	h.t.Log(yaml, err)
	harness.Has(h.t, yaml, "url_env: POSTGRESQL_URL", "password_env: POSTGRESQL_PASSWORD", "local: timestamp\n", "updated_at: timestamptz", "key: [policy_id]")

	const wrong = "Wr0ng-and-s3cret"
	h.UseModel(fmt.Sprintf(`
sources:
  pas: {every: 1s, spark: {url_file: %s, user: postgres, password_file: %s}}
  refused: {spark: {url_file: %s}}
  driverless: {spark: {url_file: %s}}
tables:
  policy:
    from: {source: pas, table: public.policy, cursor: updated_at, overlap: 1s}
    key: [policy_id]
    columns: {policy_id: bigint, premium: "decimal(20,4)", starts_on: date, local: timestamp, updated_at: timestamptz, odd: {type: text, from: Odd name}}
  broken: {from: {source: pas, table: public.broken}, columns: {id: bigint}}
  refused: {from: {source: refused, table: public.policy}, columns: {policy_id: bigint}}
  driverless: {from: {source: driverless, table: PAS.POLICY}, columns: {policy_id: bigint}}
documents: {policy: {table: policy, key: [policy_id]}}`, harness.SecretFile(h.t, login.URL), harness.SecretFile(h.t, login.Password),
		harness.SecretFile(h.t, login.URL+"?user=postgres&password="+wrong), harness.SecretFile(h.t, "jdbc:db2://127.0.0.1:1/pas:password="+wrong+";")))
	failures := h.awaitFailure("refused", "password") + h.awaitFailure("driverless", "JDBC driver") + h.awaitFailure("broken", "failed on the rows")
	if strings.Contains(failures, "Secret") {
		h.t.Error("an error quotes a row")
	}
	h.AwaitRows("select count(*) from policy", "1")
	harness.Eventually(h.t, "it is served", func() bool { return h.Request("GET", "/v1/documents/policy/1", "").StatusCode == http.StatusOK })
	harness.Expect(h.t, h.Request("GET", "/v1/documents/policy/1", ""), http.StatusOK,
		"1234567890123456.7891", `"0001-01-01"`, `"2024-10-27T02:30:00.000001"`, `"2024-10-27T01:30:00Z"`, `"odd":"x"`)
	harness.Eventually(h.t, "there is a bound", func() bool { return h.source("policy").Position == "updated_at >= 2024-10-27 02:29:59.000000+02:00" })
	run("INSERT INTO policy (policy_id, updated_at) VALUES (2, '2024-10-27 01:30Z'), (3, '2024-10-27 01:29:59.5Z'), (4, '2020-01-01')")
	h.AwaitRows("select policy_id from policy order by 1", "1 2 3")

	log, err := os.ReadFile(h.Log)
	harness.Check(h.t, err)
	shown := failures + string(log[logged:]) + yaml + h.sparksPages()
	if at := max(strings.Index(shown, wrong), strings.Index(shown, upstream.Password)); at >= 0 {
		h.t.Errorf("a password shows in: %s", shown[max(0, at-300):at])
	}
}

// sparksPages is what Spark shows of its last statements to anyone who reaches it.
func (h *hiveTest) sparksPages() (pages string) {
	get := func(path string) string {
		response, err := http.Get(strings.TrimSuffix(h.API, "/api/v1") + path)
		harness.Check(h.t, err)
		defer response.Body.Close()
		page, _ := io.ReadAll(response.Body)
		return string(page)
	}
	_, id, _ := strings.Cut(get("/api/v1/applications"), `"local-`)
	id, _, _ = strings.Cut(id, `"`)
	pages = get("/connect/") + get("/api/v1/applications/local-"+id+"/sql?length=10000")
	harness.Has(h.t, pages, "dossier_pulled")
	return pages
}

func followsACursor(h *hiveTest) {
	h.run("CREATE TABLE PAS.cover (id int, note string, stamp bigint, local timestamp, day date) PARTITIONED BY (dt string) STORED AS ORC",
		`INSERT INTO PAS.cover VALUES (1, 'old', 10, TIMESTAMP '2020-01-10 12:00:00', DATE '2020-01-10', '2020-01-10'),
		(2, 'wrong', 1, TIMESTAMP '2999-01-01 00:00:00', DATE '2999-01-01', 'unknown')`)
	bounds := map[string]string{"stamp": "10", "local": "2020-01-10 10:59:59.000000+01:00", "day": "2020-01-09", "dt": "2020-01-10"}
	table := func(cursor, more string) string {
		from := "source: hive, table: PAS.cover, every: 1s, overlap: 1s, cursor: " + cursor + more
		return fmt.Sprintf("  by_%s: {from: {%s}, key: [id], columns: {id: bigint}}\n", cursor, from)
	}
	h.use(table("stamp", "") + table("local", "") + table("day", "") + table("dt", ""))
	for cursor, bound := range bounds {
		harness.Eventually(h.t, cursor+" has the bound "+bound, func() bool { return h.source("by_"+cursor).Position == cursor+" >= "+bound })
	}
	// One row ties with the highest, one has no cursor, and one is too late for any.
	h.run(`INSERT INTO PAS.cover VALUES (3, 'tie', 10, TIMESTAMP '2020-01-10 12:00:00', DATE '2020-01-10', '2020-01-10'),
		(4, 'null', NULL, NULL, NULL, NULL), (5, 'late', 2, TIMESTAMP '2019-01-01 00:00:00', DATE '2019-01-01', '2019-01-01')`)
	for cursor := range bounds {
		h.AwaitRows("select id from history.by_"+cursor+" order by id", "1 2 3 4")
	}
	h.ConfirmModel(h.named("sources: {hive: {spark: {}}}\ntables:\n" + table("stamp", ", compare_keys_every: 1s")))
	h.AwaitRows("select id from history.by_stamp order by id", "1 2 3 4 5")
}

func holdsAndRevertsPulls(h *hiveTest) {
	h.run("CREATE TABLE PAS.claim STORED AS ORC AS SELECT id, '1.50' paid FROM range(2000)")
	h.use(`  claim: {from: {source: hive, table: PAS.claim}, key: [id], columns: {id: bigint, paid: "decimal(6,2)"}}`)
	h.AwaitRows("select count(*), sum(paid) from claim", "2000,3000.00")
	h.run("INSERT OVERWRITE PAS.claim SELECT id, CASE WHEN id = 0 THEN 'n/a' WHEN id < 11 THEN '2.50' ELSE '1.5' END FROM range(2000)")
	h.pull("claim")
	h.AwaitRows("select count(*), sum(paid) from claim", "2000,3010.00")
	h.AwaitRows("select count(*) from system.dead_letters", "1")
	_, err := h.Revert(h.t.Context(), h.lastDelivery().ID)
	harness.Check(h.t, err)
	h.AwaitRows("select count(*), sum(paid) from claim", "2000,3000.00")
	h.AwaitIdle()

	h.run("TRUNCATE TABLE PAS.claim")
	h.pull("claim")
	held := h.lastDelivery()
	shown, _ := json.Marshal(held)
	harness.Has(h.t, string(shown), string(catalog.Held), "would empty table claim")
	h.AwaitRows("select count(*) from claim", "2000")
	_, err = h.Release(h.t.Context(), held.ID)
	harness.Check(h.t, err)
	h.AwaitRows("select count(*) from claim", "0")
}

func explainsFailures(h *hiveTest) {
	h.run("CREATE TABLE PAS.party STORED AS ORC AS SELECT 1 id, 'Smith' name UNION ALL SELECT 1, 'Jones'",
		"CREATE TABLE PAS.acid (id int) CLUSTERED BY (id) INTO 2 BUCKETS STORED AS ORC TBLPROPERTIES ('transactional' = 'false')",
		"CREATE VIEW PAS.over_acid AS SELECT * FROM PAS.acid",
		"ALTER TABLE PAS.acid SET TBLPROPERTIES ('transactional' = 'true')")
	cases := [][3]string{
		{"missing", "table: PAS.nothing", "with its schema"},
		{"misspelt", "query: 'select 1 idd'", "has no column id; choose from idd"},
		{"command", "query: 'drop table PAS.party'", "Syntax error at or near 'drop'"},
		{"repeated", "table: PAS.party", "the same key"},
		{"uncastable", "query: 'select cast(name as int) id from PAS.party'", "CAST_INVALID_INPUT"},
		{"acid", "table: PAS.over_acid", "transactional table"},
		{"unordered", "query: 'select 1 id, true flag', cursor: flag", "choose a timestamp"},
	}
	yaml := "  good: {from: {source: hive, table: PAS.party}, columns: {name: text}}\n"
	for _, c := range cases {
		yaml += fmt.Sprintf("  %s: {from: {source: hive, %s}, key: [id], columns: {id: bigint}}\n", c[0], c[1])
	}
	h.use(yaml)
	for _, c := range cases {
		if failure := h.awaitFailure(c[0], c[2]); strings.Contains(failure, "Smith") || strings.Contains(failure, "Jones") {
			h.t.Error("it quotes a row")
		}
	}
	h.AwaitRows("select count(*) from good", "2")
}

// survivesKills kills a real process while Spark writes, and while the node reads what it wrote.
func survivesKills(h *hiveTest) {
	harness.Check(h.t, h.Stop())
	h.database += "_killed"
	const rows = 300_000
	p := harness.Spawn(h.t, "--lake", h.HDFS+h.database, "--spark", h.Spark, "--memory", "1GiB", "--lease", "20s")
	h.Node = p.Node
	query := fmt.Sprintf("select id, md5(string(id)) note from range(0, %d, 1, 3)", rows)
	h.use("  event: {from: {source: hive, query: '" + query + "'}, key: [id], columns: {id: bigint, note: text}}")
	for _, written := range []int{1, 4} {
		before := h.sparksFiles()
		harness.Eventually(h.t, "Spark writes", func() bool { return h.sparksFiles() >= before+written })
		p.Crash()
	}
	h.AwaitRows("select count(*), count(distinct id), count(*) filter (note = md5(id::text)) from history.event", fmt.Sprintf("%d,%[1]d,%[1]d", rows))
	h.AwaitRows("select count(*) from event", fmt.Sprint(rows))
	harness.Eventually(h.t, "Spark's files are swept", func() bool { return h.sparksFiles() == 0 })
}
