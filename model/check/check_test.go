package check_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"dossier/model"
	"dossier/model/parse"
)

const tables = `tables:
  policy: {key: [id], columns: {id: bigint, number: text, detail: json}}
  claim: {key: [id, part], files: "CL_*.csv", columns: {id: bigint, part: bigint, policy: bigint}}
`

func TestMistakesAreNamedWithFileAndLine(t *testing.T) {
	table := func(body string) string { return "tables:\n  t: " + body }
	nest := func(part string) string {
		return "documents:\n  d:\n    table: policy\n    key: [number]\n    nest:\n      c: " + part
	}
	from := func(body string) string {
		return table(body) + "\nsources: {pas: {postgres: {url_env: URL}}, bus: {kafka: {brokers: [b]}}}"
	}
	for _, c := range [][2]string{
		{from("{from: pass}"), `b.yaml:2.*did you mean "pas"`},
		{from("{from: {source: pas, topic: x}}"), `b.yaml:2.*postgres source has no .topic`},
		{from("{from: {source: pas, cursor: a}, columns: {a: date}}"), `b.yaml:2.*cursor needs a .key`},
		{"sources: {s: {mongodb: {url_env: U, database: d}}}\n" + table("{from: s, key: [a], columns: {a: text}}"), `b.yaml:3.*only by its _id`},
		{"sources: {s: {spark: {}}}\n" + table("{from: s}"), `b.yaml:3.*Spark knows no table's key`},
		{"sources: {s: {spark: {}}}\n" + table("{from: {source: s, table: a, query: b}, columns: {a: text}}"), `b.yaml:3.*both .table. and .query.`},
		{"sources: {s: {spark: {user: u}}}", `b.yaml:1.*give its JDBC URL`},
		{from("{from: {source: pas, query: x}}"), `b.yaml:2.*postgres source has no .query`},
		{from("{from: pas, mode: replace}"), `b.yaml:2.*remove .mode`},
		{from("{from: bus, columns: {state: json, a: {type: text, pii: true}}}"), `b.yaml:2.*is PII if any column is`},
		{table("{columns: {a: text}}"), `b.yaml:2.*needs a key`},
		{table("{key: [b], columns: {a: text}}"), `b.yaml:2.*no column "b"`},
		{table("{key: [a], columns: {a: text, A: text}}"), `b.yaml:2.*already declared`},
		{table("{key: [a], deleted: a, columns: {a: text}}"), `b.yaml:2.*must be boolean`},
		{table("{key: [a], columns: {a: json}}"), `b.yaml:2.*cannot be compared`},
		{table("{key: [a], columns: {a: text, _line: text}}"), `b.yaml:2.*uses the column name`},
		{table("{key: [a], format: {dates: x}, columns: {a: text}}"), `b.yaml:2.*dd/mm/yyyy`},
		{"tables:\n  Policy: {key: [a], columns: {a: text}}", `b.yaml:2.*already declared at a.yaml:2`},
		{nest("{many: claims, join: {id: policy}}"), `b.yaml:6.*did you mean "claim"`},
		{nest("{many: claim, join: {number: policy}}"), `b.yaml:6.*same type`},
		{nest("{one: claim, join: {id: id}}"), `b.yaml:6.*part is missing`},
		{nest("{many: claim}"), `b.yaml:6.*needs .join`},
		{nest("{many: claim, join: {id: policy}, order: [x desc]}"), `b.yaml:6.*no column "x"`},
		{"sources: {s: {mongodb: {url_env: U, database: d}}}\n" + table("{from: s, key: []}"), `b.yaml:3.*only by its _id`},
	} {
		_, err := parse.Model([]model.File{{Name: "a.yaml", Text: tables}, {Name: "b.yaml", Text: c[0]}}, nil)
		if err == nil || !regexp.MustCompile(c[1]).MatchString(err.Error()) {
			t.Errorf("%s\ngave %v\nwant %s", c[0], err, c[1])
		}
	}
}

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
		_, err := parse.Model([]model.File{{Name: "a.yaml", Text: strings.Replace(shared, c[0], c[1], 1)}}, nil)
		if err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %s: %v", c[1], err)
		}
	}
}

func TestPartsAndValidityAreChecked(t *testing.T) {
	for settings, want := range map[[2]string]string{
		{"", "where: {day: null, n: {above: 1}}, limit: 2"}: "",
		{"", "where: {state: open}"}:                        `no column "state"`,
		{"", "where: {day: 01/02/2026}"}:                    "write it as documents show it",
		{"", "where: {n: {above: 10, below: 9}}"}:           "swap them",
		{"", "where: {n: 1, N: 2}"}:                         "already",
		{"", "limit: 0"}:                                    "from 1",
		{"valid: {from: n},", "order: [n]"}:                 "give a date or a timestamp",
		{"valid: {before: day, through: day},", "limit: 1"}: "if the last day counts",
		{"valid: {from: day},", "columns: [n]"}:             "must show day",
	} {
		_, err := parse.Model([]model.File{{Text: fmt.Sprintf(`
tables: {t: {key: [n], %s columns: {n: bigint, day: date}}}
documents: {d: {table: t, key: [n], nest: {part: {many: t, join: {n: n}, %s}}}}`, settings[0], settings[1])}}, nil)
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gave %v", settings, err)
		}
	}
}

func TestPIIMarksFollowFieldsThatOverlap(t *testing.T) {
	for _, c := range []struct {
		settings, secret, other string
		isMarked                bool
	}{
		{"format: {fields: {id: 1-2, a: 3-22, b: 8-22}}", "a", "b", true},
		{"format: {fields: {id: 1-2, a: 3-7, b: 8-22}}", "a", "b", false},
		{"each: policies", "holder.name", "holder", true},
		{"each: policies", "holder", "holder.name", true},
		{"each: policies", "holder.name", "holder.names", false},
		{"repeat: 2", `"Driver{n}"`, "Driver2", true},
	} {
		text := fmt.Sprintf("tables: {t: {mode: append, %s, columns: {id: text, secret: {type: text, pii: true, from: %s}, other: {type: text, from: %s}}}}",
			c.settings, c.secret, c.other)
		m, err := parse.Model([]model.File{{Name: "a.yaml", Text: text}}, nil)
		if err != nil || m.Tables[0].Column("other").PII != c.isMarked {
			t.Errorf("%s: %v", text, err)
		}
	}
}
