package catalog

import (
	"cmp"
	"slices"
	"time"
)

// Status is how far a delivery has come.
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
	MixedGuard     Guard = "mixed"      // it would leave a group with the rows of two files, or of an older one
	OlderGuard     Guard = "older"      // it is a whole table from before the last one
	ViewGuard      Guard = "view"       // its rows break a view; a release only has it tried again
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
	// FirstAcceptedAt is set if it has been retried, which renews AcceptedAt.
	FirstAcceptedAt time.Time `json:"first_accepted_at,omitzero" since:"2,optional"`
	Parts           []Part    `json:"parts"`
	// Received has the files as they came, if some were unwrapped into Parts.
	Received []Part `json:"received,omitempty"`
	// WasFor lists the tables that its archives had files for, once it has been rejected or found a duplicate and has lost those Parts.
	WasFor []int  `json:"was_for,omitempty" since:"2,optional"`
	Sender string `json:"sender,omitempty"`
	// Source is the source that it came from, if any. The connector's position, and not a fingerprint, then keeps repeats out.
	Source string `json:"source,omitempty"`
	// Calls is for a webhook's delivery. It maps a digest of each call's ID to a digest of its body, to recognise a call that is sent again.
	Calls map[string]string `json:"calls,omitempty" since:"2,optional"`
	// KeyDigest is a digest of what was sent under its IdempotencyKey, to notice when that key comes again with other files.
	KeyDigest string `json:"key_digest,omitempty"`
	// DryRun makes it stop once its rows are counted, so that it changes no table.
	DryRun    bool `json:"dry_run,omitempty"`
	Reverting bool `json:"reverting,omitempty"`
	// Node is the node that received it, and so has local copies of its files.
	Node string `json:"node,omitempty"`

	// Model is the version of the model that its files were read under, or 0 until they are read.
	Model uint64 `json:"model,omitempty"`
	// Format is the version of the state that they were read under, which decides how a corrections file is recognised. 0 means version 1.
	Format int `json:"format,omitempty" since:"2,optional"`
	// Late says that it was retried or released, so a copy of it may have been sent meanwhile.
	Late bool `json:"late,omitempty" since:"2,optional"`
	// Job is the job that is working on it.
	Job uint64 `json:"job,omitempty"`
	// Commit is the commit that first included it, or 0.
	Commit uint64 `json:"cut,omitempty"`
	// CommittedAt is when its rows entered their tables, and RevertedAt when they left them again. The first release recorded neither.
	CommittedAt time.Time `json:"committed_at,omitzero" since:"2,optional"`
	RevertedAt  time.Time `json:"reverted_at,omitzero" since:"2,optional"`
	RevertedBy  string    `json:"reverted_by,omitempty" since:"2,optional"` // the token's name
	// ServedAt keeps the SettledAt of a reverted delivery that has no CommittedAt, since its commit is known only to lie before that.
	ServedAt time.Time `json:"served_at,omitzero" since:"2,optional"`
	// Admitted says that it is known not to be a repeat.
	Admitted bool `json:"admitted,omitempty"`
	// HeldBy is the guard that holds it. Waived are those that a person has let it past.
	HeldBy Guard   `json:"held_by,omitempty"`
	Waived []Guard `json:"waived,omitempty"`
	// Trails says that it is served only once the earlier commits to its tables are.
	// Some of its rows made no difference to a document, so they show only when the builds for those commits have written it.
	Trails bool `json:"trails,omitempty"`
	// Alone gives it a job of its own, after a job that it shared with other deliveries has crashed.
	Alone bool `json:"alone,omitempty"`
	// Retries counts how often its views could not be worked out, for a cause other than its rows. It waits until RetryAt, and others pass.
	Retries int       `json:"retries,omitempty" since:"2"`
	RetryAt time.Time `json:"retry_at,omitzero" since:"2"`

	// Compressed says that its large files have been compressed, as far as that was worth it.
	Compressed bool `json:"compressed,omitempty" since:"2"`

	DuplicateOf uint64            `json:"duplicate_of,omitempty"`
	Counts      map[string]Counts `json:"counts,omitempty"`  // by table name
	Problem     *Problem          `json:"problem,omitempty"` // why it is held, rejected or retried, or was not reverted
}

// ReceivedAt is when its files first came.
func (d *Delivery) ReceivedAt() time.Time { return cmp.Or(d.FirstAcceptedAt, d.AcceptedAt) }

