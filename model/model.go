// Package model holds what users declare: tables, views, documents, roles, senders, sources, replicas, hooks and alert channels.
// It derives from them the row layouts, indexes, PII marks and connectors that the rest of Dossier works with.
//
// Below it, parse reads YAML into these types, check validates them, diff compares two models, and access applies roles and PII marks.
//
//   - A Model's JSON is a stored format. A field that is derived, or only needed for checking, has the tag `json:"-"`.
//   - Reading that JSON derives the same layouts, indexes, marks and connectors again.
//   - Once Identify or json.Unmarshal has finished with a Model and it is shared, it never changes, so it needs no lock.
//   - A table's or column's ID is permanent and never reused. Stored files refer to IDs, not to names.
//   - Names are compared without letter case and outer spaces, except those of documents and roles.
//   - A model says where a secret is, and never holds one. This package does no I/O.
package model

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

// Model is all that users have declared, as of one version.
type Model struct {
	Tables    []*Table    `json:"tables"`
	Documents []*Document `json:"documents"`
	Senders   []*Sender   `json:"senders,omitempty"`
	// Views come after those that they read.
	Views    []*Table   `json:"views,omitempty"`
	Roles    []*Access  `json:"roles,omitempty"`
	Sources  []*Source  `json:"sources,omitempty"`
	Replicas []*Replica `json:"replicas,omitempty"`
	Hooks    []*Hook    `json:"afters,omitempty"`
	Channels []*Channel `json:"channels,omitempty"`
	Subjects []*Subject `json:"subjects,omitempty" since:"2"`
	// AuditRetention is how long the audit log keeps an entry. Zero is for good.
	AuditRetention time.Duration `json:"audit_retention,omitempty" since:"2"`

	// Connectors are derived from the source tables, replicas and alert channels.
	Connectors []*Connector `json:"-"`
	connectors map[string]*Connector
}

func first[T any](all []*T, matches func(*T) bool) *T {
	if i := slices.IndexFunc(all, matches); i >= 0 {
		return all[i]
	}
	return nil
}

// Table finds a table by name, or returns nil.
func (m *Model) Table(name string) *Table {
	return first(m.Tables, func(t *Table) bool { return SameName(t.Name, name) })
}

// TableByID finds a table or view by its permanent ID, or returns nil. It also knows Audit and each table's dead letters.
func (m *Model) TableByID(id int) *Table {
	if DeadLettersOf(id) != id {
		return DeadLetters
	}
	for _, tables := range [...][]*Table{m.Tables, m.Views, {Audit}} {
		for _, t := range tables {
			if t.ID == id {
				return t
			}
		}
	}
	return nil
}

// Document finds a document by its exact name, or returns nil.
func (m *Model) Document(name string) *Document {
	return first(m.Documents, func(d *Document) bool { return d.Name == name })
}

// UnmarshalJSON reads a stored model and derives its layouts again.
func (m *Model) UnmarshalJSON(data []byte) error {
	type declared Model
	if err := json.Unmarshal(data, (*declared)(m)); err != nil {
		return err
	}
	m.link()
	return nil
}

// Clone returns a copy that shares nothing with the model.
func (m *Model) Clone() (clone *Model) {
	text, _ := json.Marshal(m)
	_ = json.Unmarshal(text, &clone) // it reads what it has just written
	return clone
}

// File is one file of a model: YAML, or a view's SQL.
type File struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

// ColumnByID finds a declared column by its permanent ID, or returns nil.
func (m *Model) ColumnByID(tableID, columnID int) *Column {
	if t := m.TableByID(tableID); t != nil {
		return first(t.Columns, func(c *Column) bool { return c.ID == columnID })
	}
	return nil
}

// Location is a line of a model file.
type Location struct {
	File string
	Line int
}

func (p Location) String() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }
