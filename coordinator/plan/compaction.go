package plan

import (
	"maps"
	"slices"

	"dossier/catalog"
)

const (
	// History files are not read on the way to a document, so more of them may pile up first.
	historyPatience = 4
	// Rows larger than this, as the ledger's may be, count as several.
	storedBytesPerRow = 200
)

// weigh gives the work of rewriting the files, in rows.
func weigh(files []catalog.File) int64 {
	rows, bytes := catalog.Totals(files)
	return max(rows, bytes/storedBytesPerRow)
}

// likeSized returns where the newest pieces that are worth merging start: each
// is at most twice all those after it. So a row is rewritten a logarithmic
// number of times, and a stack stays logarithmically deep.
func (p *planner) likeSized(pieces []catalog.Run) int {
	tiny := p.sizes.BulkRows / 16 // below this, a file costs more than its rows do
	start, newer := len(pieces), int64(0)
	for ; start > 0; start-- {
		rows := weigh(pieces[start-1])
		if start < len(pieces) && rows > 2*max(newer, tiny) {
			break
		}
		newer += rows
	}
	return start
}

// openCompactions runs beside deliveries: they only add runs on top, or replace the stack and make the result void.
func (p *planner) openCompactions() {
	compacting := map[int]bool{}
	for damage := range p.Damage.All() {
		if damage.Delivery == 0 {
			compacting[damage.Table] = true // a merge would only fail
		}
	}
	for job := range p.Jobs.All() {
		if job.Kind == catalog.CompactJob {
			compacting[job.Tables[0]] = true
		}
	}
	for stored := range p.Tables.All() {
		subject := ledgerSubject
		if declared := p.Model().TableByID(stored.ID); declared != nil {
			subject = declared.Name
		} else if stored.ID != catalog.LedgerTable {
			continue
		}
		if compacting[stored.ID] || p.isBeingAltered(stored.ID) {
			continue
		}
		if tasks := slices.Concat(p.runCompactions(stored), p.historyCompactions(stored)); len(tasks) > 0 {
			job := p.openJob(catalog.CompactJob, subject)
			job.Tables = []int{stored.ID}
			for _, task := range tasks {
				task.Near = stored.Near
				p.addTask(job, task)
			}
		}
	}
}

func (p *planner) compactionLane(rows int64) catalog.Lane {
	if rows > p.sizes.BulkRows {
		return catalog.BackgroundLane
	}
	return catalog.QuickLane
}

func (p *planner) runCompactions(stored *catalog.Table) (tasks []catalog.Task) {
	for _, order := range slices.Sorted(maps.Keys(stored.Indexes)) {
		stack := stored.Indexes[order]
		start := p.likeSized(stack)
		runs := stack[start:]
		if len(runs) < p.sizes.CompactAfter {
			continue
		}
		rows := weigh(slices.Concat(runs...))
		for _, keys := range split(firstKeys(runs), partsOf(rows, p.sizes.PartitionRows)) {
			task := &catalog.CompactTask{Table: stored.ID, Index: order, Runs: runs, Range: keys, Bottom: start == 0}
			tasks = append(tasks, catalog.Task{Lane: p.compactionLane(rows), Compact: task})
		}
	}
	return tasks
}

// historyCompactions joins small files, and moves the list of the others out of the state, into a bundle.
func (p *planner) historyCompactions(stored *catalog.Table) (tasks []catalog.Task) {
	var small []catalog.Run
	var full []catalog.File
	for i, file := range stored.History {
		// History compresses well, so a file of this size is near to full.
		if file.Bytes < p.sizes.FileBytes/32 && file.Lists == 0 && stored.ID != catalog.LedgerTable {
			small = append(small, stored.History[i:i+1])
		} else {
			full = append(full, file)
		}
	}
	enough := historyPatience * p.sizes.CompactAfter
	if files := slices.Concat(small[p.likeSized(small):]...); len(files) >= enough {
		rows, _ := catalog.Totals(files)
		tasks = append(tasks, catalog.Task{Lane: p.compactionLane(rows), Compact: &catalog.CompactTask{Table: stored.ID, History: files}})
	}
	if len(full) >= enough {
		tasks = append(tasks, catalog.Task{Lane: catalog.QuickLane, Compact: &catalog.CompactTask{Table: stored.ID, History: full, Manifest: true}})
	}
	return tasks
}

func (p *planner) concludeCompaction(job *catalog.Job, tasks []*catalog.Task) {
	p.endJob(job, "")
	stored := p.Tables.Edit(job.Tables[0])
	inputs, merged := map[string]catalog.Runs{}, map[string]catalog.Run{}
	for _, task := range tasks {
		if c := task.Compact; c.History == nil {
			inputs[c.Index], merged[c.Index] = c.Runs, append(merged[c.Index], task.Result.Runs[c.Index]...)
		} else {
			stored.History = replaceFiles(stored.History, c.History, task.Result.History)
		}
	}
	for order, runs := range inputs {
		stack := stored.Indexes[order]
		same := func(a, b catalog.Run) bool { return a[0].Name == b[0].Name }
		start := slices.IndexFunc(stack, func(run catalog.Run) bool { return same(run, runs[0]) })
		if start >= 0 && slices.EqualFunc(stack[start:min(len(stack), start+len(runs))], runs, same) {
			stack = slices.Replace(stack, start, start+len(runs), merged[order])
			stored.Indexes[order] = slices.DeleteFunc(stack, func(run catalog.Run) bool { return len(run) == 0 })
		}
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
