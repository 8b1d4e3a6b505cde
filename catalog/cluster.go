package catalog

// Cluster holds the counters and pointers that there is one of.
type Cluster struct {
	ID string `json:"id"`
	// LakeClaimed says that the lake carries this cluster's ID, so one without it is the wrong lake.
	LakeClaimed bool `json:"lake_claimed,omitempty"`

	// Model is the version in force, and Proposed the one being applied, if any.
	Model    uint64 `json:"model,omitempty"`
	Proposed uint64 `json:"proposed,omitempty"`

	// The last of each that was given out.
	Version  uint64 `json:"version,omitempty"`
	Delivery uint64 `json:"delivery,omitempty"`
	Job      uint64 `json:"job,omitempty"`
	Fence    uint64 `json:"fence,omitempty"`
	Cut      uint64 `json:"cut,omitempty"`
	Stamp    uint64 `json:"stamp,omitempty"`
}

// Node is a member of the cluster.
type Node struct {
	ID string `json:"id"`
	// Session changes whenever its process starts. It is empty while the node takes no tasks.
	Session string `json:"session,omitempty"`
	// Slots is how many large tasks it runs at once, and how many quick ones beside them.
	Slots int `json:"slots"`
}
