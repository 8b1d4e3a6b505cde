package harness

import (
	"encoding/json"
	"strings"
	"time"

	"dossier/client"
)

// Rows gives a query's rows, with commas between the values as JSON has them, and spaces between the rows.
func (n *Node) Rows(query string) string {
	n.t.Helper()
	return n.RowsAsOf(time.Time{}, query)
}

// RowsAsOf is Rows on the tables of that time.
func (n *Node) RowsAsOf(at time.Time, query string) string {
	n.t.Helper()
	var rows []string
	Check(n.t, n.SQL(Context(n.t), client.Query{Query: query, AsOf: at}, func([]client.ResultColumn) {}, func(values []json.RawMessage) {
		var texts []string
		for _, value := range values {
			texts = append(texts, string(value))
		}
		rows = append(rows, strings.Join(texts, ","))
	}))
	return strings.Join(rows, " ")
}

// AwaitRows waits until a query gives the rows.
func (n *Node) AwaitRows(query, want string) {
	n.t.Helper()
	for deadline := time.Now().Add(Patience); ; time.Sleep(50 * time.Millisecond) {
		if got := n.Rows(query); got == want {
			return
		} else if time.Now().After(deadline) {
			same := 0
			for same < min(len(got), len(want)) && got[same] == want[same] {
				same++
			}
			same = max(0, same-200)
			health, _ := n.Health(Context(n.t))
			n.t.Fatalf("%s\n got …%.900s\nwant …%.900s\n%v", query, got[same:], want[same:], health.Attention)
		}
	}
}
