package plan

import (
	"maps"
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
				if q.Kept == damage.Name && q.Open() > 0 {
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
		for name, delivery := range task.Result.Without {
			if !p.hasLeft(name) {
				deliveries = sortedUnion(deliveries, []uint64{delivery})
			}
		}
	}
	return deliveries
}

func (p *planner) hasLeft(original string) bool {
	damage := p.Damage.Get(original)
	return damage != nil && !damage.LeftAt.IsZero()
}

// replacesAfter leaves out the whole-table deliveries that the tasks could not read, since each would remove every row and bring none.
func (p *planner) replacesAfter(tasks []*catalog.Task, table int) []catalog.Replacement {
	var lost []uint64
	for _, task := range tasks {
		if task.Convert != nil && task.Convert.Table == table {
			lost = slices.AppendSeq(lost, maps.Values(task.Result.Without))
		}
	}
	return slices.DeleteFunc(slices.Clone(p.Table(table).Replaces), func(r catalog.Replacement) bool { return slices.Contains(lost, r.Delivery) })
}

// noteLostRows is for when tables take the history that the tasks have made.
func (p *planner) noteLostRows(tasks []*catalog.Task) {
	for _, task := range tasks {
		for name, delivery := range task.Result.Without {
			if p.hasLeft(name) {
				continue
			}
			// The record is made anew, since a file that was put back during the tasks has been left out all the same.
			table := task.Convert.Table
			p.Damage.Put(name, &catalog.Damage{Name: name, Reason: "it was given up", Delivery: delivery, Table: table, GivenUp: true, LeftAt: p.now})
			p.editTable(table).Replaces = p.replacesAfter(tasks, table)
		}
	}
}

// hasLost reports whether a table has lost the rows of one of the delivery's files.
func (p *planner) hasLost(table int, delivery uint64) bool {
	return p.Damage.Any(func(d *catalog.Damage) bool { return d.Delivery == delivery && d.Table == table && !d.LeftAt.IsZero() })
}
