package syntax

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"dossier/model"
	"dossier/query/sql/engine"
)

// Parameter is a value for a query. Without a type it takes the one that the query expects there, as a literal does.
type Parameter struct {
	Value    *string
	DuckType string
	// IsList says that the value is a JSON array. It counts as a list only in ANY or ALL, and as text elsewhere.
	IsList bool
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
	if p.IsList && beforeList.MatchString(before) {
		text, p.DuckType = text+"::JSON", "VARCHAR[]"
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

// IsOperand reports whether arithmetic is done on the parameter with that number. DuckDB gives such a one no type.
func (q *Query) IsOperand(number int) (found bool) {
	isIt := func(argument Node) bool {
		return argument.Child("expression").Text("identifier") == strconv.Itoa(number)
	}
	Walk(q.Tree, func(n Node) bool {
		found = found || (slices.Contains([]string{"+", "-", "*", "/", "//", "%"}, n.Function()) && slices.ContainsFunc(n.Children("arguments"), isIt))
		return !found
	})
	return found
}
