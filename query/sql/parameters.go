package sql

import (
	"fmt"
	"regexp"
	"slices"

	"dossier/query/sql/syntax"
)

func (q *query) bind(parsed *syntax.Query) (*syntax.Query, error) {
	text, err := parsed.Bind(q.coerced(parsed))
	if err != nil {
		return nil, err
	}
	return syntax.Parse(q.session, text)
}

var (
	// A whole number with a leading zero is a code.
	number      = regexp.MustCompile(`^[+-]?(0|[1-9]\d*|\d*\.\d+)$`)
	numberTypes = []string{"DECIMAL", "DOUBLE", "BIGINT", "INTEGER"}
)

// coerced types a number that was sent as text, where the query wants a number. Otherwise paid > $1, with 1.005,
// would first round it to the scale of paid, and paid + $1 would be a float.
func (q *query) coerced(parsed *syntax.Query) []syntax.Parameter {
	var expected map[string]string
	parameters := slices.Clone(q.Parameters)
	for i, p := range parameters {
		if p.Value == nil || p.DuckType != "" || !number.MatchString(*p.Value) {
			continue
		}
		if expected == nil {
			expected, _ = q.session.Parameters(parsed.Text)
		}
		if slices.Contains(numberTypes, expected[fmt.Sprint(i+1)]) || parsed.IsOperand(i+1) {
			parameters[i] = syntax.Number(*p.Value)
		}
	}
	return parameters
}
