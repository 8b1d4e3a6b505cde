package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Suggest says which name the user may have meant, or lists the choices.
func Suggest(name string, choices []string) string {
	const mostListed = 12
	best, bestDistance := "", 1+min(2, len(name)/3)
	for _, choice := range choices {
		if d := levenshtein.ComputeDistance(Fold(name), Fold(choice)); d < bestDistance {
			best, bestDistance = choice, d
		}
	}
	switch {
	case best != "":
		return fmt.Sprintf("did you mean %q?", best)
	case len(choices) == 0:
		return "none is declared"
	case len(choices) > mostListed:
		return "choose from " + strings.Join(choices[:mostListed], ", ") + ", …"
	}
	return "choose from " + strings.Join(choices, ", ")
}

// TableNames lists the tables in declared order.
func (m *Model) TableNames() []string { return namesOf(m.Tables) }

// RelationNames lists the tables and the views.
func (m *Model) RelationNames() []string { return namesOf(m.Relations()) }

func namesOf(tables []*Table) []string {
	names := make([]string, len(tables))
	for i, t := range tables {
		names[i] = t.Name
	}
	return names
}

// DocumentNames lists the documents in declared order.
func (m *Model) DocumentNames() []string {
	names := make([]string, len(m.Documents))
	for i, d := range m.Documents {
		names[i] = d.Name
	}
	return names
}

// Fold gives the form in which names are compared.
func Fold(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// SameName compares names, ignoring case and outer spaces.
func SameName(a, b string) bool { return Fold(a) == Fold(b) }

// ContainsName is slices.Contains with SameName.
func ContainsName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(listed string) bool { return SameName(listed, name) })
}
