package plan

import (
	"slices"
	"time"

	"dossier/catalog"
	"dossier/model"
)

// The rows of an original that is given up stay in its table until that is next derived from originals.
// Then they leave for good, the status says so, and the same file may be sent again.

// acceptLosses gives up the files that nothing can derive, and that were known to be damaged by then.
func (p *planner) acceptLosses(knownBy time.Time) {
	for damage := range p.Damage.All() {
		switch {
		case damage.FoundAt.After(knownBy):
		case damage.Delivery != 0:
			p.Damage.Edit(damage.Name).GivenUp = true
			for key, q := range p.Quarantines.Keyed() {
				if q.RowsFile == damage.Name && q.Open() > 0 {
					p.Quarantines.Edit(key).DismissedBy = "scrub --give-up"
				}
			}
		case damage.Table == catalog.LedgerTable || damage.Table == model.Audit.ID:
			p.unlist(damage)
		}
	}
	p.retryRepairs()
}

// newlyLost lists the deliveries whose originals the tasks had to do without, and whose rows had not left their tables before.
func (p *planner) newlyLost(tasks []*catalog.Task) (deliveries []uint64) {
	for _, task := range tasks {
		for _, input := range task.Result.Without {
			if !p.hasLeft(input.Raw.Name) {
				deliveries = sortedUnion(deliveries, []uint64{input.Delivery})
			}
		}
	}
	return deliveries
}

func (p *planner) hasLeft(original string) bool {
	damage := p.Damage.Get(original)
	return damage != nil && !damage.LeftAt.IsZero()
}

// replayAfter folds the history that the tasks have made. A whole-table delivery that
// they could not read in full counts as reverted, since it would remove rows that it no longer brings.
func (p *planner) replayAfter(tasks []*catalog.Task, table int, history []catalog.File) catalog.DedupeTask {
	stored := p.Table(table)
	replay := catalog.DedupeTask{Table: table, Whole: true, Replay: true, History: history, Replaces: slices.Clone(stored.Replaces), Reverted: stored.Reverted}
	for _, task := range tasks {
		for _, input := range task.Result.Without {
			at := slices.IndexFunc(replay.Replaces, func(r catalog.Replacement) bool { return r.Delivery == input.Delivery })
			if at >= 0 && task.Convert.Table == table {
				replay.Replaces, replay.Reverted = slices.Delete(replay.Replaces, at, at+1), sortedUnion(replay.Reverted, []uint64{input.Delivery})
			}
		}
	}
	return replay
}

// noteLostRows is for when tables take the history that the tasks have made.
func (p *planner) noteLostRows(tasks []*catalog.Task) {
	for _, task := range tasks {
		for _, input := range task.Result.Without {
			if p.hasLeft(input.Raw.Name) {
				continue
			}
			// The record is made anew, since a file that was put back during the tasks has been left out all the same.
			stored, replay := p.editTable(task.Convert.Table), p.replayAfter(tasks, task.Convert.Table, nil)
			stored.Replaces, stored.Reverted = replay.Replaces, replay.Reverted
			p.Damage.Put(input.Raw.Name, &catalog.Damage{
				Name: input.Raw.Name, Reason: "it was given up", Delivery: input.Delivery, Table: stored.ID, GivenUp: true, LeftAt: p.now, Checksum: input.Raw.Checksum,
			})
		}
	}
}

// hasLost reports whether a table has lost the rows of a delivery's file with that checksum, or with "" of any of its files.
func (p *planner) hasLost(table int, delivery uint64, checksum string) bool {
	return p.Damage.Any(func(d *catalog.Damage) bool {
		return d.Delivery == delivery && d.Table == table && !d.LeftAt.IsZero() && (checksum == "" || checksum == d.Checksum)
	})
}
