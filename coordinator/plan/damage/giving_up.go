package damage

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/model"
)

// The rows of an original that is given up stay in its table until that is next derived from originals.
// Then they leave for good, the status says so, and the same file may be sent again.

// GiveUp accepts the loss of the files that nothing can derive, and that were known to be damaged by then.
func GiveUp(p *plan.Draft, knownBy time.Time) {
	for d := range p.Damage.All() {
		switch {
		case d.FoundAt.After(knownBy):
		case d.Delivery != 0:
			p.Damage.Edit(d.Name).GivenUp = true
			for key, q := range p.Quarantines.Keyed() {
				if q.RowsFile == d.Name && q.Open() > 0 {
					p.Quarantines.Edit(key).DismissedBy = "scrub --give-up"
				}
			}
		case d.Problem != "" && (p.HasErased() || p.Cluster.Expiry.Job != 0) && strings.HasPrefix(d.Name, catalog.HistoryZone) && d.Table != model.Audit.ID:
			p.Damage.Edit(d.Name).GivenUp = true // it may have the only copy of rows whose original has gone
		case d.Table == catalog.LedgerTable || d.Table == model.Audit.ID:
			Unlist(p, d)
		}
	}
	RetryRepairs(p)
}

// NewlyLost lists the deliveries whose originals the tasks had to do without, and whose rows had not left their tables before.
func NewlyLost(p *plan.Draft, tasks []*catalog.Task) (deliveries []uint64) {
	for _, task := range tasks {
		for _, input := range task.Result.Without {
			if !hasLeft(p, input.Raw.Name) {
				deliveries = plan.SortedUnion(deliveries, []uint64{input.Delivery})
			}
		}
	}
	return deliveries
}

// hasLeft reports whether an original's rows have left their table.
func hasLeft(p *plan.Draft, original string) bool {
	d := p.Damage.Get(original)
	return d != nil && !d.LeftAt.IsZero()
}

// ReplayAfter is the task that dedupes all of a table's history, as these convert tasks have made it. A whole-table
// delivery that they could not read in full counts as reverted, since it would remove rows that it no longer brings.
func ReplayAfter(p *plan.Draft, tasks []*catalog.Task, table int, history []catalog.File) catalog.DedupeTask {
	stored, isReplaced := p.Table(table), cmp.Or(p.Model().TableByID(table), &model.Table{}).Mode == model.Replace
	replay := catalog.DedupeTask{Table: table, Whole: true, Replay: true, History: history, Replaces: slices.Clone(stored.Replaces), Reverted: stored.Reverted}
	for _, task := range tasks {
		for _, input := range task.Result.Without {
			// The planner cannot read the archive, so of a delivery that may be there it goes by what the table is now.
			mayBeArchived := p.Archive().Indexes[catalog.ReplaysIndex] != nil && (input.Whole || isReplaced)
			if task.Convert.Table == table && (stored.Replays().HasReplacement(input.Delivery) || mayBeArchived) {
				all := catalog.Replays{Replaces: replay.Replaces, Reverted: replay.Reverted}.With(catalog.Replays{Reverted: []uint64{input.Delivery}})
				replay.Replaces, replay.Reverted = all.Replaces, all.Reverted
			}
		}
	}
	return replay
}

// NoteLostRows is called when tables take the history that the tasks have made.
func NoteLostRows(p *plan.Draft, tasks []*catalog.Task) {
	for _, task := range tasks {
		for _, input := range task.Result.Without {
			stored, replay := p.EditTable(task.Convert.Table), ReplayAfter(p, tasks, task.Convert.Table, nil)
			stored.Replaces, stored.Reverted = replay.Replaces, replay.Reverted
			// Its rows may have left another table that shares it.
			if hasLeft(p, input.Raw.Name) {
				continue
			}
			// The old record is gone if the file was put back while the tasks ran. They have left it out all the same.
			p.Damage.Put(input.Raw.Name, &catalog.Damage{
				Name: input.Raw.Name, Reason: "it was given up", Delivery: input.Delivery, Table: stored.ID,
				GivenUp: true, LeftAt: p.Now, Checksum: input.Raw.Checksum,
			})
		}
	}
}

// HasLost reports whether a table has lost the rows of a delivery's file with that checksum, or with "" of any of its files.
func HasLost(p *plan.Draft, table int, id uint64, checksum string) bool {
	return p.Damage.Any(func(d *catalog.Damage) bool {
		return d.Delivery == id && d.Table == table && !d.LeftAt.IsZero() && (checksum == "" || checksum == d.Checksum)
	})
}
