package catalog

import (
	"cmp"
	"time"

	"dossier/model"
)

// Lane is a task's priority. The scheduler assigns lower lanes first, and each node has slots that only quick tasks may use.
type Lane int

// The lanes.
const (
	QuickLane Lane = iota
	BulkLane
	BackgroundLane
	// OutsideLane is for tasks that only wait for another program.
	OutsideLane
	// ScrubLane is for the scrub that runs by itself. A node runs one such task, beside all others.
	ScrubLane
)

// Task is one unit of a job: named files in, new files out. It may run more than once.
type Task struct {
	Job    uint64 `json:"job"`
	Number int    `json:"number"`
	Lane   Lane   `json:"lane"`

	// Exactly one of these is set.
	Unwrap     *UnwrapTask   `json:"unwrap,omitempty"`
	Convert    *ConvertTask  `json:"convert,omitempty"`
	Dedupe     *DedupeTask   `json:"dedupe,omitempty"`
	Compact    *CompactTask  `json:"compact,omitempty"`
	Gather     *GatherTask   `json:"gather,omitempty"`
	Assemble   *AssembleTask `json:"assemble,omitempty"`
	Archive    *ArchiveTask  `json:"archive,omitempty"`
	Prune      *PruneTask    `json:"prune,omitempty"`
	Refresh    *QueryTask    `json:"refresh,omitempty"`
	Check      *QueryTask    `json:"check,omitempty"`
	Hook       *HookTask     `json:"after,omitempty"`
	Scrub      *ScrubTask    `json:"scrub,omitempty" since:"2"`
	Relist     *RelistTask   `json:"relist,omitempty" since:"2"`
	Follow     *FollowTask   `json:"follow,omitempty" since:"2"`
	Diagnose   *DiagnoseTask `json:"diagnose,omitempty" since:"2"`
	VerifyView *QueryTask    `json:"verify_view,omitempty" since:"2"`
	Plan       *PlanTask     `json:"plan,omitempty" since:"2"`
	Compress   *CompressTask `json:"compress,omitempty" since:"2"`
	Erase      *EraseTask    `json:"erase,omitempty" since:"2"`

	// MostPartitions, if not 0, lets a dedupe or compaction be split by key. Partitions is how many it has been split into.
	MostPartitions int `json:"most_partitions,omitempty" since:"2,optional"`
	Partitions     int `json:"partitions,omitempty" since:"2"`
	// Partition, counted from 1, makes this one of those. It has only its table and range, and the task with its Number has the rest.
	Partition int `json:"partition,omitempty" since:"2"`

	// Near is a node that likely has its inputs in its cache. FailedOn is where it failed last.
	Near     string `json:"near,omitempty"`
	FailedOn string `json:"failed_on,omitempty"`
	// LostOn lists the nodes that fell silent while running it. Only when one returns does it show whether it had crashed.
	LostOn []string `json:"lost_on,omitempty"`

	// Fence numbers the attempt that is running, and is 0 when none is. A result with another fence is refused.
	Fence  uint64 `json:"fence,omitempty"`
	Worker string `json:"worker,omitempty"`

	Failures  int       `json:"failures,omitempty"`
	Crashes   int       `json:"crashes,omitempty"`
	Error     string    `json:"error,omitempty"`
	NotBefore time.Time `json:"not_before,omitzero"`
	Result    *Result   `json:"result,omitempty"`
}

// Within gives a dedupe or compaction task for only some keys.
func (t Task) Within(keys KeyRange) *Task {
	if t.Dedupe != nil {
		t.Dedupe = new(*t.Dedupe)
		t.Dedupe.Range = keys
	} else {
		t.Compact = new(*t.Compact)
		t.Compact.Range = keys
	}
	return &t
}

// Range is that of a dedupe or compaction task.
func (t *Task) Range() KeyRange {
	if t.Dedupe != nil {
		return t.Dedupe.Range
	}
	return t.Compact.Range
}

// UsesStore reports whether the task can run only where the store is reached.
func (t *Task) UsesStore() bool {
	erases := t.Erase != nil && (t.Erase.Step == EraseDocuments || t.Erase.Step == PurgeStore)
	return t.Gather != nil || t.Assemble != nil || t.Prune != nil || erases
}

