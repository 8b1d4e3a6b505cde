package worker

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/jobs/erase"
	"dossier/jobs/snapshot"
	"dossier/model"
)

// expire has one case for each step of an expiry.
func (e execution) expire(task *catalog.Task) *catalog.Result {
	step, result := task.Erase, &catalog.Result{}
	switch step.Step {
	case catalog.ExpireOriginals:
		return e.expireOriginals(step.Horizons)
	case catalog.ExpireHistory:
		result.Erase, result.Tally.Rows = e.expireHistory(step)
	case catalog.ExpireAudit:
		result.Erase, result.Tally.Rows = erase.ExpireAudit(e.work, step.Files, step.Horizon, e.Subjects.Held(e.work, e.state).Concerns)
	default:
		result.Erase = e.findDue(task)
		if result.Erase != nil && result.Erase.Due != nil {
			result.Tally.People = int64(result.Erase.Due.People)
		}
	}
	return result
}

// expireHistory makes the base end before the first of the table's deliveries that has taken effect or been reverted since the horizon, or may yet.
// So SQL as of any later time stays exact.
func (e execution) expireHistory(task *catalog.EraseTask) (*catalog.EraseResult, int64) {
	stored, first := e.state.Table(task.Table), uint64(math.MaxUint64)
	changedAt := map[uint64]time.Time{}
	for d := range e.state.Deliveries(e.archived().Before(math.MaxUint64)) {
		isPending := e.state.Pending.Get(d.ID) != nil
		if !slices.Contains(d.Tables(), task.Table) || (d.Commit == 0 && !isPending) {
			continue
		}
		changedAt[d.ID] = cmp.Or(d.RevertedAt, d.CommittedAt, d.SettledAt)
		if isPending || !changedAt[d.ID].Before(task.Horizon) {
			first = min(first, d.ID)
		}
	}
	for q := range e.state.Quarantines.All() {
		if q.Table == task.Table && q.Open() > 0 { // a correction must rank against the rows of its time
			first = min(first, q.Delivery)
		}
	}
	var last uint64
	for id := range changedAt {
		if id < first {
			last = max(last, id)
		}
	}
	expiring := erase.Expiring{Work: e.work, Table: e.model.TableByID(task.Table), Files: task.Files, Holdings: e.model.HoldingsIn(task.Table)}
	last = expiring.LastBefore(last)
	if last == 0 || last < stored.Expiry.Through {
		return &catalog.EraseResult{}, 0
	}
	var later []uint64
	since := stored.Expiry.Since
	for id, at := range changedAt {
		if id > last {
			later = append(later, id)
		} else if at.After(since) {
			since = at
		}
	}
	expiring.Held = e.Subjects.Held(e.work, e.state).Judge(task.Table)
	result, removed := expiring.Run(last, e.archived().Replays(task.Table).With(stored.Replays()).With(catalog.Replays{Reverted: later}))
	result.Expiry.Since = since
	return result, removed
}

func (e execution) findDue(task *catalog.Task) *catalog.EraseResult {
	// The query goes by this node's date, and the planner has only checked the leader's.
	if time.Since(e.state.Cluster.Seen) > 2*plan.TimeStep {
		e.work.Failed(errors.New("this node's clock is ahead of the cluster's; set it by NTP"))
		return nil
	}
	keys, problem := e.views(task).Due(e.work, task.Erase.Due, e.model.Subject(task.Erase.Subject).Due)
	if problem != nil {
		return &catalog.EraseResult{Left: []catalog.Leftover{{Detail: problem.Reason}}}
	}
	result, err := e.Subjects.Due(e.work, e.state, task.Erase.Subject, keys)
	if err != nil {
		return &catalog.EraseResult{Left: []catalog.Leftover{{Detail: err.Error()}}}
	}
	return result
}

// purgeDocument takes every spelling that the name has had, since each has collections of its own.
func (e execution) purgeDocument(task *catalog.PruneTask) *catalog.Result {
	result, done := &catalog.Result{}, map[string]bool{}
	for _, m := range e.appliedModels() {
		for _, name := range m.DocumentNames() {
			if model.SameName(name, task.Document) && !done[name] {
				tally, err := snapshot.Purge(e.work.Context(), e.Store, name, task.Horizon)
				e.work.Failed(err)
				result.Tally, done[name] = result.Tally.Plus(tally), true
			}
		}
	}
	if len(done) == 0 {
		result.Problem = &catalog.Problem{Reason: fmt.Sprintf("no model has had a document %s; check its name", task.Document)}
	}
	return result
}
