// Package dedupe adds the tasks that dedupe tables, and gives their results to the tables.
// It opens no job itself: commits, migrations, repairs and views all use it inside theirs.
package dedupe

import (
	"cmp"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/scheduler"
)

// A partition has up to this many times Sizes.PartitionRows, which bounds what a retry repeats.
const largestPartition = 16

// Rows estimates the work of a task.
func Rows(task catalog.DedupeTask) int64 {
	rows, _ := catalog.Totals(task.History)
	switch {
	case task.Whole:
		stored, _ := catalog.Totals(slices.Concat(task.Stored...))
		return max(rows, stored)
	case task.Replay:
		return task.Reach
	}
	return rows
}

// AddTasks takes one task for each table, and adds them to the job, largest first.
func AddTasks(p *plan.Draft, job *catalog.Job, tables ...catalog.DedupeTask) {
	job = p.Jobs.Edit(job.ID)
	slices.SortStableFunc(tables, func(a, b catalog.DedupeTask) int { return cmp.Compare(Rows(b), Rows(a)) })
	var all int64
	for _, task := range tables {
		all += Rows(task)
	}
	// Each partition may leave a run in every other index, so a table is split only as far as it takes to fill the slots.
	each := min(max(p.Sizes.PartitionRows, all/int64(p.Slots())), largestPartition*p.Sizes.PartitionRows)
	for _, task := range tables {
		rows := Rows(task)
		scheduler.AddTask(p, job, catalog.Task{
			Lane: scheduler.LaneFor(p, rows), Near: p.Table(task.Table).Near, MostPartitions: scheduler.PartitionsFor(rows, each), Dedupe: &task,
		})
	}
}
