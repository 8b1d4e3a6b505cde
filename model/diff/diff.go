package diff

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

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
	// Reindex are the tables that keep their rows but need a new sort order.
	Reindex []int `json:"reorder,omitempty"`
	// Refresh are the materialised views that are made anew, each after those that it reads.
	Refresh []int `json:"refresh,omitempty"`
	// Rebuild are the documents that are built again in full.
	Rebuild []string `json:"rebuild,omitempty"`
}

// Compare works out the move between two models that share their IDs. The tables to replay are derived even if nothing of them changes.
func Compare(old, next *model.Model, replay ...int) Diff {
	d := Diff{Changes: []string{}}
	compareNamed(&d, "source", old.Sources, next.Sources, func(u *model.Source) string { return u.Name })
	for _, t := range next.Tables {
		d.compareTable(old.TableByID(t.ID), t, slices.Contains(replay, t.ID))
	}
	for _, t := range old.Tables {
		if next.TableByID(t.ID) == nil {
			d.say("- table %s (its files and history are kept)", t.Name)
			d.Altered = append(d.Altered, t.ID)
		}
	}
	d.compareViews(old, next)
	for _, doc := range next.Documents {
		d.compareDocument(old.Document(doc.Name), doc)
	}
	for _, doc := range old.Documents {
		if next.Document(doc.Name) == nil {
			d.say("- document %s", doc.Name)
		}
	}
	for _, s := range next.Senders {
		if before := old.Sender(s.Name); before == nil {
			d.say("+ sender %s", s.Name)
		} else {
			d.compareSettings("sender "+s.Name, senderSettings(before), senderSettings(s))
		}
	}
	for _, s := range old.Senders {
		if next.Sender(s.Name) == nil {
			d.say("- sender %s (its rows are kept, and its keys and tokens stop working)", s.Name)
		}
	}
	d.compareRoles(old, next)
	compareNamed(&d, "replica", old.Replicas, next.Replicas, func(r *model.Replica) string { return r.Name })
	for _, r := range next.Replicas {
		if before := old.Replica(r.Name); r.PII && (before == nil || !before.PII) {
			d.say("~ replica %s: PII will leave the site", r.Name)
		}
	}
	compareNamed(&d, "after", old.Afters, next.Afters, func(a *model.After) string { return a.Name })
	compareNamed(&d, "alert channel", old.Channels, next.Channels, func(c *model.Channel) string { return c.Name })
	if len(d.Changes) == 0 && !bytes.Equal(prose(old), prose(next)) {
		d.say("~ descriptions, spelling or order")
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
			d.say("+ %s %s", kind, name(one))
		} else if model.JSONText(old[i]) != model.JSONText(one) {
			d.say("~ %s %s", kind, name(one))
		}
	}
	for _, one := range old {
		if among(next, one) < 0 {
			d.say("- %s %s", kind, name(one))
		}
	}
}

func (d *Diff) say(format string, args ...any) {
	d.Changes = append(d.Changes, fmt.Sprintf(format, args...))
}

// setting is one aspect of a table or column, as text. A change to one that
// shapes stored rows means deriving them again.
type setting struct {
	name, value string
	shapesRows  bool
}

func tableSettings(t *model.Table) []setting {
	from := cmp.Or(t.From, &model.SourceTable{})
	return []setting{
		{"source", from.SourceName, false}, {"from", from.Object, false}, {"captured table", from.Captured, false},
		{"schedule", from.Schedule.String(), false}, {"expect_every", from.ExpectEvery.String(), false},
		{"cursor", from.Cursor, false}, {"overlap", from.Overlap.String(), false}, {"compare_keys_every", from.CompareEvery.String(), false},
		{"decimals", from.Decimals, true}, {"placeholder", from.Placeholder, true},
		{"key", model.Fold(strings.Join(t.Key, ", ")), true},
		{"version", model.Fold(t.Version), true},
		{"deleted", model.Fold(t.Deleted), true},
		{"mode", string(t.Mode), false},
		{"files", t.Files, false},
		{"format", model.JSONText(t.Format), false},
		{"replace_by", model.Fold(strings.Join(t.ReplaceBy, ", ")), false},
		{"bad rows to quarantine", t.Quarantine.String(), false},
	}
}

func senderSettings(s *model.Sender) []setting {
	digests := func(keys []string) (text string) {
		for _, key := range keys {
			text += fmt.Sprintf(" #%.4x", sha256.Sum256([]byte(key)))
		}
		return strings.TrimSpace(text)
	}
	return []setting{
		{name: "ssh_keys", value: digests(s.SSHKeys)}, {name: "pgp_keys", value: digests(s.PGPKeys)},
		{name: "tables", value: model.JSONText(s.Tables)}, {name: "set", value: fmt.Sprint(s.Set)[len("map"):]},
		{name: "marker", value: s.Marker}, {name: "manifest", value: s.Manifest}, {name: "expect_every", value: s.ExpectEvery.String()},
	}
}

