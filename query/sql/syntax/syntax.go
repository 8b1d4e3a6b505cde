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

// Query is one SELECT.
type Query struct {
	Text string
	// Reads has the relations that it names, as policy, history.policy or system.jobs.
	Reads []string
	// Names has its functions and types, any of which may be the catalog's.
	Names map[string]bool
	// Parameters is the highest number after a dollar sign.
	Parameters int

	// Tree is its parse tree.
	Tree         Node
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
var pureFunctions = []string{"generate_series", "json_each", "json_tree", "range", "repeat", "unnest"}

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
	var parsed Node
	switch err := json.Unmarshal([]byte(rows[0][0]), &parsed); {
	case err != nil:
		return nil, engine.Errorf("the query nests too deeply")
	case parsed.Text("error_type") == "parser":
		return nil, engine.Errorf("%s", parsed.Text("error_message"))
	case len(parsed.List("statements")) != 1:
		return nil, errOnlySelect
	}
	q.Tree = AsNode(parsed.List("statements")[0]).Child("node")
	q.visit(map[string]any(q.Tree), nil)
	slices.Sort(q.Reads)
	q.Reads = slices.Compact(q.Reads)
	return q, q.err
}

var errOnlySelect = engine.Errorf("only SELECT is allowed, and a PIVOT needs its IN list; data comes in by deliveries, and views are declared in the model")

// RelationName is how the model knows what a BASE_TABLE names.
func RelationName(ref Node) string {
	path := ref.Child("qualified_name").Names("path")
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

func isOneOf(ref Node, ctes []string) bool {
	return len(ref.Child("qualified_name").List("path")) == 1 && slices.Contains(ctes, RelationName(ref))
}

// visit collects the relations, names and parameters below a node, and notes anything that is not allowed. Ctes are the WITH names in scope.
func (q *Query) visit(value any, ctes []string) {
	if list, ok := value.([]any); ok {
		for _, item := range list {
			q.visit(item, ctes)
		}
		return
	}
	n := AsNode(value)
	for _, entry := range n.Child("cte_map").List("map") {
		q.visit(AsNode(entry)["value"], ctes)
		ctes = append(slices.Clip(ctes), model.Fold(AsNode(entry).Text("key")))
	}
	switch kind := n.Text("type"); {
	case kind == "RECURSIVE_CTE_NODE":
		ctes = append(slices.Clip(ctes), model.Fold(n.Text("cte_name")))
	case strings.HasSuffix(kind, "_NODE") && kind != "SELECT_NODE" && kind != "SET_OPERATION_NODE":
		q.err = errOnlySelect
	case kind == "BASE_TABLE" && !isOneOf(n, ctes):
		q.Reads = append(q.Reads, RelationName(n))
	case kind == "TABLE_FUNCTION" && !slices.Contains(pureFunctions, n.Child("function").Function()),
		slices.Contains(engineFunctions, n.Function()):
		name := cmp.Or(n.Text("function_name"), n.Child("function").Text("function_name"))
		q.err = engine.Errorf("%s is not available: a query reaches only the model's tables and views", name)
	case kind == "SHOW_REF" && n.Child("query") == nil:
		q.err = engine.Errorf("to list tables, select from information_schema.tables; to see one's columns, use DESCRIBE")
	case kind == "VALUE_PARAMETER":
		q.notePlaceholder(n)
	}
	q.Names[model.Fold(cmp.Or(n.Text("function_name"), n.Text("type_name")))] = true
	if names := n.Names("column_names"); len(names) == 1 && slices.Contains(Niladic, names[0]) {
		q.Names[names[0]] = true
	}
	for _, key := range slices.Sorted(maps.Keys(n)) {
		if key != "cte_map" {
			q.visit(n[key], ctes)
		}
	}
}

func (q *Query) notePlaceholder(n Node) {
	start, _ := n["query_location"].(float64)
	length, _ := n["query_location_length"].(float64)
	number, _ := strconv.Atoi(n.Text("identifier"))
	if number < 1 || number > mostParameters || start+length > float64(len(q.Text)) {
		q.err = engine.Errorf("write parameters as $1, $2 and so on")
		return
	}
	q.placeholders = append(q.placeholders, placeholder{int(start), int(length), number})
	q.Parameters = max(q.Parameters, number)
}
