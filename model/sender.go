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
	// Set fills columns, by their folded names, whatever its files say.
	Set map[string]string `json:"set,omitempty"`
	// With a Marker or Manifest pattern, files sent by SFTP wait for such a file, and are then one delivery.
	Marker      string        `json:"marker,omitempty"`
	Manifest    string        `json:"manifest,omitempty"`
	ExpectEvery time.Duration `json:"expect_every,omitempty"`

	DeclaredAt Position `json:"-"`
}

// SenderTable is a table that a sender may feed, and how its files differ from the table's own.
type SenderTable struct {
	Table  string           `json:"table"`
	Files  string           `json:"files,omitempty"`
	Format *Format          `json:"format,omitempty"`
	From   map[string]Field `json:"from,omitempty"` // by folded column name

	DeclaredAt Position `json:"-"`
}

// Sender finds a sender by name, or returns nil.
func (m *Model) Sender(name string) *Sender {
	return First(m.Senders, func(s *Sender) bool { return s.Name == Fold(name) })
}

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

// Mapping reports false, and gives the table's own way, if the sender may not feed the table. No sender, "", may feed any.
func (m *Model) Mapping(sender string, t *Table) (Mapping, bool) {
	f := Mapping{Table: t, Files: t.Files, Format: t.Format}
	s := m.Sender(sender)
	if s == nil || s.Table(t) == nil {
		return f, sender == ""
	}
	own := s.Table(t)
	return Mapping{t, cmp.Or(own.Files, t.Files), *cmp.Or(own.Format, &t.Format), own.From, s.Set}, true
}

// OtherSenders lists the other senders' feeds of the table whose rows this one could pass its own off as: each sets a column that this one does not.
func (m *Model) OtherSenders(sender string, t *Table) (rivals []Mapping) {
	own, _ := m.Mapping(sender, t)
	for _, s := range m.Senders {
		other, _ := m.Mapping(s.Name, t)
		if sender != "" && slices.ContainsFunc(t.Stored, func(c *Column) bool { return other.sets(c) && !own.sets(c) }) {
			rivals = append(rivals, other)
		}
	}
	return rivals
}

func (f Mapping) sets(c *Column) bool {
	_, set := f.Set(c)
	return set
}

// Field is the field that fills a column.
func (f Mapping) Field(c *Column) Field { return cmp.Or(f.from[Fold(c.Name)], c.Field()) }

// Set gives the value that the sender sets a column to, if it does.
func (f Mapping) Set(c *Column) (value string, set bool) {
	value, set = f.set[Fold(c.Name)]
	return value, set
}
