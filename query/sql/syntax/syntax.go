// Package syntax reads a query with DuckDB's parser, and finds what it names and where its columns come from.
//
// Invariants:
//   - Parse passes only a single SELECT, whose table functions read nothing but their arguments.
//   - Whatever rewrites a query's text, as Bind does, is followed by Parse. So what is checked is what runs.
//   - A Lineage may name too many origins, but never too few.
package syntax

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"dossier/model"
	"dossier/query/sql/engine"
)

// node is an object of json_serialize_sql.
type node map[string]any

func asNode(value any) node { n, _ := value.(map[string]any); return n }

func (n node) text(key string) string { s, _ := n[key].(string); return s }

func (n node) child(key string) node { return asNode(n[key]) }

func (n node) list(key string) []any { l, _ := n[key].([]any); return l }

func (n node) names(key string) (names []string) {
	for _, name := range n.list(key) {
		text, _ := name.(string)
		names = append(names, model.Fold(text))
	}
	return names
}

// Query is one SELECT.
type Query struct {
	Text string
	// Reads has the relations that it names, as policy, history.policy or system.jobs.
	Reads []string
	// Names has its functions and types, any of which may be the catalog's.
	Names map[string]bool
	// Parameters is the highest number after a dollar sign.
	Parameters int

	tree         node
	placeholders []placeholder
	err          error
}

// placeholder is where a parameter, such as $1, stands in the text.
type placeholder struct{ start, length, number int }

const (
	longestQuery   = 1 << 20
	mostParameters = 65535
)

// Table functions that make rows out of their arguments alone.
var pureFunctions = []string{"generate_series", "json_each", "json_tree", "range", "repeat", "unnest", "pg_get_keywords"}

// Scalar functions that reach the engine itself.
var engineFunctions = []string{"getenv", "getvariable", "json_serialize_plan", "write_log"}

// Parse refuses all but one SELECT that names only relations and pure functions.
func Parse(s *engine.Session, text string) (*Query, error) {
	if len(text) > longestQuery || strings.ContainsRune(text, 0) {
		return nil, engine.Errorf("a query, with its parameters, has at most 1 MiB and no zero byte")
	}
	statements := Statements(text)
	if len(statements) != 1 {
		return nil, engine.Errorf("give exactly one SELECT")
	}
	q := &Query{Text: translate(statements[0]), Names: map[string]bool{}}
	rows, err := s.Run("SELECT json_serialize_sql(" + model.QuoteText(q.Text) + ")::VARCHAR")
	if err != nil {
		return nil, err
	}
	var parsed node
	switch err := json.Unmarshal([]byte(rows[0][0]), &parsed); {
	case err != nil:
		return nil, engine.Errorf("the query nests too deeply")
	case parsed.text("error_type") == "parser":
		return nil, engine.Errorf("%s", parsed.text("error_message"))
	case len(parsed.list("statements")) != 1:
		return nil, errOnlySelect
	}
	q.tree = asNode(parsed.list("statements")[0]).child("node")
	q.visit(map[string]any(q.tree), nil)
	slices.Sort(q.Reads)
	q.Reads = slices.Compact(q.Reads)
	return q, q.err
}

var errOnlySelect = engine.Errorf("only SELECT is allowed, and a PIVOT needs its IN list; data comes in by deliveries, and views are declared in the model")

// relationName is how the model knows what a BASE_TABLE names.
func relationName(ref node) string {
	path := ref.child("qualified_name").names("path")
	for _, implied := range []string{"dossier", "public"} {
		if len(path) > 1 && path[0] == implied {
			path = path[1:]
		}
	}
	if len(path) > 1 && path[0] == SystemSchema {
		path[0] = "system"
	}
	return strings.Join(path, ".")
}

func isOneOf(ref node, ctes []string) bool {
	return len(ref.child("qualified_name").list("path")) == 1 && slices.Contains(ctes, relationName(ref))
}

// visit collects the relations, names and parameters below a node, and notes anything that is not allowed. Ctes are the WITH names in scope.
func (q *Query) visit(value any, ctes []string) {
	if list, ok := value.([]any); ok {
		for _, item := range list {
			q.visit(item, ctes)
		}
		return
	}
	n := asNode(value)
	for _, entry := range n.child("cte_map").list("map") {
		q.visit(asNode(entry)["value"], ctes)
		ctes = append(slices.Clip(ctes), model.Fold(asNode(entry).text("key")))
	}
	switch kind := n.text("type"); {
	case kind == "RECURSIVE_CTE_NODE":
		ctes = append(slices.Clip(ctes), model.Fold(n.text("cte_name")))
	case strings.HasSuffix(kind, "_NODE") && kind != "SELECT_NODE" && kind != "SET_OPERATION_NODE":
		q.err = errOnlySelect
	case kind == "BASE_TABLE" && !isOneOf(n, ctes):
		q.Reads = append(q.Reads, relationName(n))
	case kind == "TABLE_FUNCTION" && !slices.Contains(pureFunctions, model.Fold(n.child("function").text("function_name"))),
		slices.Contains(engineFunctions, model.Fold(n.text("function_name"))):
		name := cmp.Or(n.text("function_name"), n.child("function").text("function_name"))
		q.err = engine.Errorf("%s is not available: a query reaches only the model's tables and views", name)
	case kind == "SHOW_REF" && n.child("query") == nil:
		q.err = engine.Errorf("to list tables, select from information_schema.tables; to see one's columns, use DESCRIBE")
	case kind == "VALUE_PARAMETER":
		q.notePlaceholder(n)
	}
	q.Names[model.Fold(cmp.Or(n.text("function_name"), n.text("type_name")))] = true
	if names := n.names("column_names"); len(names) == 1 && slices.Contains(niladic, names[0]) {
		q.Names[names[0]] = true
	}
	for _, key := range slices.Sorted(maps.Keys(n)) {
		if key != "cte_map" {
			q.visit(n[key], ctes)
		}
	}
}

func (q *Query) notePlaceholder(n node) {
	start, _ := n["query_location"].(float64)
	length, _ := n["query_location_length"].(float64)
	number, _ := strconv.Atoi(n.text("identifier"))
	if number < 1 || number > mostParameters || start+length > float64(len(q.Text)) {
		q.err = engine.Errorf("write parameters as $1, $2 and so on")
		return
	}
	q.placeholders = append(q.placeholders, placeholder{int(start), int(length), number})
	q.Parameters = max(q.Parameters, number)
}
