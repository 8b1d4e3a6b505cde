package catalog

import "time"

// Damage is a lake file that is missing, or is not as it was written. Its record lasts until nothing needs the file, or it reads well again.
type Damage struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
	// Manifest stands for it in the state, if any does.
	Manifest string `json:"bundle,omitempty"`
	// Delivery is the one that keeps it, if it is an original, a parcel or rows in quarantine. Nothing can derive those again.
	Delivery uint64 `json:"delivery,omitempty"`

	FoundAt time.Time `json:"found_at,omitzero"`
	// Table is the one whose record lists it, or for an original the one that its rows have left.
	Table int `json:"table,omitempty"`
	// Problem is why it cannot be repaired, with the remedy. It is empty while a repair is due or under way.
	Problem string `json:"problem,omitempty"`
	// GivenUp says that a person has accepted its loss, so tables are derived without it.
	GivenUp bool `json:"given_up,omitempty"`
	// LeftAt is when Table was first derived without this original. That is final, so that a copy which is sent again counts only once.
	LeftAt time.Time `json:"left_at,omitzero"`
	// Checksum is how such a copy is known.
	Checksum string `json:"checksum,omitempty"`
}

// ListedAs is the name by which the state knows the file.
func (d *Damage) ListedAs() string {
	if d.Manifest != "" {
		return d.Manifest
	}
	return d.Name
}

// ScrubTask reads one part of the lake's files, or a node's own.
type ScrubTask struct {
	Part  int `json:"part"`
	Parts int `json:"parts,omitempty"`
	// Node, if set, checks its data folder and the store instead.
	Node string `json:"node,omitempty"`
}

// Findings are what a check of some files has to tell the planner.
type Findings struct {
	Damaged []Damage `json:"damaged,omitempty"`
	// Sound names files that were known to be damaged, and have been put back.
	Sound []string `json:"sound,omitempty"`
	// Summed has, by name, records with checksums for files of the first release.
	Summed map[string]File `json:"summed,omitempty"`
}

// Scrub is how far a scrub job is, once its tasks are done.
type Scrub struct {
	Read bool `json:"read,omitempty"`
	// GiveUp says that it has yet to accept the loss of the files that were named before it began, and are still damaged.
	GiveUp bool `json:"give_up,omitempty"`
	// Documents are yet to be compared with a fresh build. Awaits is the job that compares or rebuilds the one before.
	Documents []string `json:"documents,omitempty"`
	Awaits    uint64   `json:"awaits,omitempty"`
	// Repairs is Cluster.Repairs when it began.
	Repairs int64 `json:"repairs,omitempty"`
}

// RelistTask derives from the archived deliveries what the ledger keeps beside them: their sightings, and the list of their large files.
type RelistTask struct{}

// Collection is one of those that the store keeps for a document. It is the ending of the collection's name.
type Collection string

// The collections.
const (
	Versions      Collection = ""
	SearchEntries Collection = ".find"
	BuildRecords  Collection = ".builds"
	ChangeLists   Collection = ".changes"
)

// Of names the collection of that document. A document's own name has no dot.
func (c Collection) Of(document string) string { return document + string(c) }
