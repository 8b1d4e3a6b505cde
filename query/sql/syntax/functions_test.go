package syntax

import (
	"regexp"
	"slices"
	"testing"
)

// A new release of DuckDB may bring functions that the lists lack, and a view that called one would be sliced wrongly.
func TestTheListsOfFunctionsHaveAllOfDuckDBs(t *testing.T) {
	rows, err := newSession(t).Run("SELECT DISTINCT function_name, function_type, stability, macro_definition FROM duckdb_functions()")
	check(t, err)
	aggregates, unstable := slices.Concat(orderedAggregates, otherAggregates), slices.Concat(clockFunctions, chanceFunctions)
	// These give the same result in every session of a view, or may not be called at all.
	harmless := slices.Concat(engineFunctions, []string{
		"current_database", "current_schema", "current_schemas", "current_setting", "error", "in_search_path", "sleep_ms",
	})
	calls := regexp.MustCompile(`(\w+)"?\(|\b(current_\w+)`)
	for _, row := range rows {
		name, kind, stability := row[0], row[1], row[2]
		isAggregate, isUnstable := kind == "aggregate", stability != "" && stability != "CONSISTENT"
		for _, call := range calls.FindAllStringSubmatch(row[3], -1) {
			isAggregate = isAggregate || (kind == "macro" && slices.Contains(aggregates, call[1]))
			isUnstable = isUnstable || (kind == "macro" && slices.Contains(unstable, call[1]+call[2]))
		}
		if isAggregate && !slices.Contains(aggregates, name) {
			t.Errorf("%s is an aggregate: %s", name, row[3])
		}
		if isUnstable && !slices.Contains(unstable, name) && !slices.Contains(harmless, name) {
			t.Errorf("%s depends on the clock or on chance: %s", name, row[3])
		}
	}
}
