//go:build services

package upgrade

import (
	"errors"
	"fmt"
	"math/big"
	"net/http"
	"testing"
	"time"

	"dossier/tests/harness"
)

func TestTheReleasesViewsOfMoneyBecomeExact(t *testing.T) {
	released, err := BuildReleased("released")
	if errors.Is(err, ErrNoRelease) {
		t.Skip(err)
	}
	harness.Check(t, err)
	const instalments = `
tables:
  policy: {key: [id], columns: {id: bigint, premium: "decimal(12,2)", due: "decimal(12,2)"}}
views:
  monthly: {layer: reporting, materialize: true, key: [id], sql: "select id, round(premium / 12, 2) as due from policy"}
  hourly: {layer: reporting, materialize: true, every: 1h, sql: "select id, round(premium / 12, 2) as due from policy"}
  live: {layer: reporting, sql: "select id, round(premium / 12, 2) as due from policy"}
documents:
  policy: {table: policy, key: [id], columns: [id], nest: {monthly: {one: monthly, join: {id: id}, columns: [due]}}}
`
	p := harness.SpawnBinary(t, released)
	p.UseModel(instalments)
	load := func(from, to int64) {
		rows := "id,premium,due\n"
		for cents := from; cents < to; cents++ {
			rows += fmt.Sprintf("%d,%s,%s\n", cents, big.NewRat(cents, 100).FloatString(2), big.NewRat(cents, 1200).FloatString(2))
		}
		p.Load("policy.csv", rows)
	}
	load(40_000, 43_000)
	loaded := time.Now()
	harness.Expect(t, p.Request("POST", "/v1/views/hourly/refresh?wait=true", ""), http.StatusOK)
	const wrong = "select count(*), count_if(v.due::decimal(12,2) <> p.due), any_value(typeof(v.due)) " +
		"from (from monthly union all from hourly union all from live) v join policy p using (id)"
	p.AwaitRows(wrong, `9000,120,"DOUBLE"`)

	p.Terminate()
	p.Binary = harness.Build(t)
	p.Crash()
	p.AwaitRows(wrong, `9000,0,"DOUBLE"`)
	load(43_000, 43_100)
	p.UseModel(instalments)
	p.AwaitRows(wrong, `9300,0,"DECIMAL(23,2)"`)
	harness.Expect(t, p.Request("GET", "/v1/documents/policy/42000", ""), http.StatusOK, `"due":35.00`)
	p.Verified("policy")
	if got := p.RowsAsOf(loaded, wrong); got != `9000,0,"DECIMAL(23,2)"` {
		t.Errorf("as of a time before the upgrade, it gives %s", got)
	}
}
