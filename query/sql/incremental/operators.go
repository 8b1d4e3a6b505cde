package incremental

import (
	"cmp"
	"slices"

	"dossier/model"
)

// A variable is a stored column's value, followed unchanged through the query. Variables are equal only if they are the same pointer.
// A column that is computed has none.
type variable struct{ model.Type }

// sameEncoding reports whether equal values of the two types are stored as equal bytes, so that one can be looked up in the other's index.
func sameEncoding(a, b model.Type) bool {
	return a.Kind == b.Kind && a.Scale == b.Scale && a.Kind != model.JSON
}

// fit is how well an operator's rows can be found by some variables.
type fit int

const (
	noFit     fit = iota
	looseFit      // by a lookup that may find many rows
	uniqueFit     // by a table's key
)

// An operator is a part of a query that makes rows. Filters and projections need none, since they keep each row to itself.
type operator interface {
	// fit says whether the rows that have given values for the variables can be made from some of the input rows alone.
	fit(vars []*variable) fit
	// fetch adds the steps that find those input rows. The values are the slice's own if from is nil.
	fetch(p *draft, vars []*variable, from []*model.Link)
	// supply is for an operator that has been fetched. It finds the steps whose rows have every value that the variables take, other than null.
	supply(p *draft, vars []*variable) []*model.Link
	// inputs are the operators below it.
	inputs() []operator
}

// scan reads a table or a materialised view. One without variables reads a history, which has no index.
type scan struct {
	name    string
	table   *model.Table
	columns map[*variable]*model.Column
}

func (s *scan) inputs() []operator { return nil }

func (s *scan) lookup(vars []*variable) (l model.Lookup, found bool) {
	l.Relation = s.name
	for _, v := range vars {
		c := s.columns[v]
		if c == nil || slices.Contains(l.Columns, c.Name) {
			return l, false
		}
		l.Columns = append(l.Columns, c.Name)
	}
	return l, len(vars) > 0
}

func (s *scan) fit(vars []*variable) fit {
	l, found := s.lookup(vars)
	isMissing := func(key string) bool { return !slices.Contains(l.Columns, s.table.Column(key).Name) }
	switch {
	case !found:
		return noFit
	case len(s.table.Key) == 0 || slices.ContainsFunc(s.table.Key, isMissing):
		return looseFit
	}
	return uniqueFit
}

func (s *scan) fetch(p *draft, vars []*variable, from []*model.Link) {
	l, _ := s.lookup(vars)
	p.stepOf[s] = len(p.Steps)
	p.Steps = append(p.Steps, &model.Step{Lookup: l, From: from, Branch: p.branch})
}

func (s *scan) supply(p *draft, vars []*variable) []*model.Link {
	l, found := s.lookup(vars)
	if step, fetched := p.stepOf[s]; found && fetched {
		return []*model.Link{{Lookup: l, Step: step}}
	}
	return nil
}

// literal makes rows without reading any relation, as VALUES and table functions do.
type literal struct{}

func (literal) inputs() []operator                       { return nil }
func (literal) fit([]*variable) fit                      { return noFit }
func (literal) fetch(*draft, []*variable, []*model.Link) {}
func (literal) supply(*draft, []*variable) []*model.Link { return nil }

// grouping combines rows, but only those that agree in the variables of by. GROUP BY, DISTINCT and windows do that, and LIMIT with no variables.
type grouping struct {
	operator
	by []*variable
	// obstacle is what to tell the user if by is of no use.
	obstacle string
}

func (g *grouping) inputs() []operator { return []operator{g.operator} }

func (g *grouping) fit(vars []*variable) fit {
	if slices.ContainsFunc(vars, func(v *variable) bool { return !slices.Contains(g.by, v) }) {
		return noFit
	}
	return g.operator.fit(vars)
}

// union is any set operation. All of them compare whole rows, and so never combine two that differ in a variable.
type union struct {
	branches []operator
	// sources has, for each of its own variables, that of each branch.
	sources map[*variable][]*variable
	// all says that it is a UNION ALL, which compares no rows.
	all bool
}

func (u *union) inputs() []operator { return u.branches }

// in translates its own variables for one branch. Others become nil, which nothing fits.
func (u *union) in(branch int, vars []*variable) []*variable {
	own := make([]*variable, len(vars))
	for i, v := range vars {
		if sources := u.sources[v]; sources != nil {
			own[i] = sources[branch]
		}
	}
	return own
}

func (u *union) fit(vars []*variable) fit {
	worst := uniqueFit
	for i, branch := range u.branches {
		worst = min(worst, branch.fit(u.in(i, vars)))
	}
	return worst
}

func (u *union) fetch(p *draft, vars []*variable, from []*model.Link) {
	for i, branch := range u.branches {
		branch.fetch(p, u.in(i, vars), from)
	}
}

func (u *union) supply(p *draft, vars []*variable) (links []*model.Link) {
	for i, branch := range u.branches {
		own := branch.supply(p, u.in(i, vars))
		if own == nil {
			return nil
		}
		links = append(links, own...)
	}
	return links
}

// subsets lists the largest subsets of the variables that fit, best first. One that has a table's key is cut down to that, since its index exists anyway.
func subsets(vars []*variable, fitOf func([]*variable) fit) (found [][]*variable) {
	for _, seed := range vars {
		set := []*variable{seed}
		if fitOf(set) == noFit {
			continue
		}
		for _, v := range vars {
			if wider := append(slices.Clip(set), v); !slices.Contains(set, v) && fitOf(wider) != noFit {
				set = wider
			}
		}
		for _, v := range vars {
			if narrower := slices.DeleteFunc(slices.Clone(set), func(other *variable) bool { return other == v }); fitOf(narrower) == uniqueFit {
				set = narrower
			}
		}
		slices.SortFunc(set, func(a, b *variable) int { return slices.Index(vars, a) - slices.Index(vars, b) })
		if !slices.ContainsFunc(found, func(other []*variable) bool { return slices.Equal(other, set) }) {
			found = append(found, set)
		}
	}
	slices.SortStableFunc(found, func(a, b []*variable) int {
		return cmp.Or(cmp.Compare(fitOf(b), fitOf(a)), cmp.Compare(len(b), len(a)))
	})
	return found
}