// Part is one file of a delivery, for one table. A file that several tables share is a part for each, one after another, with the same Raw.
type Part struct {
	Table     int    `json:"table"`
	TableName string `json:"table_name"`
	Name      string `json:"name"`
	Raw       File   `json:"raw"`
	SHA256    string `json:"sha256"`
	// Named says that the caller chose the table, and not the file's name.
	Named bool `json:"named,omitempty"`
	// Wrapped says that it is an archive, is encrypted or needs a preprocess command. It may have no table until it is unwrapped.
	Wrapped bool `json:"wrapped,omitempty"`
	// Unwrapped says that Raw is a parcel: Dossier's own archive of what came out of a wrapped file for this table.
	Unwrapped bool `json:"unwrapped,omitempty"`
	// Captured is the format of Raw, if it came from a source.
	Captured Capture `json:"captured,omitempty"`
	// Whole says that the delivery has all of the table's rows, so that any row which it lacks is removed.
	Whole bool `json:"whole,omitempty"`

	// WholeBlocks says that its SFTP client closed it after a full block. That is where a cancelled upload ends, and hardly ever a complete one.
	WholeBlocks bool `json:"whole_blocks,omitempty" since:"2,optional"`

	// Compared, for Gone, is how many of the source's rows the table had.
	Compared int64 `json:"compared,omitempty" since:"2,optional"`
	// HoldsErased says that the file holds someone who has been erased, and so goes as soon as its delivery has settled.
	HoldsErased bool `json:"holds_erased,omitempty" since:"2"`
	// Redacted is a copy of Raw without them, if its format allows one. It is only for people to download.
	Redacted File `json:"redacted,omitzero" since:"2"`

	Rows       int64    `json:"rows,omitempty"`
	Sums       []Sum    `json:"sums,omitempty" since:"2,optional"`
	Undeclared []string `json:"undeclared,omitempty"`
	// Quarantine has its bad rows, where the table sets them aside.
	Quarantine File    `json:"quarantine,omitzero"`
	Scopes     []Scope `json:"scopes,omitempty"`
	// Contents keeps only its Sample once the delivery has committed.
	Contents Contents `json:"contents,omitzero" since:"2,optional"`
	// Corrects is the delivery in a name such as claim_12.corrections.csv. It applies to the rows that do not say which row they correct.
	Corrects uint64 `json:"corrects,omitempty" since:"2,optional"`
	// History holds its rows until the delivery commits and the table takes them over.
	History []File `json:"history,omitempty"`
	// Dead holds its dead letters in the same way.
	Dead []File `json:"dead,omitempty"`
	// SetAside has, until then, the lines from a source that break a view and so become dead letters, each with the reason.
	SetAside map[int64]string `json:"set_aside,omitempty" since:"2"`
}

// Sum is the total of a decimal column over a part's good rows.
type Sum struct {
	ColumnID int    `json:"column_id"`
	Column   string `json:"column"`
	Total    string `json:"total"`
}

// Distinct leaves out each part that has the file of the one before.
func Distinct(parts []Part) []Part {
	return slices.CompactFunc(slices.Clone(parts), func(a, b Part) bool { return a.Raw.Name == b.Raw.Name })
}

// Stored is Raw, with the checksum that its bytes must have.
func (p Part) Stored() File {
	file := p.Raw
	if !p.Unwrapped { // a parcel's SHA256 is that of its content
		file.Checksum = p.SHA256
	}
	return file
}

// Kept is what there is of the file: its redacted copy if it has one, or else Stored, which may have gone.
func (p Part) Kept() File {
	if p.Redacted.Name != "" {
		return p.Redacted
	}
	return p.Stored()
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

// IsWhole reports whether the delivery has all the rows of a table that is not a replace table, as a full pull from a source does.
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

// Tables lists the IDs of the tables that the delivery has files for.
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
	hasIt := func(other int) bool {
		return other >= 0 && other < len(d.Parts) && d.Parts[other].Raw.Name == part.Raw.Name
	}
	return Input{
		Delivery: d.ID, Part: index, Sender: d.Sender, Name: part.Name, Raw: part.Stored(),
		Unwrapped: part.Unwrapped, Captured: part.Captured, Whole: part.Whole, Shared: hasIt(index-1) || hasIt(index+1),
		AcceptedAt: d.AcceptedAt, ReadUnder: d.Model, Quarantine: part.Quarantine, Format: d.Format, Corrects: part.Corrects, SetAside: part.SetAside,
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
