package postgres

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"dossier/model"
	"dossier/query/sql/postgres/datum"
)

// value is a translated expression.
type value struct {
	datum.Type
	// sql can be an operand without more parentheses.
	sql string

	// constant is set if the value is known: in DuckDB's spelling, or as it was written if its type is still unknown.
	constant *string
	isNull   bool
	// parameter is the number of one whose type is still unknown.
	parameter int
	// parts are the elements of an array, or the fields of a row, if the query lists them.
	parts []value
	// quotient has the dividend and divisor of a division of fixed numerics, which can be rounded without being worked out in full.
	quotient *[2]value
	// units is the SQL for a fixed numeric as a BIGINT, in units of its last place, if it was made from that.
	units string
	// unpadded is the SQL for a padded numeric as a free one, if that can be had.
	unpadded string
}

func (v value) isConstant() bool { return v.constant != nil || v.isNull }

// typed trusts the SQL to have that kind's type in DuckDB.
func typed(k *datum.Kind, sql string) value { return value{Type: datum.Of(k), sql: sql} }

// held casts the SQL to the type that holds such values in DuckDB.
func held(t datum.Type, sql string) value {
	return value{Type: t, sql: "CAST(" + sql + " AS " + t.Duck() + ")"}
}

// computed fills a template, and gives the outcome that kind.
func computed(k *datum.Kind, template string, args ...value) value {
	return held(datum.Of(k), fill(template, sqlOf(args)...))
}

func condition(sql string) value { return typed(datum.Bool, "("+sql+")") }

func null(k *datum.Kind) value {
	t := datum.Of(k)
	if k == datum.Numeric {
		t = datum.Fixed(1, 0)
	}
	v := held(t, "NULL")
	v.isNull = true
	return v
}

// nullFrom is a null that still mentions another value, since an aggregate or a set in that one decides how many rows there are.
func nullFrom(k *datum.Kind, other value) value {
	return held(null(k).Type, "CASE WHEN "+other.sql+" IS NULL THEN NULL END")
}

// constant takes text in DuckDB's spelling.
func constant(k *datum.Kind, text string) value {
	t := datum.Of(k)
	if k == datum.Numeric {
		precision, scale := datum.Digits(text)
		t = numericOf(precision-scale, scale)
		if precision >= datum.MostDigits {
			t = datum.Of(k)
		}
	}
	v := held(t, model.QuoteText(text))
	v.constant = &text
	return v
}

func integer(n int) value { return constant(datum.Int4, strconv.Itoa(n)) }

// knownInteger gives the value of an integer constant.
func (v value) knownInteger() (n int, known bool) {
	if v.constant == nil || !v.IsInteger() {
		return 0, false
	}
	n, err := strconv.Atoi(*v.constant)
	return n, err == nil
}

// knownText is for an argument that decides what SQL is written. It must not be null.
func (v value) knownText(what string) string {
	if v.constant == nil {
		refuse(what+" that is computed", "write it as a literal or a parameter")
	}
	return *v.constant
}

// withSQL is a value of the same type, of which nothing else is known.
func (v value) withSQL(sql string) value { return value{Type: v.Type, sql: sql} }

func sqlOf(values []value) []string { return mapped(values, func(v value) string { return v.sql }) }

func list(items []string) string { return strings.Join(items, ", ") }

// goCall calls one of datum.Functions. Each argument is SQL for a VARCHAR.
func goCall(name string, args ...string) string {
	return datum.FunctionPrefix + name + "(" + list(args) + ")"
}

// fault is an error that SQL raises. It calls Go, since DuckDB would neither fold nor move an expression that has its own error() in it.
type fault struct{ code, message string }

// sql fails where a VARCHAR is expected.
func (f fault) sql() string {
	return goCall("fail", model.QuoteText(f.code), model.QuoteText(f.message))
}

