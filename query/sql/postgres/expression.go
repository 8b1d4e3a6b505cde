package postgres

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"dossier/query/sql/postgres/datum"
)

func (t *translator) expressions(nodes []*pg.Node) []value { return mapped(nodes, t.expression) }

func (t *translator) expression(n *pg.Node) value {
	v := t.translateNode(n)
	t.spend(v)
	return t.scope.standIn(v)
}

// boolean translates a condition.
func (t *translator) boolean(n *pg.Node) string { return t.coerce(t.expression(n), datum.Bool).sql }

func (t *translator) translateNode(n *pg.Node) value {
	switch e := n.Node.(type) {
	case *pg.Node_AConst:
		return t.literalNode(e.AConst)
	case *pg.Node_ParamRef:
		return t.parameter(int(e.ParamRef.Number))
	case *pg.Node_ColumnRef:
		return t.columnRef(e.ColumnRef)
	case *pg.Node_TypeCast:
		return t.typeCast(e.TypeCast)
	case *pg.Node_AExpr:
		return t.operation(e.AExpr)
	case *pg.Node_FuncCall:
		return t.functionCall(e.FuncCall)
	case *pg.Node_SubLink:
		return t.subLink(e.SubLink)
	case *pg.Node_BoolExpr:
		terms := mapped(e.BoolExpr.Args, t.boolean)
		if e.BoolExpr.Boolop == pg.BoolExprType_NOT_EXPR {
			return condition("NOT " + terms[0])
		}
		return condition(strings.Join(terms, " "+strings.TrimSuffix(e.BoolExpr.Boolop.String(), "_EXPR")+" "))
	case *pg.Node_NullTest:
		return t.nullTest(e.NullTest)
	case *pg.Node_BooleanTest:
		return condition(t.boolean(e.BooleanTest.Arg) + " " + strings.NewReplacer("_", " ", "UNKNOWN", "NULL").Replace(e.BooleanTest.Booltesttype.String()))
	case *pg.Node_CaseExpr:
		return withoutSets(t, func() value { return t.caseExpression(e.CaseExpr) })
	case *pg.Node_CoalesceExpr:
		return withoutSets(t, func() value { return t.coalesce(t.expressions(e.CoalesceExpr.Args)) })
	case *pg.Node_MinMaxExpr:
		return t.extreme(e.MinMaxExpr.Op == pg.MinMaxOp_IS_GREATEST, t.expressions(e.MinMaxExpr.Args))
	case *pg.Node_AArrayExpr:
		if len(e.AArrayExpr.Elements) == 0 {
			fail("42P18", "an empty array has no type; cast it, as in ARRAY[]::text[]")
		}
		return t.array(t.expressions(e.AArrayExpr.Elements))
	case *pg.Node_RowExpr:
		return t.rowExpression(e.RowExpr)
	case *pg.Node_AIndirection:
		return t.indirection(e.AIndirection.Arg, e.AIndirection.Indirection)
	case *pg.Node_CollateClause:
		return t.collate(e.CollateClause)
	case *pg.Node_GroupingFunc:
		return t.grouping(e.GroupingFunc)
	case *pg.Node_SqlvalueFunction:
		return t.niladic(e.SqlvalueFunction)
	}
	panic(datum.Unsupported("an expression of the kind "+strings.TrimPrefix(fmt.Sprintf("%T", n.Node), "*pg_query.Node_"), "write it another way"))
}

func withoutSets(t *translator, translate func() value) value {
	defer func(before bool) { t.scope.allowsSets = before }(t.scope.allowsSets)
	t.scope.allowsSets = false
	return translate()
}

func (t *translator) literalNode(c *pg.A_Const) value {
	switch literal := c.Val.(type) {
	case nil:
		return null(datum.Unknown)
	case *pg.A_Const_Ival:
		return integer(int(literal.Ival.Ival))
	case *pg.A_Const_Boolval:
		return constant(datum.Bool, strconv.FormatBool(literal.Boolval.Boolval))
	case *pg.A_Const_Sval:
		return constant(datum.Unknown, datum.Must(datum.Input(datum.Unknown, literal.Sval.Sval, nil)))
	case *pg.A_Const_Fval:
		for _, k := range []*datum.Kind{datum.Int4, datum.Int8} {
			if text, err := datum.Input(k, literal.Fval.Fval, nil); err == nil {
				return constant(k, text)
			}
		}
		return t.literal(datum.Numeric, literal.Fval.Fval)
	}
	panic(datum.Unsupported("bit strings", "use integers"))
}

func (t *translator) parameter(number int) value {
	const mostParameters = 65535
	if number < 1 || number > mostParameters {
		fail("42P02", "there is no parameter $%d; number them from 1", number)
	}
	for len(t.ParameterKinds) < number {
		t.ParameterKinds = append(t.ParameterKinds, nil)
	}
	k := t.ParameterKinds[number-1]
	switch {
	case k == nil:
		v := null(datum.Unknown)
		v.parameter = number
		return v
	case number > len(t.Parameters) || t.Parameters[number-1] == nil:
		return null(k)
	}
	return t.literal(k, *t.Parameters[number-1])
}

