package plan

import (
	"dossier/catalog"
	"dossier/model"
)

// Report ends an attempt at a task, with a result or an error.
type Report struct {
	Job  uint64
	Task int
	// Partition is as in catalog.Task.
	Partition int `json:",omitempty" since:"2"`
	Fence     uint64
	Result    *catalog.Result
	Error     string
	// Crashed says that the task itself broke. Other errors, such as an outage of the lake, are retried without end.
	Crashed bool
}

// Cancel ends a job that a person asked for, or a view's refresh.
type Cancel struct {
	Job uint64
	By  string
}

// Propose asks for a new model.
type Propose struct {
	Model *model.Model
	By    string
	// Confirmed lets it empty what is served, or show PII under a new name.
	Confirmed bool `json:"confirm,omitempty" since:"2"`
	// Trial has it tried on the stored data, and not applied.
	Trial bool `json:"trial,omitempty" since:"2"`
}

// BuildAll asks for all documents of one name to be built, and then written or only compared.
type BuildAll struct {
	Document string
	Verify   bool
}

// Refresh asks for a materialised view to be worked out now.
type Refresh struct{ View string }

// VerifyView asks for a materialised view to be compared with a fresh run of its SQL.
type VerifyView struct{ View string }

// RunChecks asks for all checks to run now.
type RunChecks struct{}

// Scrub asks for a scrub at full speed. It takes over from a slow one.
type Scrub struct {
	// GiveUp accepts the loss of the files that need a person, unless the scrub finds that they have been put back.
	GiveUp bool
}

// Advance is a node's progress on an assignment. Inside a Land, it takes effect together with the delivery.
type Advance struct {
	Assignment uint64 `json:"Shift"`
	// Step numbers the assignment's commands, so that one which comes late has no effect.
	Step     uint64
	Progress []catalog.Progress
	// Ends says that the assignment is over. Error is then why all its connectors failed, if they did.
	Ends  bool
	Error string
}

// Steering is what a person can do to a connector.
type Steering string

// The ways to steer.
const (
	Pause  Steering = "pause"
	Resume Steering = "resume"
	// Backfill moves everything again, and Refill first empties a topic's table.
	Backfill Steering = "backfill"
	Refill   Steering = "refill"
	// Replay reads a table's events again, and so its dead letters. Dismiss takes note of those that are left.
	Replay  Steering = "replay"
	Dismiss Steering = "dismiss"
)

// Steer acts on connectors. A replay gives the version of the model to wait for.
type Steer struct {
	Connectors []string `json:"Flows"`
	How        Steering
	By         string
}
