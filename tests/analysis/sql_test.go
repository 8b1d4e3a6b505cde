package analysis

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"dossier/client"
	"dossier/model"
	"dossier/node"
	"dossier/tests/harness"
)

func TestSQLReadsCurrentTablesHistoryAndTheSystems(t *testing.T) {
	s := start(t)
	s.Load("policy.csv", "id,number,carrier,holder,note,gone\n1,P-1,ACME,1,changed,\n3,P-3,ACME,3,,true\n")
	undone := s.Load("policy_2.csv", "id,number,carrier,holder,note\n4,P-4,ACME,1,mistake\n")
	expect(t, s.Request("POST", fmt.Sprintf("/v1/deliveries/%d/revert?wait=true", undone.ID), ""), 200)
	s.Load("policy_3.csv", "id,number,carrier,holder,note\n2,FOREIGN-2,BIRCH,2,again\n")
	for _, caller := range []site{s, s.as(model.Reader)} {
		caller.gives("select id, note from Policy order by id desc; -- done", `[2,"again"] [1,"changed"]`)
		caller.gives("select _delivery, _line, note from history.policy where id in (1, 4) order by all", `[1,2,"own"] [2,2,"changed"]`)
		caller.gives("select sum(amount), count(*) from dossier.public.payment where amount > $1 and payee = $2", `[10.50,1]`, `0.3`, `"garage"`)
		caller.gives(
			"select count(*), $3 * 2 from payment where amount > $1 and amount > $2 and payee = any($4)",
			`[1,2.250]`,
			`10.495`,
			`"10.495"`,
			`1.125`,
			`["garage"]`,
		)
		caller.gives("select $1 as text", `["'); drop table policy; --"]`, `"'); drop table policy; --"`)
		caller.gives(`select $1, 'system.a', "my system".x from (select 1 x) "my system"`, `["\"system\".b","system.a",1]`, `"\"system\".b"`)
		caller.gives("select * from totals order by 1", `[1,10.75,"garage"] [2,7.00,"FOREIGN"]`)
	}
	s.gives("select _extra ->> 'undeclared' from history.policy where _line = 2 and _delivery = 1", `["SECRET"]`)
	s.gives("select status, count(*), sum(new) from system.deliveries group by 1 order by 1", `["reverted",1,1] ["served",3,13]`)
	s.gives("select count(*) > 0 from system.jobs where kind = 'dedupe' and status = 'done'", `[true]`)
	s.gives("select rows, is_current from system.views where name = 'totals'", `[2,true]`)
	s.gives(
		`select '', null, e'a"\nb,', .5::decimal(2,2), 'nan'::double, 1e30, 170141183460469231731687303715884105727, date '2024-01-31', timestamptz `+
			`'2024-01-31 10:00:00.5+02', [1, 2], {'a': 'b'}`,
		`["",null,"a\"\nb,",0.50,"NaN",1e+30,"170141183460469231731687303715884105727","2024-01-31","2024-01-31T08:00:00.500000Z",[1,2],{"a":"b"}]`,
	)
	s.gives("select null", `[null]`)
	expect(t, s.query("select * from polcy"), 422, `did you mean \"policy\"`)
	expect(t, s.query("select nothing from policy"), 422, "nothing", "!COPY", "!DESCRIBE")
	expect(t, s.as(model.Loader).query("select 1"), 403)
	expect(t, s.as(model.Reader).query("from system.deliveries"), 422, "role reader may read")
}

func TestAQueryIsOneSelectAndReachesNothingElse(t *testing.T) {
	s := start(t)
	for _, text := range []string{
		"", "select 1; select 2", "set memory_limit = '1TB'", "create table t as select 1", "copy policy to 'files/out.csv'",
		"attach ':memory:' as other", "install httpfs", "pragma version",
		"with gone as (delete from policy returning *) from gone", "select 1) to 'files/out.csv' (format csv) --", "explain analyze select 1",
		"from read_text('" + s.Running.TokenFile + "')", "from '" + s.Running.TokenFile + "'", "from glob('files/*')", "from query('select 1')",
		"from duckdb_settings()", "from duckdb_views",
		"from enable_logging()", "select json_serialize_plan('select 1')", "describe from read_csv('../node.json')",
		"with a as (from b), b as (select 1) from a", "select 'a\x00'",
		"select " + strings.Repeat("(", 100_000) + "1" + strings.Repeat(")", 100_000), "select '" + strings.Repeat("a", 1<<20) + "'",
	} {
		if r := s.query(text); r.StatusCode != http.StatusUnprocessableEntity || strings.Contains(r.Body, s.Token) {
			t.Errorf("%.80s: %d %.200s", text, r.StatusCode, r.Body)
		}
	}
	s.gives("select current_setting('memory_limit'), current_setting('TimeZone'), current_user, current_database()", `[null,"UTC","admin","dossier"]`)
}

const endless = "select count(*) from range(1000000000000) a(n) where hash(n) = 0"

func TestAQueryKeepsToItsMemoryAndTime(t *testing.T) {
	s := start(t, func(c *node.Config) { c.SQLMemory, c.SQLQueries = 128<<20, 1 })
	expect(t, s.query("select list(n::text || repeat('x', 1000)) from range(10000000) a(n)"), 422, "--sql-memory")
	expect(t, s.query("select length(repeat('x', 2000000000 + (random() > 2)::int))"), 422, "--sql-memory")

	// The only turn is free again once its client has gone.
	ctx, hangUp := context.WithCancel(t.Context())
	rows := 0
	_ = s.SQL(ctx, client.Query{Query: "from range(1000000000000)"}, func([]client.ResultColumn) {}, func([]json.RawMessage) {
		rows++
		if rows == 100_000 {
			hangUp()
		}
	})
	ctx, hangUp = context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer hangUp()
	refused(t, s.SQL(ctx, client.Query{Query: endless}, nil, nil), "deadline")
	s.gives("select count(*) from policy", "[3]")

	err := s.SQL(
		harness.Context(t),
		client.Query{Query: "select if(n < 5000000, n, error('late')) from range(5000001) a(n)"},
		func([]client.ResultColumn) {},
		func([]json.RawMessage) {},
	)
	refused(t, err, "late")

	s.Config.SQLTimeout = time.Second
	s.Restart()
	expect(t, s.query(endless), 422, "--sql-timeout")
	expect(t, s.get("documents/policy/P-1"), 200)
}
