package catalog

import (
	"fmt"
	"strings"
)

// Problem is a fault in what a user sent: where it is, and what to do about it.
type Problem struct {
	File string `json:"file,omitempty"`
	Line int64  `json:"line,omitempty"`
	// Path is the row's place in a JSON or XML file, as in policies[3].covers[1].
	Path   string `json:"path,omitempty" since:"2,optional"`
	Column string `json:"column,omitempty"`
	// Reason never holds a value. Value does, but only for a column that was not PII.
	// They are apart so that the value can be withheld if the column is marked as PII later.
	Reason   string `json:"reason"`
	Value    string `json:"value,omitempty"`
	Table    int    `json:"table,omitempty"`
	ColumnID int    `json:"column_id,omitempty"`
	// Key is the key of a view at which it failed, as in "id = 7". It is withheld like Value.
	Key string `json:"key,omitempty" since:"2,optional"`
	// Passing says that the cause is a limit or a killed process, and not the data, so that a later try may succeed.
	Passing bool `json:"passing,omitempty" since:"2,optional"`
	// Output is what a preprocess command or the SQL engine said. It may hold any value.
	Output string `json:"output,omitempty"`
	// Delivery is the one at fault, where a job has several.
	Delivery uint64 `json:"delivery,omitempty"`
	// BadRows counts the bad rows found before reading stopped.
	BadRows int64 `json:"bad_rows,omitempty"`
}

// Error describes the problem without the value.
func (p *Problem) Error() string { return p.Describe(false) }

// Describe puts the problem in one sentence.
func (p *Problem) Describe(withValue bool) string {
	var where []string
	if p.File != "" {
		where = append(where, p.File)
	}
	if p.Line > 0 {
		where = append(where, fmt.Sprintf("line %d", p.Line))
	}
	if p.Path != "" {
		where = append(where, p.Path)
	}
	reason := p.Reason
	if p.Column != "" {
		where = append(where, "column "+p.Column)
	}
	if withValue && p.Key != "" {
		where = append(where, "at "+p.Key)
	}
	if p.ColumnID != 0 {
		reason = "the value " + p.Reason
		if withValue && p.Value != "" {
			reason = fmt.Sprintf("%q %s", p.Value, p.Reason)
		}
	}
	if withValue && p.Output != "" {
		reason += "; it said: " + p.Output
	}
	if len(where) == 0 {
		return reason
	}
	return strings.Join(where, ", ") + ": " + reason
}

// DropQuotes takes out all that may quote a value. It also takes nil.
func (p *Problem) DropQuotes() {
	if p != nil {
		p.Value, p.Key, p.Output = "", "", ""
	}
}

// Quotes reports whether it has anything that DropQuotes would take out.
func (p *Problem) Quotes() bool { return p != nil && p.Value+p.Key+p.Output != "" }
