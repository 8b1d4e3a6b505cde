// Package repair acts on damaged files. What becomes of one depends on what lists it:
//
//   - A table does: its runs are derived again from its history, or its history from the originals.
//     The result replaces the old files in one entry. It has the same rows, so no document needs to change.
//   - Only work under way does: that work starts over, from what the tables have now.
//   - A delivery keeps it: nothing can derive it, so its record stays until a person puts it back or gives it up.
package repair

import (
	"slices"
	"strings"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/damage"
	"dossier/coordinator/plan/dedupe"
	"dossier/coordinator/plan/delivery"
	"dossier/coordinator/plan/scheduler"
	"dossier/coordinator/plan/snapshot"
	"dossier/coordinator/plan/view"
	"dossier/coordinator/state"
	"dossier/model"
)

// Work takes each damaged file one step further.
var Work = scheduler.Work{
	Advance: advance,
	Jobs: scheduler.Kinds{catalog.RepairJob: {
		Conclude: conclude,
		Abandon:  fail,
		GiveUp: func(p *plan.Draft, job *catalog.Job, cause string) {
			fail(p, job, &catalog.Problem{Reason: "the repair failed: " + cause + "; see the node's log"})
		},
	}},
}

func advance(p *plan.Draft) {
	if !p.Damage.Any(func(d *catalog.Damage) bool { return d.Delivery == 0 }) {
		return
	}
	tableOf, inAnyTable := map[string]int{}, map[string]catalog.File{}
	for stored := range p.Tables.All() {
		for name, file := range state.FilesOf(stored) {
			tableOf[name], inAnyTable[name] = stored.ID, file
		}
	}
	var inTables []string
	for d := range p.Damage.All() {
		if d.Delivery != 0 {
			continue
		}
		table := tableOf[d.ListedAs()]
		if !lists(inAnyTable, d) {
			restartReaders(p, d)
			p.Damage.Delete(d.Name)
			p.Cluster.Repairs++
			continue
		}
		if d.Table != table {
			p.Damage.Edit(d.Name).Table = table
		}
		inTables = append(inTables, d.Name)
	}
	for _, name := range inTables {
		if d := p.Damage.Get(name); d.Problem == "" {
			repairTable(p, d)
		} else {
			failReaders(p, d)
		}
	}
}

func repairTable(p *plan.Draft, d *catalog.Damage) {
	id := model.DeadLettersOf(d.Table)
	// A repair that reads the damaged file itself must give way to one that goes further back.
	mendsIt := func(job *catalog.Job) bool {
		return (job.Kind == catalog.RepairJob || job.Repairs) && job.Tables[0] == id && !jobLists(p, job, d)
	}
	switch t := p.Model().TableByID(id); {
	case t == nil && id != catalog.LedgerTable:
		damage.Unlist(p, d) // a table that is declared again is read from its originals
	case id == model.Audit.ID || (id == catalog.LedgerTable && !isDerivedInLedger(d)):
		p.Damage.Edit(d.Name).Problem = "nothing can derive it; " + damage.PutItBack
	case !p.Jobs.Any(mendsIt):
		openJob(p, id, t)
	}
}

// isDerivedInLedger tells the ledger's fingerprints, and the manifests of its History, from its other indexes.
func isDerivedInLedger(d *catalog.Damage) bool {
	return !slices.ContainsFunc(catalog.PrimaryIndexes, func(index string) bool { return strings.HasPrefix(d.Name, catalog.LedgerZone+"/"+index+"/") })
}

