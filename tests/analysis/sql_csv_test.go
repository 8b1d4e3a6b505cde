package analysis

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"dossier/client"
	"dossier/tests/harness"
)

func TestCSVAndJSONSpellValuesAsDocumentsDo(t *testing.T) {
	s := start(t)
	for _, c := range []struct{ value, csv, json string }{
		{"-12", "-12", "-12"},
		{"(2 ** 70)::hugeint", "1180591620717411303424", `"1180591620717411303424"`},
		{"-0.5::decimal(9,2)", "-0.50", "-0.50"},
		{"-0.5::decimal(2,2)", "-0.50", "-0.50"},
		{"7::decimal(38,0)", "7", "7"},
		{"1e20::double", "100000000000000000000", "100000000000000000000"},
		{"'nan'::double", "NaN", `"NaN"`},
		{"true", "true", "true"},
		{"date '0099-01-31'", "0099-01-31", `"0099-01-31"`},
		{"date 'infinity'", "infinity", `"infinity"`},
		{"timestamp '2026-01-31 10:00:00.5'", "2026-01-31T10:00:00.500000", `"2026-01-31T10:00:00.500000"`},
		{"timestamptz '2026-01-31 10:00:00+02'", "2026-01-31T08:00:00Z", `"2026-01-31T08:00:00Z"`},
		{`'{"a": [1, 2]}'::json`, `"{""a"":[1,2]}"`, `{"a":[1,2]}`},
		{`'a,"b"' || chr(10)`, "\"a,\"\"b\"\"\n\"", `"a,\"b\"\n"`},
		{"' é'", `" é"`, `" é"`},
		{"'=1,2'", `"'=1,2"`, `"=1,2"`},
		{"''", "", `""`},
		{"null::date", "", "null"},
	} {
		query := client.Query{Query: "select " + c.value + ` as "=x", 1 as b`}
		var text strings.Builder
		harness.Check(t, s.SQLAsCSV(t.Context(), query, &text))
		var cell string
		harness.Check(t, s.SQL(t.Context(), query, func([]client.ResultColumn) {}, func(cells []json.RawMessage) { cell = string(cells[0]) }))
		if text.String() != "'=x,b\n"+c.csv+",1\n" || cell != c.json {
			t.Errorf("%s gives %q and %s", c.value, text.String(), cell)
		}
	}
}

func TestCSVThatFailsAfterManyRowsGivesTheCause(t *testing.T) {
	s := start(t)
	var text strings.Builder
	query := "select (case when i < 3000000 then i::text else 'late' end)::bigint from range(3000001) numbers(i)"
	err := s.SQLAsCSV(t.Context(), client.Query{Query: query}, &text)
	problem, _ := errors.AsType[*client.Problem](err)
	if problem == nil || !strings.Contains(problem.Detail, "late") || !strings.Contains(text.String(), "\n100000\n") ||
		!strings.HasSuffix(text.String(), "\n") {
		t.Errorf("got %d bytes, and %v", text.Len(), err)
	}
}
