package delivery

import (
	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/scheduler"
)

const (
	// One convert task reads this many old files at most.
	maxInputs = 256
	// A table's archived files are read by this many tasks at most, however many there are.
	mostArchiveTasks = 64
)

// AddRereading has a migration or a repair convert again, from its original bytes, every file that the tables have received.
func AddRereading(p *plan.Draft, job *catalog.Job, tables []int) {
	recent := p.RecentDeliveries()
	for _, table := range tables {
		addTask := func(lane catalog.Lane, task catalog.ConvertTask) {
			task.Table, task.Dead = table, p.DeadLetters(table)
			task.Reverted = plan.SortedUnion(task.Reverted, p.Table(table).Reverted)
			task.Replay = job.Kind == catalog.MigrateJob && p.Proposal().Replay
			scheduler.AddTask(p, job, catalog.Task{Lane: lane, Convert: &task})
		}
		job.Ledger = p.Archive()
		if job.Ledger.Rows > 0 {
			end := p.Table(table).Latest + 1
			step := max(uint64(p.Sizes.LedgerFiles), (end+mostArchiveTasks-1)/mostArchiveTasks)
			for from := uint64(1); from < end; from += step {
				task := catalog.ConvertTask{ArchivedFrom: from, ArchivedTo: from + step}
				// A delivery that came back from the archive, to be reverted or retried, is in both places. The state's record is the one that counts.
				for _, d := range recent {
					if from <= d.ID && d.ID < from+step && len(d.AppliedInputs(table)) > 0 {
						task.Reverted = append(task.Reverted, d.ID)
					}
				}
				addTask(catalog.BulkLane, task)
			}
		}
		var inputs []catalog.Input
		for _, d := range recent {
			inputs = append(inputs, d.AppliedInputs(table)...)
		}
		for len(inputs) > 0 {
			count, size := 0, int64(0)
			for ; count < min(len(inputs), maxInputs) && size < p.Sizes.FileBytes; count++ {
				size += inputs[count].Raw.Bytes
			}
			addTask(laneForFiles(p, size), catalog.ConvertTask{Inputs: inputs[:count]})
			inputs = inputs[count:]
		}
	}
}
