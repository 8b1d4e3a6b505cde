package exact

import (
	"maps"
	"slices"

	"dossier/query/sql/syntax"
)

// A choice is a CASE, coalesce, least or greatest. Within arithmetic it is part of the formula, as in premium * least(1, days / 365).
// Otherwise its quotient would be rounded, or be a float, before it is multiplied.

// branchesOf gives the values among which a node chooses, or nil if it is no choice.
func branchesOf(n syntax.Node) (branches []syntax.Node) {
	switch {
	case n.Text("class") == "CASE":
		for _, check := range n.Children("case_checks") {
			branches = append(branches, check.Child("then_expr"))
		}
		return append(branches, n.Child("else_expr"))
	case n.Text("type") == "OPERATOR_COALESCE":
		return n.Children("children")
	case n.Function() == "least" || n.Function() == "greatest":
		return argumentsOf(n)
	}
	return nil
}

// withBranches gives the same choice among other values.
func withBranches(choice syntax.Node, branches []syntax.Node) syntax.Node {
	if name := choice.Function(); name == "least" || name == "greatest" {
		return call(name, branches...)
	}
	other, items := maps.Clone(choice), []any{}
	if choice.Text("class") != "CASE" {
		for _, branch := range branches {
			items = append(items, object(branch))
		}
		other["children"] = items
		return other
	}
	for i, check := range choice.Children("case_checks") {
		items = append(items, object{"when_expr": check["when_expr"], "then_expr": object(branches[i])})
	}
	other["case_checks"], other["else_expr"] = items, object(branches[len(items)])
	return other
}

// choose picks the dividend and the divisor of the same branch. Floats only decide which that is, where no condition does.
func (f *formula) choose(t *term) fraction {
	var parts []fraction
	for _, part := range t.parts {
		parts = append(parts, f.fractionOf(part))
	}
	scale := slices.MaxFunc(parts, func(a, b fraction) int { return a.scale - b.scale }).scale
	var aboves, belows, floats []syntax.Node
	for _, part := range parts {
		above, below := shifted(part.above, scale-part.scale), times(part.below, cast(constant("INTEGER", "1"), "HUGEINT"))
		aboves, belows, floats = append(aboves, above), append(belows, below), append(floats, call("/", above, below))
	}
	if t.node.Text("class") == "CASE" {
		return fraction{withBranches(t.node, aboves), withBranches(t.node, belows), scale}
	}
	position := call("list_position", call("list_value", floats...), withBranches(t.node, floats))
	return fraction{call("list_extract", call("list_value", aboves...), position), call("list_extract", call("list_value", belows...), position), scale}
}
