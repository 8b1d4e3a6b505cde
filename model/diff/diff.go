// Package diff compares two versions of a model, and says what has changed and what work it takes to move from one to the other.
//
//   - Tables and views are matched by ID, so the later model must have been through Identify. All else is matched by name.
//   - Work follows the data: a table that is derived again refreshes the views that read it, and both rebuild the documents that use them.
//   - A change that leaves stored rows and documents as they are, such as a PII mark or a role, takes no work.
//   - A Diff's JSON is stored with each version of the model.
package diff

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"dossier/model"
)

// Diff is what moving from one model to another takes.
type Diff struct {
	// Changes describes the move for people, one change a line. None means the models are the same.
	Changes []string `json:"changes"`
	// Altered are the tables that read or hold their rows differently, or are removed.
	Altered []int `json:"altered,omitempty"`
	// Derive are the tables whose rows are read again from the files received.
	Derive []int `json:"derive,omitempty"`
	// Widen are the tables that only gain columns, for which no file has had a field. Their files stay as they are.
	Widen []int `json:"widen,omitempty" since:"2"`
	// Reindex are the tables and views whose rows stay as they are, but that need a new index.
	Reindex []int `json:"reorder,omitempty"`
	// Refresh are the materialised views that are made anew, each after those that it reads.
	Refresh []int `json:"refresh,omitempty"`
	// Rebuild are the documents that are built again in full.
	Rebuild []string `json:"rebuild,omitempty"`
	// Expires says that it has a new `retain` or `due`.
	Expires bool `json:"expires,omitempty" since:"2"`
}

// Stored is what is known of the tables' files.
type Stored struct {
	// Replay lists the tables that are derived again even if they are unchanged.
	Replay []int
	// NeverHad, if set, reports whether a table's files have surely had no field of that name, other than for a column of that name.
	NeverHad func(table int, field string) bool
}

// Compare works out the move between two models that share their IDs, whatever files their tables have.
func Compare(old, next *model.Model) Diff { return Stored{}.Compare(old, next) }

// Compare spares the work that these files do not need.
func (s Stored) Compare(old, next *model.Model) Diff {
	d := Diff{Changes: []string{}}
	compareNamed(&d, "source", old.Sources, next.Sources, func(s *model.Source) string { return s.Name })
	for _, t := range next.Tables {
		d.compareTable(old.TableByID(t.ID), t, slices.Contains(s.Replay, t.ID), trimsOtherwise(old, next, t), s.addsOnlyNulls(old, next, t))
	}
	for _, t := range old.Tables {
		if next.TableByID(t.ID) == nil {
			d.describe("- table %s (its files and history are kept)", t.Name)
			d.Altered = append(d.Altered, t.ID)
		}
	}
	d.compareViews(old, next)
	for _, doc := range next.Documents {
		d.compareDocument(old.Document(doc.Name), doc)
	}
	for _, doc := range old.Documents {
		if next.Document(doc.Name) == nil {
			d.describe("- document %s", doc.Name)
		}
	}
	for _, s := range next.Senders {
		if before := old.Sender(s.Name); before == nil {
			d.describe("+ sender %s", s.Name)
		} else {
			d.compareSettings("sender "+s.Name, senderSettings(before), senderSettings(s))
		}
	}
	for _, s := range old.Senders {
		if next.Sender(s.Name) == nil {
			d.describe("- sender %s (its rows are kept, and its keys and tokens stop working)", s.Name)
		}
	}
	d.compareRoles(old, next)
	compareNamed(&d, "subject", old.Subjects, next.Subjects, func(s *model.Subject) string { return s.Name })
	d.compareExpiry(old, next)
	compareNamed(&d, "replica", old.Replicas, next.Replicas, func(r *model.Replica) string { return r.Name })
	for _, r := range next.Replicas {
		if before := old.Replica(r.Name); r.PII && (before == nil || !before.PII) {
			d.describe("~ replica %s: PII will leave the site", r.Name)
		}
		if before := old.Replica(r.Name); before != nil && r.Kind == model.ToIceberg && len(r.Documents) > 0 &&
			(!r.SelectsAll(before.Fields) || jsonText(r.Access.Rows) != jsonText(before.Access.Rows) || (before.PII && !r.PII)) {
			d.describe("~ replica %s: its documents may lose their earlier snapshots and month ends", r.Name)
		}
	}
	compareNamed(&d, "after", old.Hooks, next.Hooks, func(a *model.Hook) string { return a.Name })
	compareNamed(&d, "alert channel", old.Channels, next.Channels, func(c *model.Channel) string { return c.Name })
	if len(d.Changes) == 0 && jsonText(old) != jsonText(next) {
		d.describe("~ descriptions, spelling or order")
	}
	return d
}

// compareNamed is for declarations whose changes take no work.
func compareNamed[T any](d *Diff, kind string, old, next []*T, name func(*T) string) {
	among := func(all []*T, one *T) int {
		return slices.IndexFunc(all, func(other *T) bool { return model.SameName(name(other), name(one)) })
	}
	for _, one := range next {
		if i := among(old, one); i < 0 {
			d.describe("+ %s %s", kind, name(one))
		} else if jsonText(old[i]) != jsonText(one) {
			d.describe("~ %s %s", kind, name(one))
		}
	}
	for _, one := range old {
		if among(next, one) < 0 {
			d.describe("- %s %s", kind, name(one))
		}
	}
}

func (d *Diff) describe(format string, args ...any) {
	d.Changes = append(d.Changes, fmt.Sprintf(format, args...))
}

// setting is one aspect of a table or column, as text. A change to one that
// shapes stored rows means deriving them again.
type setting struct {
	name, value string
	shapesRows  bool
}

func (d *Diff) compareSettings(what string, old, next []setting) (changed, shapesRows bool) {
	for i, s := range next {
		if s.value != old[i].value {
			d.describe("~ %s: %s %s → %s", what, s.name, cmp.Or(old[i].value, "none"), cmp.Or(s.value, "none"))
			changed, shapesRows = true, shapesRows || s.shapesRows
		}
	}
	return changed, shapesRows
}

func jsonText(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}
