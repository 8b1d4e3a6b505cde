package plan

import (
	"cmp"
	"fmt"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/state"
	"dossier/model"
)

// A materialised view is worked out whole, and then deduped against what it had. So its cost follows
// its inputs, but only the rows that changed reach documents.

// Through is the latest cut that a materialised view has all of.
func Through(s *state.State, view *model.Table) uint64 {
	through, stored := s.Cluster.Commit, s.Table(view.ID)
	for _, input := range s.Model().Inputs(view.View.Reads) {
		if s.Table(input.ID).Changed > stored.ReadAt {
			through = min(through, stored.Through)
		}
	}
	return min(through, inputsThrough(s, view))
}

func followsChanges(t *model.Table) bool {
	return t.View != nil && t.View.Materialize && t.View.Every == 0
}

func inputsThrough(s *state.State, view *model.Table) uint64 {
	through := s.Cluster.Commit
	for _, input := range s.Model().Inputs(view.View.Reads) {
		if followsChanges(input) {
			through = min(through, Through(s, input))
		}
	}
	return through
}

func (p *planner) openRefreshes() {
	for _, view := range p.Model().Views {
		if !view.View.Materialize || p.isBeingAltered(view.ID) || p.hasJob(catalog.RefreshJob, view.Name) {
			continue
		}
		stored, through := p.Table(view.ID), inputsThrough(p.State, view)
		changed := slices.ContainsFunc(p.Model().Inputs(view.View.Reads), func(t *model.Table) bool { return p.Table(t.ID).Changed > stored.ReadAt })
		if changed && stored.Behind == 0 && view.View.Every == 0 {
			stored = p.editTable(view.ID)
			stored.Behind = p.Cluster.Commit
		}
		// It waits for the views that it reads, but not for what a stream of changes brings after that.
		due := stored.Behind != 0 && through >= stored.Behind
		if view.View.Every > 0 {
			due = p.now.Sub(stored.TriedAt) >= view.View.Every
		}
		if due || stored.Asked {
			p.openRefresh(view)
		}
	}
}

func (p *planner) openRefresh(view *model.Table) {
	job, stored := p.openJob(catalog.RefreshJob, view.Name), p.editTable(view.ID)
	job.Tables, job.Engine, job.Repairs = []int{view.ID}, view.View.Engine, len(p.damageOf(view.ID)) > 0
	stored.Asked, stored.Behind = false, 0
	p.addRefresh(job, view, inputsThrough(p.State, view), p.Table)
}

// pin copies what some SQL reads.
func (p *planner) pin(m *model.Model, subject *model.Table, reads []string, stored func(int) *catalog.Table) (task *catalog.QueryTask, rows int64) {
	task = &catalog.QueryTask{Table: subject.ID, Commit: p.Cluster.Commit, Tables: map[int]*catalog.Table{}}
	for _, t := range m.Expanded(reads) {
		if !t.IsStored() {
			reads = slices.Concat(reads, t.View.Reads)
		}
	}
	for _, t := range m.Inputs(reads) {
		all := stored(t.ID)
		pinned := &catalog.Table{ID: t.ID, Current: catalog.Current{Indexes: map[string]catalog.Runs{model.KeyIndex: slices.Clone(all.Indexes[model.KeyIndex])}}}
		if slices.Contains(reads, model.HistoryPrefix+model.Fold(t.Name)) {
			pinned.History, pinned.Reverted = slices.Clone(all.History), all.Reverted
		}
		history, _ := catalog.Totals(pinned.History)
		task.Tables[t.ID], rows = pinned, rows+all.Rows+history
	}
	return task, rows
}

func (p *planner) addRefresh(job *catalog.Job, view *model.Table, through uint64, stored func(int) *catalog.Table) {
	task, rows := p.pin(p.ModelAt(job.Model), view, view.View.Reads, stored)
	lane := p.laneFor(rows)
	if task.Through, task.Spark = through, view.View.Engine == model.SparkEngine; task.Spark {
		lane = catalog.BulkLane
	}
	p.addTask(job, catalog.Task{Lane: lane, Near: p.Table(view.ID).Near, Refresh: task})
}

func (p *planner) addViewDedupe(job *catalog.Job, refresh *catalog.Task, stored catalog.Runs) {
	p.addDedupeTasks(p.Jobs.Edit(job.ID), []catalog.DedupeTask{{
		Table: refresh.Refresh.Table, Whole: true, Replay: true, History: refresh.Result.History, Stored: stored, Count: []uint64{catalog.ViewDelivery},
	}})
}

func repeatedKeys(view *model.Table, o *outcome) *catalog.Problem {
	if repeated := o.counted[catalog.ViewDelivery].Superseded; repeated > 0 {
		return &catalog.Problem{Reason: fmt.Sprintf("view %s gives %d rows whose key another row has; group by its key, or declare a longer one", view.Name, repeated)}
	}
	return nil
}

