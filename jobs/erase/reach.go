package erase

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"dossier/catalog"
	"dossier/model"
)

// OutOfReach lists what earlier models have left behind, and what this one has, that an erasure cannot search.
func OutOfReach(m *model.Model, applied map[uint64]*model.Model, stored func(table int) *catalog.Table) []catalog.Leftover {
	var e catalog.Erasure
	leave := func(place catalog.Place, format string, args ...any) {
		e.Leave(catalog.Leftover{Place: place, BeyondReach: true, Detail: fmt.Sprintf(format, args...)})
	}
	for _, version := range slices.Sorted(maps.Keys(applied)) {
		then := applied[version]
		for _, t := range then.Tables {
			if m.TableByID(t.ID) == nil && !stored(t.ID).Expiry.Purged {
				e.Leave(catalog.Leftover{Place: "former tables", Table: t.ID, BeyondReach: !t.HasPII(), Detail: fmt.Sprintf(
					"%s has left the model, and its history and originals were not searched; "+
						"run `dossier purge table %[1]s --confirm`, or declare it again, add it to the subject, and erase them again", t.Name)})
			}
		}
		for _, c := range then.Connectors {
			if c.Replica == nil || !c.Replica.SendsPII() {
				continue
			}
			if now := m.Connector(c.Name); now == nil || !now.Replica.SendsPII() || now.Replica.Address() != c.Replica.Address() {
				leave("former replicas", "%s was sent PII of %s under an earlier model, and is not told; erase them there", c.Replica.Name, c.Subject)
			}
		}
		for _, d := range then.Documents {
			for _, p := range d.Places {
				if p.Table.View != nil && slices.ContainsFunc(p.Shown, (*model.Column).IsErased) && comesFromSubjects(m, then, p.Table) {
					leave("computed values", "if view %s has turned a value of theirs into another, such as initials, that may stay in old versions "+
						"of a %s that has no row of theirs, until --retention has passed", p.Table.Name, d.Name)
				}
			}
		}
	}
	for _, c := range m.Connectors {
		if !m.SendsSubjects(c) || c.Replica.Purge() != model.ByRewrite {
			continue
		}
		for _, t := range m.SubjectsSentBy(c) {
			if since := stored(t.ID).Expiry.Since; !since.IsZero() {
				leave("expired rows", "the history of %s from before %s has expired, so it cannot be told which older rows in replica %s were theirs; "+
					"remove what that has from before then", t.Name, since.Format(time.DateOnly), c.Replica.Name)
			}
		}
		if c.Document == nil && c.Table.View != nil && c.Table.HasPII() {
			leave("computed values", "if view %s has turned a value of theirs into another, that may stay in the older snapshots of replica %s",
				c.Table.Name, c.Replica.Name)
		}
	}
	return e.Left
}

// comesFromSubjects reports whether a table or view of an earlier model is made from a table that is in one of today's subjects.
func comesFromSubjects(today, then *model.Model, t *model.Table) bool {
	return slices.ContainsFunc(then.Ancestors([]string{t.Name}), func(read *model.Table) bool { return today.HoldingsIn(read.ID) != nil })
}
