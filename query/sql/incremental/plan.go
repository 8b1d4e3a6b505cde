// Package incremental works out from a view's SQL whether it falls into slices, and how to find the input rows of one. See model.ViewPlan.
//
//  1. The binder turns the parse tree into operators: scans, joins, groupings and unions. It follows each stored column through them as a variable.
//  2. A set of variables fits if no operator combines rows that differ in it. The view's key is tried first, then
//     its other columns, and then keys and groupings further down, which the result lacks.
//  3. For each set that fits, fetch goes down to the scan that has those variables, and from there along the joins.
//     The far side of a join is found by its equalities, or else is read whole.
//  4. The best of those plans is taken.
//
// Invariants:
//
//  1. The view's unchanged SQL, run on the rows that a plan's steps find for some slices, gives exactly the view's rows in those slices.
//  2. It gives no other rows, unless two steps read one relation. The plan then has a Slice, by which those can be told and left out.
//  3. SQL that is not understood gives an Obstacle, and never a plan that is wrong.
package incremental

import (
	"cmp"
	"slices"

	"dossier/model"
	"dossier/query/sql/syntax"
)

// Plan takes the parsed SQL of the view, and of each view that it reads and that is not materialised.
func Plan(m *model.Model, view *model.Table, queries map[*model.Table]*syntax.Query) *model.ViewPlan {
	parts := slices.Concat([]*model.Table{view}, m.Expanded(view.View.Reads))
	readsClock := slices.ContainsFunc(parts, func(t *model.Table) bool { return queries[t] != nil && queries[t].ReadsClock() })
	for _, t := range parts {
		if q := queries[t]; q != nil && q.Instability() != "" {
			subject := "it "
			if t != view {
				subject = "it reads " + t.Name + ", which "
			}
			return &model.ViewPlan{Obstacle: subject + q.Instability(), Unstable: true, ReadsClock: readsClock}
		}
	}
	b := &binder{model: m, queries: queries, merged: map[[2]*variable]*variable{}}
	result := b.view(view)
	switch {
	case view.View.Engine == model.SparkEngine:
		return &model.ViewPlan{Obstacle: "it has `engine: spark`"}
	case len(view.Key) == 0:
		return &model.ViewPlan{Obstacle: "it has no `key`, by which a change could find its rows"}
	case b.obstacle != "":
		return &model.ViewPlan{Obstacle: b.obstacle}
	}
	drafts := append(byColumns(view, result), b.byInnerVariables(result.operator)...)
	if drafts == nil {
		return &model.ViewPlan{Obstacle: b.explain(result.operator)}
	}
	best := slices.MinFunc(drafts, compareDrafts)
	if name := best.readTwice(); name != "" {
		return &model.ViewPlan{Obstacle: "a join or subquery needs all of " + name + "; " + model.KeepsToSlice}
	}
	return &best.ViewPlan
}

// draft is one way to slice the view.
type draft struct {
	model.ViewPlan
	stepOf map[*scan]int
	// branch is that of the steps being added.
	branch int
	// fit is the worst of its branches'. A slice by the view's whole key counts as unique, since it is one row.
	fit fit
}

func newDraft() *draft { return &draft{stepOf: map[*scan]int{}, fit: uniqueFit} }

func (p *draft) readWhole(op operator) {
	if s, ok := op.(*scan); ok && !slices.Contains(p.Whole, s.name) {
		p.Whole = append(p.Whole, s.name)
	}
	for _, input := range op.inputs() {
		p.readWhole(input)
	}
}

// readTwice finds a relation that is both sliced and read whole, so that no change to it could be kept to a slice.
func (p *draft) readTwice() string {
	for _, step := range p.Steps {
		for _, name := range []string{step.Relation, model.HistoryPrefix + step.Relation} {
			if slices.Contains(p.Whole, name) {
				return name
			}
		}
	}
	return ""
}

