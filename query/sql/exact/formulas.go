package exact

import (
	"maps"
	"slices"
	"strconv"

	"dossier/query/sql/syntax"
)

// formula is a largest tree of arithmetic that has a quotient in it.
type formula struct {
	// node is its place in the query, and written is what stood there.
	node, written syntax.Node
	root          *term
	// operands are its leaves. Each may have formulas of its own.
	operands []*term
	// roundedTo is the number of places to which the query rounds it at once, or nil.
	roundedTo *int
	inPivot   bool
}

// term is an operator or a choice with its parts, an average, or any other expression.
type term struct {
	node     syntax.Node
	operator string
	parts    []*term
	average  *average
	// digits and scale are those of an operand that is found to be a decimal.
	digits, scale int
}

// findings are what a walk of a query's tree has found.
type findings struct {
	formulas []*formula
	// unnamed are the columns that are named after SQL which may change.
	unnamed []syntax.Node
	// repeats pairs each mention of a key with that key. DuckDB knows it for the key only if both are rewritten alike.
	repeats [][2]syntax.Node
}

// place is what surrounds a node.
type place struct {
	// keys are the expressions with a quotient that the query may repeat: those of its GROUP BY, or a UNION's columns.
	keys      []syntax.Node
	roundedTo *int
	inPivot   bool
}

func (p place) keyLike(n syntax.Node) syntax.Node {
	if i := slices.IndexFunc(p.keys, func(key syntax.Node) bool { return isAlike(object(key), object(n)) }); i >= 0 {
		return p.keys[i]
	}
	return nil
}

func isAverage(n syntax.Node) bool { return averageIn(n) != nil }

func isDivision(n syntax.Node) bool {
	return slices.Contains([]string{"/", "//", "divide"}, n.Function()) && len(argumentsOf(n)) == 2
}

func hasQuotient(n syntax.Node) bool {
	return contains(n, func(part syntax.Node) bool { return isAverage(part) || isDivision(part) })
}

// isFraction reports whether arithmetic and choices alone lead from a node to a quotient.
// The operator // does not count, since between whole numbers it drops the remainder. It can only be the root of a formula.
func (p place) isFraction(n syntax.Node) bool {
	switch name := n.Function(); {
	case p.keyLike(n) != nil:
		return false
	case name == "+" || name == "-" || name == "*":
		return slices.ContainsFunc(argumentsOf(n), p.isFraction)
	case branchesOf(n) != nil:
		return slices.ContainsFunc(branchesOf(n), p.isFraction)
	default:
		return isAverage(n) || (name == "/" && isDivision(n))
	}
}

func (f *findings) visit(value any, at place) {
	if list, ok := value.([]any); ok {
		for _, item := range list {
			f.visit(item, at)
		}
		return
	}
	n, ok := value.(syntax.Node)
	if !ok {
		n = syntax.AsNode(value)
	}
	key := at.keyLike(n)
	switch {
	case n == nil:
	case slices.ContainsFunc(at.keys, func(key syntax.Node) bool { return isIdentical(key, n) }):
		f.visit(n, place{})
	case key != nil:
		f.repeats = append(f.repeats, [2]syntax.Node{n, key})
	case n.Function() == "//" && hasStar(n): // it drops the remainder for some of those columns, and not for others
		f.visitBelow(n, at)
	case (isDivision(n) || at.isFraction(n)) && branchesOf(n) == nil:
		f.add(n, at)
	default:
		f.visitBelow(n, at)
	}
}

func (f *findings) visitBelow(n syntax.Node, at place) {
	at.roundedTo = nil
	switch rounded, places := rounding(n); {
	case rounded != nil:
		at.roundedTo = &places
		f.visit(rounded, at)
		return
	case n.Text("type") == "SELECT_NODE":
		at = place{keys: keysOf(n)}
		f.noteUnnamed(n.Children("select_list"))
	case n.Text("type") == "SET_OPERATION_NODE":
		at = place{keys: columnsOf(n)} // which its ORDER BY may repeat
	case n.Text("type") == "PIVOT":
		at.inPivot = true
		if len(n.List("aggregates")) > 1 { // a single one adds nothing to the names of the columns
			f.noteUnnamed(n.Children("aggregates"))
		}
	case n.IsAggregate():
		at.keys = nil
	}
	for _, member := range slices.Sorted(maps.Keys(n)) {
		f.visit(n[member], at)
	}
}

