package value

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"dossier/model"
	"dossier/model/tuple"
)

// ParseShown reads a value that is written as documents show it. Empty text is null, and a time without an offset is in UTC.
func ParseShown(t model.Type, text string) (tuple.Field, error) {
	return (&Parser{Exact: true, DecimalMark: '.', Location: time.UTC}).Append(nil, t, []byte(text))
}

// Test is a model.Condition for values of one type, which it compares as that type sorts.
type Test struct {
	values       []tuple.Field
	above, below tuple.Field
}

// NewTest also returns the first of the condition's texts that is not of the type, or "". Such a text matches nothing.
func NewTest(t model.Type, c model.Condition) (test Test, misfit string) {
	parse := func(text string) tuple.Field {
		field, err := ParseShown(t, text)
		if err != nil {
			misfit = cmp.Or(misfit, text)
			return nil
		}
		return field
	}
	test.above, test.below = parse(c.Above), parse(c.Below)
	for _, text := range c.Values {
		test.values = append(test.values, parse(text))
	}
	return test, misfit
}

// Holds reports whether the value is one of those listed, or lies strictly between the bounds. Null meets only a listed null.
func (t Test) Holds(field tuple.Field) bool {
	if t.values != nil {
		return slices.ContainsFunc(t.values, func(listed tuple.Field) bool { return bytes.Equal(listed, field) })
	}
	if field.IsNull() || t.above == nil || t.below == nil {
		return false
	}
	return (t.above.IsNull() || bytes.Compare(field, t.above) > 0) && (t.below.IsNull() || bytes.Compare(field, t.below) < 0)
}

// IsReversed reports whether the bounds leave no room between them.
func (t Test) IsReversed() bool {
	return !t.above.IsNull() && !t.below.IsNull() && bytes.Compare(t.above, t.below) >= 0
}
