package catalog

// LedgerTable is the ID under which the archive is stored like a table.
// It has the indexes below, and its History lists the delivered files that are too large to pack.
const LedgerTable = 0

// LedgerSubject is the subject of the jobs that work on the archive.
const LedgerSubject = "ledger"

// The archive's indexes.
const (
	DeliveriesIndex   = "deliveries"
	OriginalsIndex    = "originals"
	FingerprintsIndex = "sightings"
	// ReplaysIndex has the older part of each table's Replaces and Reverted.
	ReplaysIndex = "replays"
	ModelsIndex  = "models"
)

// PrimaryIndexes are those that nothing can derive.
var PrimaryIndexes = []string{DeliveriesIndex, OriginalsIndex, ReplaysIndex, ModelsIndex}

// FingerprintRecord is what the ledger remembers under a fingerprint of a file's name, an idempotency key or some bytes.
// It says which delivery had them, so that a repeat is recognised.
type FingerprintRecord struct {
	Delivery uint64 `json:"delivery"`
	Digest   string `json:"digest,omitempty"`
	// Revision is the state's revision when it was recorded. Comparing that with an archive job's shows whether the job includes it.
	Revision uint64 `json:"revision,omitempty"`
}
