package syntax

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"dossier/model"
	"dossier/query/sql/engine"
)

// Parameter is a value for a query. Without a type it takes the one that the query expects there, as a literal does.
type Parameter struct {
	Value    *string
	DuckType string
	// List is the value's elements in JSON, if it is a list. One without a type counts as a list only in ANY or ALL.
	List string
}

// Number types a number so that it keeps all its digits. As a literal it would be rounded to the scale of what it is compared with.
func Number(text string) Parameter {
	whole, fraction, _ := strings.Cut(strings.TrimLeft(text, "+-"), ".")
	p := Parameter{Value: &text, DuckType: fmt.Sprintf("DECIMAL(%d,%d)", len(whole)+len(fraction), len(fraction))}
	switch {
	case len(whole)+len(fraction) > 38 || strings.Trim(whole+fraction, "0123456789") != "":
		p.DuckType = "DOUBLE"
	case fraction == "" && len(whole) < 10:
		p.DuckType = "INTEGER"
	case fraction == "" && len(whole) < 19:
		p.DuckType = "BIGINT"
	}
	return p
}

var beforeList = regexp.MustCompile(`(?i)\b(any|all|some)\s*\(\s*$`)

func (p Parameter) literal(before string) string {
	text := "NULL"
	if p.Value != nil {
		text = model.QuoteText(*p.Value)
	}
	if p.List != "" && (p.DuckType != "" || beforeList.MatchString(before)) {
		text = model.QuoteText(p.List) + "::JSON"
		p.DuckType = cmp.Or(p.DuckType, "VARCHAR[]")
	}
	if p.DuckType != "" {
		text = "CAST(" + text + " AS " + p.DuckType + ")"
	}
	return " " + text + " "
}

// Bind writes the values in as literals, since neither COPY nor DESCRIBE takes parameters. Parse the outcome again.
func (q *Query) Bind(parameters []Parameter) (string, error) {
	if len(parameters) < q.Parameters {
		return "", engine.Errorf("the query has %d parameter(s), and %d were given", q.Parameters, len(parameters))
	}
	slices.SortFunc(q.placeholders, func(a, b placeholder) int { return a.start - b.start })
	var text strings.Builder
	end := 0
	for _, h := range slices.Compact(q.placeholders) {
		text.WriteString(q.Text[end:h.start] + parameters[h.number-1].literal(q.Text[end:h.start]))
		if text.Len() > longestQuery { // Parse will refuse it
			break
		}
		end = h.start + h.length
	}
	return text.String() + q.Text[end:], nil
}

// IsOperand reports whether the parameter with that number stands next to an operator of arithmetic. DuckDB gives such a one no type.
func (q *Query) IsOperand(number int) bool {
	return slices.ContainsFunc(q.placeholders, func(h placeholder) bool {
		before, after := strings.TrimSpace(q.Text[:h.start]), strings.TrimSpace(q.Text[h.start+h.length:])
		isOperator := func(text string) bool { return strings.ContainsAny(text, "+-*/") }
		return h.number == number && (isOperator(before[max(0, len(before)-1):]) || (isOperator(after[:min(1, len(after))]) && !strings.HasPrefix(after, "--")))
	})
}
