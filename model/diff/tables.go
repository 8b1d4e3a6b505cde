package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"dossier/model"
)

func (d *Diff) compareTable(old, t *model.Table, replay, trimsOtherwise, addsOnlyNulls bool) {
	if old == nil {
		d.describe("+ table %s", t.Name)
		// It may have been in an earlier model, and have received files then.
		d.Derive = append(d.Derive, t.ID)
		d.Altered = append(d.Altered, t.ID)
		return
	}
	altered, derive := d.compareSettings("table "+t.Name, tableSettings(old), tableSettings(t))
	if !model.SameName(old.Name, t.Name) {
		d.describe("~ table %s is now %s, with its rows, history and deliveries", old.Name, t.Name)
		altered = true
	}
	d.compareChecks(old, t)
	derive = derive || replay || trimsOtherwise || (old.Mode == model.Append) != (t.Mode == model.Append)
	if replay {
		d.describe("~ table %s: its events are read again", t.Name)
	}
	widen := false
	for _, c := range t.Columns {
		what, before := "column "+t.Name+"."+c.Name, old.Column(c.Name)
		if before == nil {
			d.describe("+ %s", what)
			if renamed := old.Unmarked(c); renamed != nil {
				d.describe("~ %s: pii true → false, for the values of %s", what, renamed.Name)
			}
			widen, derive = true, derive || !addsOnlyNulls
			continue
		}
		changed, shapesRows := d.compareSettings(what, columnSettings(before), columnSettings(c))
		altered, derive = altered || changed, derive || shapesRows
		if before.PII != c.PII {
			d.describe("~ %s: pii %t → %t", what, before.PII, c.PII)
		}
	}
	for _, c := range old.Columns {
		if t.Column(c.Name) == nil {
			d.describe("- column %s.%s (its values are kept, undeclared)", t.Name, c.Name)
			derive = true
		}
	}
	reindex := slices.ContainsFunc(t.Indexes, func(index model.Index) bool { return !old.HasIndex(index.ID) })
	if derive {
		d.Derive = append(d.Derive, t.ID)
	} else if reindex {
		d.Reindex = append(d.Reindex, t.ID)
	}
	if widen && !derive {
		d.Widen = append(d.Widen, t.ID)
	}
	if altered || derive || reindex || widen {
		d.Altered = append(d.Altered, t.ID)
	}
}

// addsOnlyNulls reports whether reading a table's files again would give its new columns no value, and whether stored rows can do without them.
// They can if the new columns come last in a row.
func (s Stored) addsOnlyNulls(old, next *model.Model, t *model.Table) bool {
	was := old.TableByID(t.ID)
	if was == nil || s.NeverHad == nil || t.From != nil || len(t.Stored) <= len(was.Stored) {
		return false
	}
	for _, c := range t.Columns {
		if was.Column(c.Name) != nil {
			continue
		}
		if c.Drop || c.Slot < len(was.Stored) || was.Predecessor(c) != nil {
			return false
		}
		for _, mapping := range next.AllMappings(t) {
			field := mapping.Field(c)
			isPlainField := field.Position == 0 && !field.IsConstant() && !strings.ContainsAny(field.Name, ".{") && was.Column(field.Name) == nil
			isInFileName := strings.Contains(model.Fold(mapping.Files), "{"+model.Fold(c.Name))
			if !isPlainField || isInFileName || mapping.Sets(c) || !s.NeverHad(t.ID, field.Name) {
				return false
			}
		}
	}
	return true
}

// trimsOtherwise reports whether a table's source, or a sender that it had, has another `trim`.
// Unlike the rest of a format, that applies to old rows too, since their keys must go on matching new ones.
func trimsOtherwise(old, next *model.Model, t *model.Table) bool {
	was := old.TableByID(t.ID)
	return was != nil && slices.ContainsFunc(append([]*model.Sender{{}}, next.Senders...), func(s *model.Sender) bool {
		before, had := old.Mapping(s.Name, was)
		after, has := next.Mapping(s.Name, t)
		return had && has && after.Format.Trim != nil && jsonText(before.Format.Trim) != jsonText(after.Format.Trim)
	})
}

func tableSettings(t *model.Table) []setting {
	from := cmp.Or(t.From, &model.SourceTable{})
	return []setting{
		{"source", from.SourceName, false}, {"from", from.Object, false}, {"query", from.Query, false}, {"captured table", from.Captured, false},
		{"schedule", from.Schedule.String(), false}, {"expect_every", from.ExpectEvery.String(), false},
		{"cursor", from.Cursor, false}, {"overlap", from.Overlap.String(), false}, {"compare_keys_every", from.CompareEvery.String(), false},
		{"decimals", from.Decimals, true}, {"placeholder", from.Placeholder, true},
		{"key", model.Fold(strings.Join(t.Key, ", ")), true},
		{"version", model.Fold(t.Version), true},
		{"deleted", model.Fold(t.Deleted), true},
		{"mode", string(t.Mode), false},
		{"files", t.Files, false},
		validSetting(t),
		{"format", jsonText(t.Format), false},
		{"replace_by", model.Fold(strings.Join(t.ReplaceBy, ", ")), false},
		{"records", strings.TrimPrefix(jsonText(t.Records), "null"), false}, {"groups that files replace", groupsOf(t), false},
		{"bad rows to quarantine", t.Quarantine.String(), false},
	}
}

func groupsOf(t *model.Table) string {
	var groups []string
	for _, index := range t.Groups {
		var names []string
		for _, slot := range index.Slots {
			names = append(names, t.Stored[slot].Name)
		}
		groups = append(groups, strings.Join(names, ", "))
	}
	return strings.Join(groups, "; ")
}

// validSetting changes no stored row or document, since lookups apply it.
func validSetting(t *model.Table) setting {
	if t.Valid == nil {
		return setting{name: "valid"}
	}
	return setting{name: "valid", value: model.Fold(jsonText(t.Valid))}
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

func (d *Diff) compareChecks(old, t *model.Table) {
	if !slices.EqualFunc(old.Checks, t.Checks, func(a, b *model.Check) bool { return a.Name == b.Name && a.SQL == b.SQL }) {
		d.describe("~ checks of %s", t.Name)
	}
}
