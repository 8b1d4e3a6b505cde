package plan

import (
	"time"

	"dossier/catalog"
)

// FingerprintLookup is what the sender of a command has found of a delivery's fingerprints in the archive.
// The planner cannot read the lake itself.
type FingerprintLookup struct {
	Found map[string]catalog.FingerprintRecord `json:"Seen"`
	// Archived is Cluster.Archived at the time of the lookup. If that has moved since, the command is refused.
	Archived uint64
}

// Land enters durable files in the ledger as one delivery. Sent again, it gives the same delivery.
type Land struct {
	Parts            []catalog.Part
	By, Node, Sender string
	IdempotencyKey   string
	DryRun           bool
	// Problem, if set, has it rejected at once. Its files are kept, and its sender gets a receipt.
	Problem *catalog.Problem
	// Staged says that the parts are the sender's staged files.
	Staged bool
	// Retry is a rejected delivery whose ID, and so whose rank, it takes.
	Retry uint64
	// FirstAcceptedAt is when the delivery that is retried first came.
	FirstAcceptedAt time.Time `json:",omitzero" since:"2,optional"`
	// Source is the one that it comes from, if any. Advance moves that source's positions past it.
	Source  string
	Advance *Advance
	// Calls are as in catalog.Delivery.
	Calls map[string]string `json:",omitempty" since:"2,optional"`
	FingerprintLookup
}

// Stage holds a sender's durable file until its batch is closed, instead of any with the same name.
type Stage struct {
	Sender string
	Part   catalog.Part
	// Withdraw only removes the one with that name.
	Withdraw bool
}

// Seal ends the uploads with lower fences, so that the files of those that never landed can be swept.
type Seal struct{ Fence uint64 }

// DropReceipt takes a delivery out of its sender's outbox.
type DropReceipt struct {
	Sender   string
	Delivery uint64
}

// Revert undoes a served delivery: its tables are worked out again from history, without it.
type Revert struct {
	// Delivery is its record, which may be only in the archive.
	Delivery *catalog.Delivery
	By       string `json:",omitempty" since:"2,optional"`
	FingerprintLookup
}

// Decide is a person's word on a held delivery.
type Decide struct {
	Delivery uint64
	Release  bool // or else discard
	By       string
}

// DismissRows is a person's word that a delivery's open rows in quarantine will not be corrected.
type DismissRows struct {
	Delivery uint64
	By       string
}

// Audit adds a node's files to the audit log. A node sends no other until this one is carried out or refused.
type Audit struct {
	Node  string
	Files []catalog.File
}
