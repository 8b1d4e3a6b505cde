package main

import (
	"fmt"
	"path"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"dossier/model"
	"dossier/model/parse"
)

// The example has no union, so this adds one, and a document that shows it.
var unionModel = model.File{Name: "union.yaml", Text: `
tables:
  old_endorsement: {key: [endorsement_id], columns: {endorsement_id: bigint, policy_id: bigint, wording: text}}
views:
  all_wordings:
    layer: unified
    materialize: true
    key: [system, endorsement_id]
    sql: |
      select 'new' as system, endorsement_id, policy_id, wording from endorsement
      union all select 'old', endorsement_id, policy_id, wording from old_endorsement
documents:
  wordings: {table: all_wordings, key: [system, endorsement_id]}
`}

// viewTimes are those of a row that meets no view, one through the example's joins and sums, and one through a union.
type viewTimes struct{ plain, total, union time.Duration }

func (l *loaded) rowTo(table, header, format string) time.Duration {
	row := fmt.Sprintf(format, int(1e12)+l.requests, 1+l.random.IntN(l.policies/2))
	return timed(func() { l.send(table, header+"\n"+row) })
}

func (r *run) rowsThroughViews(policies int) viewTimes {
	// The example's roles would have to say who may see the union.
	files := slices.DeleteFunc(must(parse.ReadFiles(exampleModel)), func(f model.File) bool { return path.Base(f.Name) == "roles.yaml" })
	l := r.loadUnder(append(files, unionModel), policies)
	defer l.close()
	l.awaitIdle()
	unix.Sync()
	var plain, total, union []time.Duration
	for range 41 {
		plain = append(plain, l.rowTo("policy_event", "detail,policy_id,happened_at,kind", "%d,%d,2026-07-01T10:00:00Z,called"))
		total = append(total, l.rowTo("claim_payment", "claim_payment_id,claim_id,supplier_id,paid_on,amount", "%d,%d,1,2026-07-01,1.00"))
		union = append(union, l.rowTo("old_endorsement", "endorsement_id,policy_id,wording", "%d,%d,Changed"))
	}
	l.command("verify", "wordings", "policy")
	return viewTimes{median(plain), median(total), median(union)}
}

// views measures what materialised views add to a change, and that this does not grow with the book.
func (r *run) views() {
	// Two nodes take the same days in turn, so that both meet the same noise.
	without, with := r.load(r.policies), r.loadUnder(must(parse.ReadFiles(exampleModel)), r.policies)
	var daysWithout, daysWith []time.Duration
	for range daysWritten {
		without.awaitIdle()
		with.awaitIdle()
		daysWithout = append(daysWithout, without.day())
		without.awaitIdle()
		daysWith = append(daysWith, with.day())
	}
	without.close()
	with.close()
	r.times("A day with the example's views and search, over without", median(daysWith), median(daysWithout), atMost(1.5))

	small := r.rowsThroughViews(r.policies)
	r.times("One row through joins and sums, over one that meets no view", small.total, small.plain, atMost(3))
	r.times("One row through a union, over one that meets no view", small.union, small.plain, atMost(3))

	large := r.rowsThroughViews(10 * r.policies)
	r.times("That row through joins and sums, at ten times the size over before", large.total, small.total, atMost(1.5))
	r.times("That row through a union, at ten times the size over before", large.union, small.union, atMost(1.5))
}
