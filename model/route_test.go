package model_test

import (
	"strings"
	"testing"
)

func TestFilesFindTheirTables(t *testing.T) {
	m := mustParse(t, `tables:
  policy: {key: [id], columns: {id: bigint, number: text, detail: json}}
  claim: {key: [id, part], files: "CL_*.csv", columns: {id: bigint, part: bigint, policy: bigint}}
`)
	for name, want := range map[string]string{
		"policy.csv": "policy", "POLICY.CSV": "policy", "in/policy_2026-01-31.csv.gz": "policy", "policy-1.parquet": "policy", "policy": "policy",
		"cl_march.csv": "claim", "CL_1.csv.gz": "claim", "claim.ndjson": "claim",
		"policy_notes.csv": "", "policy2.csv": "", "old_policy.csv": "",
	} {
		if mapping, err := m.Route("", "", name); (want == "") != (err != nil) || (err == nil && mapping.Table.Name != want) {
			t.Errorf("%s went to %v (%v), want %q", name, mapping.Table, err, want)
		}
	}
}

func TestASendersFilesFindItsTablesAndFillColumns(t *testing.T) {
	m := mustParse(t, `
tables:
  book:
    mode: replace
    replace_by: [carrier]
    key: [carrier, id]
    files: "BOOK_{sent_on}*.csv"
    columns: {carrier: text, id: bigint, sent_on: date}
  claim: {key: [id], columns: {id: bigint}}
senders:
  acme: {tables: [book], set: {carrier: ACME}}
  birch: {tables: {book: {files: "{sent_on}-all.txt"}, claim: }, set: {carrier: BIRCH}}
`)
	for _, c := range [][3]string{
		{"acme", "in/book_20260131_final.CSV.gz.pgp", "book 2026-01-31T00:00:00"},
		{"birch", "2026-01-31-all.txt", "book 2026-01-31T00:00:00"},
		{"birch", "claim.csv", "claim "},
		{"acme", "claim.csv", "may not feed"},
		{"acme", "2026-01-31-all.txt", "matches none of the tables of sender acme"},
	} {
		mapping, err := m.Route(c[0], "", c[1])
		var got string
		if err != nil {
			got = err.Error()
		} else {
			got = mapping.Table.Name + " " + mapping.Match(c[1])[mapping.Table.Column("sent_on")]
		}
		if !strings.Contains(got, c[2]) {
			t.Errorf("%s of %s gave %s", c[1], c[0], got)
		}
	}
}
