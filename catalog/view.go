package catalog

import "time"

// ViewDelivery is the delivery that all rows of a materialised view are said to be from.
// Tombstone in its place, in a view or a table, marks a row that has only its key, and hides the older rows with that key.
const (
	ViewDelivery = 1
	Tombstone    = 0
)

// ViewStatus is how fresh a materialised view is.
type ViewStatus struct {
	// ReadAt is the commit that it was computed at. Through is the commit up to which it has all changes.
	// Through is the earlier if a view that it reads was behind at the time.
	ReadAt  uint64 `json:"read_at,omitempty"`
	Through uint64 `json:"through,omitempty"`
	// Behind is a commit that it lacks, or 0 if it needs no refresh. Asked says that a person wants one.
	Behind  uint64    `json:"behind,omitempty"`
	Asked   bool      `json:"asked,omitempty"`
	TriedAt time.Time `json:"tried_at,omitzero"`
	// Problem is why the last refresh failed. The view then still has its earlier rows.
	Problem *Problem `json:"problem,omitempty"`
	// StaleSince is when an input first had a change that the view still lacks. It is zero if there is none.
	StaleSince time.Time `json:"stale_since,omitzero" since:"2"`
	// RetryAt is when a refresh that ran into a limit is tried again.
	RetryAt time.Time `json:"retry_at,omitzero" since:"2,optional"`
}

// FollowTask works out what its job's changes do to the views that follow them, before any of it is published.
type FollowTask struct {
	// Views come after those that they read. Stale has those that lack earlier changes too.
	Views []int `json:"views"`
	Stale []int `json:"stale,omitempty"`
	// Tables has those views and their inputs as of Commit, and Updated the job's own tables as they will be.
	Tables  map[int]*Table `json:"tables"`
	Updated map[int]*Table `json:"updated,omitempty"`
	Commit  uint64         `json:"cut"`
	Changes []Change       `json:"changes,omitempty"`
	Spark   bool           `json:"spark,omitempty"`
}

// ViewUpdate is what a FollowTask has made of one view.
type ViewUpdate struct {
	Change
	// Runs has a run for each index. They replace the view's runs if Whole is set, and otherwise go on top.
	Runs   map[string]Run `json:"runs,omitempty"`
	Whole  bool           `json:"whole,omitempty"`
	Growth int64          `json:"growth,omitempty"`
	// Problem says that the view fails without the job's changes too. It keeps its rows, and the changes go ahead.
	Problem *Problem `json:"problem,omitempty"`
}

// DiagnoseTask finds the rows of a delivery that break a view.
type DiagnoseTask struct {
	// Follow has no changes. The task makes its own, by applying parts of Dedupes.
	Follow  FollowTask   `json:"follow"`
	Dedupes []DedupeTask `json:"dedupes"`
	// Most is how many rows to look for.
	Most int `json:"most"`
	// Problem is how the whole delivery failed.
	Problem *Problem `json:"problem"`
}

// RowFault is a row that breaks a view. Its problem has the row's line.
type RowFault struct {
	Part    int      `json:"part"`
	Problem *Problem `json:"problem"`
}

// PlanTask works out the plans of the views in a model that the first release has checked.
type PlanTask struct{}
