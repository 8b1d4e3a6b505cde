package catalog

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Status is where a delivery stands.
type Status string

// The statuses.
const (
	Accepted  Status = "accepted"  // its bytes are durable
	Committed Status = "committed" // its rows are in the current tables
	Served    Status = "served"    // its documents are in the store
	Duplicate Status = "duplicate" // it repeats an earlier one, and changed nothing
	Held      Status = "held"      // it waits for a person
	Rejected  Status = "rejected"  // nothing of it was applied
)

// Settled reports whether the delivery will stay as it is, unless a person acts.
func (s Status) Settled() bool { return s != Accepted && s != Committed }

// Guard is a reason to hold a delivery.
type Guard string

// The guards.
const (
	ShrinkGuard    Guard = "shrink"     // it would remove much of a replace table
	SameBytesGuard Guard = "same-bytes" // it would add an append table's rows again
	CrashGuard     Guard = "crash"      // it keeps crashing its worker
)

// Delivery is files that take effect together, or not at all.
type Delivery struct {
	// ID is also its sequence number: of two rows with one version, the one with the higher ID wins.
	ID             uint64    `json:"id"`
	Status         Status    `json:"status"`
	By             string    `json:"by,omitempty"` // the token's name
	IdempotencyKey string    `json:"idempotency_key,omitempty"`
	AcceptedAt     time.Time `json:"accepted_at"`
	SettledAt      time.Time `json:"settled_at,omitzero"`
	Parts          []Part    `json:"parts"`
	// Node took it in, and so has its files at hand.
	Node string `json:"node,omitempty"`

	// Model is the version that its files were read under; 0 until they are.
	Model uint64 `json:"model,omitempty"`
	// Job is the job that is working on it.
	Job uint64 `json:"job,omitempty"`
	// Cut is the cut that first included it.
	Cut uint64 `json:"cut,omitempty"`
	// Admitted says that it is known not to be a repeat.
	Admitted bool `json:"admitted,omitempty"`
	// HeldBy is the guard that holds it. Waived are those that a person has let it past.
	HeldBy Guard   `json:"held_by,omitempty"`
	Waived []Guard `json:"waived,omitempty"`
	// Alone keeps it out of batches, after a batch that it was in crashed.
	Alone bool `json:"alone,omitempty"`

	DuplicateOf uint64            `json:"duplicate_of,omitempty"`
	Counts      map[string]Counts `json:"counts,omitempty"`  // by table name
	Problem     *Problem          `json:"problem,omitempty"` // why it is held or rejected
}

// Part is one file of a delivery.
type Part struct {
	Table     int    `json:"table"`
	TableName string `json:"table_name"`
	Name      string `json:"name"`
	Raw       File   `json:"raw"`
	SHA256    string `json:"sha256"`
	// Packed says that the bytes have moved from Raw into the ledger.
	Packed bool `json:"packed,omitempty"`

	Rows       int64    `json:"rows,omitempty"`
	Undeclared []string `json:"undeclared,omitempty"`
	// History holds its rows until the delivery commits and the table takes them over.
	History []File `json:"history,omitempty"`
}

// Tables lists the tables that the delivery feeds.
func (d *Delivery) Tables() []int {
	var tables []int
	for _, part := range d.Parts {
		tables = append(tables, part.Table)
	}
	slices.Sort(tables)
	return slices.Compact(tables)
}

// Input is one of the delivery's files, for a convert task.
func (d *Delivery) Input(index int) Input {
	part := d.Parts[index]
	return Input{Delivery: d.ID, Index: index, Name: part.Name, Raw: part.Raw, Packed: part.Packed, AcceptedAt: d.AcceptedAt, ReadUnder: d.Model}
}

// AppliedInputs lists the files that the delivery has put into a table.
func (d *Delivery) AppliedInputs(table int) (inputs []Input) {
	for i, part := range d.Parts {
		if d.Cut != 0 && part.Table == table {
			inputs = append(inputs, d.Input(i))
		}
	}
	return inputs
}

// Counts say what became of a delivery's rows.
type Counts struct {
	New        int64 `json:"new"`
	Changed    int64 `json:"changed"`
	Unchanged  int64 `json:"unchanged"`
	Deleted    int64 `json:"deleted"`
	Superseded int64 `json:"superseded"`
	Bad        int64 `json:"bad"`
}

// Plus adds two counts.
func (c Counts) Plus(o Counts) Counts {
	return Counts{c.New + o.New, c.Changed + o.Changed, c.Unchanged + o.Unchanged, c.Deleted + o.Deleted, c.Superseded + o.Superseded, c.Bad + o.Bad}
}

// Problem is a fault in what a user sent, with its place and remedy.
type Problem struct {
	File   string `json:"file,omitempty"`
	Line   int64  `json:"line,omitempty"`
	Column string `json:"column,omitempty"`
	// Reason never holds a value. Value is kept apart, and only for a column
	// that was not PII, so that it can be withheld if the column is marked later.
	Reason   string `json:"reason"`
	Value    string `json:"value,omitempty"`
	Table    int    `json:"table,omitempty"`
	ColumnID int    `json:"column_id,omitempty"`
	// BadRows counts the bad rows found before reading stopped.
	BadRows int64 `json:"bad_rows,omitempty"`
}

// Error describes the problem without the value.
func (p *Problem) Error() string { return p.Describe(false) }

// Describe puts the problem in one sentence.
func (p *Problem) Describe(withValue bool) string {
	var place []string
	if p.File != "" {
		place = append(place, p.File)
	}
	if p.Line > 0 {
		place = append(place, fmt.Sprintf("line %d", p.Line))
	}
	reason := p.Reason
	if p.Column != "" {
		place = append(place, "column "+p.Column)
	}
	if p.ColumnID != 0 {
		if reason = "the value " + p.Reason; withValue && p.Value != "" {
			reason = fmt.Sprintf("%q %s", p.Value, p.Reason)
		}
	}
	if len(place) == 0 {
		return reason
	}
	return strings.Join(place, ", ") + ": " + reason
}

// Sighting is what the ledger remembers of a file name, an idempotency key or
// some bytes, to recognise them when they come again.
type Sighting struct {
	Delivery uint64 `json:"delivery"`
	Digest   string `json:"digest,omitempty"`
	// Revision is the state's when it was noted, which shows whether an archive job has it.
	Revision uint64 `json:"revision,omitempty"`
}
