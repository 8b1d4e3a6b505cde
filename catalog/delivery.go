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
	Reverting Status = "reverting" // its rows are being taken out again; the API's word for Delivery.Reverting
	Reverted  Status = "reverted"  // tables and documents are as if it had never come
	Checked   Status = "checked"   // a dry run that would have been served
)

// Settled reports whether the delivery will stay as it is, unless a person acts.
func (s Status) Settled() bool { return s != Accepted && s != Committed && s != Reverting }

// Guard is a reason to hold a delivery.
type Guard string

// The guards.
const (
	ShrinkGuard    Guard = "shrink"     // it would remove much of a replace table, or of one that is pulled
	RenamedGuard   Guard = "renamed"    // a field of its JSON seems to have a new name
	UnendedGuard   Guard = "unended"    // its upload seems to have been cut off
	SameBytesGuard Guard = "same-bytes" // it would add an append table's rows again
	CrashGuard     Guard = "crash"      // it keeps crashing its worker
	OlderGuard     Guard = "older"      // it is a whole table from before the last one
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
	// Received has the files as they came, if some were unwrapped into Parts.
	Received []Part `json:"received,omitempty"`
	Sender   string `json:"sender,omitempty"`
	// Source is the one that it came from, if any. Its position keeps repeats out.
	Source string `json:"source,omitempty"`
	// Calls has, for a webhook's delivery, a digest of each call's ID and one of its body, by which a call that is sent again is known.
	Calls map[string]string `json:"calls,omitempty" since:"2,optional"`
	// KeyDigest is what its IdempotencyKey stands for.
	KeyDigest string `json:"key_digest,omitempty"`
	// DryRun goes as far as counting its rows, and leaves no trace.
	DryRun    bool `json:"dry_run,omitempty"`
	Reverting bool `json:"reverting,omitempty"`
	// Node took it in, and so has its files at hand.
	Node string `json:"node,omitempty"`

	// Model is the version that its files were read under; 0 until they are.
	Model uint64 `json:"model,omitempty"`
	// Format is the version of the state under which they were read, which decides how a corrections file is known. 0 is the first.
	Format int `json:"format,omitempty" since:"2,optional"`
	// Late says that it was retried or released, so a copy of it may have been sent meanwhile.
	Late bool `json:"late,omitempty" since:"2,optional"`
	// Job is the job that is working on it.
	Job uint64 `json:"job,omitempty"`
	// Commit is the cut that first included it.
	Commit uint64 `json:"cut,omitempty"`
	// Admitted says that it is known not to be a repeat.
	Admitted bool `json:"admitted,omitempty"`
	// HeldBy is the guard that holds it. Waived are those that a person has let it past.
	HeldBy Guard   `json:"held_by,omitempty"`
	Waived []Guard `json:"waived,omitempty"`
	// Trails says that a row of it may look as an earlier cut left it, so that it is served only when that cut is.
	Trails bool `json:"trails,omitempty"`
	// Alone keeps it out of batches, after a batch that it was in crashed.
	Alone bool `json:"alone,omitempty"`

	DuplicateOf uint64            `json:"duplicate_of,omitempty"`
	Counts      map[string]Counts `json:"counts,omitempty"`  // by table name
	Problem     *Problem          `json:"problem,omitempty"` // why it is held or rejected
}

// MayShareFiles reports whether two senders' deliveries may bring the same file. One without a sender may bring anyone's.
func MayShareFiles(sender, other string) bool { return sender == other || sender == "" || other == "" }

// BySFTP is the By of a sender's deliveries over SFTP.
func BySFTP(sender string) string { return sender + " (SFTP)" }

// Part is one file of a delivery.
type Part struct {
	Table     int    `json:"table"`
	TableName string `json:"table_name"`
	Name      string `json:"name"`
	Raw       File   `json:"raw"`
	SHA256    string `json:"sha256"`
	// Named says that the caller chose the table, and not the file's name.
	Named bool `json:"named,omitempty"`
	// Wrapped says that it must be unwrapped first, and may have no table until then.
	Wrapped bool `json:"wrapped,omitempty"`
	// Unwrapped says that Raw is Dossier's own archive of what came out of a wrapped file for this table.
	Unwrapped bool `json:"unwrapped,omitempty"`
	// Captured, for what a source brought, says how Raw is written.
	Captured Capture `json:"captured,omitempty"`
	// Whole says that the delivery stands for all of the table.
	Whole bool `json:"whole,omitempty"`

	Rows       int64    `json:"rows,omitempty"`
	Undeclared []string `json:"undeclared,omitempty"`
	// Quarantine has its bad rows, where the table sets them aside.
	Quarantine File    `json:"quarantine,omitzero"`
	Scopes     []Scope `json:"scopes,omitempty"`
	// Contents keeps only its Sample once the delivery has committed.
	Contents Contents `json:"contents,omitzero" since:"2,optional"`
	// Corrects is the delivery that its name says it corrects. It counts for rows that do not say which one they mend.
	Corrects uint64 `json:"corrects,omitempty" since:"2,optional"`
	// History holds its rows until the delivery commits and the table takes them over.
	History []File `json:"history,omitempty"`
	// Dead is the same for its dead letters.
	Dead []File `json:"dead,omitempty"`
}

