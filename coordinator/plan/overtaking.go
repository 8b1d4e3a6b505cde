package plan

import (
	"maps"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/state"
	"dossier/model"
)

// Small deliveries do not wait for a long dedupe job, on tables where order does
// not matter. They are cut on top of the table as usual, while the long job works
// on the table as it was. When it is done, their rows are folded again on top of
// its runs, which is quick, and that stack takes the place of theirs in one cut.

// The last fold holds small deliveries up, so after this many cuts they wait instead.
const maxOvertakes = 1000

func (p *planner) allowOvertaking(job *catalog.Job, tables []catalog.DedupeTask) {
	var rows int64
	for _, task := range tables {
		rows += dedupeRows(task)
	}
	if job.Long = rows > p.sizes.BulkRows; !job.Long {
		return
	}
	job.Base = map[int]catalog.Current{}
	for _, task := range tables {
		if p.Jobs.Any(func(other *catalog.Job) bool { _, based := other.Base[task.Table]; return based }) {
			continue
		}
		if stored, declared := p.Table(task.Table), p.Model().TableByID(task.Table); !task.Whole && declared.Commutes() && len(declared.OwnerSlots) == 0 {
			job.Base[task.Table] = catalog.Current{Rows: stored.Rows, Indexes: maps.Clone(stored.Indexes)}
		}
	}
}

func (p *planner) canOvertake(job *catalog.Job, table int) bool {
	_, based := job.Base[table]
	return based && job.CatchUpFrom == 0 && p.Overtakes.Get(state.TaskKey(job.ID, maxOvertakes)) == nil
}

func (p *planner) noteOvertake(by *catalog.Job, overtake catalog.Overtake) {
	for job := range p.Jobs.All() {
		if _, based := job.Base[overtake.Table]; based && job.ID != by.ID {
			p.Overtakes.Put(state.TaskKey(job.ID, len(slices.Collect(p.OvertakesOf(job.ID)))), &overtake)
		}
	}
}

// catchUp goes on with each long job whose own tasks are done, once its last overtaker has ended.
func (p *planner) catchUp() {
	for job := range p.Jobs.All() {
		if job.CatchUpFrom == 0 || job.Tasks > job.CatchUpFrom || p.isOvertaken(job) {
			continue
		}
		outcomes, history := outcomesOf(slices.Collect(p.TasksOf(job.ID))), map[int][]catalog.File{}
		for overtake := range p.OvertakesOf(job.ID) {
			history[overtake.Table] = append(history[overtake.Table], overtake.History...)
		}
		var folds []catalog.DedupeTask
		for _, id := range slices.Sorted(maps.Keys(history)) {
			stored := slices.Concat(job.Base[id].Indexes[model.KeyIndex], outcomes[id].orders[model.KeyIndex])
			folds = append(folds, catalog.DedupeTask{Table: id, History: history[id], Stored: stored})
		}
		if len(folds) == 0 {
			p.publish(job, outcomes, nil)
		} else {
			p.addDedupeTasks(p.Jobs.Edit(job.ID), folds)
		}
	}
}

func (p *planner) isOvertaken(job *catalog.Job) bool {
	based := func(table int) bool { _, found := job.Base[table]; return found }
	for other := range p.Jobs.All() {
		if other.ID != job.ID && other.Kind == catalog.DedupeJob && slices.ContainsFunc(other.Tables, based) {
			return true
		}
	}
	return false
}

// stackUnderOvertakers also makes the outcome's change the whole difference: it undoes theirs, and then does both folds'.
func (p *planner) stackUnderOvertakers(job *catalog.Job, stored *catalog.Table, own, catchUp *outcome) {
	base, declared := job.Base[stored.ID], p.Model().TableByID(stored.ID)
	stored.Current = catalog.Current{Rows: base.Rows, Indexes: maps.Clone(base.Indexes)}
	maps.DeleteFunc(stored.Indexes, func(order string, _ catalog.Runs) bool { return !declared.HasIndex(order) })
	p.stackUp(stored, own)
	p.stackUp(stored, catchUp)
	own.Added, own.Removed = append(own.Added, catchUp.Added...), append(own.Removed, catchUp.Removed...)
	for overtake := range p.OvertakesOf(job.ID) {
		if overtake.Table == stored.ID {
			own.Added, own.Removed = append(own.Added, overtake.Removed...), append(own.Removed, overtake.Added...)
		}
	}
}
