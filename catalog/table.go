package catalog

import (
	"slices"
	"time"

	"dossier/model"
	"dossier/model/diff"
)

// Current is a table after dedupe, as of one cut.
type Current struct {
	Rows    int64           `json:"rows"`             // live rows
	Indexes map[string]Runs `json:"orders,omitempty"` // by model.Order ID
}

// LedgerTable is the ID under which archived deliveries are held like a table.
// It has the three orders below, and its History lists the delivered files too large to pack.
const LedgerTable = 0

// LedgerSubject is the subject of the jobs that work on it.
const LedgerSubject = "ledger"

// The ledger's orders.
const (
	DeliveriesIndex   = "deliveries"
	OriginalsIndex    = "originals"
	FingerprintsIndex = "sightings"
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
	// Changed is the last cut that a delivery or a refresh made of it.
	Changed uint64 `json:"changed,omitempty"`
	ViewStatus
	Checked CheckStatus `json:"checked,omitzero"`
	// Appended has, for the audit log, the last file of each node's, by which a repeated command is known.
	Appended map[string]string `json:"appended,omitempty"`
}

// ViewDelivery is the delivery that all rows of a materialised view are said to be from.
const ViewDelivery = 1

// ViewStatus is how a materialised view stands.
type ViewStatus struct {
	// ReadAt is the cut that it was made from. Through is earlier if a view that it reads was behind then.
	ReadAt  uint64 `json:"read_at,omitempty"`
	Through uint64 `json:"through,omitempty"`
	// Behind is a cut that it lacks, while it waits to be refreshed.
	Behind  uint64    `json:"behind,omitempty"`
	Asked   bool      `json:"asked,omitempty"`
	TriedAt time.Time `json:"tried_at,omitzero"`
	// Problem is why the last try failed, and left the rows from before.
	Problem *Problem `json:"problem,omitempty"`
}

// CheckStatus is the latest run of a table's or view's checks.
type CheckStatus struct {
	Model   uint64        `json:"model,omitempty"`
	Commit  uint64        `json:"cut,omitempty"`
	At      time.Time     `json:"at,omitzero"`
	Asked   bool          `json:"asked,omitempty"`
	Results []CheckResult `json:"results,omitempty"`
}

// CheckResult counts the rows at fault, or says why it could not.
type CheckResult struct {
	Name    string   `json:"name"`
	Failing int64    `json:"failing,omitempty"`
	Problem *Problem `json:"problem,omitempty"`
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

// Compare orders scopes by their values.
func (s Scope) Compare(other Scope) int { return slices.Compare(s.Values, other.Values) }

// Change is what one cut did to one table. An updated row is in both lists, as it is and as it was.
type Change struct {
	Commit  uint64 `json:"cut"`
	Table   int    `json:"table"`
	Added   []File `json:"added,omitempty"`
	Removed []File `json:"removed,omitempty"`
	// After is, for a view, the cut that it had all of before.
	After uint64 `json:"after,omitempty"`
	// Deliveries are those behind it.
	Deliveries []uint64 `json:"deliveries,omitempty"`
}

// Document is what the cluster knows about the documents of one name.
type Document struct {
	Name string `json:"name"`
	// Built says that a full build has finished, so a key that the store lacks does not exist.
	Built bool `json:"built,omitempty"`
	// SearchModel is the version of the model whose `find` the last full build went by.
	SearchModel uint64 `json:"indexed,omitempty"`
	// Changes are those that no job has taken yet.
	Changes []Change `json:"changes,omitempty"`
	// Orphans counts rows without a parent, by the path of their place.
	Orphans map[string]int64 `json:"orphans,omitempty"`
	// Near is the node that last built some, and so has the tables' files at hand.
	Near string `json:"near,omitempty"`
	// Since is the stamp before its first build. Versions from before Pruned, if that is not 0, may be gone.
	Since  uint64 `json:"since,omitempty"`
	Pruned uint64 `json:"pruned,omitempty"`
	// Forgotten is a stamp up to which its changes may be gone.
	Forgotten uint64 `json:"forgotten,omitempty"`
	// FullRebuilds are those since then, oldest first.
	FullRebuilds []FullRebuild `json:"remakes,omitempty"`

	// Generations has the number that each of its collections carries in the store. A collection that has lost its mark has lost records too.
	Generations map[Collection]uint64 `json:"marks,omitempty" since:"2"`
	// Refill is the stamp of the build that followed the last such loss. No earlier build makes it Built or Indexed.
	Refill uint64 `json:"refill,omitempty" since:"2,optional"`
	// Lost is the stamp before which a key that the store lacks may have had versions.
	Lost uint64 `json:"lost,omitempty" since:"2,optional"`
	// Outdated is the stamp before which no version counts, since the store was one that the cluster had left, and lacks what came in between.
	Outdated uint64 `json:"outdated,omitempty" since:"2,optional"`
	// SearchStamp is the stamp of the build that gave Indexed. Trimmed is the Indexed whose needless search entries have been removed.
	SearchStamp uint64 `json:"indexed_at,omitempty" since:"2,optional"`
	Trimmed     uint64 `json:"trimmed,omitempty" since:"2,optional"`
}

// FullRebuild is a build that writes every document anew, for a new model or store, although no row has changed.
type FullRebuild struct {
	Stamp uint64 `json:"stamp"`
	// Before is the version of the model until then.
	Before uint64 `json:"before"`
}

// ModelStatus is where a version of the model stands.
type ModelStatus string

// The statuses of a revision.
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
	// After is the last delivery accepted before it, which the model before it still reads.
	After uint64 `json:"after,omitempty"`
	// Confirmed lets it empty documents or columns that are served.
	Confirmed bool     `json:"confirmed,omitempty" since:"2,optional"`
	Problem   *Problem `json:"problem,omitempty"`
}
