package model

import (
	"strconv"
	"strings"
)

// Field says what fills a column: a field of a record, by name or by position from 1, and how its text becomes the value.
type Field struct {
	// Name may be a path with dots. In JSON and XML, ../ goes to the enclosing element, and @ marks an attribute.
	Name     string `json:"name,omitempty"`
	Position int    `json:"position,omitempty"`
	Rule     *Rule  `json:"rule,omitempty" since:"2"`
}

// Rule turns a field's text into a column's. Its steps are taken in the order of its members.
type Rule struct {
	// Value, if set, stands in for the field.
	Value *string `json:"value,omitempty"`
	// Pattern keeps its first group, or without one, all that it matches.
	Pattern string `json:"pattern,omitempty"`
	// Map is a code list. A code that it lacks is a bad row.
	Map map[string]string `json:"map,omitempty"`
	// Decimals is how many of the last digits come after an implied point.
	Decimals int `json:"decimals,omitempty"`
}

// Source spells the field without its rule.
func (f Field) Source() string {
	if f.Position > 0 {
		return "position " + strconv.Itoa(f.Position)
	}
	return f.Name
}

func (f Field) String() string {
	if f.Rule != nil {
		return strings.TrimSpace(f.Source() + " " + jsonText(f.Rule))
	}
	return f.Source()
}

// IsConstant reports whether it reads no field at all.
func (f Field) IsConstant() bool { return f.Rule != nil && f.Rule.Value != nil }

// Counter stands for a number from 1 in the fields and values of a mapping that repeats.
const Counter = "{n}"

// Numbered gives the field for one of the rows that a record repeats.
func (f Field) Numbered(n int) Field {
	f.Name = strings.ReplaceAll(f.Name, Counter, strconv.Itoa(n))
	if f.IsConstant() {
		rule := *f.Rule
		rule.Value = new(strings.ReplaceAll(*rule.Value, Counter, strconv.Itoa(n)))
		f.Rule = &rule
	}
	return f
}

// orNamed gives a field that names none the column's own name.
func (f Field) orNamed(c *Column) Field {
	if f.Name == "" && f.Position == 0 && !f.IsConstant() {
		f.Name = c.Name
	}
	return f
}

// Field is the field that fills the column, unless a sender has another.
func (c *Column) Field() Field { return c.From.orNamed(c) }

// Records says which records of a file give rows to a table, and how many.
type Records struct {
	// Each is the path of the elements of a JSON or XML file that are its records.
	Each string `json:"each,omitempty"`
	// When keeps the records that have one of these values in each of these fields. Skip is the same for those that are passed over.
	When map[string][]string `json:"when,omitempty"`
	Skip map[string][]string `json:"skip,omitempty"`
	// SkipOthers passes over every record that no table takes.
	SkipOthers bool `json:"skip_others,omitempty"`
	// Repeat is how many rows a record may give. RepeatCount, if set, is the field that says how many it has.
	Repeat      int    `json:"repeat,omitempty"`
	RepeatCount string `json:"repeat_count,omitempty"`
	// ReplaceBy names the columns of a group, such as a policy's covers, that a file replaces as a whole.
	ReplaceBy []string `json:"replace_by,omitempty"`
}
