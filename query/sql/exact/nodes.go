package exact

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"dossier/model"
	"dossier/query/sql/syntax"
)

// These make and compare the nodes of DuckDB's parse tree. Below a node, objects are plain maps, as syntax.AsNode expects.

type object = map[string]any

func call(name string, arguments ...syntax.Node) syntax.Node {
	var list []any
	for _, argument := range arguments {
		list = append(list, object{"name": "", "expression": object(argument)})
	}
	return syntax.Node{
		"class": "FUNCTION", "type": "FUNCTION", "function_name": name, "qualified_name": object{"path": []any{name}}, "arguments": list,
		"is_operator": strings.ContainsAny(name, "+-*/"), "order_bys": object{"type": "ORDER_MODIFIER", "orders": []any{}},
	}
}

// renamed calls another aggregate on the same rows, since it keeps DISTINCT, FILTER and OVER.
func renamed(aggregate syntax.Node, name string) syntax.Node {
	return withArguments(aggregate, name, argumentsOf(aggregate)...)
}

func withArguments(aggregate syntax.Node, name string, arguments ...syntax.Node) syntax.Node {
	other := maps.Clone(aggregate)
	other["arguments"] = call(name, arguments...)["arguments"]
	other["function_name"], other["qualified_name"], other["schema"], other["catalog"], other["alias"] = name, object{"path": []any{name}}, "", "", ""
	return other
}

// argumentsOf includes the column in a call such as premium.avg(), which the parser takes for a schema.
func argumentsOf(n syntax.Node) (arguments []syntax.Node) {
	if path := n.Child("qualified_name").List("path"); len(path) > 1 && !slices.Contains([]string{"main", "pg_catalog"}, model.Fold(n.Text("schema"))) {
		arguments = append(arguments, syntax.Node{"class": "COLUMN_REF", "type": "COLUMN_REF", "column_names": path[:len(path)-1]})
	}
	for _, argument := range n.Children("arguments") {
		arguments = append(arguments, argument.Child("expression"))
	}
	return arguments
}

func constant(kind, text string) syntax.Node {
	return syntax.Node{"class": "CONSTANT", "type": "VALUE_CONSTANT", "literal": object{"kind": kind, "text": text}}
}

func stringOf(text string) syntax.Node { return constant("STRING", text) }

// literalOf gives the text of a constant of that kind, or "".
func literalOf(n syntax.Node, kind string) string {
	if n.Child("literal").Text("kind") != kind {
		return ""
	}
	return n.Child("literal").Text("text")
}

func cast(n syntax.Node, name string, modifiers ...string) syntax.Node {
	children := []any{}
	for _, modifier := range modifiers {
		children = append(children, object(constant("INTEGER", modifier)))
	}
	target := object{"class": "TYPE", "type": "TYPE", "type_name": name, "qualified_name": object{"path": []any{name}}, "children": children}
	return syntax.Node{"class": "CAST", "type": "OPERATOR_CAST", "child": object(n), "type_expr": target}
}

func selectOf(n syntax.Node) syntax.Node {
	return syntax.Node{
		"type": "SELECT_NODE", "select_list": []any{object(n)}, "from_table": object{"type": "EMPTY"},
		"modifiers": []any{}, "cte_map": object{"map": []any{}}, "aggregate_handling": "STANDARD_HANDLING",
	}
}

// become changes a node where it stands, so that all which hold it see the change. It keeps its name.
func become(n, other syntax.Node) {
	alias := n.Text("alias")
	clear(n)
	maps.Copy(n, other)
	n["alias"] = alias
}

func isIdentical(a, b syntax.Node) bool {
	return reflect.ValueOf(a).UnsafePointer() == reflect.ValueOf(b).UnsafePointer()
}

// isAlike reports whether two parts of one SELECT are the same expression. A column may have its table's name in only one of them.
func isAlike(a, b any) bool {
	switch a := a.(type) {
	case []any:
		list, _ := b.([]any)
		return slices.EqualFunc(a, list, isAlike)
	case object:
		x, y := syntax.Node(a), syntax.AsNode(b)
		if x.Text("class") == "COLUMN_REF" && y.Text("class") == "COLUMN_REF" {
			one, other := x.Names("column_names"), y.Names("column_names")
			shared := min(len(one), len(other))
			return slices.Equal(one[len(one)-shared:], other[len(other)-shared:])
		}
		for key := range x {
			if key != "alias" && !strings.HasPrefix(key, "query_location") && !isAlike(x[key], y[key]) {
				return false
			}
		}
		return y != nil
	}
	return a == b
}

// contains reports whether any node of an expression passes the test.
func contains(n syntax.Node, test func(syntax.Node) bool) (found bool) {
	syntax.Walk(n, func(part syntax.Node) bool {
		found = found || test(part)
		return !found
	})
	return found
}

// hasStar reports whether an expression has COLUMNS(…), and so stands for several, whose types may differ.
func hasStar(n syntax.Node) (found bool) {
	syntax.Walk(n, func(part syntax.Node) bool {
		found = found || part.Text("class") == "STAR"
		return !found && part.Text("type") != "SELECT_NODE" && part.Text("type") != "OPERATOR_UNPACK"
	})
	return found
}

func isNamed(column syntax.Node, alias string) bool {
	return alias != "" && slices.Equal(column.Names("column_names"), []string{model.Fold(alias)})
}