func (t *translator) nullTest(test *pg.NullTest) value {
	v, words := t.expression(test.Arg), " "+strings.ReplaceAll(test.Nulltesttype.String(), "_", " ")
	if v.Kind != datum.Record {
		return condition(v.sql + words)
	}
	return condition(strings.Join(mapped(v.fields(), func(c column) string { return c.sql + words }), " AND "))
}

// choice is an expression that gives one of some values. Write gets their SQL, once they have one type.
func (t *translator) choice(values []value, write func(choices []string) string) value {
	k := t.commonKind(values...)
	values = mapped(values, func(v value) value { return t.coerce(v, k) })
	unified, common := t.unify(values)
	v := value{Type: common, sql: write(sqlOf(unified))}
	if common.Padded && k == datum.Numeric {
		if frees := mapped(values, free); !slices.ContainsFunc(frees, func(v value) bool { return v.Padded }) {
			v.unpadded = write(sqlOf(frees))
		}
	}
	return v
}

func (t *translator) coalesce(values []value) value {
	return t.choice(values, func(choices []string) string { return "coalesce(" + list(choices) + ")" })
}

func (t *translator) caseExpression(e *pg.CaseExpr) value {
	test := t.boolean
	if e.Arg != nil {
		subject := t.resolved(t.expression(e.Arg))
		if isRandom(subject.sql) {
			refuse("random() as the subject of CASE", "compute it in a subquery")
		}
		test = func(n *pg.Node) string { return t.compare("=", subject, t.expression(n)).sql }
	}
	// ELSE is the first to have a say in the type.
	outcomes, conditions := []value{null(datum.Unknown)}, []string{}
	for _, n := range e.Args {
		conditions = append(conditions, test(n.GetCaseWhen().Expr))
		outcomes = append(outcomes, t.expression(n.GetCaseWhen().Result))
	}
	if e.Defresult != nil {
		outcomes[0] = t.expression(e.Defresult)
	}
	return t.choice(outcomes, func(choices []string) string {
		var sql strings.Builder
		for i, when := range conditions {
			sql.WriteString(" WHEN " + when + " THEN " + choices[i+1])
		}
		return "(CASE" + sql.String() + " ELSE " + choices[0] + " END)"
	})
}

// extreme is greatest or least.
func (t *translator) extreme(isGreatest bool, values []value) value {
	values, common := t.unify(values)
	name, sign := "least", 1
	if isGreatest {
		name, sign = "greatest", -1
	}
	if !needsKey(values[0]) {
		return value{Type: common, sql: name + "(" + list(sqlOf(values)) + ")"}
	}
	return reusing(values, func(values []value) value {
		var ranked []string
		for i, v := range values { // of equal ones, the first counts
			ranked = append(ranked, fmt.Sprintf("CASE WHEN %s IS NOT NULL THEN %s END", v.sql, structOf([]string{keyOf(v), strconv.Itoa(sign * i), v.sql})))
		}
		return value{Type: common, sql: fieldOf(name+"("+list(ranked)+")", 2)}
	})
}

func (t *translator) rowExpression(e *pg.RowExpr) value {
	var fields []column
	for i, n := range e.Args {
		if isStar(n.GetColumnRef().GetFields()) {
			refuse("a star in a row", "list the columns")
		}
		fields = append(fields, column{fmt.Sprint("f", i+1), t.expression(n)})
	}
	return row(fields)
}

func record(v value) value {
	if v.Kind != datum.Record {
		fail("42809", "a value of type %s has no fields; leave out the dot", v.Spelled)
	}
	return v
}

// indirection takes fields and elements from a value.
func (t *translator) indirection(n *pg.Node, steps []*pg.Node) value {
	v := t.expression(n)
	for i, step := range steps {
		if indices := step.GetAIndices(); indices != nil {
			if i > 0 && steps[i-1].GetAIndices() != nil {
				refuse("subscripts in more than one dimension", "use arrays of one")
			}
			v = t.subscript(v, indices)
			continue
		}
		name := step.GetString_().GetSval()
		field := findColumn(record(v).fields(), name)
		if field == nil {
			failColumn(name, v.fields())
		}
		v = field.value
	}
	return v
}

func (t *translator) collate(c *pg.CollateClause) value {
	v := t.expression(c.Arg)
	if !slices.Contains([]string{"default", "C", "POSIX", "ucs_basic"}, builtinName(c.Collname)) {
		refuse("that collation", "text sorts by code point, so order by lower(x) to ignore case")
	} else if v.Category != datum.Strings && v.Kind != datum.Unknown {
		fail(datum.TypeMismatch, "type %s has no collation; leave out COLLATE", v.Spelled)
	}
	return v
}
