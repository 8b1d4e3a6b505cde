package model

import (
	"cmp"
	"slices"
	"time"
)

// Sender is another company or system, and what it may deliver.
type Sender struct {
	// Name is folded. It is also the SFTP user.
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	SSHKeys     []string `json:"ssh_keys,omitempty"`
	// PGPKeys, if there are any, must have signed every file.
	PGPKeys []string      `json:"pgp_keys,omitempty"`
	Tables  []SenderTable `json:"tables"`
	// Set gives columns fixed values, whatever its files say. With `set: {carrier: ACME}`, all its rows are ACME's. The keys are folded.
	Set map[string]string `json:"set,omitempty"`
	// With a Marker or Manifest pattern, files sent by SFTP wait for such a file, and are then one delivery.
	Marker      string        `json:"marker,omitempty"`
	Manifest    string        `json:"manifest,omitempty"`
	ExpectEvery time.Duration `json:"expect_every,omitempty"`

	DeclaredAt Location `json:"-"`
}

// SenderTable is a table that a sender may deliver to, and how the sender's files differ from what the table declares.
type SenderTable struct {
	Table  string           `json:"table"`
	Files  string           `json:"files,omitempty"`
	Format *Format          `json:"format,omitempty"`
	From   map[string]Field `json:"from,omitempty"` // by folded column name

	DeclaredAt Location `json:"-"`
}

// Sender finds a sender by name, or returns nil.
func (m *Model) Sender(name string) *Sender {
	return first(m.Senders, func(s *Sender) bool { return s.Name == Fold(name) })
}

// Table finds the sender's entry for a table, or returns nil if it may not deliver to it.
func (s *Sender) Table(t *Table) *SenderTable {
	for i := range s.Tables {
		if SameName(s.Tables[i].Table, t.Name) {
			return &s.Tables[i]
		}
	}
	return nil
}

// Mapping is how the files of one sender, or of none, are read into one table.
type Mapping struct {
	Table  *Table
	Files  string
	Format Format
	from   map[string]Field
	set    map[string]string
}

// Mapping gives how the sender's files fill the table.
// If the sender may not deliver to it, it reports false and gives the table's own settings.
// A delivery without a sender, "", may go to any table.
func (m *Model) Mapping(sender string, t *Table) (Mapping, bool) {
	s := m.Sender(sender)
	if s == nil || s.Table(t) == nil {
		return Mapping{Table: t, Files: t.Files, Format: t.Format}, sender == ""
	}
	own := s.Table(t)
	return Mapping{Table: t, Files: cmp.Or(own.Files, t.Files), Format: *cmp.Or(own.Format, &t.Format), from: own.From, set: s.Set}, true
}

// OtherSenders lists the mappings of the senders that this one could pose as in the table: each sets a column that this one fills from its files.
func (m *Model) OtherSenders(sender string, t *Table) (others []Mapping) {
	own, _ := m.Mapping(sender, t)
	for _, s := range m.Senders {
		other, _ := m.Mapping(s.Name, t)
		if sender != "" && slices.ContainsFunc(t.Stored, func(c *Column) bool { return other.sets(c) && !own.sets(c) }) {
			others = append(others, other)
		}
	}
	return others
}

func (m Mapping) sets(c *Column) bool {
	_, set := m.Set(c)
	return set
}

// Field is the field that fills a column.
func (m Mapping) Field(c *Column) Field { return cmp.Or(m.from[Fold(c.Name)], c.Field()) }

// Set gives the value that the sender sets a column to, if it does.
func (m Mapping) Set(c *Column) (value string, set bool) {
	value, set = m.set[Fold(c.Name)]
	return value, set
}
