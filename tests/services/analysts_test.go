//go:build services

package services

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"dossier/node"
	"dossier/tests/harness"
)

const analystsModel = `
tables:
  policy:
    description: All policies.
    key: [id]
    columns: {id: bigint, holder: {type: text, description: Who holds it.}, premium: "decimal(8,2)", starts: date, seen: timestamptz, live: boolean,
      risk: double, terms: json}
  claim_note: {key: [id], columns: {id: bigint, policy_id: bigint}}
views:
  income: {layer: reporting, materialize: true, key: [id], sql: "select id, premium * 2 as doubled from policy"}
documents:
  policy: {table: policy, key: [id], find: [holder], nest: {income: {one: income, join: {id: id}, columns: [doubled]}}}
  note: {table: claim_note, key: [id], nest: {policy: {one: policy, join: {policy_id: id}}}}
`

func startWithPolicies(t *testing.T, configure ...func(*node.Config)) *harness.Node {
	n := harness.Start(t, append(configure, func(c *node.Config) { c.PG = "127.0.0.1:0" })...)
	n.UseModel(analystsModel)
	n.Load(
		"policy.csv",
		"id,holder,premium,starts,seen,live,risk,terms\n1,Łucja,10.50,2024-01-31,2024-01-31T08:00:00Z,y,0.5,[1]\n2,Łukasz,10.49,2024-02-01,,n,,\n",
	)
	return n
}

// prints ignores how the output is spaced.
func prints(t *testing.T, command *exec.Cmd, wanted ...string) {
	t.Helper()
	output, err := command.CombinedOutput()
	for _, want := range wanted {
		if err != nil || !strings.Contains(strings.Join(strings.Fields(string(output)), " "), want) {
			t.Fatalf("want %q, got %v\n%s", want, err, output)
		}
	}
}

func TestAnalystsToolsListTablesAndPassParameters(t *testing.T) {
	n := startWithPolicies(t)
	url := "postgresql://analyst:" + n.Token + "@" + n.Running.PG + "/dossier"
	t.Run("psql", func(t *testing.T) {
		psql := exec.Command("psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", "--set=FETCH_COUNT=1", "--set=name=Łucja", url)
		psql.Stdin = strings.NewReader(
			"\\l\n\\dn\n\\d\n\\dt history.*\n\\dt+\n\\dv\n\\d policy\n\\d+ policy\n\\d+ income\nselect premium, live from policy where holder = :'name';\n",
		)
		prints(t, psql, "public | income | view", "history | policy | table", "All policies.", "premium | numeric(8,2)", "Who holds it.", "10.50 | t (1 row)",
			`"policy_pkey" PRIMARY KEY, btree (id)`, `TABLE "claim_note" CONSTRAINT "claim_note_policy_id_fkey" FOREIGN KEY (policy_id) REFERENCES policy(id)`)
	})
	t.Run("psycopg and pandas", func(t *testing.T) {
		prints(
			t,
			exec.Command(python, "query_with_psycopg.py", url),
			"[('claim_note',), ('income',), ('policy',)] [(1, 'Łucja', Decimal('10.50'), datetime.date(2024, 1, 31), datetime.datetime(2024, 1, 31, 8, 0, "+
				"tzinfo=datetime.timezone.utc), True, 0.5, [1])] [(Decimal('10.5'),",
			"datetime.date(2024, 1, 1), datetime.timedelta(days=395))] 499500",
			"['claim_note', 'policy'] ['income']",
			"['id'] [(['policy_id'], 'policy', ['id'])]",
			"'premium NUMERIC(8, 2)'",
			"(2, 8) [{'id': 2, 'holder': 'Łukasz'}]",
		)
	})
	t.Run("psqlODBC", func(t *testing.T) {
		prints(t, exec.Command(python, "query_with_drivers.py", "odbc", url), "['claim_note', 'policy', 'income']", "[('id', 'int8'), ('policy_id', 'int8')]",
			"['id'] [('claim_note', 'policy_id', 'policy', 'id')] ['policy_pkey']", "[('Łucja', Decimal('10.50'), datetime.date(2024, 1, 31), 3)]", "count 2")
	})
	t.Run("ADBC", func(t *testing.T) {
		prints(t, exec.Command(python, "query_with_drivers.py", "adbc", url),
			"{'id': 1, 'holder': 'Łucja', 'premium': '10.50', 'starts': datetime.date(2024, 1, 31), 'live': True, 'risk': 0.5}", "2024-01-31 08:00:00+00:00",
			"[('Łukasz',)]", "['id', 'policy_id']", "['FOREIGN KEY', 'PRIMARY KEY']")
	})
	t.Run("asyncpg", func(t *testing.T) {
		prints(
			t,
			exec.Command(python, "query_with_drivers.py", "asyncpg", url),
			"[(1, Decimal('0.88'), ['Łucja'], 17)]",
			"499500",
			"id,premium 1,10.50 2,10.49",
			"history 2",
		)
	})
	t.Run("JDBC", func(t *testing.T) {
		folder := t.TempDir()
		prints(
			t,
			exec.Command(
				"mvn",
				"--batch-mode",
				"dependency:copy",
				"-Dartifact=org.postgresql:postgresql:42.7.15",
				"-Dmdep.stripVersion",
				"-DoutputDirectory="+folder,
			),
			"BUILD SUCCESS",
		)
		prints(
			t,
			exec.Command("java", "-Duser.timezone=Asia/Tokyo", "-Dfile.encoding=UTF-8", "-cp", filepath.Join(folder, "postgresql.jar"), "QueryWithJDBC.java",
				"jdbc:postgresql://"+n.Running.PG+"/dossier?user=analyst&password="+n.Token),
			"dossier | history | claim_note TABLE null | policy TABLE All policies. | income VIEW null | "+
				"id int8 | holder text | premium numeric | starts date | seen "+
				"timestamptz | live bool | risk float8 | terms json | 8 2 |",
			"id | policy_id | id policy_pkey | policy_id policy id | claim_note policy_id | policy_pkey id |",
			"count 2024-01-31 17:00:00 2",
			strings.Repeat("10.50 2024-01-31 2024-01-31T08:00:00Z true Łucja numeric ", 7)+"499500",
		)
	})
}

func TestSQLViewsAndSearchOnHadoop(t *testing.T) {
	n := startWithPolicies(t, onHadoop(t))
	harness.Expect(t, n.Request("GET", "/v1/documents/policy?holder=%C5%82u&limit=1", ""), 200, `"doubled":21.00`, "!Łukasz", `"next"`)
	n.Load("policy.csv", "id,holder,premium,starts,seen,live,risk,terms\n1,Maja,1.00,,,,,\n")
	harness.Expect(t, n.Request("GET", "/v1/documents/policy?holder=%C5%82u", ""), 200, "Łukasz", "!Maja", "!Łucja")
	harness.Expect(t, n.Request("GET", "/v1/versions/policy/1?limit=1", ""), 200, "income.doubled", `"deliveries":["2"]`)
	harness.Expect(
		t,
		n.As("reader").Request("POST", "/v1/sql", `{"query": "select sum(doubled), (select count(*) from history.policy) from income"}`),
		200,
		"[22.98,3]",
	)
}
