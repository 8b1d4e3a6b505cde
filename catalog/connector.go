package catalog

import (
	"encoding/json"
	"time"
)

// Connector is how a model.Flow stands.
type Connector struct {
	// Position is how far it has come, in its reader's own terms, under the settings that Of stands for.
	Position json.RawMessage `json:"position,omitempty"`
	Of       string          `json:"of"`

	Paused   bool     `json:"paused,omitempty"`
	Backfill Backfill `json:"backfill,omitempty"`
	// RanAt is when its last good run began. It runs no sooner than NextAt.
	RanAt  time.Time `json:"ran_at,omitzero"`
	NextAt time.Time `json:"next_at,omitzero"`

	Failures int `json:"failures,omitempty"`
	ConnectorStatus
	// MovedAt is when it last had something to move.
	MovedAt time.Time `json:"moved_at,omitzero"`
	// Dismissed is how many dead letters a person has seen.
	Dismissed int64 `json:"dismissed,omitempty"`

	// Since is the stamp at which it began, or began again.
	Since uint64 `json:"since,omitempty"`
	// Sent is a table as its replica has it, and Sending as it is getting it. Their files are kept for the comparison.
	Sent    Pinned `json:"sent,omitzero"`
	Sending Pinned `json:"sending,omitzero"`
	// Batches are the latest loads into BigQuery.
	Batches []Batch `json:"batches,omitempty"`
}

// Pinned is a table in key order, under one version of the model.
type Pinned struct {
	Model uint64    `json:"model"`
	Rows  Runs      `json:"rows,omitempty"`
	At    time.Time `json:"at"`
}

// Pin says what to do with a flow's pinned tables.
type Pin string

// The steps.
const (
	PinCurrent Pin = "current" // Sending becomes the table as it is
	PinAfresh  Pin = "afresh"  // that, and nothing counts as Sent
	PinSent    Pin = "sent"    // Sent becomes Sending
)

// Batch is one load job.
type Batch struct {
	Job    string      `json:"job"`
	Status BatchStatus `json:"status"`
	At     time.Time   `json:"at"`
	Rows   int64       `json:"rows"`
	Error  string      `json:"error,omitempty"`
}

// BatchStatus is what is known of a load job.
type BatchStatus string

// The statuses of a batch.
const (
	BatchUnknown BatchStatus = "unknown"
	BatchLoaded  BatchStatus = "loaded"
	BatchFailed  BatchStatus = "failed"
)

// ConnectorStatus is what a flow's reader says of it.
type ConnectorStatus struct {
	// Shown is the position, for people.
	Shown string `json:"shown,omitempty"`
	// CurrentAt is the time up to which it has everything. Behind counts the events that it is known to lack.
	CurrentAt time.Time `json:"current_at,omitzero"`
	Behind    int64     `json:"behind,omitempty"`
	Error     string    `json:"error,omitempty"`
	// Plain says that a topic's last event was not one of Debezium's.
	Plain bool `json:"plain,omitempty"`
	// Stopped says that going on would lose data, so it waits for a person.
	Stopped bool `json:"stopped,omitempty"`
}

// Backfill is a person's wish to have everything moved again.
type Backfill string

// The kinds of backfill.
const (
	OnTop     Backfill = "on top"
	FromEmpty Backfill = "from empty"
)

// Progress is a reader's word on one flow.
type Progress struct {
	Connector string `json:"Flow"`
	// Position, if set, is the new one. JSON's null starts it afresh.
	Position json.RawMessage `json:",omitempty"`
	ConnectorStatus
	// Interim says that its standing is as it was.
	Interim    bool   `json:",omitempty"`
	Backfilled bool   `json:",omitempty"`
	Moved      bool   `json:",omitempty"`
	Pin        Pin    `json:",omitempty"`
	Batch      *Batch `json:",omitempty"`
}

// Assignment is one node's turn at some flows of a group. What it says counts only while it is in the state.
type Assignment struct {
	Fence      uint64    `json:"fence"`
	Node       string    `json:"node"`
	Session    string    `json:"session"`
	Model      uint64    `json:"model"`
	Group      string    `json:"group"`
	Connectors []string  `json:"flows"`
	StartedAt  time.Time `json:"started_at"`
	// Step numbers its latest word, so that an earlier one which comes late has no effect.
	Step uint64 `json:"step,omitempty"`
}