func columnSettings(c *model.Column) []setting {
	return []setting{
		{"type", c.Type.String(), true},
		{"drop", fmt.Sprint(c.Drop), true},
		{"from", c.From.String(), true},
		{"null_if", fmt.Sprintf("%q", c.NullIf), true},
		{"epoch", c.Epoch, true},
		{"carries", string(c.Carries), true},
		{"optional", fmt.Sprint(c.Optional), false},
	}
}

func (d *Diff) compareSettings(what string, old, next []setting) (changed, shapesRows bool) {
	for i, s := range next {
		if s.value != old[i].value {
			d.say("~ %s: %s %s → %s", what, s.name, cmp.Or(old[i].value, "none"), cmp.Or(s.value, "none"))
			changed, shapesRows = true, shapesRows || s.shapesRows
		}
	}
	return changed, shapesRows
}

func (d *Diff) compareTable(old, t *model.Table, replay bool) {
	if old == nil {
		d.say("+ table %s", t.Name)
		// It may have been in an earlier model, and have received files then.
		d.Altered, d.Derive = append(d.Altered, t.ID), append(d.Derive, t.ID)
		return
	}
	altered, derive := d.compareSettings("table "+t.Name, tableSettings(old), tableSettings(t))
	if !model.SameName(old.Name, t.Name) {
		d.say("~ table %s is now %s, with its rows, history and deliveries", old.Name, t.Name)
		altered = true
	}
	d.compareChecks(old, t)
	derive = derive || replay || (old.Mode == model.Append) != (t.Mode == model.Append)
	if replay {
		d.say("~ table %s: its events are read again", t.Name)
	}
	for _, c := range t.Columns {
		what, before := "column "+t.Name+"."+c.Name, old.Column(c.Name)
		if before == nil {
			d.say("+ %s", what)
			if renamed := old.Unmarked(c); renamed != nil {
				d.say("~ %s: pii true → false, for the values of %s", what, renamed.Name)
			}
			derive = true
			continue
		}
		changed, shapesRows := d.compareSettings(what, columnSettings(before), columnSettings(c))
		altered, derive = altered || changed, derive || shapesRows
		if before.PII != c.PII {
			d.say("~ %s: pii %t → %t", what, before.PII, c.PII)
		}
	}
	for _, c := range old.Columns {
		if t.Column(c.Name) == nil {
			d.say("- column %s.%s (its values are kept, undeclared)", t.Name, c.Name)
			derive = true
		}
	}
	reorder := slices.ContainsFunc(t.Indexes, func(o model.Index) bool { return !old.HasIndex(o.ID) })
	if derive {
		d.Derive = append(d.Derive, t.ID)
	} else if reorder {
		d.Reindex = append(d.Reindex, t.ID)
	}
	if altered || derive || reorder {
		d.Altered = append(d.Altered, t.ID)
	}
}

func (d *Diff) compareDocument(old, doc *model.Document) {
	if old != nil && old.Engine != doc.Engine {
		d.say("~ document %s: engine %s → %s", doc.Name, cmp.Or(old.Engine, "by size"), cmp.Or(doc.Engine, "by size"))
	}
	switch {
	case old == nil:
		d.say("+ document %s", doc.Name)
	case shape(old) != shape(doc):
		d.say("~ document %s", doc.Name)
	case !slices.ContainsFunc(slices.Concat(d.Derive, d.Refresh), doc.Uses):
		return
	}
	d.Rebuild = append(d.Rebuild, doc.Name)
}

// shape is everything about a document that decides its bytes and its index, given its tables' rows.
func shape(d *model.Document) string {
	var s strings.Builder
	ids := func(t *model.Table, slots []int) {
		for _, slot := range slots {
			fmt.Fprintf(&s, " %d", t.Stored[slot].ID)
		}
	}
	fmt.Fprint(&s, d.Find)
	for _, p := range d.Places {
		fmt.Fprintf(&s, "\n%q %d %t %d on", p.Name, p.Table.ID, p.Many, len(p.Nest))
		ids(p.Table, p.Own.Slots)
		if p.Parent != nil {
			ids(p.Parent.Table, p.Above.Slots)
		}
		for _, sort := range p.Order {
			fmt.Fprintf(&s, " by %d %t", p.Table.Stored[sort.Slot].ID, sort.Descending)
		}
		for _, c := range p.Shown {
			fmt.Fprintf(&s, " %q", c.Name)
		}
	}
	return s.String()
}

// prose is the model as stored, descriptions included.
func prose(m *model.Model) []byte {
	text, _ := json.Marshal(m)
	return text
}
