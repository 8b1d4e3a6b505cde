package plan

import (
	"bytes"
	"cmp"
	"dossier/catalog"
	"slices"
)

func dedupeRows(task catalog.DedupeTask) int64 {
	rows, _ := catalog.Totals(task.History)
	if task.Whole {
		stored, _ := catalog.Totals(slices.Concat(task.Stored...))
		return max(rows, stored)
	}
	return rows
}

// A dedupe task has up to this many times Sizes.PartitionRows, which bounds what a retry repeats.
const mostPartitions = 16

// addDedupeTasks splits each table's work by key range, largest table first.
func (p *planner) addDedupeTasks(job *catalog.Job, tables []catalog.DedupeTask) {
	slices.SortStableFunc(tables, func(a, b catalog.DedupeTask) int { return cmp.Compare(dedupeRows(b), dedupeRows(a)) })
	// Each range leaves a run in every other order, so a table is split only as far as it takes to fill the slots.
	var all int64
	for _, whole := range tables {
		all += dedupeRows(whole)
	}
	each := min(max(p.sizes.PartitionRows, all/int64(p.slots())), mostPartitions*p.sizes.PartitionRows)
	for _, whole := range tables {
		var samples [][]byte
		for _, file := range whole.History {
			samples = append(samples, file.Samples...)
		}
		if len(samples) == 0 {
			samples = firstKeys(whole.Stored)
		}
		rows := dedupeRows(whole)
		for _, keys := range p.splitHistory(whole.History, samples, partsOf(rows, each)) {
			task := whole
			task.Range = keys
			task.History = slices.DeleteFunc(slices.Clone(whole.History), func(f catalog.File) bool { return !keys.Overlaps(f) })
			p.addTask(job, catalog.Task{Lane: p.laneFor(rows), Near: p.Table(task.Table).Near, Dedupe: &task})
		}
	}
}

// splitHistory is split for rows that may be in no order. A task reads each file that overlaps
// its range, so with more such ranges than slots the work would grow with the square of the rows.
func (p *planner) splitHistory(history []catalog.File, samples [][]byte, parts int) []catalog.KeyRange {
	all, _ := catalog.Totals(history)
	for ; ; parts /= 2 {
		ranges, read := split(samples, parts), int64(0)
		for _, keys := range ranges {
			for _, file := range history {
				if keys.Overlaps(file) {
					read += file.Rows
				}
			}
		}
		if read <= all*int64(max(3, p.slots())) {
			return ranges
		}
	}
}

func firstKeys(stack catalog.Runs) (keys [][]byte) {
	for _, file := range slices.Concat(stack...) {
		keys = append(keys, file.Low)
	}
	return keys
}

func partsOf(rows, each int64) int { return int((rows + each - 1) / each) }

// split cuts the key space at evenly spaced samples.
func split(samples [][]byte, parts int) []catalog.KeyRange {
	slices.SortFunc(samples, bytes.Compare)
	parts = min(parts, len(samples))
	ranges := []catalog.KeyRange{{}}
	for i := 1; i < parts; i++ {
		if last, at := &ranges[len(ranges)-1], samples[i*len(samples)/parts]; bytes.Compare(at, last.From) > 0 {
			last.To = at
			ranges = append(ranges, catalog.KeyRange{From: at})
		}
	}
	return ranges
}
