package model

import (
	"slices"
	"time"
)

// Hook is a hook: an HTTP call, or a command that the nodes allow, to run when some tables have new data.
type Hook struct {
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	Tables      []string `json:"tables"`
	// Replica, if set, makes it wait until that replica has the data.
	Replica string `json:"replica,omitempty"`
	Call
	// Authorization is the whole header, if the call needs one.
	Authorization Secret `json:"authorization,omitzero"`
	Command       string `json:"command,omitempty"`
	// Every is the least time between two starts.
	Every   time.Duration `json:"every,omitempty"`
	Timeout time.Duration `json:"timeout"`
	Retries int           `json:"retries"`

	DeclaredAt Location `json:"-"`
}

// Hook finds one by name, or returns nil.
func (m *Model) Hook(name string) *Hook {
	return first(m.Hooks, func(a *Hook) bool { return SameName(a.Name, name) })
}

// Follows reports whether new data in the table or view makes the hook due.
func (a *Hook) Follows(t *Table) bool {
	return ContainsName(a.Tables, t.Name) || slices.Contains(a.Tables, Everything)
}
