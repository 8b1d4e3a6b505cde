package postgres

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"dossier/query/sql/postgres/datum"
)

// overload is one form of a function or an operator. It has one of the three ways to be translated.
//
// A name needs every form that PostgreSQL has for the kinds in package datum, even if only to refuse it. Otherwise a call could find another form here.
type overload struct {
	takes []*datum.Kind
	// isVariadic lets the last argument repeat.
	isVariadic bool

	scalar    func(t *translator, args []value) value
	set       func(t *translator, args []value) set
	aggregate func(a *aggregation, args []value) value
}

// overloads is filled by this package's init functions, and then only read.
var overloads = map[string][]overload{}

// An argument of these kinds is passed on as it is.
var (
	anything = &datum.Kind{Name: "any", Category: datum.Pseudo}
	anyArray = &datum.Kind{Name: "anyarray", Category: datum.Pseudo}
)

// declare adds forms that are written like "length char_length(text)", "+(date, int4)" or "concat(any...)".
func declare(signature string, o overload) {
	names, arguments, _ := strings.Cut(strings.TrimSuffix(signature, ")"), "(")
	arguments, o.isVariadic = strings.CutSuffix(arguments, "...")
	for name := range strings.FieldsSeq(strings.ReplaceAll(arguments, ",", " ")) {
		o.takes = append(o.takes, kindNamed(name))
	}
	for name := range strings.FieldsSeq(names) {
		overloads[name] = append(overloads[name], o)
	}
}

func kindNamed(name string) *datum.Kind {
	for _, k := range []*datum.Kind{anything, anyArray, datum.KindByName(name)} {
		if k.Name == name {
			return k
		}
	}
	panic("no kind " + name)
}

func function(signature string, translate func(t *translator, args []value) value) {
	declare(signature, overload{scalar: translate})
}

// template declares a function as SQL, with its result's kind after the signature. A numeric comes and goes as text.
func template(signature, sql string) {
	signature, gives, _ := strings.Cut(signature, ") ")
	k := kindNamed(gives)
	function(signature, func(_ *translator, args []value) value {
		return computed(k, sql, mapped(args, element)...)
	})
}

func unsupported(signature, remedy string) {
	function(signature, func(*translator, []value) value { panic(datum.Unsupported(signature, remedy)) })
}

func (o overload) kindAt(i int) *datum.Kind { return o.takes[min(i, len(o.takes)-1)] }

func (o overload) accepts(kinds []*datum.Kind) bool {
	if len(kinds) != len(o.takes) && (!o.isVariadic || len(kinds) < len(o.takes)) {
		return false
	}
	return count(kinds, func(i int, k *datum.Kind) bool {
		return o.kindAt(i) == anything || (o.kindAt(i) == anyArray && k.Element != nil) || (o.kindAt(i) != anyArray && isImplicit(k, o.kindAt(i)))
	}) == len(kinds)
}

func count(kinds []*datum.Kind, holds func(i int, k *datum.Kind) bool) (n int) {
	for i, k := range kinds {
		if holds(i, k) {
			n++
		}
	}
	return n
}

// best keeps the forms for which a test holds of the most arguments.
func best(forms []overload, kinds []*datum.Kind, holds func(given, taken *datum.Kind) bool) []overload {
	score := func(o overload) int {
		return count(kinds, func(i int, k *datum.Kind) bool { return holds(k, o.kindAt(i)) })
	}
	highest := slices.Max(mapped(forms, score))
	return slices.DeleteFunc(forms, func(o overload) bool { return score(o) < highest })
}

// narrowed keeps the forms that pass a test, unless none does.
func narrowed(forms []overload, passes func(overload) bool) []overload {
	if !slices.ContainsFunc(forms, passes) {
		return forms
	}
	return slices.DeleteFunc(forms, func(o overload) bool { return !passes(o) })
}

