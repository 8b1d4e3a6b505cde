package sql

import (
	"cmp"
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

// typeParameters gives the types that DuckDB expects, and lets each parameter that has no type take that one.
func (q *query) typeParameters(parsed *syntax.Query) (types []string) {
	if parsed.Parameters == 0 {
		return nil
	}
	// DuckDB cannot type every parameter, and the query may still be right once they have values.
	expected, _ := q.session.Parameters(parsed.Text)
	for i := range parsed.Parameters {
		types = append(types, expected[fmt.Sprint(i+1)])
		if i == len(q.Parameters) {
			q.Parameters = append(q.Parameters, syntax.Parameter{})
		}
		if q.Parameters[i].DuckType == "" {
			q.Parameters[i].DuckType = types[i]
		}
	}
	return types
}

var fraction = regexp.MustCompile(`^[+-]?\d*\.\d+$`)

// coerced lets a fraction keep all its digits. Otherwise paid > $1, with 1.005, would first round it to the scale of paid.
func (q *query) coerced(parsed *syntax.Query) []syntax.Parameter {
	var expected map[string]string
	parameters := slices.Clone(q.Parameters)
	for i, p := range parameters {
		if p.Value == nil || !fraction.MatchString(*p.Value) {
			continue
		}
		if expected == nil && p.DuckType == "" {
			expected, _ = q.session.Parameters(parsed.Text)
		}
		if wanted := cmp.Or(p.DuckType, expected[fmt.Sprint(i+1)]); wanted == "DECIMAL" || wanted == "BIGINT" || wanted == "INTEGER" {
			parameters[i] = syntax.Number(*p.Value)
		}
	}
	return parameters
}
