// Package dedupe splits a table's dedupe into tasks, and puts their results together.
// It opens no job itself: commits, migrations, repairs and views all use it inside theirs.
//
// The key ranges of one table's tasks do not overlap and leave no gap, so each key is decided by exactly one task.
package dedupe

import (
	"bytes"
	"cmp"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/scheduler"
)

// A task has up to this many times Sizes.PartitionRows, which bounds what a retry repeats.
const mostPartitions = 16

// Rows estimates the work of a task.
func Rows(task catalog.DedupeTask) int64 {
	rows, _ := catalog.Totals(task.History)
	if task.Whole {
		stored, _ := catalog.Totals(slices.Concat(task.Stored...))
		return max(rows, stored)
	}
	return rows
}

// AddTasks takes one task for each table, and adds them to the job split by key range, largest table first.
func AddTasks(p *plan.Draft, job *catalog.Job, tables ...catalog.DedupeTask) {
	job = p.Jobs.Edit(job.ID)
	slices.SortStableFunc(tables, func(a, b catalog.DedupeTask) int { return cmp.Compare(Rows(b), Rows(a)) })
	var all int64
	for _, whole := range tables {
		all += Rows(whole)
	}
	// Each range leaves a run in every other index, so a table is split only as far as it takes to fill the slots.
	each := min(max(p.Sizes.PartitionRows, all/int64(scheduler.Slots(p))), mostPartitions*p.Sizes.PartitionRows)
	for _, whole := range tables {
		var samples [][]byte
		for _, file := range whole.History {
			samples = append(samples, file.Samples...)
		}
		if len(samples) == 0 {
			samples = firstKeys(whole.Stored)
		}
		rows := Rows(whole)
		for _, keys := range splitHistory(p, whole.History, samples, partsOf(rows, each)) {
			task := whole
			task.Range = keys
			task.History = slices.DeleteFunc(slices.Clone(whole.History), func(f catalog.File) bool { return !keys.Overlaps(f) })
			if p.HasVersion(2) {
				task.Stored = whole.Stored.Within(storedKeys(task))
			}
			scheduler.AddTask(p, job, catalog.Task{Lane: scheduler.LaneFor(p, rows), Near: p.Table(task.Table).Near, Dedupe: &task})
		}
	}
}

// storedKeys is the range in which a task reads stored rows. An incremental one reads only the keys that come, and one with groups any.
func storedKeys(task catalog.DedupeTask) catalog.KeyRange {
	keys := task.Range
	if slices.ContainsFunc(task.History, func(f catalog.File) bool { return f.Groups > 0 }) {
		return catalog.KeyRange{}
	} else if task.Whole || len(task.History) == 0 {
		return keys
	}
	low := slices.MinFunc(task.History, func(a, b catalog.File) int { return bytes.Compare(a.Low, b.Low) }).Low
	high := slices.MaxFunc(task.History, func(a, b catalog.File) int { return bytes.Compare(a.High, b.High) }).High
	if bytes.Compare(low, keys.From) > 0 {
		keys.From = low
	}
	if past := append(slices.Clone(high), 0); keys.Before(past) {
		keys.To = past
	}
	return keys
}

// splitHistory is split for files whose rows may be in no order. A task reads each file that overlaps its
// range, so many ranges would each read everything. It halves their number until the rereading is modest.
func splitHistory(p *plan.Draft, history []catalog.File, samples [][]byte, parts int) []catalog.KeyRange {
	all := catalog.RowsReceived(history)
	for ; ; parts /= 2 {
		ranges, read := split(samples, parts), int64(0)
		for _, keys := range ranges {
			for _, file := range history {
				if keys.Overlaps(file) {
					read += file.Rows - file.Groups
				}
			}
		}
		if read <= all*int64(max(3, scheduler.Slots(p))) {
			return ranges
		}
	}
}

// SplitRuns divides the keys of sorted runs into ranges of about so many rows each.
func SplitRuns(runs catalog.Runs, rows, each int64) []catalog.KeyRange {
	return split(firstKeys(runs), partsOf(rows, each))
}

func firstKeys(runs catalog.Runs) (keys [][]byte) {
	for _, file := range slices.Concat(runs...) {
		keys = append(keys, file.Low)
	}
	return keys
}

func partsOf(rows, each int64) int { return int((rows + each - 1) / each) }

// split divides all keys at evenly spaced samples.
func split(samples [][]byte, parts int) []catalog.KeyRange {
	slices.SortFunc(samples, bytes.Compare)
	parts = min(parts, len(samples))
	ranges := []catalog.KeyRange{{}}
	for i := 1; i < parts; i++ {
		last, at := &ranges[len(ranges)-1], samples[i*len(samples)/parts]
		if bytes.Compare(at, last.From) > 0 {
			last.To = at
			ranges = append(ranges, catalog.KeyRange{From: at})
		}
	}
	return ranges
}
