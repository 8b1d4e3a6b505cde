package model

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Retention says how long a table keeps what it has received. Zero is for good.
type Retention struct {
	// Originals counts from a file's delivery, and History from when a row was replaced or deleted.
	Originals time.Duration `json:"originals,omitempty"`
	History   time.Duration `json:"history,omitempty"`
}

// OfOriginals is History's period if they have none of their own, since they have the same rows.
func (r Retention) OfOriginals() time.Duration { return cmp.Or(r.Originals, r.History) }

// ShortestRetention is the shortest period after which anything expires, or 0 if nothing does.
func (m *Model) ShortestRetention() time.Duration {
	shortest := m.AuditRetention
	for _, t := range m.Tables {
		if period := t.Retain.OfOriginals(); period != 0 && (shortest == 0 || period < shortest) {
			shortest = period
		}
	}
	return shortest
}

// HasDue reports whether any subject has a query for the people whose time has come.
func (m *Model) HasDue() bool {
	return slices.ContainsFunc(m.Subjects, func(s *Subject) bool { return s.Due != nil })
}

// SpellRetention gives a period as a model may have it.
func SpellRetention(period time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case period == 0:
		return "for good"
	case period%day == 0:
		return fmt.Sprint(int64(period/day), "d")
	}
	return period.String()
}
