package commit

import (
	"maps"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/dedupe"
	"dossier/coordinator/plan/scheduler"
	"dossier/coordinator/state"
	"dossier/model"
)

// A small delivery does not wait for a long dedupe job on its table, if the order of deliveries does not matter there. It overtakes:
//
//  1. The long job pins the table's runs as its Base, and works on those.
//  2. Small deliveries commit on top of the table as usual. Each such commit is also recorded as an Overtake of the long job.
//  3. When the long job's own tasks are done, no further small job starts, and it waits for the one that runs.
//  4. Its runs cannot simply go on top, because its rows were never compared with the overtakers', which may outrank them.
//     So catch-up tasks dedupe the overtakers' history again, against Base and the long job's runs. That is quick, since they are small.
//  5. One commit then gives the table Base, the long job's runs and the catch-up's runs, and drops the overtakers' own.
//
// For example, delivery 7 has a million rows, with P1 = 100. While it runs, delivery 8 sets P1 = 120:
//
//	at first        base
//	8 commits       base, {P1 = 120}
//	7 has ended     base, {P1 = 120}                        and unpublished: {P1 = 100, …}
//	7 commits       base, {P1 = 100, …}, {P1 = 120}         the newest run wins, so P1 stays 120
//
// An overtaker can be long too, if its few rows force a replay of another, large table. It then gets no Base on the
// table where it overtakes, because two jobs with a Base on one table would wait for each other in step 3.

// Small deliveries wait during the catch-up, so its size is bounded: after this many commits they stop overtaking.
const maxOvertakes = 1000

// Overtaken goes on with each long job that has reached step 4.
var Overtaken = scheduler.Work{Advance: catchUp}

func allowOvertaking(p *plan.Draft, job *catalog.Job, tables []catalog.DedupeTask) {
	var rows int64
	for _, task := range tables {
		rows += dedupe.Rows(task)
	}
	job.Long = rows > p.Sizes.BulkRows
	if !job.Long {
		return
	}
	job.Base = map[int]catalog.Current{}
	for _, task := range tables {
		stored, declared := p.Table(task.Table), p.Model().TableByID(task.Table)
		overtakes := p.Jobs.Any(func(other *catalog.Job) bool { return hasBase(other, task.Table) })
		if !task.Whole && !task.Replay && declared.Commutes() && len(declared.OwnerSlots) == 0 && !overtakes {
			job.Base[task.Table] = catalog.Current{Rows: stored.Rows, Indexes: maps.Clone(stored.Indexes)}
		}
	}
}

func hasBase(job *catalog.Job, table int) bool {
	_, found := job.Base[table]
	return found
}

func canOvertake(p *plan.Draft, job *catalog.Job, table int) bool {
	return hasBase(job, table) && job.CatchUpFrom == 0 && p.Overtakes.Get(state.TaskKey(job.ID, maxOvertakes)) == nil
}

func noteOvertake(p *plan.Draft, by *catalog.Job, overtake catalog.Overtake) {
	for job := range p.Jobs.All() {
		if hasBase(job, overtake.Table) && job.ID != by.ID {
			p.Overtakes.Put(state.TaskKey(job.ID, len(slices.Collect(p.OvertakesOf(job.ID)))), &overtake)
		}
	}
}

// dropEndedOvertakes removes those of the jobs that have ended, in whatever way.
func dropEndedOvertakes(p *plan.Draft) {
	for key := range p.Overtakes.Keyed() {
		if p.Jobs.Get(state.JobOfKey(key)) == nil {
			p.Overtakes.Delete(key)
		}
	}
}

func catchUp(p *plan.Draft) {
	for job := range p.Jobs.All() {
		if job.CatchUpFrom == 0 || job.Tasks > job.CatchUpFrom || job.Wants != nil || isBeingOvertaken(p, job) {
			continue
		}
		own := slices.Collect(p.TasksOf(job.ID))
		outcomes, history := dedupe.OutcomesOf(own), map[int][]catalog.File{}
		for overtake := range p.OvertakesOf(job.ID) {
			history[overtake.Table] = append(history[overtake.Table], overtake.History...)
		}
		var tasks []catalog.DedupeTask
		for _, id := range slices.Sorted(maps.Keys(history)) {
			stored := slices.Concat(job.Base[id].Indexes[model.KeyIndex], outcomes[id].Indexes[model.KeyIndex])
			tasks = append(tasks, catalog.DedupeTask{Table: id, History: history[id], Stored: stored})
		}
		if len(tasks) == 0 {
			publishWithViews(p, job, own)
		} else {
			dedupe.AddTasks(p, job, tasks...)
		}
	}
}

func isBeingOvertaken(p *plan.Draft, job *catalog.Job) bool {
	return p.Jobs.Any(func(other *catalog.Job) bool {
		return other.ID != job.ID && other.Kind == catalog.DedupeJob && slices.ContainsFunc(other.Tables, func(table int) bool { return hasBase(job, table) })
	})
}

// applyUnderOvertakers is step 5. It also makes own's change the whole difference to the table as it stands:
// the overtakers' changes undone, and then the long job's and the catch-up's made.
func applyUnderOvertakers(p *plan.Draft, job *catalog.Job, stored *catalog.Table, own, catchUp *dedupe.Outcome) {
	base, declared := job.Base[stored.ID], p.Model().TableByID(stored.ID)
	stored.Current = catalog.Current{Rows: base.Rows, Indexes: maps.Clone(base.Indexes)}
	maps.DeleteFunc(stored.Indexes, func(index string, _ catalog.Runs) bool { return !declared.HasIndex(index) })
	own.ApplyTo(p, stored)
	catchUp.ApplyTo(p, stored)
	own.Added = append(own.Added, catchUp.Added...)
	own.Removed = append(own.Removed, catchUp.Removed...)
	for overtake := range p.OvertakesOf(job.ID) {
		if overtake.Table == stored.ID {
			own.Added = append(own.Added, overtake.Removed...)
			own.Removed = append(own.Removed, overtake.Added...)
		}
	}
}
