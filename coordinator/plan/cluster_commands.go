package plan

import "dossier/catalog"

// Found makes a node the only member: of a new cluster, or of one recovered from a lost quorum.
type Found struct {
	ID, Node string
	Epoch    uint64
}

// Upgrade moves the cluster to this release's version of the state. The leader sends it once every member knows that version.
type Upgrade struct {
	// Nodes are the members that have said so.
	Nodes []string
}

// TrustClock is a person's word that the leader's clock is right.
type TrustClock struct{}

// ClaimLake records that the lake is labelled with this cluster's ID.
type ClaimLake struct{}

// ClaimStore makes the store with that label the cluster's. It is new or out of date, so all documents are built.
type ClaimStore struct {
	Node  string
	Label string `json:"Mark"`
	// Outdated says that the store had that label already, and so may have documents from an earlier time.
	Outdated bool `json:",omitempty" since:"2,optional"`
}

// SetGenerations records the generation of each of a document's collections in the store.
// A collection whose generation has risen has lost records.
type SetGenerations struct {
	Document string
	// Store is the label of the store that was looked at.
	Store       string
	Generations map[catalog.Collection]uint64 `json:"Marks"`
}

// Admit makes a node a member. It takes the place of any that had its address, as a wiped node does of its former self.
type Admit struct{ Node, Address string }

// UpdateNode records what a node's heartbeat says of it.
type UpdateNode struct {
	Node string
	catalog.NodeInfo
}

// Lose says that a node's lease has run out. Its tasks move on, and its late results are refused.
type Lose struct{ Node, Session string }

// Drain stops a node getting tasks and moves its vote where it can, or undoes that.
type Drain struct {
	Node string
	Undo bool
}

// Remove puts a node out of the cluster for good.
type Remove struct{ Node string }

// PutToken adds a token, or replaces the one with its ID.
type PutToken struct{ catalog.Token }

// RevokeToken removes a token.
type RevokeToken struct{ ID string }

// SignOut ends one sign-in of a token.
type SignOut struct{ catalog.SignOut }
