package exact

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"dossier/model"
	"dossier/query/sql/engine"
	"dossier/query/sql/syntax"
)

// DuckDB gives the types of a query's columns, but not of what lies inside it. So each formula is replaced by a probe,
// which fails to bind with an error that has its operands' types. DuckDB binds what an expression needs before the expression itself,
// so the first probe to fail depends on no other. That formula is settled, and the query is bound again, until it has no probe left.
// This costs one binding for each formula, and no knowledge of scopes or of any function's types.

var probeAnswer = regexp.MustCompile(`(?s)Could not find key "formula (\d+);(.*);end" in struct`)

func (f *formula) probe(number int) syntax.Node {
	parts := []syntax.Node{stringOf(";"), stringOf("formula " + strconv.Itoa(number))}
	for _, operand := range f.operands {
		n := operand.node
		if operand.average != nil {
			n = operand.average.witness(n)
		}
		types := call("typeof", n)
		if hasStar(n) {
			types = call("concat_ws", stringOf("|"), syntax.Node{"class": "OPERATOR", "type": "OPERATOR_UNPACK", "children": []any{object(types)}})
		}
		parts = append(parts, types)
	}
	anyStruct := call("struct_pack", stringOf(""))
	anyStruct.Children("arguments")[0]["name"] = "a"
	return call("struct_extract", anyStruct, call("concat_ws", append(parts, stringOf("end"))...))
}

// resolve settles every formula, and gives the query's text. That is "" if no formula had to change.
func (f *findings) resolve(s *engine.Session, tree syntax.Node) (string, error) {
	open := map[int]*formula{}
	for number, one := range f.formulas {
		open[number] = one
		become(one.node, one.probe(number))
	}
	changed := false
	for len(open) > 0 {
		text, err := f.spell(s, tree)
		if err != nil {
			return "", err
		}
		if _, err = s.Describe(text); err == nil {
			break // the rest are never bound, as in a WITH that nothing reads
		}
		answer := probeAnswer.FindStringSubmatch(err.Error())
		if answer == nil {
			return "", cannotRewrite(err)
		}
		number, _ := strconv.Atoi(answer[1])
		one := open[number]
		if one == nil {
			return "", cannotRewrite(err)
		}
		delete(open, number)
		become(one.node, one.written)
		if one.takeTypes(strings.Split(answer[2], ";")) {
			become(one.node, one.exact())
			changed = true
		}
	}
	if !changed {
		return "", nil
	}
	for _, one := range open {
		become(one.node, one.written)
	}
	return f.spell(s, tree)
}

func (f *findings) spell(s *engine.Session, tree syntax.Node) (string, error) {
	for _, pair := range f.repeats {
		become(pair[0], pair[1])
	}
	texts, err := spell(s, tree)
	if err != nil {
		return "", err
	}
	return texts[0], nil
}

func cannotRewrite(err error) error {
	if fault, ok := errors.AsType[*engine.Error](err); !ok || fault.Passing {
		return err
	}
	return engine.Errorf("a division or average in this query cannot be made exact where it stands; give it a name in a subquery, and use that name")
}

var wholeTypes = strings.Fields(`TINYINT SMALLINT INTEGER BIGINT HUGEINT UTINYINT USMALLINT UINTEGER UBIGINT ""NULL""`)

// takeTypes notes each operand's scale. It reports whether the formula is one of decimals, with no float, time or other type in it.
func (f *formula) takeTypes(types []string) (hasDecimal bool) {
	if len(types) != len(f.operands) { // only a struct or an enum can have a semicolon in its type
		return false
	}
	for i, operand := range f.operands {
		names := types[i]
		// A parameter without a type arrives as text.
		if text := literalOf(operand.node, "STRING"); strings.ContainsAny(text, "0123456789") {
			names = syntax.Number(text).DuckType
		}
		// COLUMNS(…) has a type for each column, and they share one that holds them all.
		for name := range strings.SplitSeq(names, "|") {
			if t := (engine.Column{DuckType: name}).Type(); t.Kind == model.Decimal {
				operand.digits, operand.scale, hasDecimal = t.Precision, max(operand.scale, t.Scale), true
			} else if !slices.Contains(wholeTypes, name) {
				return false
			}
		}
		if hasStar(operand.node) {
			operand.digits = widest
		}
	}
	return hasDecimal
}
