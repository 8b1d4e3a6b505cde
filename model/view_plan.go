package model

import (
	"cmp"
	"slices"
	"strings"
)

// ViewPlan says how a view that follows its inputs is kept up to date. The model's check works it out from the SQL.
//
// An incremental view falls into slices. A slice is the rows that share some values, and is made only from the input
// rows that equal joins lead to from those values. A change therefore costs only the slices that it reaches. For example:
//
//	select i.policy_id, sum(p.amount) from invoice i join payment p using (invoice_id) group by 1
//
//	Slice    policy_id
//	step 0   invoice by policy_id,  with the values of the slice
//	step 1   payment by invoice_id, with the values of step 0's invoice_id
type ViewPlan struct {
	// Obstacle names the part of its SQL for which it is worked out whole. It is "" for an incremental view.
	Obstacle string `json:"obstacle,omitempty"`
	// Unstable says that it may give other rows from the same inputs.
	Unstable bool `json:"unstable,omitempty"`
	// ReadsClock says that it does so as time passes. It is then also refreshed at the start of each hour.
	ReadsClock bool `json:"reads_clock,omitempty"`
	// Slice finds a slice's stored rows in the view. It is nil if the view lacks those columns, and its SQL must then be run to find them.
	Slice *Lookup `json:"slice,omitempty"`
	// Steps has one for each use of a table or materialised view. Each comes after those that it takes values from.
	Steps []*Step `json:"steps,omitempty"`
	// Whole names the relations that every slice reads in full. After a change to one of them, the view is worked out whole.
	Whole []string `json:"whole,omitempty"`
}

// Step finds the rows of one relation that a slice is made from.
type Step struct {
	Lookup
	// From has the rows whose values it looks up. If there are none, it looks up the slice's own values.
	From []*Link `json:"from,omitempty"`
	// Branch numbers the branches of a UNION ALL that have no column in common to slice by, so that each has slices of its own.
	Branch int `json:"branch,omitempty"`
}

// Link is the columns of an earlier step that equal those of a later one, in the same order.
type Link struct {
	Lookup
	Step int `json:"step"`
}

// Lookup finds a relation's rows by the values of some columns.
type Lookup struct {
	Relation string   `json:"relation"`
	Columns  []string `json:"columns"`

	Table *Table `json:"-"`
	// Slots are those of Columns. Index has the same slots, but perhaps in another order.
	Slots []int `json:"-"`
	Index Index `json:"-"`
}

// Follows reports whether it is a materialised view that changes in the same commit as its inputs.
func (t *Table) Follows() bool { return t.View != nil && t.View.Materialize && t.View.Every == 0 }

// IsIncremental also takes nil, which is the plan of a view that the first release has checked.
func (p *ViewPlan) IsIncremental() bool { return p != nil && p.Obstacle == "" }

// Lookups lists all that the plan makes.
func (p *ViewPlan) Lookups() (all []*Lookup) {
	if p == nil {
		return nil
	}
	if p.Slice != nil {
		all = append(all, p.Slice)
	}
	for _, step := range p.Steps {
		all = append(all, &step.Lookup)
		for _, link := range step.From {
			all = append(all, &link.Lookup)
		}
	}
	return all
}

// KeepsToSlice tells a user how a join or a subquery can do without reading all of a relation.
const KeepsToSlice = "only = between stored columns of one type narrows it, in a join, an EXISTS or a subquery's WHERE, and never on a history"

// Upkeep says in words how a materialised view is kept up to date.
func (v *View) Upkeep() string {
	switch {
	case v.Every > 0:
		return "worked out whole every " + v.Every.String()
	case v.Plan == nil:
		return "worked out whole at each change, until every node is upgraded"
	case !v.Plan.IsIncremental():
		return "not incremental, since " + v.Plan.Obstacle
	case v.Plan.Whole != nil:
		return "incremental, but reads all of " + strings.Join(v.Plan.Whole, " and ") + " for each change, and is worked out whole when that changes; " +
			KeepsToSlice
	}
	return "incremental"
}

// Unverifiable says why a fresh run of a materialised view's SQL need not give its stored rows, or is "".
func (v *View) Unverifiable() string {
	switch {
	case v.Every > 0:
		return "it has `every`"
	case v.Plan == nil:
		return "not every node is upgraded yet"
	case v.Plan.Unstable:
		return v.Plan.Obstacle
	}
	return ""
}

// Overlaps reports whether two steps read one relation, so that each sees the other's rows too.
func (p *ViewPlan) Overlaps() bool {
	seen := map[string]bool{}
	for _, step := range p.Steps {
		seen[step.Relation] = true
	}
	return len(seen) < len(p.Steps)
}

// Followers lists the views that must change together with these tables and views, each after those that it reads.
func (m *Model) Followers(ids []int) (views []*Table) {
	ids = slices.Clone(ids)
	for _, t := range m.Views {
		if t.Follows() && slices.ContainsFunc(m.Inputs(t.View.Reads), func(input *Table) bool { return slices.Contains(ids, input.ID) }) {
			views, ids = append(views, t), append(ids, t.ID)
		}
	}
	return views
}

// linkLookup comes after the documents, so that it can share their indexes.
func (m *Model) linkLookup(l *Lookup) {
	t := m.Relation(l.Relation)
	l.Table, l.Slots = t, t.slots(l.Columns)
	ordered := func(slots []int) []int {
		return slices.SortedFunc(slices.Values(slots), func(a, b int) int { return cmp.Or(cmp.Compare(t.keyRank(a), t.keyRank(b)), cmp.Compare(a, b)) })
	}
	slots := ordered(l.Slots)
	for _, index := range t.Indexes {
		if slices.Equal(ordered(index.Slots), slots) {
			l.Index = index
			return
		}
	}
	l.Index = t.indexBy(slots)
}
