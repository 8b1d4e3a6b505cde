package model

import (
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
// A sender that has several layouts for a table has an entry for each.
type SenderTable struct {
	Table   string           `json:"table"`
	Files   string           `json:"files,omitempty"`
	Format  *Format          `json:"format,omitempty"`
	From    map[string]Field `json:"from,omitempty"` // by folded column name
	Records *Records         `json:"records,omitempty" since:"2"`
	// Number counts the table's layouts from 0.
	Number int `json:"number,omitempty" since:"2"`

	DeclaredAt Location `json:"-"`
}

// Sender finds a sender by name, or returns nil.
func (m *Model) Sender(name string) *Sender {
	return first(m.Senders, func(s *Sender) bool { return s.Name == Fold(name) })
}

// Table finds the sender's first entry for a table, or returns nil if it may not deliver to it.
func (s *Sender) Table(t *Table) *SenderTable {
	for i := range s.Tables {
		if SameName(s.Tables[i].Table, t.Name) {
			return &s.Tables[i]
		}
	}
	return nil
}
