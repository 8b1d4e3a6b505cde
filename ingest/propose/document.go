package propose

import (
	"cmp"
	"regexp"
	"slices"
)

// place is a table in the document's tree.
type place struct {
	name  string
	table *table
	many  bool
	// above has the parent's columns, and own this table's.
	above, own []*column
	note       string
	nest       []*place
}

var policyLike = regexp.MustCompile(`^(polic(y|ies)|contracts?)$`)

// chooseDocument roots the tree at the policies, or else at the table that most others point to.
func chooseDocument(tables []*table) *place {
	weight := func(t *table) (n int) {
		for _, other := range tables {
			for _, l := range other.links {
				if l.target() == t && other != t {
					n++
				}
			}
		}
		if policyLike.MatchString(t.name) {
			n += 1000
		}
		return n
	}
	keyed := slices.DeleteFunc(slices.Clone(tables), func(t *table) bool { return t.key == nil })
	if len(keyed) == 0 {
		return nil
	}
	root := &place{table: slices.MaxFunc(keyed, func(a, b *table) int { return weight(a) - weight(b) })}
	placed := map[*table]bool{root.table: true}
	// Rows that belong to the policy come first, each as near the root as it can be, and then what they point to.
	for owned := []*place{root}; len(owned) > 0; {
		for i := 0; i < len(owned); i++ {
			owned = append(owned, owned[i].addChildren(tables, placed)...)
		}
		var next []*place
		for _, p := range owned {
			next = append(next, p.addLookups(root, placed)...)
		}
		owned = next
	}
	return root
}

func (p *place) add(name string, child *place) *place {
	child.name = unused(name, func(name string) bool {
		return p.table.hasColumn(name) || slices.ContainsFunc(p.nest, func(n *place) bool { return n.name == name })
	})
	p.nest = append(p.nest, child)
	return child
}

func (p *place) addChildren(tables []*table, placed map[*table]bool) (added []*place) {
	for _, t := range tables {
		if at := slices.IndexFunc(t.links, func(l *link) bool { return l.target() == p.table && l.from[0].filled > 0 }); at >= 0 && !placed[t] {
			l := t.links[at]
			placed[t] = true
			added = append(added, p.add(t.name, &place{table: t, many: !t.hasKey(l.from), above: l.to, own: l.from, note: l.note}))
		}
	}
	return added
}

// addLookups nests the rows that p's table points to. It returns only those reached through a linking table,
// to be nested further: below any other, a shared row would bring in rows of other policies.
func (p *place) addLookups(root *place, placed map[*table]bool) (further []*place) {
	for _, l := range p.table.links {
		t := l.target()
		if slices.Equal(l.from, p.own) || l.from[0].filled == 0 || (t == root.table && p != root) || !t.hasKey(l.to) || root.owns(t) {
			continue
		}
		name, _ := subject(l.from[len(l.from)-1].name)
		lookup := p.add(cmp.Or(name, t.name), &place{table: t, above: l.from, own: l.to, note: l.note})
		if len(p.table.key) > 1 && slices.Contains(p.table.key, l.from[len(l.from)-1]) && !placed[t] {
			placed[t] = true
			further = append(further, lookup)
		}
	}
	return further
}

// owns reports whether the tree has all the table's rows that belong to it already.
func (p *place) owns(t *table) bool {
	return slices.ContainsFunc(p.nest, func(child *place) bool { return (child.many && child.table == t) || child.owns(t) })
}