// openJob takes nil for the ledger.
func openJob(p *plan.Draft, id int, t *model.Table) {
	// Other work on the table would only fail, or be lost.
	locks := view.WithFollowers(p, []int{id})
	for job := range p.Jobs.All() {
		changesIt := slices.ContainsFunc(job.Tables, func(other int) bool { return model.DeadLettersOf(other) == id })
		if changesIt || scheduler.Involves(job, locks) || (t == nil && job.Kind == catalog.ArchiveJob) {
			delivery.DropJob(p, job, "it starts over after a repair")
		}
	}
	switch {
	case t == nil:
		job := scheduler.OpenJob(p, catalog.RepairJob, catalog.LedgerSubject)
		job.Tables, job.Ledger = []int{id}, p.ArchivedDeliveries()
		job.Ledger.Rows = p.Archive().Rows
		scheduler.AddTask(p, job, catalog.Task{Lane: catalog.BulkLane, Relist: &catalog.RelistTask{}})
	case t.View != nil:
		view.OpenRefresh(p, t)
	default:
		openTableJob(p, t)
	}
}

func openTableJob(p *plan.Draft, t *model.Table) {
	job := scheduler.OpenJob(p, catalog.RepairJob, t.Name)
	job.Tables, job.Long = []int{t.ID}, true
	histories := state.FilesOf(p.Table(t.ID).History, p.DeadLetters(t.ID))
	if !slices.ContainsFunc(damage.Of(p, t.ID), func(d *catalog.Damage) bool { return lists(histories, d) }) {
		dedupe.AddTasks(p, job, damage.ReplayAfter(p, nil, t.ID, p.Table(t.ID).History))
		return
	}
	delivery.AddRereading(p, job, job.Tables)
	if job.Tasks == 0 { // the records of its deliveries have been given up
		scheduler.AddTask(p, job, catalog.Task{Convert: &catalog.ConvertTask{Table: t.ID}})
	}
	letters := state.FilesOf(p.DeadLetters(t.ID))
	lettersAreDamaged := slices.ContainsFunc(damage.Of(p, t.ID), func(d *catalog.Damage) bool { return lists(letters, d) })
	for task := range p.TasksOf(job.ID) {
		task.Convert.Repairs = true // the draft has just made the task, and so owns it
		if lettersAreDamaged {
			task.Convert.Dead = nil
		}
	}
}

func conclude(p *plan.Draft, job *catalog.Job, tasks []*catalog.Task) {
	stored := p.EditTable(job.Tables[0])
	if tasks[0].Relist != nil {
		scheduler.EndJob(p, job, "")
		result := tasks[0].Result
		stored.History, stored.Indexes[catalog.FingerprintsIndex] = result.History, nil
		if run := result.Runs[catalog.FingerprintsIndex]; len(run) > 0 {
			stored.Indexes[catalog.FingerprintsIndex] = catalog.Runs{run}
		}
		return
	}
	var history, dead []catalog.File
	for _, task := range tasks {
		history = append(history, task.Result.History...)
		dead = append(dead, task.Result.Dead...)
	}
	outcome := dedupe.OutcomesOf(tasks)[stored.ID]
	if outcome == nil { // only the converts have run so far
		dedupe.AddTasks(p, job, damage.ReplayAfter(p, tasks, stored.ID, history))
		return
	}
	scheduler.EndJob(p, job, "")
	// The new runs may lack people whom an erasure has yet to take out of views and documents.
	if p.IsRewriting() && p.IsBeingRewritten(stored.ID) {
		snapshot.NoteUnknownChange(p, stored.ID)
	}
	rowsBefore := stored.Rows
	stored.Current = catalog.Current{}
	outcome.ApplyTo(p, stored)
	if tasks[0].Convert == nil {
		return
	}
	stored.History, stored.Barrier = history, stored.Latest
	if len(dead)+len(p.DeadLetters(stored.ID)) > 0 {
		p.EditTable(model.DeadLettersID(stored.ID)).History = dead
	}
	// If records of the ledger were given up, only the count shows that rows have gone.
	if damage.NewlyLost(p, tasks) != nil || stored.Rows != rowsBefore {
		snapshot.NoteUnknownChange(p, stored.ID)
	}
	damage.NoteLostRows(p, tasks)
}

func fail(p *plan.Draft, job *catalog.Job, problem *catalog.Problem) {
	damage.FailRepair(p, job.Tables[0], problem.Error())
	scheduler.EndJob(p, job, problem.Error())
}
