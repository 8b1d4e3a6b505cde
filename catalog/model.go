package catalog

import (
	"time"

	"dossier/model"
	"dossier/model/diff"
)

// ModelStatus is whether a version of the model has come into force.
type ModelStatus string

// The statuses of a version.
const (
	Proposed ModelStatus = "proposed" // waiting for its tables to be derived
	Applied  ModelStatus = "applied"
	Refused  ModelStatus = "refused"
)

// ModelVersion is one version of the model.
type ModelVersion struct {
	Version    uint64       `json:"version"`
	Status     ModelStatus  `json:"status"`
	Model      *model.Model `json:"model"`
	Diff       diff.Diff    `json:"diff"`
	By         string       `json:"by,omitempty"`
	ProposedAt time.Time    `json:"proposed_at"`
	// After is the last delivery that was accepted before this version was proposed. Deliveries up to it are read under the earlier model.
	After uint64 `json:"after,omitempty"`
	// Confirmed says that a person has allowed it to empty documents or columns that are served.
	Confirmed bool `json:"confirmed,omitempty" since:"2,optional"`
	// Replay says that it is the model in force again, proposed by `sources replay`.
	Replay bool `json:"replay,omitempty" since:"2,optional"`
	// Trial says that it is never to come into force. It ends as Refused, without a Problem if it could have been applied.
	// Comparisons are then the jobs that compare the documents that it would give with those that are served.
	Trial       bool     `json:"trial,omitempty" since:"2"`
	Comparisons []uint64 `json:"comparisons,omitempty" since:"2"`
	Problem     *Problem `json:"problem,omitempty"`
}

// Names is what the versions of the model up to Through have left, of which the state no longer has all.
type Names struct {
	Through uint64 `json:"through"`
	model.Names
}
