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
	text, err := parsed.Bind(q.fitted(parsed))
	if err != nil {
		return nil, err
	}
	return syntax.Parse(q.session, text)
}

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

// fitted reads text by the place that it is for. A number must not be rounded to that place's type.
// JDBC sends each date and time with its zone, which a place that has none must ignore, as in PostgreSQL.
func (q *query) fitted(parsed *syntax.Query) []syntax.Parameter {
	var expected map[string]string
	parameters := slices.Clone(q.Parameters)
	for i, p := range parameters {
		if p.Value == nil || (!zoned.MatchString(*p.Value) && !fraction.MatchString(*p.Value)) {
			continue
		}
		if expected == nil && p.DuckType == "" {
			expected, _ = q.session.Parameters(parsed.Text)
		}
		switch parts, place := zoned.FindStringSubmatch(*p.Value), cmp.Or(p.DuckType, expected[fmt.Sprint(i+1)]); {
		case parts == nil && (place == "DECIMAL" || place == "BIGINT" || place == "INTEGER"):
			parameters[i] = syntax.Number(*p.Value)
		case parts != nil && (place == "DATE" || place == "TIMESTAMP"):
			parameters[i].Value = new(parts[1] + parts[2])
		case parts != nil && strings.HasPrefix(place, "TIMESTAMP"):
			parameters[i].Value = new(parts[1] + cmp.Or(parts[2], " 00:00:00") + parts[3])
		}
	}
	return parameters
}
