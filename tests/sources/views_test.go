package sources

import (
	"fmt"
	"strings"
	"testing"
)

const totalsView = `
views: {totals: {layer: reporting, materialize: true, key: [policy], sql: "select policy, sum(amount::int) as total from pay group by 1"}}`

func TestEventsThatBreakAViewBecomeDeadLetters(t *testing.T) {
	t.Parallel()
	declared := hookSource(t) + "tables: {pay: {from: web, key: [id], columns: {id: bigint, policy: bigint, amount: text}}}" + totalsView
	s := start(t, declared)
	var events []string
	for id := range 40 {
		amount := "1"
		if id%13 == 5 {
			amount = "one"
		}
		events = append(events, fmt.Sprintf(`{"id": %d, "policy": %d, "amount": %q}`, id, id%2, amount))
	}
	// The last event mends the first bad one, which therefore never reaches the view.
	s.hook("pay", "a", "["+strings.Join(events, ",")+`, {"id": 5, "policy": 1, "amount": "1"}]`)
	const state = "select (select string_agg(total, '+' order by policy) from totals), " +
		"(select string_agg(event ->> 'id', '+' order by 1 * (event ->> 'id')::int) from system.dead_letters)"
	s.AwaitRows(state, `"19+19","18+31"`)
	has(t, s.Rows("select distinct reason from system.dead_letters"), "view totals", "sources replay", "!one")

	// Reading the events again for another cause leaves them out, and so does a replay that would break the view.
	declared = strings.Replace(declared, "amount: text", "amount: text, note: {type: text, optional: true}", 1)
	s.UseModel(declared)
	s.AwaitRows(state, `"19+19","18+31"`)
	s.UseModel(strings.Replace(declared, "amount::int", "coalesce(try_cast(amount as int), 100)", 1))
	s.steer("web", "replay")
	s.AwaitRows(state, `"119+119",null`)
}
