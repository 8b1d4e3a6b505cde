package model_test

import (
	"strings"
	"testing"
)

const shared = `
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
`

func TestTheCheckKeepsSendersApartAndLayoutsWhole(t *testing.T) {
	for _, c := range [][3]string{
		{"    replace_by: [carrier]\n", "", "add `replace_by: [COLUMN]`"},
		{"carrier: BIRCH", "carrier: ACME", "a value of its own"},
		{"carrier: ACME", "carrier: ACME, region: N", "sets region, which none of its tables has"},
		{"tables: [book]", "tables: [books]", `no table "books"`},
		{"acme: {", "acme: {ssh_keys: [not a key], ", "one line of a .pub file"},
		{"acme: {", "acme: {pgp_keys: [not a key], ", "gpg --export"},
		{"acme: {", "../acme: {", "use up to 64 letters"},
		{"acme: {", "acme: {format: {preprocess: /bin/sh}, ", "no path or arguments"},
		{"acme: {", "acme: {format: {fields: {other: 1-4}}, ", "no place for id"},
		{"acme: {", "acme: {format: {fields: {id: {at: 1-4, packed: true}}}, ", "record_length"},
		{"acme: {", "acme: {format: {trailer_record: {starts: T, totals: {carrier: 2}}}, ", "needs a bigint or decimal"},
		{"BOOK_{sent_on}", "BOOK_{day}", "{day} names no column"},
		{"mode: replace", "mode: replace\n    bad_rows: quarantine", "would lose the stored row"},
	} {
		if _, err := parseTexts(strings.Replace(shared, c[0], c[1], 1)); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %s: %v", c[1], err)
		}
	}
}

func TestASendersFilesFindItsTablesAndFillColumns(t *testing.T) {
	m, err := parseTexts(shared)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range [][3]string{
		{"acme", "in/book_20260131_final.CSV.gz.pgp", "book 2026-01-31T00:00:00"},
		{"birch", "2026-01-31-all.txt", "book 2026-01-31T00:00:00"},
		{"birch", "claim.csv", "claim "},
		{"acme", "claim.csv", "may not feed"},
		{"acme", "2026-01-31-all.txt", "matches none of the tables of sender acme"},
	} {
		feed, err := m.Route(c[0], "", c[1])
		var got string
		if err != nil {
			got = err.Error()
		} else {
			got = feed.Table.Name + " " + feed.Match(c[1])[feed.Table.Column("sent_on")]
		}
		if !strings.Contains(got, c[2]) {
			t.Errorf("%s of %s gave %s", c[1], c[0], got)
		}
	}
}
