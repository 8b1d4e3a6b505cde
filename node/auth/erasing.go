package auth

import (
	"errors"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/state"
)

// ErrErasing is the answer to a read of PII that cannot be given without the people who are being erased, until they have been.
var ErrErasing = errors.New("people are being erased from what this would show; try again shortly, and see `dossier subject receipt`")

// checkNotErasing takes the relations whose PII a query reads. Documents need no such wait, since people can be taken out of one as it is read.
func checkNotErasing(s *state.State, relations []string) error {
	if s.IsErasing(catalog.ErasingViews) && slices.ContainsFunc(relations, func(name string) bool {
		t, _ := s.Model().Read(name)
		return t == nil || s.Model().ComesFromSubjects(t) // it is nil for one of Dossier's own tables
	}) {
		return ErrErasing
	}
	return nil
}
