// Package model holds what the user declares: tables, their columns and the
// document trees built from them. It parses and checks the YAML, and derives
// the row layouts and sort orders that the rest of Dossier works with.
package model

import (
	"encoding/json"
	"slices"
	"strings"
)

// Model is a checked set of tables and documents. It is never changed once
// Parse or json.Unmarshal has returned it.
type Model struct {
	Tables    []*Table    `json:"tables"`
	Documents []*Document `json:"documents"`
	Senders   []*Sender   `json:"senders,omitempty"`
	// Views come after those that they read.
	Views    []*Table   `json:"views,omitempty"`
	Roles    []*Access  `json:"roles,omitempty"`
	Sources  []*Source  `json:"sources,omitempty"`
	Replicas []*Replica `json:"replicas,omitempty"`
	Afters   []*After   `json:"afters,omitempty"`
	Channels []*Channel `json:"channels,omitempty"`

	Connectors []*Connector `json:"-"`
	connectors map[string]*Connector
}

func First[T any](all []*T, matches func(*T) bool) *T {
	if i := slices.IndexFunc(all, matches); i >= 0 {
		return all[i]
	}
	return nil
}

// Table finds a table by name, or returns nil.
func (m *Model) Table(name string) *Table {
	return First(m.Tables, func(t *Table) bool { return SameName(t.Name, name) })
}

// TableByID finds a table or view by its permanent ID, or returns nil.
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
	for _, d := range m.Documents {
		if d.Name == name {
			return d
		}
	}
	return nil
}

// UnmarshalJSON reads a stored model and derives its layouts again.
func (m *Model) UnmarshalJSON(data []byte) error {
	type declared Model
	if err := json.Unmarshal(data, (*declared)(m)); err != nil {
		return err
	}
	m.Link()
	return nil
}

// Fold gives the form in which names are compared.
func Fold(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// SameName compares names, ignoring case and outer spaces.
func SameName(a, b string) bool { return Fold(a) == Fold(b) }

// File is one file of a model: YAML, or a view's SQL.
type File struct {
	Name string `json:"name"`
	Text string `json:"text"`
}
