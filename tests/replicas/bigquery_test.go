package replicas

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/bigquery"
	"google.golang.org/api/option"

	"dossier/catalog"
	"dossier/client"
	"dossier/node"
	"dossier/tests/google"
	"dossier/tests/harness"
)

const everyType = `
tables:
  Odd values:
    key: [id]
    columns: {id: bigint, "größe €": "decimal(38,20)", small: "decimal(4,2)", 1st: double, _table_x: boolean, _batch: date, local: timestamp,
      zoned: timestamptz, body: json, "select": text}
`

const everyValue = "id,größe €,small,1st,_table_x,_batch,local,zoned,body,select\n" +
	`-9223372036854775808,-123456789012345678.12345678901234567891,-0.05,0.1,true,0001-01-01,9999-12-31T23:59:59.999999,2024-01-31T10:00:00+02:00,` +
	`"{""n"":1.10}",é` + "\n2,,,,,,,,,\n"

func TestNamesAndTypesReachBigQueryWithoutLoss(t *testing.T) {
	t.Parallel()
	bq, s := google.StartBigQuery(t), site{harness.Start(t), t, new(int)}
	s.UseModel(everyType + "replicas: {bq: {tables: '*', every: 1s, bigquery: " + bq.Settings() + "}}")
	s.Load("odd values.csv", everyValue)
	s.await(
		`"-9223372036854775808","-123456789012345678.12345678901234567891","-0.050000000","0.1","true","0001-01-01","9999-12-31 `+
			`23:59:59.999999","2024-01-31 08:00:00+00","{\"n\":1.10}","é" `+
			`"2",null,null,null,null,null,null,null,null,null`,
		func() string {
			return bq.Rows("select columns(* exclude _key)::varchar from {Odd_values_1} order by id")
		},
	)
	has(
		t,
		bq.Tables(),
		"gr__e___3:BIGNUMERIC small:NUMERIC c1st_5:FLOAT c_table_x_6:BOOLEAN c_batch_7:DATE local:TIMESTAMP zoned:TIMESTAMP body:STRING select:STRING",
	)
}

func TestBigQueryGetsOnlyWhatIsAllowedAndFollowsTheModel(t *testing.T) {
	t.Parallel()
	bq := google.StartBigQuery(t)
	replica := func(more string) string {
		return "replicas: {bq: {tables: [policy], documents: [policy], every: 1s, " + more + " bigquery: " + bq.Settings() + "}}"
	}
	s := start(t, replica(""))
	shows := func(want, query string) { t.Helper(); s.await(want, func() string { return bq.Rows(query) }) }
	generations := func() []string { return regexp.MustCompile(`policy_changes_\d+`).FindAllString(bq.Tables(), -1) }
	s.load("policy", "id,carrier,status,holder,region", "1,ACME,active,SECRET,north")
	shows(`1,"ACME","active",null 2,"BIRCH","active",null`, "select * exclude _key from {policy} order by id")
	shows(`"1",null "2",null`, "select key, document ->> 'holder' from {policy_documents} order by 1")
	first := generations()[0]

	wider := strings.Replace(book, "status: text", "status: text, region: {type: text, optional: true}", 1)
	s.UseModel(wider + replica("pii: true, undeclared: true,"))
	s.load("policy", "id,carrier,status,holder,other", "2,BIRCH,active,SECRET,x")
	shows(`"north","SECRET",null null,"SECRET","{\"other\":\"x\"}"`, "select region, holder, _extra from {policy} order by id")
	shows(`"SECRET" "SECRET"`, "select document ->> 'holder' from {policy_documents}")
	if now := generations(); len(now) != 1 || now[0] != first {
		t.Errorf("new columns made the tables %v from %s", now, first)
	}

	s.UseModel(wider + replica(""))
	s.await("2 true", func() string {
		return fmt.Sprint(
			strings.Count(bq.Tables(), "_changes_"),
			!strings.Contains(bq.Tables(), "holder") && bq.Rows("select distinct document ->> 'holder' from {policy_documents}") == "null",
		)
	})

	bq.Rows("delete from {" + generations()[0] + "} where id = 1")
	s.policies("3,ACME,new,,")
	s.awaitState("bq", "table policy", client.ConnectorStopped, "were loaded into it; run `dossier replicas resync bq`")
	s.steer("bq", "resync")
	shows("1 2 3", "select id from {policy} order by 1")
}

func TestADeletedViewIsMadeAgain(t *testing.T) {
	t.Parallel()
	bq := google.StartBigQuery(t)
	s := start(t, "replicas: {bq: {tables: [policy], every: 1s, bigquery: "+bq.Settings()+"}}")
	s.await("false", func() string { return fmt.Sprint(s.replica("bq", "policy").MovedAt.IsZero()) })
	bq.Delete("policy")
	s.await("2", func() string { return bq.Rows("select count(*) from {policy}") })
}

func TestAKeyWithoutADocumentReachesReplicasWithItsError(t *testing.T) {
	t.Parallel()
	bq, crm, s := google.StartBigQuery(t), newReceiver(t), site{harness.Start(t, harness.Quiet), t, new(int)}
	s.UseModel(
		byHolder + "replicas: {crm: {document: policy, copy: false, webhook: {url: " + crm.URL + "}}, bq: {documents: [policy], every: 1s, " +
			"bigquery: " + bq.Settings() + "}}",
	)
	s.policies("1,ACME,active,a,", "2,ACME,active,b,")
	s.policies("3,ACME,active,a,", "2,ACME,active,b,true")
	s.await(`"a",null,"several rows"`, func() string { return bq.Rows("select key, document, error[:12] from {policy_documents}") })
	s.await("map[a:several rows b:]", func() string {
		removed := map[string]string{}
		for _, c := range crm.changes() {
			if c.Removed {
				removed[c.Key] = fmt.Sprintf("%.12s", c.Error)
			}
		}
		return fmt.Sprint(removed)
	})
}

func TestBigQueryEndsEqualThroughFaultsAndKills(t *testing.T) {
	t.Parallel()
	bq, n := google.StartBigQuery(t), harness.Spawn(t)
	s, random, loads := site{n.Node, t, new(int)}, rand.New(rand.NewPCG(1, 2)), 0
	faults := []google.Fault{google.LostReply, "", google.OverQuota, "", google.Failed, "", google.Late, "", google.LostCall, "", ""}
	bq.Faults(func() google.Fault { loads++; return faults[loads%len(faults)] })
	s.UseModel(strings.Replace(book, "documents:", `
  rate: {mode: replace, key: [id], columns: {id: bigint, n: bigint}}
  payment: {mode: append, columns: {id: bigint, n: bigint}}
views: {paid: {layer: reporting, materialize: true, key: [id], sql: "select id, sum(n)::bigint as n from payment group by id"}}
documents:`, 1) + "replicas: {bq: {tables: '*', documents: '*', every: 1s, bigquery: " + bq.Settings() + "}}")
	rows := func(format string) (lines []string) {
		for range 5 + random.IntN(20) {
			lines = append(lines, fmt.Sprintf(format, random.IntN(30), random.IntN(2), random.IntN(1e6)))
		}
		return lines
	}
	for round := range 8 {
		before := bq.Seen()[""]
		s.policies(rows("%d,ACME,%[3]d,,%[2]d")...)
		s.load("claim", "id,policy,reserve", rows("%d,%d,%d")...)
		s.load("rate", "id,x,n", rows("%d,%d,%d")...)
		payments := s.load("payment", "id,x,n", rows("%d,%d,%d")...)
		harness.Eventually(t, "more is loaded", func() bool { return bq.Seen()[""] > before })
		n.Crash()
		if round%3 == 0 {
			_, err := s.Revert(t.Context(), payments.ID)
			harness.Check(t, err)
			s.Settled(payments.ID)
		}
	}
	for _, query := range []string{
		"id, status from {policy}", "id, reserve::bigint from {claim}", "id, n from {rate}", "id, n from {payment}", "id, n from {paid}",
	} {
		query = "select " + query + " order by all"
		s.await("true", func() string {
			return fmt.Sprint(bq.Rows(query) == s.Rows(strings.NewReplacer("{", "", "}", "").Replace(query)))
		})
	}
	exported, _ := s.Exported("policy")
	s.await(fmt.Sprintf("%q", exported), func() string {
		return bq.Rows("select string_agg(document || chr(10), '' order by key) from {policy_documents}")
	})
	for _, table := range regexp.MustCompile(`book\.((policy|claim|rate|payment|paid)_changes_\d+)`).FindAllStringSubmatch(bq.Tables(), -1) {
		if twice := bq.Rows("select _key from {" + table[1] + "} group by _key, _batch having count(*) > 1"); twice != "" {
			t.Errorf("%s has a batch twice: %.100s", table[1], twice)
		}
	}
	for _, fault := range append(faults, "duplicate") {
		if bq.Seen()[fault] == 0 {
			t.Errorf("no load was %q", fault)
		}
	}
}

func TestALargeCopyGoesInBatchesAndChunksAndEachHasItsFate(t *testing.T) {
	t.Parallel()
	bq, random := google.StartBigQuery(t), rand.New(rand.NewPCG(1, 2))
	s := start(t, "", func(c *node.Config) { c.Sizes.FileBytes = 32 << 10 })
	var rows []string
	for i := range 30_000 {
		rows = append(rows, fmt.Sprintf("%d,%x,%x,,", i, random.Uint64(), random.Uint64()))
	}
	s.policies(rows...)
	faults := make(chan google.Fault, 1)
	faults <- google.Failed
	bq.Faults(func() (fault google.Fault) {
		select {
		case fault = <-faults:
		default:
		}
		return fault
	})
	s.UseModel(book + "replicas: {bq: {tables: [policy], every: 1s, bigquery: " + bq.Settings() + "}}")
	s.await("30000", func() string { return bq.Rows("select count(*) from {policy}") })
	batches := s.replica("bq", "policy").Batches
	if len(batches) != 3 || batches[0].Status != catalog.BatchFailed || batches[2].Status != catalog.BatchLoaded || batches[0].Job == batches[1].Job ||
		bq.Seen()["resumable"] == 0 {
		t.Errorf("%+v after %v", batches, bq.Seen())
	}
	bq.Faults(func() google.Fault { return google.OverQuota })
	s.policies("1,ACME,changed,,")
	s.awaitState("bq", "policy", client.ConnectorFailing, "quota")
	if last := s.replica("bq", "policy").Batches[3]; last.Status != catalog.BatchUnknown || last.Rows != 1 {
		t.Errorf("%+v", last)
	}
}

func TestRealBigQuery(t *testing.T) {
	key, project := os.Getenv("TEST_BIGQUERY_CREDENTIALS"), os.Getenv("TEST_BIGQUERY_PROJECT")
	if key == "" || project == "" {
		t.Skip("needs a Google Cloud project: set TEST_BIGQUERY_CREDENTIALS and TEST_BIGQUERY_PROJECT")
	}
	real, err := bigquery.NewClient(t.Context(), project, option.WithAuthCredentialsFile(option.ServiceAccount, key))
	harness.Check(t, err)
	dataset, s := fmt.Sprint("dossier_test_", time.Now().Unix()), site{harness.Start(t), t, new(int)}
	defer func() { harness.Check(t, real.Dataset(dataset).DeleteWithContents(t.Context())) }()
	s.UseModel(
		everyType + fmt.Sprintf(
			"replicas: {bq: {tables: '*', every: 10s, bigquery: {project: %s, dataset: %s, location: EU, credentials_file: %s}}}",
			project,
			dataset,
			key,
		),
	)
	for i, content := range []string{strings.Replace(everyValue, "é", "first", 1), everyValue} {
		s.Load("odd values.csv", content)
		loaded := time.Now()
		s.await("true", func() string {
			r := s.replica("bq", "")
			return fmt.Sprint(len(r.Batches) > i && r.MovedAt.After(loaded))
		})
	}
	rows, err := real.Query("SELECT STRING_AGG(CONCAT(id, ' ', gr__e___3, ' ', local, ' ', body, ' ', `select`)), COUNT(*) FROM " +
		"`" + dataset + ".Odd_values_1`").
		Read(t.Context())
	harness.Check(t, err)
	var row []bigquery.Value
	harness.Check(t, rows.Next(&row))
	has(t, fmt.Sprint(row), `[-9223372036854775808 -123456789012345678.12345678901234567891 9999-12-31 23:59:59.999999 {"n":1.10} é 2]`)
}
