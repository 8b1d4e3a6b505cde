package lookup

import (
	"bytes"
	"slices"

	"dossier/model"
	"dossier/model/value"
)

// Without a key, each row is compared with each other. That is given up beyond this many pairs.
const mostComparisons = 10_000

// element is one of an array's, and its members by their quoted names.
type element struct {
	index   int
	text    []byte
	members map[string][]byte
}

// unmatched lists the elements of one array that the other does not have as they are.
func unmatched(array, other []byte) (left []*element) {
	counts, index := map[string]int{}, 0
	for _, text := range value.Children(other) {
		counts[string(text)]++
	}
	for _, text := range value.Children(array) {
		counts[string(text)]--
		if counts[string(text)] < 0 {
			left = append(left, &element{index, text, membersOf(text)})
		}
		index++
	}
	return left
}

// keyOf gives what a row shows of its table's key, as a JSON object, or nil. It leaves out the columns that join it to its parent, which
// all rows of an array share. The key is whole if it tells the row from all others; a document need not show it, and a role may have it masked.
func keyOf(p *model.Place, e *element) (key []byte, isWhole bool) {
	if p == nil {
		return nil, false
	}
	isWhole = p.Table.Mode != model.Append && len(p.Table.KeyColumns()) > 0
	for _, column := range p.Table.KeyColumns() {
		switch shown := e.members[quoted(column.Name)]; {
		case slices.ContainsFunc(p.Join, func(j model.Join) bool { return p.Table.Column(j.Child) == column }):
		case shown == nil || string(shown) == "null":
			isWhole = false
		default:
			key = slices.Concat(key, []byte(","+quoted(column.Name)+":"), shown)
		}
	}
	if key != nil {
		key = slices.Concat([]byte("{"), key[1:], []byte("}"))
	}
	return key, isWhole
}

// pair finds the earlier form of each later row that has one. Both have the same key. Where the key is not whole, the most alike are
// paired first, and none that differ in most of their members.
func pair(p *model.Place, earlier, later []*element) map[*element]*element {
	type candidate struct {
		earlier, later *element
		alike          int
	}
	byKey := map[string][]*element{}
	for _, e := range earlier {
		key, _ := keyOf(p, e)
		byKey[string(key)] = append(byKey[string(key)], e)
	}
	var candidates []candidate
	for _, e := range later {
		key, isWhole := keyOf(p, e)
		if len(byKey[string(key)])*len(later) > mostComparisons && !isWhole {
			continue
		}
		for _, other := range byKey[string(key)] {
			if alike, all := alikeMembers(e, other); isWhole || (alike > 0 && 2*alike >= all && !nestsAnother(p, e, other)) {
				candidates = append(candidates, candidate{other, e, alike})
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return b.alike - a.alike })
	pairs, taken := map[*element]*element{}, map[*element]bool{}
	for _, c := range candidates {
		if pairs[c.later] == nil && !taken[c.earlier] {
			pairs[c.later], taken[c.earlier] = c.earlier, true
		}
	}
	return pairs
}

// alikeMembers leaves out those that are null in both, as masked ones are.
func alikeMembers(a, b *element) (alike, all int) {
	for name, text := range a.members {
		if !bytes.Equal(text, b.members[name]) {
			all++
		} else if string(text) != "null" {
			alike, all = alike+1, all+1
		}
	}
	return alike, all
}

// nestsAnother reports whether two rows have a single part with different keys, as two drivers have two people.
func nestsAnother(p *model.Place, a, b *element) bool {
	return p != nil && slices.ContainsFunc(p.Nest, func(part *model.Place) bool {
		one, other := membersOf(a.members[quoted(part.Name)]), membersOf(b.members[quoted(part.Name)])
		return !part.Many && slices.ContainsFunc(part.Table.KeyColumns(), func(c *model.Column) bool {
			return !bytes.Equal(one[quoted(c.Name)], other[quoted(c.Name)])
		})
	})
}

func quoted(name string) string { return string(value.AppendString(nil, []byte(name))) }

func membersOf(object []byte) map[string][]byte {
	members := map[string][]byte{}
	if len(object) > 0 {
		for name, inner := range value.Children(object) {
			members[string(name)] = inner
		}
	}
	return members
}
