//go:build services

package services

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"testing"

	"dossier/tests/harness"
)

func TestPyArrowAndDuckDBReadHistoryWithTheRightTypes(t *testing.T) {
	n := harness.Start(t)
	n.UseModel(`
tables:
  t:
    key: [id]
    columns:
      id: bigint
      code: text
      small: decimal(5,2)
      money: decimal(18,2)
      wide: decimal(38,10)
      ratio: double
      flag: boolean
      day: date
      local: timestamp
      instant: timestamptz
      detail: json
`)
	n.Load("t.csv", `id,code,small,money,wide,ratio,flag,day,local,instant,detail,surprise
-9223372036854775808,007,-1.5,1200.5,-1234567890123456789012345678.0123456789,0.1,y,0001-01-01,2024-01-31 `+
		`10:00:00.000001,2024-01-31T10:00:00+02:00,"{""a"": 1.50}",x
1,,,,,,,,,,,
`)
	read := exec.Command(python, "read_history.py", filepath.Join(n.Config.Data, "lake/history/t"))
	read.Stderr = t.Output()
	output, err := read.Output()
	harness.Check(t, err)
	var columns map[string]struct {
		Arrow, DuckDB string
		FieldID       int `json:"field_id"`
		Nulls         int
		Values        []string
	}
	harness.Check(t, json.Unmarshal(output, &columns))

	for name, want := range map[string][3]string{
		"id":        {"int64", "BIGINT", "-9223372036854775808"},
		"code":      {"string", "VARCHAR", "007"},
		"small":     {"decimal128(5, 2)", "DECIMAL(5,2)", "-1.50"},
		"money":     {"decimal128(18, 2)", "DECIMAL(18,2)", "1200.50"},
		"wide":      {"decimal128(38, 10)", "DECIMAL(38,10)", "-1234567890123456789012345678.0123456789"},
		"ratio":     {"double", "DOUBLE", "0.1"},
		"flag":      {"bool", "BOOLEAN", "true"},
		"day":       {"date32[day]", "DATE", "0001-01-01"},
		"local":     {"timestamp[us]", "TIMESTAMP", "2024-01-31 10:00:00.000001"},
		"instant":   {"timestamp[us, tz=UTC]", "TIMESTAMP WITH TIME ZONE", "2024-01-31 08:00:00+00"},
		"detail":    {"extension<arrow.json>", "JSON", `{"a":1.50}`},
		"_extra":    {"extension<arrow.json>", "JSON", `{"surprise":"x"}`},
		"_delivery": {"int64", "BIGINT", "1"},
		"_line":     {"int64", "BIGINT", "2"},
	} {
		c := columns[name]
		if got := [3]string{c.Arrow, c.DuckDB, append(c.Values, "")[0]}; got != want || c.FieldID == 0 {
			t.Errorf("%s is %q with field ID %d, want %q", name, got, c.FieldID, want)
		}
		if filled := name == "id" || name == "_delivery" || name == "_line"; filled == (c.Nulls == 1) {
			t.Errorf("%s has %d nulls", name, c.Nulls)
		}
	}
}
