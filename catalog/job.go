package catalog

import (
	"slices"
	"time"

	"dossier/model"
)

// JobKind says what a job does.
type JobKind string

// The kinds of job.
const (
	UnwrapJob   JobKind = "unwrap"   // archives, PGP and preprocess commands to plain files
	ConvertJob  JobKind = "convert"  // a delivery's files to history
	DedupeJob   JobKind = "dedupe"   // history to current tables, ending in a commit
	CompactJob  JobKind = "compact"  // many small files to few
	MigrateJob  JobKind = "migrate"  // tables derived for a new model
	SnapshotJob JobKind = "snapshot" // the documents that some changes touch
	RebuildJob  JobKind = "rebuild"  // all documents of one name
	VerifyJob   JobKind = "verify"   // all documents, compared and not written
	ArchiveJob  JobKind = "archive"  // old deliveries from the state to the ledger in the lake
	PruneJob    JobKind = "prune"    // versions of documents past the retention
	RefreshJob  JobKind = "refresh"  // a materialised view
	CheckJob    JobKind = "check"    // the checks of a table or view
	HookJob     JobKind = "after"    // a call or command that follows new data
	ScrubJob    JobKind = "scrub"    // every stored file, checked
	RepairJob   JobKind = "repair"   // a table with a damaged file, derived again

	CompressJob   JobKind = "compress"    // large originals, in less space
	EraseJob      JobKind = "erase"       // one stage of an erasure
	PurgeJob      JobKind = "purge"       // the bytes that erasures have replaced, removed everywhere
	ExpireJob     JobKind = "expire"      // what `retain` and `due` say has had its time
	DiagnoseJob   JobKind = "diagnose"    // the rows of a delivery that break a view
	VerifyViewJob JobKind = "verify-view" // a materialised view, worked out whole and compared
	PlanJob       JobKind = "plan"        // the views of a model from the first release, made incremental
)

// JobSummary is what is remembered of a job after it ends.
type JobSummary struct {
	ID       uint64    `json:"id"`
	Kind     JobKind   `json:"kind"`
	Subject  string    `json:"subject"`
	OpenedAt time.Time `json:"opened_at"`
	EndedAt  time.Time `json:"ended_at,omitzero"`
	Tasks    int       `json:"tasks"`
	Retries  int       `json:"retries,omitempty"`
	// Engine gathers the rows of a snapshot, rebuild or verify job.
	Engine model.Engine `json:"engine,omitempty"`
	// Nodes are those that have run its tasks.
	Nodes []string `json:"nodes,omitempty"`
	// Error is why the job failed. A job that only needed retries has none.
	Error string `json:"error,omitempty"`
	// LastRetry is the error behind the latest retry.
	LastRetry string `json:"last_retry,omitempty"`
	Tally     Tally  `json:"tally,omitzero"`
	// Output is the end of what an after job's last attempt said.
	Output string `json:"output,omitempty"`
}

// Job is a set of tasks whose results take effect together.
type Job struct {
	JobSummary
	Model      uint64   `json:"model"`
	Deliveries []uint64 `json:"deliveries,omitempty"`
	// Tables are those whose runs the job will change.
	Tables []int  `json:"tables,omitempty"`
	Build  *Build `json:"build,omitempty"`
	// ForModel says that it is a rebuild that an apply waits for.
	ForModel bool `json:"for_model,omitempty"`
	// Asked says that it is a rebuild or verify job that a person started, and that nothing else depends on.
	Asked bool `json:"asked,omitempty"`
	// Ledger pins the archive as the job reads it. That has the fingerprints from before the revision Archived.
	Ledger   Current `json:"ledger,omitzero"`
	Archived uint64  `json:"archived,omitempty"`

	// Slow says that it is a scrub that nobody waits for, or one of that scrub's verify jobs.
	Slow  bool   `json:"slow,omitempty" since:"2"`
	Scrub *Scrub `json:"scrub,omitempty" since:"2"`
	// Repairs says that it refreshes a view to replace damaged runs.
	Repairs bool `json:"repairs,omitempty" since:"2"`

	// Locks are the tables and views to which no other job may commit, because this one works views out from them.
	// Wants are those that it waits for.
	Locks []int `json:"locks,omitempty" since:"2"`
	Wants []int `json:"wants,omitempty" since:"2"`

	// Long says that it is a dedupe job so large that small deliveries may overtake it. See coordinator/plan/commit.
	Long bool `json:"long,omitempty"`
	// Base has the tables on which they may, as they were when the job opened.
	Base map[int]Current `json:"base,omitempty"`
	// CatchUpFrom is the number of its first catch-up task, or 0 until its own tasks are done. Those dedupe the overtakers' rows again.
	CatchUpFrom int `json:"catch_up_from,omitempty"`
}