// UsesSpark reports whether the task, of that job, needs a node with a Spark server.
func (t *Task) UsesSpark(job *Job) bool {
	switch query := cmp.Or(t.Refresh, t.VerifyView); {
	case query != nil:
		return query.Spark
	case t.Follow != nil:
		return t.Follow.Spark
	case t.Diagnose != nil:
		return t.Diagnose.Follow.Spark
	}
	return t.Gather != nil && job.Engine == model.SparkEngine
}

// OnlyOn names the one node that can run the task, or is "".
func (t *Task) OnlyOn() string {
	switch {
	case t.Scrub != nil:
		return t.Scrub.Node
	case t.Erase != nil:
		return t.Erase.Node
	}
	return ""
}

// ReadsDeliveries reports whether the task works on what users have sent, so that its crashes may get a delivery held.
func (t *Task) ReadsDeliveries() bool {
	return t.Unwrap != nil || t.Convert != nil || t.Dedupe != nil || t.Follow != nil || t.Diagnose != nil
}

// UnwrapTask turns the wrapped files of its job's delivery into plain ones.
type UnwrapTask struct{}

// ConvertTask reads files of one table into history.
type ConvertTask struct {
	Table  int     `json:"table"`
	Inputs []Input `json:"inputs,omitempty"`
	// With lists the other tables that share its one input. They have the delivery's next parts, and get their rows from the same reading.
	With []int `json:"with,omitempty" since:"2"`
	// The files of the archived deliveries with IDs from ArchivedFrom up to ArchivedTo are read too.
	ArchivedFrom uint64 `json:"archived_from,omitempty"`
	ArchivedTo   uint64 `json:"archived_to,omitempty"`
	// Reverted lists the deliveries to leave out: those that were reverted, and archived ones that another task reads.
	Reverted []uint64 `json:"reverted,omitempty"`
	// Dead has the table's dead letters so far. When its events are read again, only those may fail.
	Dead []File `json:"dead,omitempty"`
	// Repairs lets any event fail, since the dead letters may be what is damaged.
	Repairs bool `json:"repairs,omitempty" since:"2"`
	// Replay lets in the dead letters that once broke a view. Otherwise they stay out.
	Replay bool `json:"replay,omitempty" since:"2,optional"`
}

// ArchiveTask moves settled deliveries to the archive, with every fingerprint from before Revision.
type ArchiveTask struct {
	Deliveries []uint64 `json:"deliveries"`
	Revision   uint64   `json:"revision"`
	// Replays, by table, and the versions in Models go too.
	Replays map[int]Replays `json:"replays,omitempty" since:"2"`
	Models  []uint64        `json:"models,omitempty" since:"2"`
}

// CompressTask stores an original again, in less space.
type CompressTask struct {
	Delivery uint64 `json:"delivery"`
	Original File   `json:"original"`
}

// PruneTask removes the versions of documents that no read as of Horizon or later can return. Done is the previous prune's horizon.
type PruneTask struct {
	Document string `json:"document"`
	Done     uint64 `json:"done,omitempty"`
	Horizon  uint64 `json:"horizon"`
	// Entries makes it remove, instead, the search entries that no field of its job's model has written since Horizon.
	Entries bool `json:"entries,omitempty" since:"2"`
	// All makes it remove, instead, everything of a document that has left the model.
	All bool `json:"all,omitempty" since:"2"`
	// SearchFormats are those whose entries may stay, as in Build.
	SearchFormats []int `json:"search_formats,omitempty" since:"2"`
}

// QueryTask runs the SQL of a view, or of the checks on a table or view.
type QueryTask struct {
	Table int `json:"table"`
	// Tables has the files that it reads, as of Commit. Through is as in ViewStatus.
	Tables  map[int]*Table `json:"tables"`
	Commit  uint64         `json:"cut"`
	Through uint64         `json:"through,omitempty"`
	Spark   bool           `json:"spark,omitempty"`
}

// HookTask makes its job's call, or runs its command.
type HookTask struct {
	Tables []string `json:"tables"`
}

