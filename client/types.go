// Package client holds the HTTP API's types, and a Go client for it.
package client

import (
	"time"

	"dossier/catalog"
	"dossier/model"
)

// Problem is every error answer, as in RFC 9457.
type Problem struct {
	Type   string `json:"type"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
	// ID and Delivery are set when a delivery was rejected or held.
	ID       uint64    `json:"id,string,omitempty"`
	Delivery *Delivery `json:"delivery,omitempty"`
}

func (p *Problem) Error() string { return p.Detail }

// Delivery is a delivery's place in the ledger.
type Delivery struct {
	ID          uint64         `json:"id,string"`
	Status      catalog.Status `json:"status"`
	By          string         `json:"by"`
	Sender      string         `json:"sender,omitempty"`
	Source      string         `json:"source,omitempty"`
	DryRun      bool           `json:"dry_run,omitempty"`
	AcceptedAt  time.Time      `json:"accepted_at"`
	SettledAt   time.Time      `json:"settled_at,omitzero"`
	DuplicateOf uint64         `json:"duplicate_of,string,omitempty"`
	// OriginalHeld says that the delivery which it repeats waits for a person, so its rows are not applied.
	OriginalHeld bool            `json:"original_held,omitempty"`
	Files        []DeliveredFile `json:"files"`
	// Unwrapped is what was read, by table, if Files were archives, PGP or preprocessed.
	Unwrapped []DeliveredFile           `json:"unwrapped,omitempty"`
	Rows      catalog.Counts            `json:"rows"`
	Tables    map[string]catalog.Counts `json:"tables,omitempty"`
	Error     *Fault                    `json:"error,omitempty"`
	// Quarantine is left out for a delivery whose rows were all settled long ago.
	Quarantine *Quarantine `json:"quarantine,omitempty"`
}

// Quarantine counts what has become of the rows that a delivery set aside. A correction that fails again counts with the delivery that it came from.
type Quarantine struct {
	Open      int64 `json:"open"`
	Corrected int64 `json:"corrected"`
	Dismissed int64 `json:"dismissed"`
	// CorrectedBy has the IDs of deliveries, and DismissedBy is a token's name.
	CorrectedBy []string `json:"corrected_by,omitempty"`
	DismissedBy string   `json:"dismissed_by,omitempty"`
}

// DeliveredFile is one file of a delivery.
type DeliveredFile struct {
	Name       string   `json:"name"`
	Table      string   `json:"table"`
	Bytes      int64    `json:"bytes"`
	SHA256     string   `json:"sha256"`
	Rows       int64    `json:"rows"`
	BadRows    int64    `json:"bad_rows,omitempty"`
	Undeclared []string `json:"undeclared,omitempty"`
}

// Fault says why a delivery was rejected or held, or a model refused.
type Fault struct {
	Detail string `json:"detail"`
	File   string `json:"file,omitempty"`
	Line   int64  `json:"line,omitempty"`
	Column string `json:"column,omitempty"`
	// Status and CorrectedBy are for a row in quarantine.
	Status      catalog.RowStatus `json:"status,omitempty"`
	CorrectedBy uint64            `json:"corrected_by,string,omitempty"`
}

// BadRow is a fault with its row.
type BadRow struct {
	Fault
	Names  []string `json:"names"`
	Values []string `json:"values"`
	// Text is a row that could not be cut into fields.
	Text string `json:"text,omitempty"`
}

// ModelFiles is a model as its user wrote it.
type ModelFiles struct {
	Files []model.File `json:"files"`
}

// ModelStatus is how far an apply has come.
type ModelStatus string

// The statuses of an apply.
const (
	ModelPreview    ModelStatus = "preview"    // a dry run
	ModelDeriving   ModelStatus = "deriving"   // the old model is still in force
	ModelRebuilding ModelStatus = "rebuilding" // it is in force, and its documents are being written
	ModelApplied    ModelStatus = "applied"
	ModelRefused    ModelStatus = "refused"
)

// ModelChange is what an apply does, or would do.
type ModelChange struct {
	Version uint64      `json:"version,omitempty"`
	Status  ModelStatus `json:"status"`
	Changes []string    `json:"changes"`
	// Derive names the tables whose received files are read again, and Rebuild the documents built again.
	Derive  []string `json:"derive,omitempty"`
	Rebuild []string `json:"rebuild,omitempty"`
	Error   *Fault   `json:"error,omitempty"`
}

// JobStatus is where a job stands.
type JobStatus string

// The statuses of a job.
const (
	JobRunning  JobStatus = "running"
	JobRetrying JobStatus = "retrying"
	JobDone     JobStatus = "done"
	JobFailed   JobStatus = "failed"
)

// Job is a job that is running or has run.
type Job struct {
	catalog.JobSummary
	Status    JobStatus `json:"status"`
	TasksDone int       `json:"tasks_done"`
}

// NewJob asks for a rebuild, a verify or a scrub.
type NewJob struct {
	Kind     catalog.JobKind `json:"kind"`
	Document string          `json:"document"`
	// GiveUp has a scrub accept the loss of the files that cannot be repaired.
	GiveUp bool `json:"give_up,omitempty"`
}

// NewToken asks for a token.
type NewToken struct {
	Role       model.Role `json:"role"`
	Sender     string     `json:"sender,omitempty"`
	Name       string     `json:"name,omitempty"`
	TTLSeconds int64      `json:"ttl_seconds,omitempty"`
}

// Token describes a token. Its secret is given once, when it is made.
type Token struct {
	ID        string     `json:"id"`
	Name      string     `json:"name"`
	Role      model.Role `json:"role"`
	Sender    string     `json:"sender,omitempty"`
	CreatedAt time.Time  `json:"created_at"`
	ExpiresAt time.Time  `json:"expires_at,omitzero"`
	Secret    string     `json:"token,omitempty"`
}

// The headers of an export's pages.
const (
	// NextHeader has the cursor of the next page, and is absent from the last.
	NextHeader = "Dossier-Next"
	// SkippedHeader counts the keys on this page that have no document to give; SkippedWhyHeader explains the first.
	SkippedHeader    = "Dossier-Skipped"
	SkippedWhyHeader = "Dossier-Skipped-Why"
)

// LagHeader has the seconds by which an answer may be behind the deliveries that have been accepted.
const LagHeader = "Dossier-Lag"
