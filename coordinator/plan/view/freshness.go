package view

import (
	"cmp"
	"slices"
	"time"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
	"dossier/model"
)

// Through is the latest commit whose effects are all in a materialised view.
func Through(s *state.State, t *model.Table) uint64 {
	through := inputsThrough(s, t)
	if inputsHaveChanged(s, t) {
		return min(through, s.Table(t.ID).Through)
	}
	return through
}

func inputsHaveChanged(s *state.State, t *model.Table) bool {
	return slices.ContainsFunc(s.Model().Inputs(t.View.Reads), func(input *model.Table) bool { return s.Table(input.ID).Changed > s.Table(t.ID).ReadAt })
}

// isStale reports whether the view lacks some change of its inputs.
func isStale(s *state.State, t *model.Table) bool {
	return !s.Table(t.ID).StaleSince.IsZero() || inputsHaveChanged(s, t)
}

// Age is how long the stalest of these views has lacked a change of its inputs.
func Age(s *state.State, ids []int, now time.Time) (age time.Duration) {
	for _, id := range ids {
		if stored := s.Tables.Get(id); stored != nil && !stored.StaleSince.IsZero() {
			age = max(age, now.Sub(stored.StaleSince))
		}
	}
	return age
}

// inputsThrough is the latest commit whose effects are in all the views that this one reads.
func inputsThrough(s *state.State, t *model.Table) uint64 {
	through := s.Cluster.Commit
	for _, input := range s.Model().Inputs(t.View.Reads) {
		if input.Follows() {
			through = min(through, Through(s, input))
		}
	}
	return through
}

// FirstUnshown gives, for each table that reaches a document through a view, the first commit that the document may not show yet.
// It takes the changes that no build has written.
func FirstUnshown(p *plan.Draft, unwritten []catalog.Change) map[int]uint64 {
	m, first := p.Model(), map[int]uint64{}
	for _, t := range m.Views {
		if !t.Follows() || !slices.ContainsFunc(m.Documents, func(d *model.Document) bool { return d.Uses(t.ID) }) {
			continue
		}
		shown := Through(p.State, t)
		for _, change := range unwritten {
			if change.Table == t.ID {
				shown = min(shown, change.After)
			}
		}
		for _, input := range m.Ancestors(t.View.Reads) {
			first[input.ID] = min(cmp.Or(first[input.ID], shown+1), shown+1)
		}
	}
	return first
}
