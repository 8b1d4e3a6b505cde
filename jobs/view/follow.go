package view

import (
	"maps"
	"slices"

	"dossier/catalog"
	"dossier/jobs/dedupe"
	"dossier/model"
	"dossier/storage/table"
)

// Follow works out what some changes do to the views that follow them, one view after another, so that each sees the change of those before.
// Its Problem is that of the first view that the changes break.
func (j Job) Follow(w *table.Workspace, task *catalog.FollowTask) *catalog.Result {
	return j.follow(w, task, true)
}

func (j Job) follow(w *table.Workspace, task *catalog.FollowTask, findsKey bool) *catalog.Result {
	f := &follower{Job: j, work: w, findsKey: findsKey, before: task.Tables, after: maps.Clone(task.Tables), changes: map[int]catalog.Change{}}
	maps.Copy(f.after, task.Updated)
	for _, change := range task.Changes {
		f.changes[change.Table] = change
	}
	result := &catalog.Result{}
	for _, id := range task.Views {
		view, stale := j.Model.TableByID(id), slices.Contains(task.Stale, id)
		if !stale && !f.hasChangedInput(view) {
			continue
		}
		update, problem := f.update(view, stale)
		if w.Settle() != nil || problem != nil { // a later view may read the new files
			return &catalog.Result{Problem: problem}
		}
		update.Table = id
		result.Views = append(result.Views, update)
		current := f.before[id].Current
		if update.Whole {
			current.Indexes = nil
		}
		f.after[id], f.changes[id] = &catalog.Table{ID: id, Current: current.With(update.Runs, update.Growth)}, update.Change
	}
	return result
}

// follower is one run of Follow. It has each table and view as it was and as it will be, and the changes in between.
type follower struct {
	Job
	work          *table.Workspace
	before, after map[int]*catalog.Table
	changes       map[int]catalog.Change
	// findsKey has it look for the slice at which a view fails, which takes more queries.
	findsKey bool
}

func (f *follower) changedRows(t *model.Table) int64 {
	return catalog.RowsOf([]catalog.Change{f.changes[t.ID]})
}

// hasChanged reports whether a query on the named relations may give other rows now. A history grows even if no current row has changed.
func (f *follower) hasChanged(reads []string) bool {
	return slices.ContainsFunc(f.Model.Inputs(reads), func(t *model.Table) bool {
		_, delivered := f.changes[t.ID]
		return f.changedRows(t) > 0 || (delivered && f.Model.ReadsHistory(reads, t))
	})
}

func (f *follower) hasChangedInput(view *model.Table) bool { return f.hasChanged(view.View.Reads) }

// update works a view out in slices, or whole if that is cheaper or the only way.
//
// Either way may fail where the other does not. The whole query also meets bad rows that belong to no slice, such as a payment without an invoice,
// and a later delivery must not be blamed for those. Slices that share a relation also meet each other's rows, whose sums are incomplete.
func (f *follower) update(view *model.Table, stale bool) (catalog.ViewUpdate, *catalog.Problem) {
	plan := view.View.Plan
	var wholeReads []string
	if plan != nil {
		for _, name := range plan.Whole {
			wholeReads = append(wholeReads, model.Fold(name))
		}
	}
	if stale || !plan.IsIncremental() || f.hasChanged(wholeReads) {
		return f.wholeOrStale(view)
	}
	update, problem, fits := f.inSlices(view, f.budgetOf(view))
	switch {
	case !fits:
		update, problem = f.whole(view)
		if problem != nil {
			update, problem, _ = f.inSlices(view, unlimited)
		}
	case problem != nil && !problem.Passing && plan.Overlaps():
		if whole, wholeProblem := f.whole(view); wholeProblem == nil {
			return whole, nil
		}
	}
	return update, problem
}

// wholeOrStale blames the changes only if the view works without them. Otherwise one old fault would hold every delivery.
func (f *follower) wholeOrStale(view *model.Table) (catalog.ViewUpdate, *catalog.Problem) {
	update, problem := f.whole(view)
	if problem == nil || problem.Passing {
		return update, problem
	}
	_, earlier := f.wholeFrom(view, f.before)
	switch {
	case earlier == nil:
		return update, problem
	case earlier.Passing:
		return update, earlier
	}
	return catalog.ViewUpdate{Problem: problem}, nil
}

func (f *follower) whole(view *model.Table) (catalog.ViewUpdate, *catalog.Problem) {
	return f.wholeFrom(view, f.after)
}

func (f *follower) wholeFrom(view *model.Table, tables map[int]*catalog.Table) (catalog.ViewUpdate, *catalog.Problem) {
	patch := dedupe.NewPatch(f.work, view)
	defer patch.Discard()
	if err := f.evaluate(f.work, view, tables, nil, patch.Add); err != nil {
		return catalog.ViewUpdate{}, viewProblem(f.work, view, err)
	}
	return f.apply(view, patch, true)
}

func (f *follower) apply(view *model.Table, patch *dedupe.Patch, whole bool) (catalog.ViewUpdate, *catalog.Problem) {
	result, repeated := patch.Apply(f.before[view.ID].Indexes[model.KeyIndex], whole)
	if repeated != nil {
		return catalog.ViewUpdate{}, &catalog.Problem{
			Table: view.ID, Key: describeValues(view, view.Key, repeated), Reason: "view " + view.Name + " would have two rows with one key",
		}
	}
	change := catalog.Change{Added: result.Added, Removed: result.Removed}
	return catalog.ViewUpdate{Change: change, Runs: result.Runs, Whole: whole, Growth: result.Growth}, nil
}
