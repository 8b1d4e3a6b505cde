package catalog

import (
	"encoding/json"
	"time"
)

// Connector is the stored progress of a model.Connector.
type Connector struct {
	// Position is how far it has come, such as a topic's offsets. Only its own kind of connector understands it.
	// It is valid only while Of equals the model.Connector's Of.
	Position       json.RawMessage `json:"position,omitempty"`
	PositionDigest string          `json:"of"`

	Paused   bool     `json:"paused,omitempty"`
	Backfill Backfill `json:"backfill,omitempty"`
	// RanAt is when its last good run began. It runs no sooner than NextAt.
	RanAt  time.Time `json:"ran_at,omitzero"`
	NextAt time.Time `json:"next_at,omitzero"`

	Failures int `json:"failures,omitempty"`
	ConnectorStatus
	// MovedAt is when it last had something to move.
	MovedAt time.Time `json:"moved_at,omitzero"`
	// Dismissed is how many of its dead letters a person has acknowledged.
	Dismissed int64 `json:"dismissed,omitempty"`

	// Since is the stamp at which it started, or last started over.
	Since uint64 `json:"since,omitempty"`
	// Sent is the table as the replica has it, and Sending the table as it is being loaded.
	// Their files stay in the lake, so that only the difference between the two need be sent.
	Sent    Pinned `json:"sent,omitzero"`
	Sending Pinned `json:"sending,omitzero"`
	// Batches are the latest loads into BigQuery.
	Batches []Batch `json:"batches,omitempty"`
}

// Pinned is a table's key index at one moment, with the version of the model that it was written under.
type Pinned struct {
	Model uint64    `json:"model"`
	Rows  Runs      `json:"rows,omitempty"`
	At    time.Time `json:"at"`
}

// Pin says how to change a connector's Sent and Sending.
type Pin string

// The ways to change them.
const (
	PinCurrent Pin = "current" // Sending becomes the table as it is
	PinAfresh  Pin = "afresh"  // the same, and Sent is cleared, so that every row is sent
	PinSent    Pin = "sent"    // Sent becomes Sending
)

// Batch is one load job in BigQuery.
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

// ConnectorStatus is what the node that runs a connector reports about it.
type ConnectorStatus struct {
	// Shown is the position, for people.
	Shown string `json:"shown,omitempty"`
	// CurrentAt is the time up to which it has everything. Behind counts the events that it is known to lack.
	CurrentAt time.Time `json:"current_at,omitzero"`
	Behind    int64     `json:"behind,omitempty"`
	Error     string    `json:"error,omitempty"`
	// Plain says that the topic's last event was plain JSON, and not a change event from Debezium.
	Plain bool `json:"plain,omitempty"`
	// Stopped says that going on would lose data, so it waits for a person.
	Stopped bool `json:"stopped,omitempty"`
}

// Backfill is a person's request to move everything again: on top of the rows that are there, or after emptying the table.
type Backfill string

// The kinds of backfill.
const (
	OnTop     Backfill = "on top"
	FromEmpty Backfill = "from empty"
)

// Progress is one report on a connector, from the node that runs it.
type Progress struct {
	Connector string `json:"Flow"`
	// Position, if set, replaces the stored one. JSON's null makes the connector start over.
	Position json.RawMessage `json:",omitempty"`
	ConnectorStatus
	// Interim says to ignore the ConnectorStatus here, and keep the stored one. Backfilled says that the backfill is done.
	Interim    bool   `json:",omitempty"`
	Backfilled bool   `json:",omitempty"`
	Moved      bool   `json:",omitempty"`
	Pin        Pin    `json:",omitempty"`
	Batch      *Batch `json:",omitempty"`
	// Purged lists the erasures whose people the replica no longer has.
	Purged []uint64 `json:",omitempty" since:"2"`
}

// Assignment is one node's turn at some connectors of a group. The node's reports count only while this record is in the state.
type Assignment struct {
	Fence      uint64    `json:"fence"`
	Node       string    `json:"node"`
	Session    string    `json:"session"`
	Model      uint64    `json:"model"`
	Group      string    `json:"group"`
	Connectors []string  `json:"flows"`
	StartedAt  time.Time `json:"started_at"`
	// Step is the number of its latest report, so that an earlier one which arrives late has no effect.
	Step uint64 `json:"step,omitempty"`
}

// HookState is what a hook, a model.After, has yet to run for, and how it last ran.
type HookState struct {
	// Tables have had new data since it last ran. Commit and At say since when.
	Tables []string  `json:"tables,omitempty"`
	Commit uint64    `json:"cut,omitempty"`
	At     time.Time `json:"at,omitzero"`
	RanAt  time.Time `json:"ran_at,omitzero"`
	// Failed is its last job, if that ran out of retries.
	Failed uint64 `json:"failed,omitempty"`
}
