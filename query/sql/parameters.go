package sql

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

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

var (
	zoned    = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)( [\d:.]+)? ?([+-]\d\d(?::\d\d){0,2})$`)
	fraction = regexp.MustCompile(`^[+-]?\d*\.\d+$`)
)

// coerced adjusts the parameters that DuckDB's own cast to the expected type would read differently from PostgreSQL:
//   - A fraction keeps all its digits. Otherwise paid > $1, with 1.005, would first round it to the scale of paid.
//   - JDBC sends each date and time with a zone, which must be ignored where a date or a plain timestamp is expected.
func (q *query) coerced(parsed *syntax.Query) []syntax.Parameter {
	var expected map[string]string
	parameters := slices.Clone(q.Parameters)
	for i, p := range parameters {
		if p.Value == nil || (!zoned.MatchString(*p.Value) && !fraction.MatchString(*p.Value)) {
			continue
		}
		if expected == nil && p.DuckType == "" {
			expected, _ = q.session.Parameters(parsed.Text)
		}
		parts, wanted := zoned.FindStringSubmatch(*p.Value), cmp.Or(p.DuckType, expected[fmt.Sprint(i+1)])
		switch {
		case parts == nil && (wanted == "DECIMAL" || wanted == "BIGINT" || wanted == "INTEGER"):
			parameters[i] = syntax.Number(*p.Value)
		case parts != nil && (wanted == "DATE" || wanted == "TIMESTAMP"):
			parameters[i].Value = new(parts[1] + parts[2])
		case parts != nil && strings.HasPrefix(wanted, "TIMESTAMP"):
			parameters[i].Value = new(parts[1] + cmp.Or(parts[2], " 00:00:00") + parts[3])
		}
	}
	return parameters
}