// Overtake is what a commit did to a table while a long dedupe job was working on it.
type Overtake struct {
	Change
	History []File `json:"history,omitempty"`
}

// Build pins everything that a snapshot, rebuild or verify job reads, so that
// any of its tasks gives the same bytes whenever and wherever it runs.
type Build struct {
	Document string `json:"document"`
	Commit   uint64 `json:"cut"`
	// Stamp is the version of what it writes: milliseconds since 1970, above every earlier stamp.
	Stamp   uint64          `json:"stamp"`
	Tables  map[int]Current `json:"tables"`
	Changes []Change        `json:"changes,omitempty"`
	// Wide says that Changes are those that a quick job left out, because they reach too many documents. That job has counted their orphans.
	Wide bool `json:"wide,omitempty"`
	// First says that the store has none of these documents yet.
	First bool `json:"first,omitempty"`
	// Trial says that a rebuild only compares for now, so that the feed need not wait for it. If a document differs, it starts again and writes.
	Trial bool `json:"trial,omitempty" since:"2"`
	// Against, for a verify job under a model that is being tried, is the model whose documents it expects in the store.
	Against uint64 `json:"against,omitempty" since:"2"`
	// SearchFormats has the versions of SearchFormat in which it writes search entries. Nil stands for the first alone.
	SearchFormats []int `json:"search_formats,omitempty" since:"2"`
	// Gathered has a run for each place in the document's tree, with the rows that the assemble tasks read.
	Gathered []Run `json:"gathered,omitempty"`
	// LaterOrphans is what later jobs have added to the orphan counts while this rebuild runs, to be added to its own.
	LaterOrphans map[string]int64 `json:"later_orphans,omitempty"`
}

// WritesDocuments reports whether the job is a build that may put versions into the store under its stamp.
func (j *Job) WritesDocuments() bool { return j.Build != nil && j.Kind != VerifyJob && !j.Build.Trial }

// Tally counts the documents that a job wrote or compared.
type Tally struct {
	Documents int64 `json:"documents"`
	Removed   int64 `json:"removed,omitempty"`
	// Unservable are keys with two root rows, or past a size limit.
	Unservable int64 `json:"unservable,omitempty"`
	Different  int64 `json:"different,omitempty"`
	// Examples names the first few that differ. Where a model is tried, each also says how.
	Examples []string `json:"examples,omitempty"`

	// Rows are those of a view that was verified, or those that have expired. Files then counts the originals that have.
	Rows int64 `json:"rows,omitempty" since:"2"`

	// A scrub counts the files and bytes that it has read, and what was repaired meanwhile.
	Files    int64 `json:"files,omitempty" since:"2"`
	Bytes    int64 `json:"bytes,omitempty" since:"2"`
	Repaired int64 `json:"repaired,omitempty" since:"2"`

	// People counts those whom an expiry has found due.
	People int64 `json:"people,omitempty" since:"2"`
}

// MostExamples is how many a Tally keeps.
const MostExamples = 10

// Plus adds two tallies.
func (t Tally) Plus(o Tally) Tally {
	examples := slices.Concat(t.Examples, o.Examples)
	return Tally{
		t.Documents + o.Documents, t.Removed + o.Removed, t.Unservable + o.Unservable,
		t.Different + o.Different, examples[:min(len(examples), MostExamples)], t.Rows + o.Rows,
		t.Files + o.Files, t.Bytes + o.Bytes, t.Repaired + o.Repaired, t.People + o.People,
	}
}