// Stored is Raw, with the checksum that its bytes must have.
func (p Part) Stored() File {
	file := p.Raw
	if !p.Unwrapped { // a parcel's SHA256 is that of its content
		file.Checksum = p.SHA256
	}
	return file
}

// Capture is a format that Dossier writes for a source; see docs/formats.md.
type Capture string

// The captures. A sheet is an ordinary file.
const (
	Events Capture = "events"
	Rows   Capture = "rows"
	// Gone is Rows for the keys that a table no longer has.
	Gone Capture = "gone"
)

// IsWhole reports whether it stands for all of a table that is not a replace table.
func (d *Delivery) IsWhole(table int) bool {
	return slices.ContainsFunc(d.Parts, func(p Part) bool { return p.Whole && p.Table == table })
}

// Total sums its counts over all tables.
func (d *Delivery) Total() (total Counts) {
	for _, counts := range d.Counts {
		total = total.Plus(counts)
	}
	return total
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
	return Input{
		Delivery: d.ID, Part: index, Sender: d.Sender, Name: part.Name, Raw: part.Stored(), Unwrapped: part.Unwrapped, Captured: part.Captured, Whole: part.Whole,
		AcceptedAt: d.AcceptedAt, ReadUnder: d.Model, Quarantine: part.Quarantine, Format: d.Format, Corrects: part.Corrects,
	}
}

// Originals are the files as they came.
func (d *Delivery) Originals() []Part {
	if d.Received != nil {
		return d.Received
	}
	return d.Parts
}

// IsWrapped reports whether some of its files have yet to be unwrapped.
func (d *Delivery) IsWrapped() bool {
	return slices.ContainsFunc(d.Parts, func(p Part) bool { return p.Wrapped })
}

// RetainedFiles points to every file that stays with the delivery for good.
func (d *Delivery) RetainedFiles() (files []*File) {
	for _, parts := range [][]Part{d.Received, d.Parts} {
		for i := range parts {
			files = append(files, &parts[i].Raw)
			if parts[i].Quarantine.Name != "" {
				files = append(files, &parts[i].Quarantine)
			}
		}
	}
	return files
}

// Stored lists the same files as Kept, each with its checksum.
func (d *Delivery) Stored() (files []File) {
	for _, part := range slices.Concat(d.Received, d.Parts) {
		files = append(files, part.Stored())
		if part.Quarantine.Name != "" {
			files = append(files, part.Quarantine)
		}
	}
	return files
}

// AppliedInputs lists the files that the delivery has put into a table.
func (d *Delivery) AppliedInputs(table int) (inputs []Input) {
	for i, part := range d.Parts {
		if d.Commit != 0 && part.Table == table {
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
	// Output is what a preprocess command said. It may hold any value.
	Output string `json:"output,omitempty"`
	// Delivery is the one at fault, where a job has several.
	Delivery uint64 `json:"delivery,omitempty"`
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
		reason = "the value " + p.Reason
		if withValue && p.Value != "" {
			reason = fmt.Sprintf("%q %s", p.Value, p.Reason)
		}
	}
	if withValue && p.Output != "" {
		reason += "; it said: " + p.Output
	}
	if len(place) == 0 {
		return reason
	}
	return strings.Join(place, ", ") + ": " + reason
}

// FingerprintRecord is what the ledger remembers of a file name, an idempotency key or
// some bytes, to recognise them when they come again.
type FingerprintRecord struct {
	Delivery uint64 `json:"delivery"`
	Digest   string `json:"digest,omitempty"`
	// Revision is the state's when it was noted, which shows whether an archive job has it.
	Revision uint64 `json:"revision,omitempty"`
}

// Sender is what is remembered of a sender of the model.
type Sender struct {
	LastAt time.Time `json:"last_at"`
	// DeclaredAt is when it came into the model.
	DeclaredAt time.Time `json:"declared_at,omitzero"`
	// Outbox lists its latest deliveries, but for those whose receipts it has removed.
	Outbox []uint64 `json:"outbox,omitempty"`
}

// Staged is a durable file that waits for its batch's marker.
type Staged struct {
	Part
	Sender string    `json:"sender"`
	At     time.Time `json:"at"`
}

// Rejections is the latest run of rejected deliveries by one sender or source to one table.
type Rejections struct {
	Sender string `json:"sender,omitempty"`
	Source string `json:"source,omitempty"`
	// Table is 0 for a file that fits none.
	Table int    `json:"table"`
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
	// Over says that a good delivery has followed, or that a person has taken note.
	Over bool `json:"over,omitempty"`
}