func (f *findings) noteUnnamed(columns []syntax.Node) {
	for _, n := range columns {
		if n.Text("alias") == "" && hasQuotient(n) && !hasStar(n) {
			f.unnamed = append(f.unnamed, n)
		}
	}
}

func (f *findings) add(n syntax.Node, at place) {
	found := &formula{node: n, written: maps.Clone(n), roundedTo: at.roundedTo, inPivot: at.inPivot}
	f.formulas = append(f.formulas, found)
	at.roundedTo = nil
	var split func(n syntax.Node, isRoot bool) *term
	split = func(n syntax.Node, isRoot bool) *term {
		t := &term{node: n}
		switch {
		case !isRoot && !at.isFraction(n):
			found.operands = append(found.operands, t)
			f.visit(n, at)
		case isAverage(n):
			t.average = averageIn(n)
			found.operands = append(found.operands, t)
			f.visitBelow(n, at)
		case branchesOf(n) != nil:
			t.operator = "choice"
			for _, check := range n.Children("case_checks") {
				f.visit(check["when_expr"], at)
			}
			for _, branch := range branchesOf(n) {
				t.parts = append(t.parts, split(branch, false))
			}
		default:
			t.operator = n.Function()
			for _, argument := range argumentsOf(n) {
				t.parts = append(t.parts, split(argument, false))
			}
		}
		return t
	}
	found.root = split(found.written, true)
}

// rounding gives what a node rounds to a fixed number of places, if it is a call of round or a cast to a decimal.
func rounding(n syntax.Node) (rounded syntax.Node, places int) {
	var text string
	switch arguments, modifiers := argumentsOf(n), n.Child("type_expr").Children("children"); {
	case n.Function() == "round" && len(arguments) == 1:
		return arguments[0], 0
	case n.Function() == "round" && len(arguments) == 2:
		rounded, text = arguments[0], literalOf(arguments[1], "INTEGER")
	case n.Text("class") == "CAST" && n.Child("type_expr").Text("type_name") == "DECIMAL" && len(modifiers) == 2:
		rounded, text = n.Child("child"), literalOf(modifiers[1], "INTEGER")
	}
	places, err := strconv.Atoi(text)
	if err != nil {
		return nil, 0
	}
	return rounded, max(places, 0)
}

// keysOf lists the expressions with a quotient that a SELECT groups by, also by their position, by their name or with ALL.
func keysOf(query syntax.Node) []syntax.Node {
	groups := query.Children("group_expressions")
	keys := slices.Clone(groups)
	for i, column := range query.Children("select_list") {
		isMeant := func(group syntax.Node) bool {
			return literalOf(group, "INTEGER") == strconv.Itoa(i+1) || isNamed(group, column.Text("alias"))
		}
		isOverRows := func(n syntax.Node) bool { return n.IsAggregate() || n.Text("class") == "WINDOW" }
		if slices.ContainsFunc(groups, isMeant) || (query.Text("aggregate_handling") == "FORCE_AGGREGATES" && !contains(column, isOverRows)) {
			keys = append(keys, column)
		}
	}
	return slices.DeleteFunc(keys, func(key syntax.Node) bool { return !hasQuotient(key) })
}

// columnsOf lists the columns with a quotient in all branches of a UNION or its like.
func columnsOf(query syntax.Node) []syntax.Node {
	columns := slices.DeleteFunc(query.Children("select_list"), func(column syntax.Node) bool { return !hasQuotient(column) })
	for _, branch := range query.Children("children") {
		columns = append(columns, columnsOf(branch)...)
	}
	return columns
}
