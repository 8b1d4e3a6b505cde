package catalog

import (
	"time"

	"dossier/model"
)

// Current is a table after dedupe, as of one cut.
type Current struct {
	Rows   int64            `json:"rows"`             // live rows
	Orders map[string]Stack `json:"orders,omitempty"` // by model.Order ID
}

// LedgerTable is the ID under which archived deliveries are held like a table.
// It has the three orders below, and its History lists the delivered files too large to pack.
const LedgerTable = 0

// The ledger's orders.
const (
	DeliveriesOrder = "deliveries"
	OriginalsOrder  = "originals"
	SightingsOrder  = "sightings"
)

// Table is what the cluster holds for one table.
type Table struct {
	ID int `json:"id"`
	Current
	History []File `json:"history,omitempty"`
	// Replaces lists, in order, the latest deliveries that were the whole table.
	Replaces []Replacement `json:"replaces,omitempty"`
	// Reverted lists the deliveries whose rows no longer count, although History may have them.
	Reverted []uint64 `json:"reverted,omitempty"`
	// Latest is the highest delivery applied. Barrier is the highest whose
	// result depended on the rows before it; one that comes in below forces a replay.
	Latest    uint64    `json:"latest,omitempty"`
	Barrier   uint64    `json:"barrier,omitempty"`
	UpdatedAt time.Time `json:"updated_at,omitzero"`
	// Near is the node that last worked on it, and so has its files at hand.
	Near string `json:"near,omitempty"`
}

// Replacement is a delivery that was a whole table, or all its rows with certain values.
type Replacement struct {
	Delivery uint64 `json:"delivery"`
	// By has the IDs of the replace_by columns.
	By []int `json:"by,omitempty"`
	// Scopes are in order of their values, and then of their dates.
	Scopes []Scope `json:"scopes,omitempty"`
}

// Scope is rows that a file of a replace table stands for, and as of when.
type Scope struct {
	// Values are those of the replace_by columns, as text so that they outlast a change of type.
	Values []string `json:"values,omitempty"`
	// Dated is the business date or version in the file's name, as text that sorts.
	Dated string `json:"dated,omitempty"`
}

// Change is what one cut did to one table. An updated row is in both lists, as it is and as it was.
type Change struct {
	Cut     uint64 `json:"cut"`
	Table   int    `json:"table"`
	Added   []File `json:"added,omitempty"`
	Removed []File `json:"removed,omitempty"`
}

// Document is what the cluster knows about the documents of one name.
type Document struct {
	Name string `json:"name"`
	// Built says that a full build has finished, so a key that the store lacks does not exist.
	Built bool `json:"built,omitempty"`
	// Changes are those that no job has taken yet.
	Changes []Change `json:"changes,omitempty"`
	// Orphans counts rows without a parent, by the path of their place.
	Orphans map[string]int64 `json:"orphans,omitempty"`
	// Near is the node that last built some, and so has the tables' files at hand.
	Near string `json:"near,omitempty"`
	// Since is the stamp before its first build. Versions from before Pruned, if that is not 0, may be gone.
	Since  uint64 `json:"since,omitempty"`
	Pruned uint64 `json:"pruned,omitempty"`
}

// RevisionStatus is where a version of the model stands.
type RevisionStatus string

// The statuses of a revision.
const (
	Proposed RevisionStatus = "proposed" // waiting for its tables to be derived
	Applied  RevisionStatus = "applied"
	Refused  RevisionStatus = "refused"
)

// Revision is one version of the model.
type Revision struct {
	Version    uint64         `json:"version"`
	Status     RevisionStatus `json:"status"`
	Model      *model.Model   `json:"model"`
	Diff       model.Diff     `json:"diff"`
	By         string         `json:"by,omitempty"`
	ProposedAt time.Time      `json:"proposed_at"`
	// After is the last delivery accepted before it, which the model before it still reads.
	After   uint64   `json:"after,omitempty"`
	Problem *Problem `json:"problem,omitempty"`
}
