package model_test

import (
	"regexp"
	"strings"
	"testing"

	"dossier/model"
	"dossier/model/parse"
	"dossier/model/diff"
)

func parseTexts(texts ...string) (*model.Model, error) {
	var files []model.File
	for i, text := range texts {
		files = append(files, model.File{Name: string(rune('a'+i)) + ".yaml", Text: text})
	}
	return parse.Model(files, nil)
}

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
	for text, want := range map[string]string{
		"sources: {s: {postgres: {url: 'postgres://u:p@h'}}}":     `b.yaml:1: a model holds no secrets; [^@]*$`,
		"sources: {s: {postgres: {url_env: 'postgres://u:p@h'}}}": `b.yaml:1.*not its value$`,
		"sources: {s: {}}": `b.yaml:1.*needs one of postgres`,
		"sources: {s: {kafka: {brokers: [b], user: u}}}":             `b.yaml:1.*go together`,
		from("{from: pass}"):                                         `b.yaml:2.*did you mean "pas"`,
		from("{from: {source: pas, topic: x}}"):                      `b.yaml:2.*postgres source has no .topic`,
		from("{from: {source: pas, every: 2d}}"):                     `b.yaml:2.*from 1s to 1d`,
		from("{from: {source: pas, cron: '0 0 30 2 *'}}"):            `b.yaml:2.*never comes`,
		from("{from: {source: pas, cron: 'TZ=x'}}"):                  `b.yaml:2.*five fields`,
		from("{from: {source: pas, cursor: a}, columns: {a: date}}"): `b.yaml:2.*cursor needs a .key`,
		"sources: {s: {mongodb: {url_env: U, database: d}}}\n" + table("{from: s, key: [a], columns: {a: text}}"): `b.yaml:3.*only by its _id`,
		from("{from: pas, mode: replace}"):                                      `b.yaml:2.*remove .mode`,
		from("{from: bus, columns: {state: json, a: {type: text, pii: true}}}"): `b.yaml:2.*is PII if any column is`,
		"tabels: {}":                                                `b.yaml:1.*did you mean "tables"`,
		table("{key: [a], colums: {a: text}}"):                      `b.yaml:2.*did you mean "columns"`,
		table("{key: [a], columns: {a: decimal(12,2)}}"):            `b.yaml:2.*quot`,
		table("{key: [a], columns: {a: varchar}}"):                  `b.yaml:2.*unknown type`,
		table(`{key: [a], columns: {a: "decimal(39,2)"}}`):          `b.yaml:2.*38 digits`,
		table("{columns: {a: text}}"):                               `b.yaml:2.*needs a key`,
		table("{key: [b], columns: {a: text}}"):                     `b.yaml:2.*no column "b"`,
		table("{key: [a], columns: {a: text, A: text}}"):            `b.yaml:2.*already declared`,
		table("{key: [a], deleted: a, columns: {a: text}}"):         `b.yaml:2.*must be boolean`,
		table("{key: [a], columns: {a: json}}"):                     `b.yaml:2.*cannot be compared`,
		table("{key: [a], columns: {a: text, _line: text}}"):        `b.yaml:2.*uses the column name`,
		table("{key: [a], format: {dates: x}, columns: {a: text}}"): `b.yaml:2.*dd/mm/yyyy`,
		"tables:\n  Policy: {key: [a], columns: {a: text}}":         `b.yaml:2.*already declared at a.yaml:2`,
		"tables: &loop\n  t: *loop":                                 `b.yaml.*alias`,
		nest("{many: claims, join: {id: policy}}"):                  `b.yaml:6.*did you mean "claim"`,
		nest("{many: claim, join: {number: policy}}"):               `b.yaml:6.*same type`,
		nest("{one: claim, join: {id: id}}"):                        `b.yaml:6.*part is missing`,
		nest("{many: claim}"):                                       `b.yaml:6.*needs .join`,
		nest("{many: claim, join: {id: policy}, order: [x desc]}"):  `b.yaml:6.*no column "x"`,
	} {
		if _, err := parseTexts(tables, text); err == nil || !regexp.MustCompile(want).MatchString(err.Error()) {
			t.Errorf("%s\ngave %v\nwant %s", text, err, want)
		}
	}
}

func TestFilesFindTheirTables(t *testing.T) {
	m, err := parseTexts(tables)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"policy.csv": "policy", "POLICY.CSV": "policy", "in/policy_2026-01-31.csv.gz": "policy", "policy-1.parquet": "policy", "policy": "policy",
		"cl_march.csv": "claim", "CL_1.csv.gz": "claim", "claim.ndjson": "claim",
		"policy_notes.csv": "", "policy2.csv": "", "old_policy.csv": "",
	} {
		if feed, err := m.Route("", "", name); (want == "") != (err != nil) || (err == nil && feed.Table.Name != want) {
			t.Errorf("%s went to %v (%v), want %q", name, feed.Table, err, want)
		}
	}
}

func TestOnlyWhatAChangeNeedsIsRedone(t *testing.T) {
	const base = tables + "documents:\n  d: {table: policy, key: [number]}\n"
	for _, c := range []struct {
		from, to        string
		derive, rebuild int
	}{
		{"number: text", "number: {type: text, pii: true}", 0, 0},
		{"CL_*", "CLAIMS_*", 0, 0},
		{"key: [number]", "key: [id]", 0, 1},
		{"number: text", "number: bigint", 1, 1},
		{"key: [id, part]", "key: [id]", 1, 0},
	} {
		before, _ := parseTexts(base)
		after, err := parseTexts(strings.Replace(base, c.from, c.to, 1))
		if err != nil {
			t.Fatal(err)
		}
		after.Identify([]*model.Model{before}, nil)
		if diff := diff.Compare(before, after); len(diff.Changes) == 0 || len(diff.Derive) != c.derive || len(diff.Rebuild) != c.rebuild {
			t.Errorf("%s: %+v", c.to, diff)
		}
	}
}
