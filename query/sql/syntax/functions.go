package syntax

import (
	"slices"
	"strings"
)

// A parse tree does not say what kind of function it calls. A test holds these lists to DuckDB's own catalog.

// Niladic functions are written without parentheses, so the parser takes them for columns.
var Niladic = []string{
	"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp",
	"current_user", "session_user", "current_schema", "current_catalog",
}

// The result of these aggregates depends on the order in which their rows come.
var orderedAggregates = strings.Fields(`any_value approx_quantile approx_top_k arbitrary array_agg first group_concat json_group_array
	json_group_object json_group_structure last list listagg mode reservoir_quantile string_agg variant_group_array variant_group_object`)

var otherAggregates = strings.Fields(`approx_count_distinct arg_max arg_max_null arg_max_nulls_last arg_min arg_min_null arg_min_nulls_last
	argmax argmin avg bit_and bit_or bit_xor bitstring_agg bool_and bool_or combine_aggr corr count count_if count_star countif covar_pop covar_samp
	decimal_average entropy favg fsum geomean geometric_mean histogram histogram_exact kahan_sum kurtosis kurtosis_pop lttb mad max max_by mean median
	min min_by product quantile quantile_cont quantile_disc regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy
	sem skewness stddev stddev_pop stddev_samp sum sum_no_overflow sumkahan var_pop var_samp variance wavg weighted_avg`)

// The result of these window functions depends on the order of their rows.
var orderedWindows = strings.Fields(`fill first_value lag last_value lead nth_value ntile row_number`)

var clockFunctions = strings.Fields(`ago current_date current_localtime current_localtimestamp current_time current_timestamp get_current_time
	get_current_timestamp localtime localtimestamp now pg_conf_load_time pg_postmaster_start_time today transaction_timestamp`)

var chanceFunctions = strings.Fields(`current_connection_id current_query current_query_id current_transaction_id currval gen_random_uuid
	nextval random setseed setval stats txid_current uuid uuidv4 uuidv7 vector_type`)

// IsAggregate reports whether the node calls an aggregate, other than as a window function.
func (n Node) IsAggregate() bool {
	return n.Text("class") == "FUNCTION" && (slices.Contains(orderedAggregates, n.Function()) || slices.Contains(otherAggregates, n.Function()))
}

// Instability says how the query may give other rows from the same tables, as in "calls now(), which depends on the clock". It is "" if it cannot.
// Ties in an ORDER BY, and the rounding of sums of doubles, are not counted.
func (q *Query) Instability() (cause string) {
	Walk(q.Tree, func(n Node) bool {
		if cause == "" {
			cause = instabilityOf(n)
		}
		return cause == ""
	})
	return cause
}

const dependsOnClock = ", which depends on the clock"

// ReadsClock reports whether the query's result may change as time passes.
func (q *Query) ReadsClock() (found bool) {
	Walk(q.Tree, func(n Node) bool {
		found = found || strings.HasSuffix(instabilityOf(n), dependsOnClock)
		return !found
	})
	return found
}

func instabilityOf(n Node) string {
	name := n.Function()
	if names := n.Names("column_names"); len(names) == 1 && slices.Contains(Niladic, names[0]) {
		name = names[0]
	}
	isOrdered := len(n.Child("order_bys").List("orders"))+len(n.List("orders"))+len(n.List("arg_orders")) > 0
	countsRows := strings.HasSuffix(n.Text("start"), "_ROWS") || strings.HasSuffix(n.Text("end"), "_ROWS")
	switch {
	case slices.Contains(clockFunctions, name), name == "age" && len(n.List("arguments")) == 1 && n.Text("schema") == "",
		name == "age" && len(n.List("arguments")) == 0:
		return "calls " + name + dependsOnClock
	case slices.Contains(chanceFunctions, name):
		return "calls " + name + ", which depends on chance"
	case !isOrdered && (countsRows || slices.Contains(orderedAggregates, name) || slices.Contains(orderedWindows, name)):
		return "calls " + name + " without ORDER BY, which leaves its result to chance"
	case n["sample"] != nil:
		return "takes a sample, which depends on chance"
	}
	picks := ""
	for _, modifier := range n.Children("modifiers") {
		switch kind := modifier.Text("type"); {
		case kind == "ORDER_MODIFIER":
			return ""
		case strings.HasPrefix(kind, "LIMIT"):
			picks = "has a LIMIT without ORDER BY, which leaves its rows to chance"
		case len(modifier.List("distinct_on_targets")) > 0:
			picks = "has a DISTINCT ON without ORDER BY, which leaves its rows to chance"
		}
	}
	return picks
}
