package catalog

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// Current is a table after dedupe, as of one commit.
type Current struct {
	Rows    int64           `json:"rows"`             // live rows
	Indexes map[string]Runs `json:"orders,omitempty"` // by model.Index ID
}

// With returns a copy that has one more run in some indexes, and so many more rows.
func (c Current) With(runs map[string]Run, growth int64) Current {
	next := Current{Rows: c.Rows + growth, Indexes: map[string]Runs{}}
	maps.Copy(next.Indexes, c.Indexes)
	for index, run := range runs {
		if len(run) > 0 {
			next.Indexes[index] = append(slices.Clip(next.Indexes[index]), run)
		}
	}
	return next
}

// Table is what the cluster holds for one table.
type Table struct {
	ID int `json:"id"`
	Current
	History []File `json:"history,omitempty"`
	// Replaces lists, in order, the latest deliveries that replaced the table, or some scopes of it. The archive has the others, and older Reverted too.
	Replaces []Replacement `json:"replaces,omitempty"`
	// Reverted lists the deliveries whose rows no longer count, although History may have them.
	Reverted []uint64 `json:"reverted,omitempty"`
	// Latest is the highest delivery applied. Barrier is the highest whose result depended on the rows before it.
	// A delivery below Barrier that comes late, such as one that was held, forces a replay.
	Latest    uint64    `json:"latest,omitempty"`
	Barrier   uint64    `json:"barrier,omitempty"`
	UpdatedAt time.Time `json:"updated_at,omitzero"`
	// Near is the node that last worked on it, and so has local copies of its files.
	Near string `json:"near,omitempty"`
	// Changed is the last commit in which a delivery or a refresh changed it.
	Changed uint64 `json:"changed,omitempty"`
	ViewStatus
	Checked CheckStatus `json:"checked,omitzero"`
	Expiry  Expiry      `json:"expiry,omitzero" since:"2"`
	// Appended is for the audit log. It has the last file that each node added, so that a repeated command adds nothing.
	Appended map[string]string `json:"appended,omitempty"`
}

// CheckStatus is the latest run of a table's or view's checks.
type CheckStatus struct {
	Model   uint64        `json:"model,omitempty"`
	Commit  uint64        `json:"cut,omitempty"`
	At      time.Time     `json:"at,omitzero"`
	Asked   bool          `json:"asked,omitempty"`
	Results []CheckResult `json:"results,omitempty"`
}

// CheckResult counts the rows at fault, or says why it could not.
type CheckResult struct {
	Name    string   `json:"name"`
	Failing int64    `json:"failing,omitempty"`
	Problem *Problem `json:"problem,omitempty"`
}

// Replacement is a delivery that replaced a whole table, or with replace_by only some of its rows.
// With `replace_by: [carrier]`, a file of ACME's rows replaces all of ACME's rows and leaves other carriers' alone.
// By then has the ID of carrier, and Scopes has one entry, with the value ACME.
type Replacement struct {
	Delivery uint64 `json:"delivery"`
	// By has the IDs of the replace_by columns.
	By []int `json:"by,omitempty"`
	// Scopes are in order of their values, and then of their dates.
	Scopes []Scope `json:"scopes,omitempty"`
}

// Replays is what a replay must know of a table's deliveries besides their rows, or a part of that. Both lists are as in Table.
type Replays struct {
	Replaces []Replacement `json:"replaces,omitempty"`
	Reverted []uint64      `json:"reverted,omitempty"`
}

// HasReplacement reports whether the delivery is in Replaces.
func (r Replays) HasReplacement(delivery uint64) bool {
	return slices.ContainsFunc(r.Replaces, func(replacement Replacement) bool { return replacement.Delivery == delivery })
}

// With puts two parts together, in order. A delivery that is reverted replaces nothing.
func (r Replays) With(other Replays) (all Replays) {
	all.Reverted = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.Reverted, other.Reverted))))
	all.Replaces = slices.Concat(r.Replaces, other.Replaces)
	slices.SortFunc(all.Replaces, func(a, b Replacement) int { return cmp.Compare(a.Delivery, b.Delivery) })
	all.Replaces = slices.CompactFunc(all.Replaces, func(a, b Replacement) bool { return a.Delivery == b.Delivery })
	all.Replaces = slices.DeleteFunc(all.Replaces, func(replacement Replacement) bool {
		_, reverted := slices.BinarySearch(all.Reverted, replacement.Delivery)
		return reverted
	})
	return all
}

// Replays gives the part that the state has.
func (t *Table) Replays() Replays { return Replays{t.Replaces, t.Reverted} }

// Scope is the rows of a replace table that one file replaces, such as ACME's, and the date that the file is for.
type Scope struct {
	// Values are those of the replace_by columns, as text so that they outlast a change of type.
	Values []string `json:"values,omitempty"`
	// Dated is the business date or version in the file's name, as text that sorts.
	Dated string `json:"dated,omitempty"`
}

// Compare orders scopes by their values.
func (s Scope) Compare(other Scope) int { return slices.Compare(s.Values, other.Values) }

// Change is what one commit did to one table. An updated row is in both lists: its new form in Added, and its old one in Removed.
type Change struct {
	Commit  uint64 `json:"cut"`
	Table   int    `json:"table"`
	Added   []File `json:"added,omitempty"`
	Removed []File `json:"removed,omitempty"`
	// After, for a view, is its Through before this change.
	After uint64 `json:"after,omitempty"`
	// Deliveries are those that caused it.
	Deliveries []uint64 `json:"deliveries,omitempty"`
}