// compareDrafts puts first the one that reads least.
func compareDrafts(a, b *draft) int {
	return cmp.Or(cmp.Compare(len(a.readTwice()), len(b.readTwice())), cmp.Compare(len(a.Whole), len(b.Whole)), cmp.Compare(b.fit, a.fit))
}

// byColumns slices by the view's own columns: by its key, or by those of a table's key or a grouping that it has.
func byColumns(view *model.Table, result relation) (drafts []*draft) {
	// Of two columns with one variable, the key's is taken, since it has an index already.
	var key []*variable
	names := map[*variable]string{}
	for i, c := range slices.Backward(view.Columns) {
		if v := result.columns[i].variable; v != nil && (names[v] == "" || model.ContainsName(view.Key, c.Name)) {
			names[v] = c.Name
		}
	}
	for _, name := range view.Key {
		if v, _ := find(result.columns, model.Fold(name)); v != nil {
			key = append(key, v)
		}
	}
	for _, vars := range slices.Concat(subsets(key, result.fit), subsets(variablesOf(result.columns), result.fit)) {
		p := newDraft()
		p.Slice = &model.Lookup{Relation: view.Name}
		for _, v := range vars {
			p.Slice.Columns = append(p.Slice.Columns, names[v])
		}
		if len(key) < len(view.Key) || !slices.Equal(vars, key) {
			p.fit = result.fit(vars)
		}
		result.fetch(p, vars, nil)
		drafts = append(drafts, p)
	}
	return drafts
}

// byInnerVariables slices by what the result lacks, as it must if the view's key is computed.
// The slice's old rows are then found by running the SQL on the old inputs, which must give the same keys as it did before, and no others.
func (b *binder) byInnerVariables(top operator) []*draft {
	p := newDraft()
	for number, branch := range branchesOf(top) {
		var best *draft
		var chosen []*variable
		for _, set := range b.inner {
			for _, vars := range subsets(set, branch.fit) {
				trial := newDraft()
				trial.fit = branch.fit(vars)
				branch.fetch(trial, vars, nil)
				if best == nil || compareDrafts(trial, best) < 0 {
					best, chosen = trial, vars
				}
			}
		}
		if best == nil {
			return nil
		}
		p.branch, p.fit = number, min(p.fit, best.fit)
		branch.fetch(p, chosen, nil)
	}
	if b.ranks || p.Overlaps() {
		return nil
	}
	return []*draft{p}
}

func branchesOf(op operator) (branches []operator) {
	u, ok := op.(*union)
	if !ok || !u.all {
		return []operator{op}
	}
	for _, branch := range u.branches {
		branches = append(branches, branchesOf(branch)...)
	}
	return branches
}

// explain finds the lowest operator by which no slice can pass.
func (b *binder) explain(op operator) string {
	isSliced := func(op operator) bool {
		s, isScan := op.(*scan)
		return (isScan && s.columns != nil) || slices.ContainsFunc(b.inner, func(set []*variable) bool { return subsets(set, op.fit) != nil })
	}
	if isSliced(op) {
		if b.ranks {
			return "it does not select the columns of its PARTITION BY or DISTINCT ON, as they are stored; add them"
		}
		return "it selects no column, as it is stored, by which its rows could be found; add those of its table's key or its GROUP BY"
	}
	inputs := op.inputs()
	if j, ok := op.(*join); ok && j.kind == leftJoin {
		inputs = inputs[:1]
	}
	if i := slices.IndexFunc(inputs, func(input operator) bool { return !isSliced(input) }); i >= 0 {
		return b.explain(inputs[i])
	}
	switch op := op.(type) {
	case *grouping:
		if len(op.by) > 0 {
			return "it groups or partitions by columns from the far side of an outer join, or by others than an earlier step does; " +
				"make the steps before that a materialised view"
		}
		return op.obstacle
	case *scan:
		return "it reads " + op.name + ", and a history has no index"
	case *union:
		return "the branches of its UNION, INTERSECT or EXCEPT have no stored column of one type in common"
	case *join:
		return "its FULL JOIN is not on equal columns of one type"
	}
	return "some of its rows come from no table"
}