// Input is a delivered file to read, with what a task needs to know about its delivery.
type Input struct {
	Delivery   uint64    `json:"delivery"`
	Part       int       `json:"index"` // among the delivery's files
	Name       string    `json:"name"`
	Raw        File      `json:"raw"`
	Sender     string    `json:"sender,omitempty"`
	Unwrapped  bool      `json:"unwrapped,omitempty"`
	Captured   Capture   `json:"captured,omitempty"`
	Whole      bool      `json:"whole,omitempty"`
	AcceptedAt time.Time `json:"accepted_at"`
	// ReadUnder is the model version that first read the file, when it is read again for a new one.
	ReadUnder uint64 `json:"read_under,omitempty"`
	// Quarantine has the rows that were set aside when it was first read. They stay aside.
	Quarantine File `json:"quarantine,omitzero"`
	// Format and Corrects are those of the delivery and its part.
	Format   int    `json:"format,omitempty" since:"2,optional"`
	Corrects uint64 `json:"corrects,omitempty" since:"2,optional"`
	// Shared says that the file went to other tables too.
	Shared bool `json:"shared,omitempty" since:"2,optional"`
	// SetAside is as in its part.
	SetAside map[int64]string `json:"set_aside,omitempty" since:"2"`
}

// DedupeTask merges history into one key range of a table, keeping the row of the highest rank for each key.
type DedupeTask struct {
	Table    int           `json:"table"`
	Range    KeyRange      `json:"range"`
	History  []File        `json:"history,omitempty"`
	Replaces []Replacement `json:"replaces,omitempty"`
	Reverted []uint64      `json:"reverted,omitempty"`
	// Stored is the table's key index before this job.
	Stored Runs `json:"stored,omitempty"`
	// ByGroup has the other indexes that find the rows of a group, if History replaces groups.
	ByGroup map[string]Runs `json:"by_group,omitempty" since:"2"`
	// Whole asks for a run with every row, to replace Stored. Otherwise the run has only the rows that won, and goes on top of Stored.
	Whole bool `json:"whole,omitempty"`
	// Replay says that History is all the table's history. Stored then serves only to find out what has changed.
	// Reach, if not 0, narrows that to the keys that the deliveries in Count reach, and is how many rows those have.
	Replay bool  `json:"replay,omitempty"`
	Reach  int64 `json:"reach,omitempty" since:"2"`
	// Keys, if set, narrows it to the keys of these rows instead, which are laid out like History. A key that History no longer has is removed.
	Keys []File `json:"keys,omitempty" since:"2"`
	// Count lists the deliveries whose rows are counted.
	Count []uint64 `json:"count,omitempty"`
	// FromSenders lists those of them that came from a sender, and so may not overwrite another sender's row.
	FromSenders []uint64 `json:"from_senders,omitempty"`
}

// CompactTask merges some of a table's runs in one key range, or joins small history files.
// With Manifest, it only lists one run's files, or History, in a manifest.
type CompactTask struct {
	Table int      `json:"table"`
	Index string   `json:"order,omitempty"`
	Runs  Runs     `json:"runs,omitempty"`
	Range KeyRange `json:"range"`
	// Bottom says that no older run lies below these, so the tombstones of moved rows can be dropped.
	Bottom   bool   `json:"bottom,omitempty"`
	History  []File `json:"history,omitempty"`
	Manifest bool   `json:"bundle,omitempty"`
}

// GatherTask finds the keys of its job's Build and collects their rows. If they fit one range, it also assembles them.
type GatherTask struct {
	// MostTasks bounds the assemble tasks that it may ask for.
	MostTasks int `json:"most_tasks"`
}

// AssembleTask builds the documents of the gathered ranges from From up to To.
type AssembleTask struct {
	From int `json:"from"`
	To   int `json:"to"`
	// Files have the rows below the root, where Spark has gathered them.
	Files []File `json:"files,omitempty"`
}

// Turnover counts the live rows of a scope, before and after a replace delivery.
type Turnover struct {
	Before int64 `json:"before,omitempty"`
	After  int64 `json:"after,omitempty"`
}