func (p *planner) concludeRefresh(job *catalog.Job, tasks []*catalog.Task) {
	view := p.ModelAt(job.Model).TableByID(job.Tables[0])
	if len(tasks) == 1 && job.Repairs {
		p.addViewDedupe(job, tasks[0], nil)
		return
	} else if len(tasks) == 1 {
		p.addViewDedupe(job, tasks[0], p.Table(view.ID).Indexes[model.KeyIndex])
		return
	}
	o := outcomesOf(tasks)[view.ID]
	if problem := repeatedKeys(view, o); problem != nil {
		p.endRefresh(job, problem)
		return
	}
	stored := p.editTable(view.ID)
	stored.UpdatedAt = p.now
	if job.Repairs {
		stored.Current = catalog.Current{}
	}
	if len(o.Added)+len(o.Removed) > 0 {
		p.Cluster.Commit++
		o.Commit, o.After, o.Deliveries, stored.Changed = p.Cluster.Commit, stored.Through, p.deliveriesBehind(p.ModelAt(job.Model), view, tasks[0].Refresh), p.Cluster.Commit
		p.stackUp(stored, o)
		p.noteChange(o.Change)
	}
	if job.Repairs {
		p.noteUnknownChange(view.ID)
	}
	p.endRefresh(job, nil)
}

// deliveriesBehind lists those that a refresh is the first to have seen, as far as they still wait for it.
func (p *planner) deliveriesBehind(m *model.Model, view *model.Table, task *catalog.QueryTask) (ids []uint64) {
	read := m.Ancestors(view.View.Reads)
	for d := range p.Pending.All() {
		if d.Commit > p.Table(view.ID).Through && d.Commit <= task.Commit && slices.ContainsFunc(read, func(t *model.Table) bool { return slices.Contains(d.Tables(), t.ID) }) {
			ids = append(ids, d.ID)
		}
	}
	return ids
}

// endRefresh lets a view that failed keep its rows, and count as done until its inputs change again. Deliveries would otherwise wait for ever.
func (p *planner) endRefresh(job *catalog.Job, problem *catalog.Problem) {
	task, stored, failure := p.Tasks.Get(state.TaskKey(job.ID, 0)).Refresh, p.editTable(job.Tables[0]), ""
	if stored.ReadAt, stored.Through, stored.TriedAt, stored.Problem = task.Commit, task.Through, p.now, problem; problem != nil {
		failure = problem.Error()
		p.failRepair(stored.ID, failure+"; see `dossier views`")
	}
	p.endJob(job, failure)
}

// migrateViews makes the new model's views one after another, before it comes into force. It reports whether the job has ended or has more to do.
func (p *planner) migrateViews(job *catalog.Job, tasks []*catalog.Task, history map[int][]catalog.File, outcomes map[int]*outcome) bool {
	proposal := p.proposal()
	for _, id := range proposal.Diff.Refresh {
		view := proposal.Model.TableByID(id)
		switch i := slices.IndexFunc(tasks, func(t *catalog.Task) bool { return t.Refresh != nil && t.Refresh.Table == id }); {
		case i < 0:
			p.addRefresh(p.Jobs.Edit(job.ID), view, 0, func(input int) *catalog.Table {
				stored := *p.Table(input)
				if slices.Contains(proposal.Diff.Derive, input) {
					stored.Current, stored.History = catalog.Current{}, history[input]
				}
				if o := outcomes[input]; o != nil {
					stored.Current = catalog.Current{Rows: max(stored.Rows, o.growth), Indexes: o.orders}
				}
				return &stored
			})
		case outcomes[id] == nil:
			p.addViewDedupe(job, tasks[i], nil)
		case repeatedKeys(view, outcomes[id]) != nil:
			p.refuseModel(repeatedKeys(view, outcomes[id]))
		default:
			continue
		}
		return true
	}
	return false
}

// unshown gives, for each table, the first cut of it that a document has yet to show through a view.
func (p *planner) unshown(unwritten []catalog.Change) map[int]uint64 {
	m, first := p.Model(), map[int]uint64{}
	for _, view := range m.Views {
		if !followsChanges(view) || !slices.ContainsFunc(m.Documents, func(d *model.Document) bool { return d.Uses(view.ID) }) {
			continue
		}
		through := Through(p.State, view)
		for _, change := range unwritten {
			if change.Table == view.ID {
				through = min(through, change.After)
			}
		}
		for _, t := range m.Ancestors(view.View.Reads) {
			first[t.ID] = min(cmp.Or(first[t.ID], through+1), through+1)
		}
	}
	return first
}

// Refresh asks for a materialised view to be worked out now.
type Refresh struct{ View string }

func (p *planner) refresh(c *Refresh) error {
	view := p.Model().Relation(c.View)
	if view == nil || view.View == nil || !view.View.Materialize {
		return refuse(NotFound, "the model has no materialised view %q; see `dossier views`", c.View)
	}
	p.editTable(view.ID).Asked = true
	return nil
}
