package lookup

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"dossier/model/value"
)

// Change is one difference between two documents.
type Change struct {
	// Path is as in claims[2].reserve. An index is the element's in the later document, or in the earlier if it was removed.
	Path string `json:"path"`
	// Before or After is missing for an element or member that was added or removed.
	Before json.RawMessage `json:"before,omitempty"`
	After  json.RawMessage `json:"after,omitempty"`

	// parts is the path without indexes, with a dot before each name.
	parts string
}

// touches reports whether a row at a place, such as .claims, may have caused the change. It may if either path leads to the other.
func (c Change) touches(place string) bool {
	return strings.HasPrefix(c.parts+".", place+".") || strings.HasPrefix(place+".", c.parts+".")
}

// Compare lists what changed from one document to another.
func Compare(before, after []byte) []Change {
	return compare([]Change{}, Change{Before: before, After: after})
}

func compare(changes []Change, c Change) []Change {
	switch {
	case bytes.Equal(c.Before, c.After):
		return changes
	case c.Before == nil || c.After == nil || c.Before[0] != c.After[0]:
	case c.Before[0] == '{':
		return compareObjects(changes, c)
	case c.Before[0] == '[':
		return compareArrays(changes, c)
	}
	return append(changes, c)
}

func compareObjects(changes []Change, outer Change) []Change {
	var names []string
	sides := map[string]*Change{}
	for side, text := range [][]byte{outer.After, outer.Before} {
		for quoted, inner := range value.Children(text) {
			var name string
			_ = json.Unmarshal(quoted, &name)
			if sides[name] == nil {
				names = append(names, name)
				sides[name] = &Change{Path: strings.TrimPrefix(outer.Path+"."+name, "."), parts: outer.parts + "." + name}
			}
			if side == 0 {
				sides[name].After = inner
			} else {
				sides[name].Before = inner
			}
		}
	}
	for _, name := range names {
		changes = compare(changes, *sides[name])
	}
	return changes
}

type element struct {
	index int
	text  []byte
}

// unmatched lists the elements of one array that the other does not have as they are.
func unmatched(array, other []byte) (left []element) {
	counts, index := map[string]int{}, 0
	for _, text := range value.Children(other) {
		counts[string(text)]++
	}
	for _, text := range value.Children(array) {
		counts[string(text)]--
		if counts[string(text)] < 0 {
			left = append(left, element{index, text})
		}
		index++
	}
	return left
}

func firstMember(object []byte) string {
	for _, inner := range value.Children(object) {
		return string(inner)
	}
	return ""
}

// compareArrays has no keys by which to pair rows, since a document need not show them. So it goes by content:
//
//  1. Rows that both arrays have, byte for byte, are unchanged, wherever they stand.
//  2. Of the rest, an earlier and a later row with the same first value are taken for one row that has changed, and are compared.
//  3. What is left was added or removed.
//
// From [{"id":1,"paid":5},{"id":2,"paid":7}] to [{"id":2,"paid":9}], the changes are [0].paid from 7 to 9, and the removal of the earlier [0].
func compareArrays(changes []Change, outer Change) []Change {
	at := func(index int, before, after []byte) Change {
		return Change{fmt.Sprintf("%s[%d]", outer.Path, index), before, after, outer.parts}
	}
	gone, byFirst := unmatched(outer.Before, outer.After), map[string][]int{}
	for i, e := range gone {
		byFirst[firstMember(e.text)] = append(byFirst[firstMember(e.text)], i)
	}
	added := unmatched(outer.After, outer.Before)
	if len(gone)+len(added) == 0 { // only their order has changed
		return append(changes, outer)
	}
	for _, e := range added {
		var before []byte
		first := firstMember(e.text)
		if like := byFirst[first]; len(like) > 0 {
			before = gone[like[0]].text
			gone[like[0]].text = nil
			byFirst[first] = like[1:]
		}
		changes = compare(changes, at(e.index, before, e.text))
	}
	for _, e := range slices.DeleteFunc(gone, func(e element) bool { return e.text == nil }) {
		changes = append(changes, at(e.index, e.text, nil))
	}
	return changes
}
