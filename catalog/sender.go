package catalog

import (
	"time"
)

// Sender is what the cluster remembers about a model.Sender.
type Sender struct {
	LastAt time.Time `json:"last_at"`
	// DeclaredAt is when it came into the model.
	DeclaredAt time.Time `json:"declared_at,omitzero"`
	// Outbox lists the latest deliveries whose receipts the sender can fetch over SFTP, and has not removed.
	Outbox []uint64 `json:"outbox,omitempty"`
}

// Staged is a file sent over SFTP that is durable, and waits for the marker or manifest that completes its delivery.
type Staged struct {
	Part
	Sender string    `json:"sender"`
	At     time.Time `json:"at"`
}

// Rejections is the latest streak of rejected deliveries, from First to Last, by one sender or source to one table.
type Rejections struct {
	Sender string `json:"sender,omitempty"`
	Source string `json:"source,omitempty"`
	// Table is 0 for a file that fits none.
	Table int    `json:"table"`
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
	// Over says that a good delivery has followed, or that a person has acknowledged them.
	Over bool `json:"over,omitempty"`
}

// MayShareFiles reports whether two senders' deliveries may bring the same file. One without a sender may bring anyone's.
func MayShareFiles(sender, other string) bool { return sender == other || sender == "" || other == "" }

// BySFTP is the By of a sender's deliveries over SFTP.
func BySFTP(sender string) string { return sender + " (SFTP)" }
