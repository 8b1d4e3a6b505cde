package catalog

import (
	"bytes"
	"cmp"
	"slices"
)

// Partition is the share of a task's keys that one attempt takes. See coordinator/plan/scheduler/partitions.go.
type Partition struct {
	Range KeyRange `json:"range"`
	// Near is the node that likely has most of its inputs cached.
	Near string `json:"near,omitempty"`
}

// Joined is the results of a table's key ranges, put together.
type Joined struct {
	// Result has their sums, and no Runs.
	Result
	Indexes map[string]Runs
}

// Add takes the results in the order of their ranges, which are ranges of the keys of the index sortedBy.
func (j *Joined) Add(r *Result, sortedBy string) {
	if j.Indexes == nil {
		j.Indexes, j.Counts = map[string]Runs{}, map[uint64]Counts{}
	}
	j.Added = append(j.Added, r.Added...)
	j.Removed = append(j.Removed, r.Removed...)
	j.Growth += r.Growth
	j.InScope += r.InScope
	j.SendersRows += r.SendersRows
	j.SplitGroups += r.SplitGroups
	j.Outdated += r.Outdated
	j.OlderFile = cmp.Or(j.OlderFile, r.OlderFile)
	for scope, rows := range r.Turnover {
		if scope == len(j.Turnover) {
			j.Turnover = append(j.Turnover, Turnover{})
		}
		j.Turnover[scope].Before += rows.Before
		j.Turnover[scope].After += rows.After
	}
	for id, counts := range r.Counts {
		j.Counts[id] = j.Counts[id].Plus(counts)
	}
	for index, run := range r.Runs {
		j.addRun(index, run, index == sortedBy)
	}
}

// addRun makes one run of files that follow one another. In another index they do so only if its columns rise with the key, as they often do.
func (j *Joined) addRun(index string, run Run, follows bool) {
	if len(run) == 0 {
		return
	}
	runs := j.Indexes[index]
	if last := len(runs) - 1; last >= 0 && (follows || bytes.Compare(runs[last][len(runs[last])-1].High, run[0].Low) < 0) {
		runs[last] = append(runs[last], run...)
	} else {
		j.Indexes[index] = append(runs, slices.Clone(run))
	}
}
