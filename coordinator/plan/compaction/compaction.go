// Package compaction merges a table's small files into larger ones, so that reads stay quick and the state stays small.
//
// It changes no row, and runs beside deliveries. Those only add runs on top, or replace all runs,
// so a result is used only if the runs that it was made from are still there, and is dropped otherwise.
package compaction

import (
	"maps"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/scheduler"
)

const (
	// History files are not read on the way to a document, so this many times more of them may pile up first.
	historyPatience = 4
	// A commit to many tables may make them all due. The others open in the next entries, which keeps each small.
	mostOpenedAtOnce = 4
	// Rows larger than this, as the ledger's may be, count as several.
	StoredBytesPerRow = 200
)

// Work opens a job for each table that has enough to merge.
var Work = scheduler.Work{Advance: openJobs, Jobs: scheduler.Kinds{catalog.CompactJob: {Conclude: conclude}}}

// weigh gives the work of rewriting the files, in rows.
func weigh(files []catalog.File) int64 {
	rows, size := catalog.Totals(files)
	return max(rows, size/StoredBytesPerRow)
}

// newestOfLikeSize returns the newest runs that are worth merging: each is at most twice as large as all those after it.
// Of runs with 900, 40, 20 and 10 thousand rows, those are the last three. So a row is rewritten
// a logarithmic number of times, and a table has a logarithmic number of runs.
func newestOfLikeSize(p *plan.Draft, runs catalog.Runs) catalog.Runs {
	tiny := p.Sizes.BulkRows / 16 // below this, a file costs more than its rows do
	start, newer := len(runs), int64(0)
	for ; start > 0; start-- {
		rows := weigh(runs[start-1])
		if start < len(runs) && rows > 2*max(newer, tiny) {
			break
		}
		newer += rows
	}
	return runs[start:]
}

func openJobs(p *plan.Draft) {
	skipped := map[int]bool{}
	for d := range p.Damage.All() {
		if d.Delivery == 0 {
			skipped[d.Table] = true // a merge would only fail
		}
	}
	for job := range p.Jobs.All() {
		if job.Kind == catalog.CompactJob || (job.Kind == catalog.PurgeJob && job.Tables != nil) {
			skipped[job.Tables[0]] = true
		}
	}
	firstJob := p.Cluster.Job
	for stored := range p.Tables.All() {
		if p.Cluster.Job-firstJob == mostOpenedAtOnce || !hasEnoughFiles(p, stored) {
			continue
		}
		subject := catalog.LedgerSubject
		if declared := p.Model().TableByID(stored.ID); declared != nil {
			subject = declared.Name
		} else if stored.ID != catalog.LedgerTable {
			continue
		}
		if skipped[stored.ID] || p.IsBeingAltered(stored.ID) || p.IsBeingRewritten(stored.ID) {
			continue
		}
		if tasks := slices.Concat(runTasks(p, stored), historyTasks(p, stored)); len(tasks) > 0 {
			job := scheduler.OpenJob(p, catalog.CompactJob, subject)
			job.Tables = []int{stored.ID}
			for _, task := range tasks {
				task.Near = stored.Near
				scheduler.AddTask(p, job, task)
			}
		}
	}
}

// hasEnoughFiles is a quick test that spares most tables the others, since all are looked at after every command.
func hasEnoughFiles(p *plan.Draft, stored *catalog.Table) bool {
	for _, runs := range stored.Indexes {
		if runs.Depth() >= p.Sizes.CompactAfter || isBloated(p, stored, runs) || slices.ContainsFunc(runs, isLong) {
			return true
		}
	}
	return len(stored.History) >= p.Sizes.CompactAfter
}

// isBloated finds an index in which a third of the rows or more are overwritten, as after a whole book has been sent again.
// Its runs must all be of a like size, or a table with many deleted rows, which stay, would be rewritten after every small change.
func isBloated(p *plan.Draft, stored *catalog.Table, runs catalog.Runs) bool {
	if len(runs) < 2 || stored.Rows <= p.Sizes.BulkRows || p.Now.Sub(stored.UpdatedAt) < p.Sizes.TidyDelay {
		return false
	}
	var rows int64
	for _, run := range runs {
		inRun, _ := catalog.Totals(run)
		rows += inRun
	}
	return 2*rows >= 3*stored.Rows && len(newestOfLikeSize(p, runs)) == len(runs)
}

func laneFor(p *plan.Draft, rows int64) catalog.Lane {
	if rows > p.Sizes.BulkRows {
		return catalog.BackgroundLane
	}
	return catalog.QuickLane
}

func runTasks(p *plan.Draft, stored *catalog.Table) (tasks []catalog.Task) {
	for _, index := range slices.Sorted(maps.Keys(stored.Indexes)) {
		all := stored.Indexes[index]
		runs := newestOfLikeSize(p, all)
		if runs.Depth() < p.Sizes.CompactAfter && !isBloated(p, stored, all) {
			runs = nil
		}
		for i, run := range all[:len(all)-len(runs)] {
			if isLong(run) && p.HasVersion(2) {
				task := &catalog.CompactTask{Table: stored.ID, Index: index, Runs: all[i : i+1], Manifest: true}
				tasks = append(tasks, catalog.Task{Lane: catalog.QuickLane, Compact: task})
			}
		}
		if runs != nil {
			tasks = append(tasks, mergeTask(p, stored, index, runs))
		}
	}
	return tasks
}

