package exact

import (
	"dossier/query/sql/syntax"
)

// average is a function that divides within itself.
type average struct {
	arguments int
	// witness is an expression that can stand where the call does, and has the type of what is averaged.
	witness func(call syntax.Node) syntax.Node
	// fraction is the call's value, once the term has the witness's type.
	fraction func(f *formula, t *term) fraction
}

var (
	mean         = &average{1, minimum, (*formula).mean}
	weightedMean = &average{2, func(n syntax.Node) syntax.Node { return withArguments(n, "min", call("*", argumentsOf(n)...)) }, (*formula).weightedMean}
	listMean     = &average{1, func(n syntax.Node) syntax.Node { return renamed(n, "list_min") }, (*formula).listMean}
	median       = &average{1, minimum, (*formula).median}

	averages = map[string]*average{"avg": mean, "mean": mean, "weighted_avg": weightedMean, "wavg": weightedMean, "list_avg": listMean, "median": median}
)

// averageIn gives nil unless the node calls one.
func averageIn(n syntax.Node) *average {
	if a := averages[n.Function()]; a != nil && len(argumentsOf(n)) == a.arguments {
		return a
	}
	return nil
}

func minimum(aggregate syntax.Node) syntax.Node { return renamed(aggregate, "min") }

func (f *formula) mean(t *term) fraction {
	if f.inPivot { // which allows only one aggregate
		return wholeOf(withArguments(t.node, "decimal_average", decimal(argumentsOf(t.node)[0], widest, f.places())), widest, f.places())
	}
	return wholeOf(renamed(t.node, "sum"), widest, t.scale).over(wholeOf(renamed(t.node, "count"), widest, 0))
}

func (*formula) weightedMean(t *term) fraction {
	arguments := argumentsOf(t.node)
	// A weight counts only where its value is not null.
	weight := call("+", call("*", constant("INTEGER", "0"), arguments[0]), arguments[1])
	sum := func(of syntax.Node) fraction { return wholeOf(withArguments(t.node, "sum", of), widest, t.scale) }
	return sum(call("*", arguments...)).over(sum(weight))
}

func (*formula) listMean(t *term) fraction {
	return wholeOf(renamed(t.node, "list_sum"), widest, t.scale).over(wholeOf(renamed(t.node, "list_count"), widest, 0))
}

// median makes room for one more place, since DuckDB cuts the middle of two values to their own places.
func (*formula) median(t *term) fraction {
	digits, scale := min(t.digits+1, widest), t.scale+1
	if t.digits == 0 {
		digits = widest
	}
	return wholeOf(withArguments(t.node, "median", decimal(argumentsOf(t.node)[0], digits, scale)), digits, scale)
}
