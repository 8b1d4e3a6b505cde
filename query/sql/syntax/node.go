package syntax

import (
	"maps"
	"slices"

	"dossier/model"
)

// Node is an object of DuckDB's json_serialize_sql. A member that is missing, or of another type, reads as empty.
type Node map[string]any

// AsNode gives nil for anything but an object.
func AsNode(value any) Node { n, _ := value.(map[string]any); return n }

// Text reads a string.
func (n Node) Text(key string) string { s, _ := n[key].(string); return s }

// Child reads an object.
func (n Node) Child(key string) Node { return AsNode(n[key]) }

// List reads an array.
func (n Node) List(key string) []any { l, _ := n[key].([]any); return l }

// Children reads an array of objects.
func (n Node) Children(key string) (children []Node) {
	for _, item := range n.List(key) {
		children = append(children, AsNode(item))
	}
	return children
}

// Names reads an array of names, and folds them.
func (n Node) Names(key string) (names []string) {
	for _, name := range n.List(key) {
		text, _ := name.(string)
		names = append(names, model.Fold(text))
	}
	return names
}

// Function is the folded name of the function that the node calls, or "".
func (n Node) Function() string { return model.Fold(n.Text("function_name")) }

// Walk visits each object in a part of a tree, in a fixed order. It goes below one only if visit returns true.
func Walk(value any, visit func(Node) bool) {
	switch v := value.(type) {
	case Node:
		Walk(map[string]any(v), visit)
	case []any:
		for _, item := range v {
			Walk(item, visit)
		}
	case map[string]any:
		if visit(v) {
			for _, key := range slices.Sorted(maps.Keys(v)) {
				Walk(v[key], visit)
			}
		}
	}
}
