package catalog

import (
	"slices"
	"time"
)

// ExpirySchedule says when a cluster next removes what has had its time.
type ExpirySchedule struct {
	// Job is the last that was opened for it.
	Job uint64 `json:"job,omitempty"`
	// NextAt is for the models' `retain`, and DueAt for its subjects' `due`.
	NextAt time.Time `json:"next_at,omitzero"`
	DueAt  time.Time `json:"due_at,omitzero"`
	// Owed says that the originals of a purged table have yet to go.
	Owed bool `json:"owed,omitempty"`
	// Problem is why the last expiry failed, or a `due` when it last ran.
	Problem string `json:"problem,omitempty"`
}

// Expiry says how much of a table's history has expired.
type Expiry struct {
	// Of the deliveries up to Through, history has only the rows that were current after the last. From Since on, it is whole.
	Through uint64    `json:"through,omitempty"`
	Since   time.Time `json:"since,omitzero"`
	// CheckedAt is when its history was last looked at.
	CheckedAt time.Time `json:"checked_at,omitzero"`
	// InRuns says that the table's runs may still have rows that have expired.
	InRuns bool `json:"in_runs,omitempty"`
	// Purged says that the table has left the model, and that all of it goes.
	Purged bool `json:"purged,omitempty"`
}

// Horizons says which originals have expired.
type Horizons struct {
	// Before has, by table, the time before which its files must have been accepted. Table 0 stands for an archive that was never opened.
	Before map[int]time.Time `json:"before"`
	// Only deliveries that had committed or settled by this moment count, since the others still need their files.
	By Moment `json:"by"`
}

// Passed gives the names of the delivery's files that expire now. One that several tables share waits for them all, and so does an archive.
func (h *Horizons) Passed(d *Delivery) (names []string) {
	hasEnded := d.Status.Settled() && d.Status != Held && d.SettledAt.Before(h.By.At)
	if d.Commit > h.By.Commit || (d.Commit == 0 && !hasEnded) {
		return nil
	}
	isYoung := func(table int) bool { return !d.AcceptedAt.Before(h.Before[table]) }
	isOld := func(p Part) bool {
		if p.Wrapped && d.WasFor != nil {
			return !slices.ContainsFunc(d.WasFor, isYoung)
		}
		return !isYoung(p.Table)
	}
	for part := range d.eachPart {
		isArchive := part.Wrapped && d.Received != nil
		waits := slices.ContainsFunc(d.Parts, func(p Part) bool { return (isArchive || p.Raw.Name == part.Raw.Name) && !isOld(p) })
		if !waits && part.Raw.Gone != GoneByAge {
			names = append(names, part.Raw.Name)
		}
	}
	return names
}

// Expire lets go of the delivery's files that have passed their horizon, and counts them. One that has a held person stays, with its archive.
func (d *Delivery) Expire(h *Horizons, isHeld func(sha256 string) bool) (dropped int64, changed bool) {
	names := map[string]bool{}
	anyIsHeld := slices.ContainsFunc(d.Parts, func(p Part) bool { return isHeld(p.SHA256) })
	passed := h.Passed(d)
	for part := range d.eachPart {
		if slices.Contains(passed, part.Raw.Name) && !isHeld(part.SHA256) && (!part.Wrapped || !anyIsHeld) {
			names[part.Raw.Name], part.Redacted = true, File{}
		}
	}
	if len(names) == 0 {
		return 0, false
	}
	return d.drop(names, GoneByAge), true
}
