package catalog

import "time"

// Cluster is the one record for the whole cluster: its identity, its clock and its counters.
type Cluster struct {
	ID string `json:"id"`
	// Format is the version of the state that all members know. Read it with StateVersion.
	Format int `json:"format,omitempty" since:"2"`
	// Seen is the last time at which the cluster is known to have run, to within an hour.
	Seen time.Time `json:"seen,omitzero" since:"2"`
	// Aged follows Seen at a bounded pace, and decides what is old enough to remove. So a clock that jumps ahead removes nothing early.
	Aged time.Time `json:"aged,omitzero" since:"2"`
	// Epoch counts recoveries from a lost quorum.
	Epoch uint64 `json:"epoch,omitempty"`
	// Unconfirmed says that a recovery may have lost changes to the model, and that nobody has applied the model since.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
	// Resuming is set by a recovery to one above the last delivery's ID. It returns to 0 once the deliveries below it have been applied.
	Resuming uint64 `json:"resuming,omitempty"`
	// LakeClaimed says that the lake has been labelled with this cluster's ID. From then on, a lake without that label is the wrong one.
	LakeClaimed bool `json:"lake_claimed,omitempty"`
	// Store is the label of the store that holds the documents.
	Store string `json:"store,omitempty"`
	// Access is a stamp that rises whenever someone may have lost access to something, so that a node which has missed that can tell.
	Access uint64 `json:"access,omitempty"`
	// Sealed is a fence. An upload with a lower one can no longer land, so the sweeper may remove its files.
	Sealed uint64 `json:"sealed,omitempty"`
	// Archived is the state's revision when deliveries were last moved from the state to the archive.
	Archived uint64 `json:"archived,omitempty"`

	// ScrubBeganAt is when the latest scrub began, and ScrubbedAt when one last went through to its end.
	ScrubBeganAt time.Time `json:"scrub_began_at,omitzero" since:"2"`
	ScrubbedAt   time.Time `json:"scrubbed_at,omitzero" since:"2"`
	// PurgedAt is the revision at which a purge last found the state free of erased people. The journal then starts afresh.
	PurgedAt uint64         `json:"purged_at,omitempty" since:"2"`
	Expiry   ExpirySchedule `json:"expiry,omitzero" since:"2"`
	// Repairs counts all repairs so far.
	Repairs int64 `json:"repairs,omitempty" since:"2,optional"`
	// Model is the version in force, and Proposed the one being applied, if any.
	Model    uint64 `json:"model,omitempty"`
	Proposed uint64 `json:"proposed,omitempty"`

	// The last number of each kind that was given out. Version is the model's.
	Version  uint64 `json:"version,omitempty"`
	Delivery uint64 `json:"delivery,omitempty"`
	Job      uint64 `json:"job,omitempty"`
	Fence    uint64 `json:"fence,omitempty"`
	Commit   uint64 `json:"cut,omitempty"`
	Stamp    uint64 `json:"stamp,omitempty"`
	Erasure  uint64 `json:"erasure,omitempty" since:"2"`
}

// StateVersion is the version of StateFormat that the cluster uses.
func (c Cluster) StateVersion() int { return max(1, c.Format) }

// IsStoreOf reports whether the node reaches the cluster's store.
func (c Cluster) IsStoreOf(node *Node) bool { return node.Store != "" && node.Store == c.Store }

// FirstFence is where an epoch's fences start, far above any that the one before gave out.
func FirstFence(epoch uint64) uint64 { return epoch << 40 }

// Node is a member of the cluster.
type Node struct {
	ID string `json:"id"`
	NodeInfo
	// Draining says that an operator wants its work, its vote and its leadership elsewhere.
	Draining bool `json:"draining,omitempty"`
	// AwaySince is when it stopped or its lease ran out. It is zero while the node is there.
	AwaySince time.Time `json:"away_since,omitzero"`
}

// Present reports whether the node runs and holds its lease.
func (n *Node) Present() bool { return n.Session != "" && n.AwaySince.IsZero() }

// Works reports whether the node is given tasks.
func (n *Node) Works() bool { return n.Present() && n.Fit && !n.Draining }

// NodeInfo is what a node says of itself.
type NodeInfo struct {
	Host    string `json:"host,omitempty"`
	Rack    string `json:"rack,omitempty"`
	Address string `json:"address,omitempty"` // for other nodes
	URL     string `json:"url,omitempty"`     // of its API
	// Session changes whenever its process starts, and is empty once it has stopped in good order.
	Session string `json:"session,omitempty"`
	// Slots is how many large tasks it runs at once, and how many quick ones beside them.
	Slots int `json:"slots,omitempty"`
	// Fit says that it reaches the lake and has room on its disk.
	Fit bool `json:"fit,omitempty"`
	// Spark says that it has been given a Spark server.
	Spark bool `json:"spark,omitempty"`
	// Store is the label of the store that it reaches, or "" if it reaches none.
	Store string `json:"store,omitempty"`
}
