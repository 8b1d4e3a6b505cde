// Package partition splits a large dedupe or compaction task by key, and joins its partitions' results again.
// coordinator/plan/scheduler/partitions.go has the steps around these two.
//
// The ranges of one task's partitions do not overlap and leave no gap, so each key is decided by exactly one.
package partition

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"dossier/catalog"
	"dossier/model"
	"dossier/storage/table"
)

// Split divides a task's keys into at most MostPartitions ranges of a like size. It takes how many large tasks the cluster runs at once.
func Split(w *table.Workspace, task *catalog.Task, slots int) []catalog.Partition {
	if task.Dedupe == nil {
		return SplitFiles(nil, w.Expand(slices.Concat(task.Compact.Runs...)), task.MostPartitions, slots)
	}
	return SplitFiles(w.Expand(task.Dedupe.History), w.Expand(slices.Concat(task.Dedupe.Stored...)), task.MostPartitions, slots)
}

// SplitFiles is Split for files of history and of runs, none of them a manifest.
//
// History may be in no order, and a partition reads each file that overlaps its range, so many partitions
// would each read everything. Their number is halved until the cluster's slots can share the rereading.
func SplitFiles(history, sorted []catalog.File, most, slots int) (partitions []catalog.Partition) {
	var samples [][]byte
	for _, file := range history {
		samples = append(samples, file.Samples...)
	}
	if len(samples) == 0 {
		for _, file := range sorted {
			samples = append(samples, file.Low)
		}
	}
	slices.SortFunc(samples, bytes.Compare)
	ranges := rangesAt(samples, most)
	for ; rowsRead(history, ranges) > catalog.RowsReceived(history)*int64(max(3, slots)); ranges = rangesAt(samples, most) {
		most /= 2
	}
	all := slices.Concat(history, sorted)
	for _, keys := range ranges {
		partitions = append(partitions, catalog.Partition{Range: keys, Near: nearest(all, keys)})
	}
	return partitions
}

// rangesAt divides all keys at evenly spaced samples.
func rangesAt(samples [][]byte, count int) []catalog.KeyRange {
	count = min(count, len(samples))
	ranges := []catalog.KeyRange{{}}
	for i := 1; i < count; i++ {
		last, at := &ranges[len(ranges)-1], samples[i*len(samples)/count]
		if bytes.Compare(at, last.From) > 0 {
			last.To = at
			ranges = append(ranges, catalog.KeyRange{From: at})
		}
	}
	return ranges
}

func rowsRead(history []catalog.File, ranges []catalog.KeyRange) (rows int64) {
	for _, keys := range ranges {
		for _, file := range history {
			if keys.Overlaps(file) {
				rows += file.Rows - file.Groups
			}
		}
	}
	return rows
}

// nearest finds the node that wrote the most bytes that a range reads. A node's cache keeps what it has written.
func nearest(files []catalog.File, keys catalog.KeyRange) string {
	written := map[string]int64{"": 0}
	for _, file := range files {
		if file.Near != "" && keys.Overlaps(file) {
			written[file.Near] += file.Bytes
		}
	}
	return slices.MaxFunc(slices.Sorted(maps.Keys(written)), func(a, b string) int { return cmp.Compare(written[a], written[b]) })
}

// Join makes a task's result from those of its partitions, which come in the order of their keys.
func Join(w *table.Workspace, task *catalog.Task, partitions []*catalog.Task) *catalog.Result {
	sortedBy := model.KeyIndex
	if task.Compact != nil {
		sortedBy = task.Compact.Index
	}
	var joined catalog.Joined
	for _, partition := range partitions {
		joined.Add(partition.Result, sortedBy)
	}
	joined.Runs = map[string]catalog.Run{}
	for index, runs := range joined.Indexes {
		// Two manifests in one run would be copied together at each read.
		for i := range runs {
			runs[i] = w.Expand(runs[i])
		}
		joined.Runs[index] = w.WriteRuns(runs)
	}
	return &joined.Result
}
