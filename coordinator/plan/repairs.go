package plan

import (
	"iter"
	"slices"
	"strings"

	"dossier/catalog"
	"dossier/coordinator/state"
	"dossier/model"
)

// A table's runs are derived from its history, and its history from the originals. The result takes
// the place of the old files in one entry. It has the same rows, so no document needs to change.

func (p *planner) repair(d *catalog.Damage) {
	id := model.DeadLettersOf(d.Table)
	switch t := p.Model().TableByID(id); {
	case t == nil && id != catalog.LedgerTable:
		p.unlist(d) // a table that is declared again is read from its originals
	case id == model.Audit.ID || (id == catalog.LedgerTable && !isDerivedInLedger(d)):
		p.Damage.Edit(d.Name).Problem = "nothing can derive it; " + putItBack
	case p.Jobs.Any(func(job *catalog.Job) bool { return isRepair(job) && job.Tables[0] == id && !p.jobLists(job, d) }):
	default:
		p.openRepair(id, t)
	}
}

func isRepair(job *catalog.Job) bool { return job.Kind == catalog.RepairJob || job.Repairs }

// isDerivedInLedger tells the ledger's sightings and bundles from its records of deliveries and their small files.
func isDerivedInLedger(d *catalog.Damage) bool {
	return strings.Contains(d.Name, "/"+catalog.FingerprintsIndex+"/") || strings.HasSuffix(d.Name, ".json")
}

// unlist takes a file away from its table.
func (p *planner) unlist(d *catalog.Damage) {
	stored, isIt := p.Tables.Edit(d.Table), func(f catalog.File) bool { return f.Name == d.ListedAs() }
	stored.History = slices.DeleteFunc(stored.History, isIt)
	for order, stack := range stored.Indexes {
		for i := range stack {
			stack[i] = slices.DeleteFunc(stack[i], isIt)
		}
		stored.Indexes[order] = slices.DeleteFunc(stack, func(run catalog.Run) bool { return len(run) == 0 })
	}
}

// openRepair takes nil for the ledger. Other work on the table would only fail, or be lost, so it starts over afterwards.
func (p *planner) openRepair(id int, t *model.Table) {
	for job := range p.Jobs.All() {
		changesIt := slices.ContainsFunc(job.Tables, func(other int) bool { return model.DeadLettersOf(other) == id })
		if changesIt || (t == nil && job.Kind == catalog.ArchiveJob) {
			p.dropJob(job, "it starts over after a repair")
		}
	}
	switch {
	case t == nil:
		job := p.openJob(catalog.RepairJob, ledgerSubject)
		job.Tables, job.Ledger = []int{id}, p.Archive()
		job.Ledger.Indexes = map[string]catalog.Runs{catalog.DeliveriesIndex: job.Ledger.Indexes[catalog.DeliveriesIndex]}
		p.addTask(job, catalog.Task{Lane: catalog.BulkLane, Relist: &catalog.RelistTask{}})
	case t.View != nil:
		p.openRefresh(t)
	default:
		job := p.openJob(catalog.RepairJob, t.Name)
		job.Tables, job.Long = []int{id}, true
		histories := state.FilesOf(p.Table(id).History, p.DeadLetters(id))
		if !slices.ContainsFunc(p.damageOf(id), func(d *catalog.Damage) bool { return lists(histories, d) }) {
			p.addDedupeTasks(job, []catalog.DedupeTask{p.replayAfter(nil, id, p.Table(id).History)})
			return
		}
		p.addRereading(job, job.Tables)
		if job.Tasks == 0 { // the records of its deliveries have been given up
			p.addTask(job, catalog.Task{Convert: &catalog.ConvertTask{Table: id}})
		}
		for task := range p.TasksOf(job.ID) {
			task.Convert.Dead, task.Convert.Repairs = nil, true // the draft has just made the task, and so owns it
		}
	}
}

func (p *planner) concludeRepair(job *catalog.Job, tasks []*catalog.Task) {
	stored := p.editTable(job.Tables[0])
	if result := tasks[0].Result; tasks[0].Relist != nil {
		stored.History, stored.Indexes[catalog.FingerprintsIndex] = result.History, nil
		if run := result.Runs[catalog.FingerprintsIndex]; len(run) > 0 {
			stored.Indexes[catalog.FingerprintsIndex] = catalog.Runs{run}
		}
		p.endJob(job, "")
		return
	}
	var history, dead []catalog.File
	for _, task := range tasks {
		history, dead = append(history, task.Result.History...), append(dead, task.Result.Dead...)
	}
	outcome := outcomesOf(tasks)[stored.ID]
	if outcome == nil {
		p.addDedupeTasks(p.Jobs.Edit(job.ID), []catalog.DedupeTask{p.replayAfter(tasks, stored.ID, history)})
		return
	}
	p.endJob(job, "")
	rowsBefore := stored.Rows
	stored.Current = catalog.Current{}
	p.stackUp(stored, outcome)
	if tasks[0].Convert == nil {
		return
	}
	stored.History, stored.Barrier = history, stored.Latest
	if len(dead)+len(p.DeadLetters(stored.ID)) > 0 {
		p.editTable(model.DeadLettersID(stored.ID)).History = dead
	}
	// The count also shows the rows of deliveries whose records in the ledger were given up.
	if p.newlyLost(tasks) != nil || stored.Rows != rowsBefore {
		p.noteUnknownChange(stored.ID)
	}
	p.noteLostRows(tasks)
}

// noteUnknownChange is for a repair that may have given a table other rows, which cannot be compared with those before.
func (p *planner) noteUnknownChange(table int) {
	p.Cluster.Commit++
	p.editTable(table).Changed = p.Cluster.Commit
	for _, d := range p.Model().Documents {
		if d.Uses(table) {
			p.openBuild(catalog.RebuildJob, d.Name)
		}
	}
}

func (p *planner) failRepair(table int, cause string) {
	for _, damage := range p.damageOf(table) {
		if damage.Problem == "" {
			p.Damage.Edit(damage.Name).Problem = "it cannot be derived again, because " + cause
		}
	}
}

// FingerprintsLeftBy yields the sightings that a delivery has left.
func FingerprintsLeftBy(m *model.Model, d *catalog.Delivery) iter.Seq2[string, catalog.FingerprintRecord] {
	return func(yield func(string, catalog.FingerprintRecord) bool) {
		key, _ := keyMark(d)
		for _, mark := range marksOf(m, d) {
			seen := catalog.FingerprintRecord{Delivery: d.ID, Digest: mark.digest}
			switch isKey := mark.name == key.name; {
			case d.DryRun || (d.Commit == 0 && !isKey):
				continue
			case d.Commit == 0:
				seen.Delivery = d.DuplicateOf
			case d.Status == catalog.Reverted && isKey:
				seen.Delivery = 0
			case d.Status == catalog.Reverted:
				seen = catalog.FingerprintRecord{}
			}
			if !yield(mark.name, seen) {
				return
			}
		}
	}
}
