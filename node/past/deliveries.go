package past

import (
	"cmp"
	"math"
	"slices"
	"time"

	"dossier/catalog"
	"dossier/coordinator/plan/delivery"
	"dossier/model"
	"dossier/query/sql/engine"
	"dossier/storage/ledger"
	"dossier/storage/table"
)

// inForce says which of a table's deliveries counted at a time.
type inForce struct {
	// last is the highest that did, or 0. leftOut lists, in order, all that did not.
	last    uint64
	leftOut []uint64
	// revertedSince are those that counted then, and no longer do.
	revertedSince []*catalog.Delivery
	// doubt is set if the ledger cannot tell for some delivery.
	doubt error
}

// span is the time in which something has happened: from its first instant, and before its end. An end of zero is not known yet.
// Commits and reverts have one instant, except where the first release made them.
type span struct{ from, end time.Time }

func (s span) isOverBy(at time.Time) bool { return !s.end.IsZero() && !s.end.After(at) }

// spansOf gives when a committed delivery took effect, and when it ceased to, if it has.
func spansOf(d *catalog.Delivery) (commit span, revert *span) {
	var settled time.Time
	if d.Status != catalog.Committed {
		settled = d.SettledAt
	}
	commit = span{d.AcceptedAt, cmp.Or(d.ServedAt, settled)}
	if !d.CommittedAt.IsZero() {
		commit = span{d.CommittedAt, d.CommittedAt}
	}
	switch {
	case !d.RevertedAt.IsZero():
		revert = &span{d.RevertedAt, d.RevertedAt}
	case d.Status == catalog.Reverted || (d.Reverting && d.Status == catalog.Committed):
		revert = &span{d.AcceptedAt, settled}
	}
	return commit, revert
}

// wasInForce fails if the time lies within one of the delivery's spans.
func wasInForce(d *catalog.Delivery, at time.Time) (bool, error) {
	commit, revert := spansOf(d)
	doubtful := commit
	switch {
	case d.Commit == 0 || at.Before(commit.from) || (revert != nil && revert.isOverBy(at)):
		return false, nil
	case revert != nil && !at.Before(revert.from):
		doubtful = *revert
	case commit.isOverBy(at):
		return true, nil
	}
	const cause = "a delivery from before the upgrade from 0.1.0 has no record of whether it was in force at that time"
	if doubtful.end.IsZero() {
		return false, engine.Errorf("%s; give a time before %s, or try again once it has settled", cause, spell(doubtful.from))
	}
	return false, engine.Errorf("%s; give a time before %s, or from %s on", cause, spell(doubtful.from), spell(doubtful.end))
}

func (m *Moment) archive(w *table.Workspace) ledger.Reader {
	return ledger.Reader{Work: w, Archive: m.state.Archive()}
}

// inForceFor is step 1. It reads the whole ledger, since a delivery of any age may have been released or reverted since.
func (m *Moment) inForceFor(w *table.Workspace, t *model.Table) *inForce {
	if m.inForce == nil {
		m.inForce = map[int]*inForce{}
		for _, declared := range m.state.Model().Tables {
			m.inForce[declared.ID] = &inForce{}
		}
		for d := range m.state.Deliveries(m.archive(w).Before(math.MaxUint64)) {
			m.note(d)
		}
	}
	then := m.inForce[t.ID]
	slices.Sort(then.leftOut)
	w.Failed(then.doubt)
	return then
}

func (m *Moment) note(d *catalog.Delivery) {
	counted, doubt := wasInForce(d, m.at)
	for _, id := range d.Tables() {
		switch then := m.inForce[id]; {
		case then == nil || d.Commit == 0: // the table has left the model, or has never had the rows
		case !counted:
			then.leftOut, then.doubt = append(then.leftOut, d.ID), cmp.Or(then.doubt, doubt)
		case !d.RevertedAt.IsZero():
			then.last, then.revertedSince = max(then.last, d.ID), append(then.revertedSince, d)
		default:
			then.last = max(then.last, d.ID)
		}
	}
}

// replays gives the replacements and the deliveries to leave out, as a replay at the time would have had them.
func (m *Moment) replays(w *table.Workspace, t *model.Table, then *inForce) catalog.Replays {
	all := m.archive(w).Replays(t.ID).With(m.state.Table(t.ID).Replays())
	// A revert removes the record of what its delivery has replaced. The model that read the delivery says what that was.
	appliedSince := m.archive(w).AppliedSince(m.state.Models.All())
	for _, d := range then.revertedSince {
		models := appliedSince(d.Model)
		if w.Err() != nil {
			break
		}
		if declared := models[0].TableByID(t.ID); declared != nil && (declared.Mode == model.Replace || d.IsWhole(t.ID)) {
			all.Replaces = append(all.Replaces, delivery.ReplacementBy(d, declared))
		}
	}
	return catalog.Replays{Replaces: all.Replaces}.With(catalog.Replays{Reverted: then.leftOut})
}

// checkNoneLost refuses a time at which the table had rows that have expired since, or that damage has taken.
func (m *Moment) checkNoneLost(w *table.Workspace, t *model.Table) error {
	if since := m.state.Table(t.ID).Expiry.Since; m.at.Before(since) {
		return engine.Errorf("the history of %s from that time has expired, by its `retain`; give a time from %s on", t.Name, spell(since))
	}
	for lost := range m.state.Damage.All() {
		if lost.Table != t.ID || !lost.LeftAt.After(m.at) {
			continue
		}
		if then := m.inForceFor(w, t); lost.Delivery <= then.last && !slices.Contains(then.leftOut, lost.Delivery) {
			return engine.Errorf("delivery %d was in force at that time, and its rows were lost to damage; give a time from %s on",
				lost.Delivery, spell(lost.LeftAt))
		}
	}
	return nil
}