// Result is what a task made. Each kind of task fills its own fields.
type Result struct {
	// Problem is a fault in the input. Running the task again would not help.
	Problem *Problem `json:"problem,omitempty"`

	// Partitions, if there are any, are all that the task has made so far.
	Partitions []Partition `json:"partitions,omitempty" since:"2"`

	History    []File   `json:"history,omitempty"`
	Dead       []File   `json:"dead,omitempty"`
	Undeclared []string `json:"undeclared,omitempty"`
	Quarantine File     `json:"quarantine,omitzero"`
	Scopes     []Scope  `json:"scopes,omitempty"`
	Contents   Contents `json:"contents,omitzero" since:"2,optional"`

	Sums []Sum `json:"sums,omitempty" since:"2,optional"`
	// With has a result for each table in ConvertTask.With.
	With []Result `json:"with,omitempty" since:"2"`

	// Parts are the delivery's parts after unwrapping, and Fingerprints what the archive has on record for them.
	Parts        []Part                       `json:"parts,omitempty"`
	Fingerprints map[string]FingerprintRecord `json:"seen,omitempty"`

	Runs    map[string]Run    `json:"runs,omitempty"` // by index
	Added   []File            `json:"added,omitempty"`
	Removed []File            `json:"removed,omitempty"`
	Growth  int64             `json:"growth,omitempty"` // in live rows
	Counts  map[uint64]Counts `json:"counts,omitempty"` // by delivery
	// InScope counts the stored rows that lie in the scopes of a replace delivery.
	InScope int64 `json:"in_scope,omitempty"`

	// SendersRows counts the stored rows of a sender whose delivery replaces groups. It stops at over twice the rows in those groups.
	SendersRows int64 `json:"senders_rows,omitempty" since:"2"`
	// OlderFile is set if a replacement would put an older file in the place of a newer one.
	OlderFile *OlderFile `json:"older_file,omitempty" since:"2,optional"`
	// SplitGroups counts the groups that several files of a delivery name. Outdated counts the keys that it brings with a lower version than they have.
	SplitGroups int64 `json:"split_groups,omitempty" since:"2"`
	Outdated    int64 `json:"outdated,omitempty" since:"2,optional"`

	// Turnover has an entry for each scope of a replace delivery, in order, if it has only a few.
	Turnover []Turnover `json:"turnover,omitempty" since:"2,optional"`

	// Compressed is the new copy of an original, unless it is damaged or would hardly shrink.
	Compressed File `json:"compressed,omitzero" since:"2"`

	Findings *Findings    `json:"findings,omitempty" since:"2"`
	Erase    *EraseResult `json:"erase,omitempty" since:"2"`
	// HoldsErased and Redacted are as in Part.
	HoldsErased bool     `json:"holds_erased,omitempty" since:"2"`
	Redacted    File     `json:"redacted,omitzero" since:"2"`
	Handover    Handover `json:"handover,omitzero" since:"2"`
	// Without lists the originals that were left out, because a person has accepted their loss.
	Without []Input `json:"without,omitempty" since:"2,optional"`

	// Views has an entry for each view that a FollowTask has worked out.
	Views  []ViewUpdate            `json:"views,omitempty" since:"2"`
	Faults []RowFault              `json:"faults,omitempty" since:"2"`
	Plans  map[int]*model.ViewPlan `json:"plans,omitempty" since:"2"`
	// Exact has each view's model.View.Exact, by its ID.
	Exact map[int]string `json:"exact,omitempty" since:"2"`

	Checks []CheckResult `json:"checks,omitempty"`
	Output string        `json:"output,omitempty"`

	Assemble []AssembleTask `json:"assemble,omitempty"`
	Gathered []Run          `json:"gathered,omitempty"`
	// Wide lists the changes of the Build that reach too many documents for the quick lane, and were left out.
	Wide []int `json:"wide,omitempty"`
	// SkippedRows says that some changed rows were skipped, because they make no difference to any document.
	SkippedRows bool `json:"passed,omitempty"`
	// Orphans is the count for a full build, and the difference for an incremental one.
	Orphans map[string]int64 `json:"orphans,omitempty"`
	Tally   Tally            `json:"tally,omitzero"`
}
