package parse_test

import (
	"regexp"
	"testing"

	"dossier/model"
	"dossier/model/parse"
)

const tables = "tables: {policy: {key: [id], columns: {id: bigint}}}"

func TestMistakesAreNamedWithFileAndLine(t *testing.T) {
	table := func(body string) string { return "tables:\n  t: " + body }
	from := func(body string) string {
		return table(body) + "\nsources: {pas: {postgres: {url_env: URL}}, bus: {kafka: {brokers: [b]}}}"
	}
	for _, c := range [][2]string{
		{"sources: {s: {postgres: {url: 'postgres://u:p@h'}}}", `b.yaml:1: a model holds no secrets; [^@]*$`},
		{"sources: {s: {postgres: {url_env: 'postgres://u:p@h'}}}", `b.yaml:1.*not its value$`},
		{"sources: {s: {}}", `b.yaml:1.*needs one of postgres`},
		{"sources: {s: {kafka: {brokers: [b], user: u}}}", `b.yaml:1.*go together`},
		{from("{from: {source: pas, every: 2d}}"), `b.yaml:2.*from 1s to 1d`},
		{from("{from: {source: pas, cron: '0 0 30 2 *'}}"), `b.yaml:2.*never comes`},
		{from("{from: {source: pas, cron: 'TZ=x'}}"), `b.yaml:2.*five fields`},
		{"tabels: {}", `b.yaml:1.*did you mean "tables"`},
		{table("{key: [a], colums: {a: text}}"), `b.yaml:2.*did you mean "columns"`},
		{table("{key: [a], columns: {a: decimal(12,2)}}"), `b.yaml:2.*quot`},
		{table("{key: [a], columns: {a: varchar}}"), `b.yaml:2.*unknown type`},
		{table(`{key: [a], columns: {a: "decimal(39,2)"}}`), `b.yaml:2.*38 digits`},
		{"tables: &loop\n  t: *loop", `b.yaml.*alias`},
		{table("{bad_rows: quarantine, max_bad_rows: 101%}"), `b.yaml:2.*a share such as`},
		{table("{columns: {a: {type: text, from: 0}}}"), `b.yaml:2.*count from 1`},
	} {
		_, err := parse.Model([]model.File{{Name: "a.yaml", Text: tables}, {Name: "b.yaml", Text: c[0]}}, nil)
		if err == nil || !regexp.MustCompile(c[1]).MatchString(err.Error()) {
			t.Errorf("%s\ngave %v\nwant %s", c[0], err, c[1])
		}
	}
}