// when is a branch for a CASE of any type, which fails if a condition holds.
func (f fault) when(condition string) string {
	return " WHEN CASE WHEN " + condition + " THEN CAST(" + f.sql() + " AS BOOLEAN) END THEN NULL"
}

// unless is SQL that has a value if the condition does not hold.
func (f fault) unless(condition, sql string) string {
	return "(CASE" + f.when(condition) + " ELSE " + sql + " END)"
}

var placeholder = regexp.MustCompile(`\$[1-9]`)

// fill puts SQL in place of $1, $2 and so on. The template itself must hold no text from the query.
func fill(template string, args ...string) string {
	substitute := func(args []string) string {
		return placeholder.ReplaceAllStringFunc(template, func(p string) string { return args[p[1]-'1'] })
	}
	for i, arg := range args {
		if !isRepeatable(arg) && strings.Count(template, fmt.Sprint("$", i+1)) > 1 {
			return bind(args, substitute)
		}
	}
	return substitute(args)
}

func isRandom(sql string) bool { return strings.Contains(sql, "random()") }

func hasSubquery(sql string) bool { return strings.Contains(sql, "SELECT ") }

// isRepeatable says that SQL may be written twice. Repeating long SQL would let nested calls grow exponentially, and each subquery is a join.
func isRepeatable(sql string) bool {
	const longest = 300
	return len(sql) <= longest && !isRandom(sql) && !hasSubquery(sql)
}

// bind computes each argument once, and gives the body names for them.
func bind(args []string, body func(names []string) string) string {
	names := make([]string, len(args))
	for i := range args {
		names[i] = fieldOf("_bound", i)
	}
	return fmt.Sprintf("list_transform([%s], lambda _bound: %s)[1]", structOf(args), body(names))
}

// reusing lets the body write the values more than once.
func reusing(values []value, body func([]value) value) (outcome value) {
	if !slices.ContainsFunc(values, func(v value) bool { return !v.isConstant() && !isRepeatable(v.sql) }) {
		return body(values)
	}
	return binding(values, body)
}

// binding is bind for values. Constants stay as they are, since their types may be still open.
func binding(values []value, body func([]value) value) (outcome value) {
	sql := bind(sqlOf(values), func(names []string) string {
		bound := slices.Clone(values)
		for i, v := range values {
			if !v.isConstant() {
				bound[i] = v.withSQL(names[i])
			}
		}
		outcome = body(bound)
		return outcome.sql
	})
	return outcome.withSQL(sql)
}

func structOf(fields []string) string {
	named := make([]string, len(fields))
	for i, sql := range fields {
		named[i] = fmt.Sprintf("f%d := %s", i+1, sql)
	}
	return "struct_pack(" + list(named) + ")"
}

func fieldOf(sql string, i int) string { return fmt.Sprintf("struct_extract(%s, 'f%d')", sql, i+1) }

// row makes a record of named values.
func row(columns []column) value {
	if len(columns) == 0 {
		refuse("a row without fields", "give it one")
	}
	v := typed(datum.Record, structOf(sqlOf(valuesOf(columns))))
	v.parts = valuesOf(columns)
	v.Fields = mapped(columns, func(c column) datum.Column { return datum.Column{Name: c.name, Type: c.Type} })
	return v
}

// fields takes a record apart.
func (v value) fields() (columns []column) {
	for i, f := range v.Fields {
		field := value{Type: f.Type, sql: fieldOf(v.sql, i)}
		if v.parts != nil {
			field = v.parts[i]
		}
		columns = append(columns, column{f.Name, field})
	}
	return columns
}

// eachElement is the SQL for a list with each of an array's elements changed.
func eachElement(array value, change func(element value) string) string {
	return eachItem(array.sql, array.ElementType(), change)
}

func eachItem(list string, of datum.Type, change func(item value) string) string {
	const name = "_item"
	if changed := change(value{Type: of, sql: name}); changed != name {
		return fmt.Sprintf("list_transform(%s, lambda %s: %s)", list, name, changed)
	}
	return list
}
