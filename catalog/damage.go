package catalog

import "time"

// Damage is a lake file that is missing, or is not as it was written. Its record lasts until nothing needs the file, or it reads well again.
type Damage struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
	// Manifest is the manifest that lists the file, if the state does not list it directly.
	Manifest string `json:"bundle,omitempty"`
	// Delivery is the one that the file belongs to, if it is an original, a parcel or rows in quarantine. Nothing can derive those again.
	Delivery uint64 `json:"delivery,omitempty"`

	FoundAt time.Time `json:"found_at,omitzero"`
	// Table is the table that lists the file. For an original, it is the table that has been derived without it.
	Table int `json:"table,omitempty"`
	// Problem is why it cannot be repaired, with the remedy. It is empty while a repair is due or under way.
	Problem string `json:"problem,omitempty"`
	// GivenUp says that a person has accepted its loss, so tables are derived without it.
	GivenUp bool `json:"given_up,omitempty"`
	// LeftAt is when Table was first derived without this original.
	// The original stays out even if it is put back, because its sender may have sent it again, and its rows must count only once.
	LeftAt time.Time `json:"left_at,omitzero"`
	// Checksum is the original's, by which a copy that is sent again is recognised.
	Checksum string `json:"checksum,omitempty"`
}

// ListedAs is the name by which the state knows the file.
func (d *Damage) ListedAs() string {
	if d.Manifest != "" {
		return d.Manifest
	}
	return d.Name
}

// ScrubTask checks one share of the lake's files: number Part of Parts.
type ScrubTask struct {
	Part  int `json:"part"`
	Parts int `json:"parts,omitempty"`
	// Node, if set, makes it check that node's data folder and the store instead.
	Node string `json:"node,omitempty"`
}

// Findings are what a check of some files has to tell the planner.
type Findings struct {
	Damaged []Damage `json:"damaged,omitempty"`
	// Sound names files that were known to be damaged, and have been put back.
	Sound []string `json:"sound,omitempty"`
	// Summed has, by name, new records for files of the first release, with the checksums that they lacked.
	Summed map[string]File `json:"summed,omitempty"`
}

// Scrub is the progress of a scrub job, which goes on to verify documents after its tasks have read the files.
type Scrub struct {
	Read bool `json:"read,omitempty"`
	// GiveUp says that it has yet to accept the loss of the files that were known to be damaged before it began, and still are.
	GiveUp bool `json:"give_up,omitempty"`
	// Documents have yet to be compared with a fresh build, one at a time. Awaits is the verify or rebuild job that it waits for.
	Documents []string `json:"documents,omitempty"`
	Awaits    uint64   `json:"awaits,omitempty"`
	// Repairs is Cluster.Repairs when it began, so that it can count the repairs since.
	Repairs int64 `json:"repairs,omitempty"`
}

// RelistTask derives again, from the archived deliveries, their fingerprints and the list of their large files.
type RelistTask struct{}
