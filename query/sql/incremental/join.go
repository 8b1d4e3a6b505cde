package incremental

import (
	"slices"

	"dossier/model"
)

const left, right = 0, 1

// joinKind says which side may lead, so that its rows are found first and the other side's from them.
type joinKind int

const (
	innerJoin joinKind = iota // either
	// Only the left: a row of the right says nothing of the left's rows that match none. Semi, anti and ASOF joins, and subqueries, are of this kind too.
	leftJoin
	fullJoin // neither, but both can be found by the columns that they are joined on
)

type join struct {
	kind  joinKind
	sides [2]operator
	// equal has the conditions of the form a = b. Any other condition only removes pairs of rows, and so needs no thought.
	equal []equality
}

type equality struct {
	sides [2]*variable
	// merged is coalesce(a, b), in a full join.
	merged *variable
}

func (j *join) inputs() []operator { return j.sides[:] }

// on translates variables for one side, where the join makes them equal to some of that side's.
func (j *join) on(side int, vars []*variable) []*variable {
	own := slices.Clone(vars)
	for i, v := range vars {
		for _, e := range j.equal {
			if v != nil && (v == e.merged || (j.kind == innerJoin && v == e.sides[1-side])) {
				own[i] = e.sides[side]
			}
		}
	}
	return own
}

func (j *join) areMerged(vars []*variable) bool {
	return !slices.ContainsFunc(vars, func(v *variable) bool {
		return v == nil || !slices.ContainsFunc(j.equal, func(e equality) bool { return e.merged == v })
	})
}

// leader chooses the side to fetch first.
func (j *join) leader(vars []*variable) (side int, _ fit) {
	fitOn := func(side int) fit { return j.sides[side].fit(j.on(side, vars)) }
	switch {
	case j.kind == fullJoin && !j.areMerged(vars):
		return left, noFit
	case j.kind == fullJoin:
		return left, min(fitOn(left), fitOn(right))
	case j.kind == leftJoin:
		return left, fitOn(left)
	}
	onLeft, onRight := fitOn(left), fitOn(right)
	if onRight > onLeft {
		return right, onRight
	}
	return left, onLeft
}

func (j *join) fit(vars []*variable) fit {
	_, best := j.leader(vars)
	return best
}

func (j *join) fetch(p *draft, vars []*variable, from []*model.Link) {
	side, _ := j.leader(vars)
	j.sides[side].fetch(p, j.on(side, vars), from)
	if j.kind == fullJoin {
		j.sides[right].fetch(p, j.on(right, vars), from)
	} else {
		j.fetchFar(p, side)
	}
}

// fetchFar finds the other side's rows by some of the equalities. That may bring more rows than match, but never fewer.
func (j *join) fetchFar(p *draft, near int) {
	far := j.sides[1-near]
	var farVars []*variable
	nearOf := map[*variable]*variable{}
	for _, e := range j.equal {
		if j.sides[near].supply(p, e.sides[near:near+1]) != nil {
			farVars = append(farVars, e.sides[1-near])
			nearOf[e.sides[1-near]] = e.sides[near]
		}
	}
	supply := func(vars []*variable) []*model.Link {
		var nearVars []*variable
		for _, v := range vars {
			nearVars = append(nearVars, nearOf[v])
		}
		return j.sides[near].supply(p, nearVars)
	}
	usable := subsets(farVars, func(vars []*variable) fit {
		if supply(vars) == nil {
			return noFit
		}
		return far.fit(vars)
	})
	if usable == nil {
		p.readWhole(far)
	} else {
		far.fetch(p, usable[0], supply(usable[0]))
	}
}

func (j *join) supply(p *draft, vars []*variable) []*model.Link {
	onLeft, onRight := j.sides[left].supply(p, j.on(left, vars)), j.sides[right].supply(p, j.on(right, vars))
	if j.kind == fullJoin && slices.ContainsFunc(vars, func(v *variable) bool { return j.areMerged([]*variable{v}) }) {
		if onLeft == nil || onRight == nil {
			return nil
		}
		return slices.Concat(onLeft, onRight)
	}
	if onLeft != nil {
		return onLeft
	}
	return onRight
}

// owns reports whether the variable comes from the operator or from below it.
func owns(op operator, v *variable) bool {
	switch op := op.(type) {
	case *scan:
		return op.columns[v] != nil
	case *union:
		return op.sources[v] != nil
	case *join:
		if op.areMerged([]*variable{v}) {
			return true
		}
	}
	return slices.ContainsFunc(op.inputs(), func(input operator) bool { return owns(input, v) })
}

// equate notes a condition of the join itself, and gives coalesce(a, b) if it is a full join. One that does not compare the two sides is passed on.
func (j *join) equate(a, b *variable) (merged *variable) {
	if a == nil || b == nil || !sameEncoding(a.Type, b.Type) {
		return nil
	}
	for _, sides := range [][2]*variable{{a, b}, {b, a}} {
		if owns(j.sides[left], sides[left]) && owns(j.sides[right], sides[right]) {
			if j.kind == fullJoin {
				merged = &variable{a.Type}
			}
			j.equal = append(j.equal, equality{sides, merged})
			return merged
		}
	}
	if j.kind == innerJoin {
		pushDown(j.sides[left], a, b)
		pushDown(j.sides[right], a, b)
	}
	return nil
}

// pushDown gives a filter a = b to the inner join that has those two sides, as in FROM x, y WHERE x.a = y.b.
func pushDown(op operator, a, b *variable) {
	switch j, _ := op.(*join); {
	case j == nil:
	case j.kind == innerJoin:
		j.equate(a, b)
	case j.kind == leftJoin:
		pushDown(j.sides[left], a, b)
	}
}
