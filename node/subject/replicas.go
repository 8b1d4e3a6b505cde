package subject

import (
	"slices"

	"dossier/catalog"
	"dossier/coordinator/state"
	"dossier/egress"
	"dossier/jobs/erase"
	"dossier/model"
	"dossier/model/erased"
	"dossier/model/tuple"
	"dossier/model/value"
	"dossier/storage/table"
)

// ErasureFor gives what a connector must take out of its replica's older rows, or nil.
//
// A replica does not say whose an old row was. So all PII goes from the old rows under a key that has been theirs, and from the old versions
// of a document that has had them. A view's rows are known only by their values.
func (svc *Service) ErasureFor(w *table.Workspace, s *state.State, c *model.Connector) *egress.Erasure {
	erasures := slices.DeleteFunc(slices.Collect(s.Erasing.All()), func(e *catalog.Erasure) bool { return !slices.Contains(e.Replicas, c.Name) })
	if len(erasures) == 0 {
		return nil
	}
	purge := &egress.Erasure{Keys: map[string]bool{}}
	for _, e := range erasures {
		purge.IDs = append(purge.IDs, e.ID)
		if c.Document != nil {
			for key, isTheirKey := range w.ScanWithKeys(w.Expand(e.Documents[c.Document.Name])...) {
				purge.Keys[string(key)] = purge.Keys[string(key)] || len(isTheirKey) > 0
			}
		} else if then := s.ModelAt(e.Model).TableByID(c.Table.ID); then != nil {
			for key := range erase.Keys(w, then, e.Found) {
				purge.Keys[key] = then.HasPIIKey()
			}
		}
	}
	switch {
	case c.Document != nil:
		purge.Erase = func(column int, field tuple.Field) tuple.Field {
			if column != egress.DocumentID || field.IsNull() {
				return field
			}
			return tuple.AppendText(nil, erased.WithoutPII(nil, c.Document.Root, field.Text()))
		}
		return purge
	case c.Table.View != nil:
		purge.Matches, purge.MatchesGo = svc.matcher(w, s, c.Table, erasures), c.Table.HasPIIKey()
	}
	purge.Erase = func(column int, field tuple.Field) tuple.Field {
		if slices.ContainsFunc(c.Table.Stored, func(stored *model.Column) bool { return stored.ID == column && !stored.IsErased() }) {
			return field
		}
		return tuple.Null
	}
	return purge
}

// matcher chooses the rows of a view whose PII points to the people, or that have one of their keys in a column that comes from a subject's key.
func (svc *Service) matcher(w *table.Workspace, s *state.State, view *model.Table, erasures []*catalog.Erasure) func(func(int) tuple.Field) bool {
	m, words := s.Model(), erased.NewWords()
	for _, e := range erasures {
		w.Failed(erase.AddWords(w, words, s.ModelAt(e.Model), svc.Sealer, e))
	}
	isShared := erase.Shared(w, m, svc.Erased(s), words, s.Table)
	isShared("") // it reads history now, so that a failure is known before anything is purged
	namesOwner := func(mark model.Mark) bool {
		return slices.ContainsFunc(m.HoldingsIn(mark.Table), func(h *model.Holding) bool { return h.Own[len(h.Own)-1].ID == mark.Column })
	}
	telling := slices.DeleteFunc(slices.Clone(view.Stored), func(c *model.Column) bool { return !c.PII && !slices.ContainsFunc(c.Marks, namesOwner) })
	var text []byte
	return func(valueOf func(column int) tuple.Field) bool {
		text = text[:0]
		for _, c := range telling {
			if field := valueOf(c.ID); field != nil && !field.IsNull() {
				text = append(value.AppendText(text, c.Type, field), '\n')
			}
		}
		return words.PointTo(text, isShared)
	}
}
