package analysis

import (
	"fmt"
	"math/big"
	"net/http"
	"strings"
	"testing"

	"dossier/catalog"
	"dossier/client"
	"dossier/model"
	"dossier/tests/harness"
)

func TestNoInstalmentIsAPennyOff(t *testing.T) {
	s := start(t)
	s.UseModel(openBook + `---
tables:
  cover:
    key: [id]
    columns: {id: bigint, band: bigint, premium: "decimal(12,2)", due: "decimal(12,2)"}
    checks: [{name: instalment, sql: "select * from cover where round(premium / 12, 2) <> due"}]
views:
  twelfth: {layer: source, sql: "select id, premium / 12 as part from cover"}
  monthly: {layer: reporting, materialize: true, key: [id], sql: "select id, round(part, 2) as due from twelfth"}
  means: {layer: reporting, materialize: true, key: [band], sql: "select band, round(avg(premium), 2) as mean from cover group by band"}
documents:
  cover: {table: cover, key: [id], nest: {monthly: {one: monthly, join: {id: id}, columns: [due]}}}`)
	// Each band has two premiums that are a penny apart, so its mean ends in a half.
	load := func(from, to int64) {
		rows := "id,band,premium,due\n"
		for cents := from; cents < to; cents++ {
			rows += fmt.Sprintf("%d,%d,%s,%s\n", cents, cents/2, big.NewRat(cents, 100).FloatString(2), big.NewRat(cents, 1200).FloatString(2))
		}
		s.Load("cover.csv", rows)
	}
	load(40_000, 42_901)
	load(42_901, 43_000)
	for _, caller := range []site{s, s.as(model.Reader)} {
		caller.gives("select count(*), count_if(round(premium / $1, 2) = due), count_if(round(premium::double / 12, 2) <> due) > 0 from cover",
			"[3000,3000,true]", `"12"`)
		caller.gives("select count(*) from monthly join cover using (id, due)", "[3000]")
		caller.gives("select count(*) from means where mean * 100 = band * 2 + 1", "[1500]")
	}
	s.gives("select bool_and(is_incremental) from system.views where name in ('monthly', 'means')", "[true]")
	expect(t, s.get("documents/cover/40002"), http.StatusOK, `"monthly":{"due":33.34}`)
	expect(t, s.query("select premium / 12 from cover where id = 40002"), http.StatusOK, `"name":"(premium / 12)","type":"decimal(32,12)"`, "33.335000000000")
	checks := s.Request("POST", "/v1/checks?wait=true", "")
	if !strings.Contains(checks.Body, `"status":"passed"`) {
		t.Errorf("the check gives %s", checks.Body)
	}
	job, err := s.Run(harness.Context(t), client.NewJob{Kind: catalog.VerifyViewJob, View: "means"})
	if err != nil || job.Tally.Rows != 1500 || job.Tally.Different > 0 {
		t.Errorf("%+v, %v", job, err)
	}
}
