package property

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"dossier/client"
	"dossier/tests/harness"
	"dossier/tests/oracle"
)

// moment is a time at which all deliveries had settled, and what had become of each.
type moment struct {
	at     time.Time
	ledger *oracle.Ledger
}

// checkPast holds every table and history, as of each moment, against the oracle. By now the deliveries of those moments
// may have been reverted, archived or read again under another model, and the node has been restarted or restored.
func (g *game) checkPast() {
	for i, then := range g.moments {
		var parts, want []string
		add := func(relation string, t *oracle.Table, rows []oracle.Row) {
			var columns []string
			for _, c := range t.Columns {
				columns = append(columns, fmt.Sprintf("coalesce(%q::text, '')", c.Name))
			}
			parts = append(parts, fmt.Sprintf("select ['%s', %s] from %[1]s", relation, strings.Join(columns, ", ")))
			for _, row := range rows {
				values := []string{relation}
				for _, c := range t.Columns {
					values = append(values, row[c.Name])
				}
				want = append(want, fmt.Sprintf("%q", values))
			}
		}
		for _, t := range g.ledger.Model.Declared() {
			add(t.Called(), t, then.ledger.Current(t.Name))
			add("history."+t.Called(), t, then.ledger.Received(t.Name))
		}
		var got []string
		query := client.Query{Query: strings.Join(parts, " union all "), AsOf: then.at}
		harness.Check(g.t, g.node.SQL(harness.Context(g.t), query, func([]client.ResultColumn) {}, func(row []json.RawMessage) {
			var values []string
			harness.Check(g.t, json.Unmarshal(row[0], &values))
			got = append(got, fmt.Sprintf("%q", values))
		}))
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) {
			g.t.Fatalf("as of check %d, the tables differ from the oracle:\n got %s\nwant %s", i+1, strings.Join(got, "\n     "), strings.Join(want, "\n     "))
		}
	}
}