func mergeTask(p *plan.Draft, stored *catalog.Table, index string, runs catalog.Runs) catalog.Task {
	rows := weigh(slices.Concat(runs...))
	task := &catalog.CompactTask{Table: stored.ID, Index: index, Runs: runs, Bottom: len(runs) == len(stored.Indexes[index])}
	return catalog.Task{Lane: laneFor(p, rows), MostPartitions: scheduler.PartitionsFor(rows, p.Sizes.PartitionRows), Compact: task}
}

// MergeAll gives the tasks that leave each of a table's indexes one run, and so none of the rows that have been overwritten.
func MergeAll(p *plan.Draft, stored *catalog.Table) (tasks []catalog.Task) {
	for _, index := range slices.Sorted(maps.Keys(stored.Indexes)) {
		if runs := stored.Indexes[index]; runs.Depth() > 1 {
			tasks = append(tasks, mergeTask(p, stored, index, slices.Clone(runs)))
		}
	}
	return tasks
}

// isLong finds a run that was written before there were manifests for runs.
func isLong(run catalog.Run) bool { return len(run) > catalog.MostListed }

// historyTasks join small files, and move the list of the others out of the state, into a manifest.
func historyTasks(p *plan.Draft, stored *catalog.Table) (tasks []catalog.Task) {
	var small catalog.Runs
	var full []catalog.File
	for i, file := range stored.History {
		// History compresses well, so a file of this size is near to full.
		if file.Bytes < p.Sizes.FileBytes/32 && file.Lists == 0 && stored.ID != catalog.LedgerTable {
			small = append(small, stored.History[i:i+1])
		} else {
			full = append(full, file)
		}
	}
	enough := historyPatience * p.Sizes.CompactAfter
	if files := slices.Concat(newestOfLikeSize(p, small)...); len(files) >= enough {
		rows, _ := catalog.Totals(files)
		tasks = append(tasks, catalog.Task{Lane: laneFor(p, rows), Compact: &catalog.CompactTask{Table: stored.ID, History: files}})
	}
	if files := newestOfLikeLength(full); len(files) >= p.Sizes.CompactAfter {
		tasks = append(tasks, catalog.Task{Lane: catalog.QuickLane, Compact: &catalog.CompactTask{Table: stored.ID, History: files, Manifest: true}})
	}
	return tasks
}

// newestOfLikeLength leaves out the older manifests that list far more files than all after them, so that a long list is seldom written again.
func newestOfLikeLength(files []catalog.File) []catalog.File {
	const short = 256
	start, newer := len(files), 0
	for ; start > 0; start-- {
		length := max(1, files[start-1].Lists)
		if length > 2*max(newer, short) {
			break
		}
		newer += length
	}
	return files[start:]
}

func conclude(p *plan.Draft, job *catalog.Job, tasks []*catalog.Task) {
	scheduler.EndJob(p, job, "")
	stored := p.Tables.Edit(job.Tables[0])
	var merged catalog.Run
	for i, task := range tasks {
		c := task.Compact
		if c.History != nil {
			stored.History = replaceFiles(stored.History, c.History, task.Result.History)
			continue
		}
		merged = append(merged, task.Result.Runs[c.Index]...)
		// The first release planned a task for each key range of one merge.
		if i+1 == len(tasks) || !slices.EqualFunc(c.Runs, tasks[i+1].Compact.Runs, isSameRun) {
			ReplaceRuns(stored, c.Index, c.Runs, merged)
			merged = nil
		}
	}
}

func isSameRun(a, b catalog.Run) bool { return a[0].Name == b[0].Name }

// ReplaceRuns does nothing unless the index still has all the old runs.
func ReplaceRuns(stored *catalog.Table, index string, old catalog.Runs, merged catalog.Run) {
	runs := stored.Indexes[index]
	start := slices.IndexFunc(runs, func(run catalog.Run) bool { return isSameRun(run, old[0]) })
	if start >= 0 && slices.EqualFunc(runs[start:min(len(runs), start+len(old))], old, isSameRun) {
		runs = slices.Replace(runs, start, start+len(old), merged)
		stored.Indexes[index] = slices.DeleteFunc(runs, func(run catalog.Run) bool { return len(run) == 0 })
	}
}

// replaceFiles puts the new files where the first old one was.
func replaceFiles(files, old, replacements []catalog.File) (result []catalog.File) {
	gone := map[string]bool{}
	for _, file := range old {
		gone[file.Name] = true
	}
	for _, file := range files {
		if file.Name == old[0].Name {
			result = append(result, replacements...)
		} else if !gone[file.Name] {
			result = append(result, file)
		}
	}
	return result
}