// choose follows the steps by which PostgreSQL picks a form. It leaves more than one if the call is ambiguous.
func choose(forms []overload, kinds []*datum.Kind, isOperator bool) []overload {
	known := slices.Compact(slices.DeleteFunc(slices.Clone(kinds), func(k *datum.Kind) bool { return k == datum.Unknown }))
	if isOperator && len(known) == 1 { // a literal is first taken to be like the other operand
		forms = narrowed(forms, func(o overload) bool {
			return !slices.ContainsFunc(o.takes, func(k *datum.Kind) bool { return k != known[0] })
		})
	}
	forms = best(forms, kinds, func(given, taken *datum.Kind) bool { return given == taken })
	forms = best(forms, kinds, func(given, taken *datum.Kind) bool {
		return given == taken || (isPreferred(taken) && given.Category == taken.Category)
	})
	for i, k := range kinds {
		if k != datum.Unknown {
			continue
		}
		forms = narrowed(forms, func(o overload) bool { return o.kindAt(i).Category == datum.Strings })
		if !slices.ContainsFunc(forms, func(o overload) bool { return o.kindAt(i).Category != forms[0].kindAt(i).Category }) {
			forms = narrowed(forms, func(o overload) bool { return isPreferred(o.kindAt(i)) })
		}
	}
	if len(known) == 1 {
		forms = narrowed(forms, func(o overload) bool { return o.accepts(slices.Repeat(known, len(kinds))) })
	}
	return forms
}

// resolve picks the form for some arguments, and casts them to what it takes.
func (t *translator) resolve(name string, args []value) (overload, []value) {
	kinds := mapped(args, func(v value) *datum.Kind { return v.Kind })
	written := name + "(" + list(mapped(kinds, func(k *datum.Kind) string { return k.Spelled })) + ")"
	forms := slices.DeleteFunc(slices.Clone(overloads[name]), func(o overload) bool { return !o.accepts(kinds) })
	if len(forms) == 0 {
		fail(datum.NoFunction, "Dossier has no function or operator %s; cast its arguments, or see the manual for those that it has", written)
	}
	forms = choose(forms, kinds, strings.ContainsAny(name, "+-*/<>=~!@#%^&|?"))
	if len(forms) > 1 {
		fail("42725", "%s could mean more than one thing; cast its arguments", written)
	}
	args = slices.Clone(args)
	for i, v := range args {
		if k := forms[0].kindAt(i); k != anything && k != anyArray {
			args[i] = t.convert(v, k)
		}
	}
	return forms[0], args
}

// call applies a scalar function or an operator.
func (t *translator) call(name string, args ...value) value {
	o, args := t.resolve(name, args)
	if o.scalar == nil {
		fail("42809", "%s is no operator; call it as a function", name)
	}
	return o.scalar(t, args)
}

func (t *translator) functionCall(call *pg.FuncCall) value {
	name := builtinName(call.Funcname)
	switch forms := overloads[name]; {
	case len(forms) > 0 && forms[0].aggregate != nil:
		return t.aggregateCall(name, call)
	case isSetFunction(name) && !t.scope.allowsSets:
		fail(datum.NotSupported, "%s gives several rows, which cannot be used here; move it to FROM", name)
	case isSetFunction(name):
		return withoutSets(t, func() value {
			s := t.callSet(name, t.plainArguments(call))
			return value{Type: s.of, sql: "unnest(" + s.list + ")"}
		})
	case name == "set_config":
		t.checkOnlyConfigures(call)
	}
	args := t.plainArguments(call)
	if k := datum.KindByName(name); k != nil && len(args) == 1 && overloads[name] == nil { // as in date(x)
		return t.convert(args[0], k)
	}
	return t.call(name, args...)
}

func (t *translator) plainArguments(call *pg.FuncCall) []value {
	name := builtinName(call.Funcname)
	if call.Over != nil || call.AggStar || call.AggDistinct || call.AggOrder != nil || call.AggFilter != nil || call.FuncVariadic {
		fail("42809", "Dossier has no aggregate or window function %s, and does not take VARIADIC; see the manual for what it has", name)
	} else if name == "make_interval" {
		return t.intervalArguments(call.Args)
	}
	return t.expressions(call.Args)
}
