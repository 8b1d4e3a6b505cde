package snapshot

import (
	"bytes"
	"math"

	"dossier/model"
	"dossier/model/tuple"
	"dossier/storage/table"
)

// Orphans are, at each `many`, the rows that join no parent row, and at the root, those without a document key.

// allOrphans counts them for a full build. A place where gathering reached every row has none.
func (a *attempt) allOrphans(reached []int64) map[string]int64 {
	counts := make([]int64, len(a.Document.Places))
	var steps []func()
	for _, p := range a.Document.Places[1:] {
		if p.Many && (reached == nil || reached[p.Number] < a.Build.Tables[p.Table.ID].Rows) {
			steps = append(steps, func() { a.onCore(func() { counts[p.Number] = a.orphansAt(p) }) })
		}
	}
	a.work.Run(steps...)
	counts[0] = a.keylessRoots()
	return a.byPath(counts)
}

// orphanDeltas works out by how much the job's changes have moved each count.
func (a *attempt) orphanDeltas() map[string]int64 {
	counts, root := make([]int64, len(a.Document.Places)), a.Document.Root
	for row, sign := range a.changedRows(root.Table, a.Build.Changes) {
		if !joins(root, row) {
			counts[0] += sign
		}
	}
	for _, p := range a.Document.Places {
		if p.Many {
			counts[p.Number] = a.orphanDeltaAt(p)
		}
	}
	return a.byPath(counts)
}

func (a *attempt) byPath(counts []int64) map[string]int64 {
	orphans := map[string]int64{}
	for _, p := range a.Document.Places {
		if counts[p.Number] != 0 {
			orphans[p.Path] = counts[p.Number]
		}
	}
	return orphans
}

func (a *attempt) keylessRoots() int64 {
	root := a.Document.Root
	rows := a.rows(root, root.Own, 1, nil)
	defer rows.Close()
	return countUpTo(rows, bytes.Repeat(tuple.Null, len(root.Own.Slots)), math.MaxInt64)
}

func (a *attempt) orphansAt(p *model.Place) (orphans int64) {
	children, parents := a.rows(p, p.Own, table.Everything, p.Own.Slots), a.rows(p.Parent, p.Above, a.Build.Tables[p.Table.ID].Rows, nil)
	defer children.Close()
	defer parents.Close()
	var joinValue, last []byte
	orphaned := false
	for _, row := range children.With(nil) {
		joinValue = row.Pick(joinValue[:0], p.Own.Slots)
		if !bytes.Equal(joinValue, last) {
			orphaned = !joins(p, row) || countUpTo(parents, joinValue, 1) == 0
			last, joinValue = joinValue, last
		}
		if orphaned {
			orphans++
		}
	}
	return orphans
}

// orphanDeltaAt needs only the changes and the tables as they are now:
//
//  1. It adds up, for each join value, how many children and how many parents the changes have added, less those removed.
//  2. It looks up the value's parents now. Those less the parents gained are the parents that it had before.
//  3. With no parent either time, the children gained are new orphans. With the last parent lost, all the children are.
//     With the first parent gained, the children from before are orphans no more.
//
// For example, P1 arrives with one new claim, and has three now. It had no parent before, so the count falls by 3 - 1.
func (a *attempt) orphanDeltaAt(p *model.Place) (orphans int64) {
	sorter := a.work.NewSorter()
	unsorted := netChanges{emit: func(joinValue []byte, children, parents int64) {
		var counts [18]byte
		sorter.Add(joinValue, tuple.AppendInt(tuple.AppendInt(counts[:0], children), parents))
	}}
	var joinValue []byte
	for row, sign := range a.changedRows(p.Table, a.Build.Changes) {
		joinValue = row.Pick(joinValue[:0], p.Own.Slots)
		if joins(p, row) {
			unsorted.add(joinValue, sign, 0)
		} else {
			orphans += sign
		}
	}
	for row, sign := range a.changedRows(p.Parent.Table, a.Build.Changes) {
		joinValue = row.Pick(joinValue[:0], p.Above.Slots)
		if row.Nulls(p.Above.Slots) == 0 {
			unsorted.add(joinValue, 0, sign)
		}
	}
	unsorted.flush()

	children, parents := a.rows(p, p.Own, sorter.Len(), nil), a.rows(p.Parent, p.Above, sorter.Len(), nil)
	defer children.Close()
	defer parents.Close()
	parents.Expect(sorter, 0)
	sorted := netChanges{emit: func(joinValue []byte, moreChildren, moreParents int64) {
		parentsNow := countUpTo(parents, joinValue, max(moreParents, 0)+1)
		switch orphanedNow, orphanedBefore := parentsNow == 0, parentsNow == moreParents; {
		case orphanedNow && orphanedBefore:
			orphans += moreChildren
		case orphanedNow:
			orphans += countUpTo(children, joinValue, math.MaxInt64)
		case orphanedBefore:
			orphans -= countUpTo(children, joinValue, math.MaxInt64) - moreChildren
		}
	}}
	for joinValue, counts := range sorter.Drain() {
		moreChildren, moreParents := tuple.Next(counts)
		sorted.add(joinValue, moreChildren.Int(), tuple.Field(moreParents).Int())
	}
	sorted.flush()
	return orphans
}

func countUpTo(rows *table.Rows, joinValue []byte, most int64) (n int64) {
	for range rows.With(joinValue) {
		n++
		if n == most {
			break
		}
	}
	return n
}

// netChanges adds up how many children and parents one join value has gained, over a stretch of equal values.
type netChanges struct {
	joinValue         []byte
	children, parents int64
	emit              func(joinValue []byte, children, parents int64)
}

func (n *netChanges) add(joinValue []byte, children, parents int64) {
	if !bytes.Equal(joinValue, n.joinValue) {
		n.flush()
		n.joinValue = append(n.joinValue[:0], joinValue...)
	}
	n.children += children
	n.parents += parents
}

func (n *netChanges) flush() {
	if n.children != 0 || n.parents != 0 {
		n.emit(n.joinValue, n.children, n.parents)
	}
	n.children, n.parents = 0, 0
}
