package analysis

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"dossier/model"
	"dossier/node"
	"dossier/tests/harness"
)

func (s site) gave(at time.Time, query, want string) {
	s.t.Helper()
	if got := s.RowsAsOf(at, query); got != want {
		s.t.Errorf("%s\n got %s\nwant %s", query, got, want)
	}
}

func (s site) queryAsOf(at, text string) harness.Response {
	return s.Request("POST", "/v1/sql?as_of="+url.QueryEscape(at), fmt.Sprintf(`{"query": %q}`, text))
}

func (s site) revert(id uint64) {
	s.t.Helper()
	expect(s.t, s.Request("POST", fmt.Sprintf("/v1/deliveries/%d/revert?wait=true", id), ""), http.StatusOK, "reverted")
}

func TestMonthEndFiguresAreTheSameAYearLater(t *testing.T) {
	s := start(t)
	const more = `---
tables: {cover: {mode: replace, key: [id], columns: {id: bigint, premium: "decimal(8,2)"}}}
views:
  monthly: {layer: reporting, materialize: true, sql: "select sum(round(premium / 12, 2)) as due from cover"}
  dated: {layer: reporting, sql: "select current_date as day, current_timestamp as instant, localtimestamp as wall, age(date '2000-01-01') as age"}`
	empty := time.Now()
	s.UseModel(openBook + more)
	s.Load("cover.csv", "id,premium\n1,400.02\n2,120.00\n")
	mistake := s.Load("payment_2.csv", "policy,amount,payee\n1,100.00,nobody\n")
	monthEnd := time.Now()
	const figures = "select (from monthly), (select paid from totals where policy = 1), (select count(*) from history.payment), (select count(*) from cover)"
	const want = "43.34,110.75,4,2"
	s.gave(monthEnd, figures, want)
	clock := s.RowsAsOf(monthEnd, "from dated")
	harness.Has(t, clock, monthEnd.UTC().Format(`"2006-01-02","2006-01-02T15:04:05`))

	conn, err := s.connect("")
	harness.Check(t, err)
	harness.Check(t, conn.PgConn().Exec(harness.Context(t), "set dossier.as_of = '"+monthEnd.Format(time.RFC3339Nano)+"'").Close())
	harness.Has(t, over(t, conn, "select (now() = instant)::text from dated"), "true")
	expect(t, s.Request("POST", "/v1/sql?asof=2026-01-01T00:00:00Z", `{"query": "from cover"}`), http.StatusBadRequest, "as_of")

	s.revert(mistake.ID)
	s.Load("cover.csv", "id,premium\n2,240.00\n3,12.00\n4,12.00\n")
	s.gave(monthEnd, figures, want)
	// A new type has the table derived again, which leaves the reverted rows out of its history.
	s.UseModel(strings.Replace(openBook, `amount: "decimal(8,2)"`, `amount: "decimal(9,2)"`, 1) + more)
	s.Config.Clock = func() time.Time { return time.Now().AddDate(1, 0, 0) }
	s.Restart()
	_, err = s.TrustClock(harness.Context(t))
	harness.Check(t, err)
	s.Load("payment_3.csv", "policy,amount,payee\n1,1.00,later\n")
	for _, caller := range []site{s, s.as(model.Reader)} {
		caller.gave(monthEnd, figures, want)
		caller.gave(monthEnd, "from dated", clock)
		caller.gave(empty, figures, "null,10.75,3,0")
		caller.gave(time.Time{}, figures, "22.00,11.75,4,3")
	}
}

func TestAnEarlierTimeIsSeenByTodaysRules(t *testing.T) {
	s := start(t)
	before := time.Now()
	s.Load("policy.csv", "id,number,carrier,holder,note\n1,P-1,BIRCH,1,moved\n2,FOREIGN-2,ACME,2,gained\n", "party.csv", "id,surname,town\n1,Other,Hull\n")
	acme := s.as("acme")
	acme.gave(before, "select id, note from policy order by 1", `1,"own" 3,"own"`)
	acme.gave(before, "from people order by 1", `1,null,"Leeds" 3,null,"Łódź"`)
	acme.gave(before, "select (from causes), (select sum(paid) from totals), (select sum(amount) from history.payment)", `"fire",10.75,10.75`)
	acme.gave(time.Time{}, "select sum(paid) from totals", "7.00")
	finance, at := s.as("finance"), before.Format(time.RFC3339Nano)
	finance.gave(before, "select sum(paid) from totals", "17.75")
	expect(t, finance.queryAsOf(at, "from payment"), http.StatusUnprocessableEntity, "role finance may read")
	expect(t, acme.queryAsOf(at, "from silvas"), http.StatusForbidden, "by PII")

	s.gave(before, "select surname from party where id = 1", `"Silva SECRET"`)
	s.gives("select object, detail like '%-- as of 2%' from system.audit where action = 'sql' and object = 'party'", `["party",true]`)
	s.UseModel(strings.Replace(book, "town: text", "town: {type: text, pii: true}", 1))
	acme.gave(before, "select count(*), count(town) from party", "2,0")
}

func TestATimeThatCannotBeAnsweredIsRefused(t *testing.T) {
	s := start(t)
	now := time.Now().Format(time.RFC3339Nano)
	expect(t, s.queryAsOf(time.Now().Add(time.Hour).Format(time.RFC3339), "from policy"), http.StatusUnprocessableEntity, "has not come yet")
	expect(t, s.queryAsOf("2026-01-31", "from policy"), http.StatusBadRequest, "with an offset")
	expect(t, s.queryAsOf(now, "from system.deliveries"), http.StatusUnprocessableEntity, "filter by its own times")
	expect(t, s.Request("POST", "/v1/sql?as_of="+url.QueryEscape(now), `{"query": "select 1", "as_of": "`+now+`"}`), http.StatusBadRequest, "not in both")
}

func TestAReplayOfManyFilesServesTheNextQueryToo(t *testing.T) {
	s := start(t, func(c *node.Config) { c.Sizes.FileBytes = 16 << 10 })
	var rows strings.Builder
	for id := 10; id < 3010; id++ {
		fmt.Fprintf(&rows, "%d,1,ACME,cause %[1]d\n", id)
	}
	s.Load("claim.csv", "id,policy,carrier,cause\n"+rows.String())
	before := time.Now()
	s.Load("claim.csv", "id,policy,carrier,cause\n5000,1,ACME,later\n")
	for _, caller := range []site{s, s, s.as(model.Reader)} {
		caller.gave(before, "select count(*), max(id) from claim", "3003,3009")
	}
}
