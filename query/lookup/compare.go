package lookup

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"dossier/model"
	"dossier/model/value"
)

// Change is one difference between two documents.
type Change struct {
	// Path is as in claims[2].reserve. An index is the element's in the later document, or in the earlier if it was removed.
	Path string `json:"path"`
	// Keys has one entry for each index in Path: what the document shows of that row's key, or null.
	Keys []json.RawMessage `json:"keys,omitempty"`
	// Before or After is missing for an element or member that was added or removed.
	Before json.RawMessage `json:"before,omitempty"`
	After  json.RawMessage `json:"after,omitempty"`

	// parts is the path without indexes, with a dot before each name.
	parts string
	place *model.Place
}

// touches reports whether a row at a place, such as .claims, may have caused the change. It may if either path leads to the other.
func (c Change) touches(place string) bool {
	return strings.HasPrefix(c.parts+".", place+".") || strings.HasPrefix(place+".", c.parts+".")
}

// Compare lists what changed from one document to another.
func Compare(d *model.Document, before, after []byte) []Change {
	return compare([]Change{}, Change{Before: before, After: after, place: d.Root})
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
				sides[name] = &Change{
					Path: strings.TrimPrefix(outer.Path+"."+name, "."), Keys: outer.Keys, parts: outer.parts + "." + name, place: nestedIn(outer.place, name),
				}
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

// compareArrays goes in three steps:
//
//  1. Rows that both arrays have, byte for byte, are unchanged, wherever they stand.
//  2. Of the rest, an earlier and a later form of one row are paired, and compared. See pairing.go.
//  3. What is left was added or removed.
//
// From [{"id":1,"paid":5},{"id":2,"paid":7}] to [{"id":2,"paid":9}], the changes are [0].paid from 7 to 9, and the removal of the earlier [0].
func compareArrays(changes []Change, outer Change) []Change {
	gone, added := unmatched(outer.Before, outer.After), unmatched(outer.After, outer.Before)
	if len(gone)+len(added) == 0 { // only their order has changed
		return append(changes, outer)
	}
	at := func(e *element, before, after []byte) Change {
		c := outer
		key, _ := keyOf(outer.place, e)
		c.Path, c.Keys, c.Before, c.After = fmt.Sprintf("%s[%d]", outer.Path, e.index), append(slices.Clip(outer.Keys), key), before, after
		return c
	}
	pairs, stays := pair(outer.place, gone, added), map[*element]bool{}
	for _, e := range added {
		var before []byte
		if earlier := pairs[e]; earlier != nil {
			before, stays[earlier] = earlier.text, true
		}
		changes = compare(changes, at(e, before, e.text))
	}
	for _, e := range gone {
		if !stays[e] {
			changes = append(changes, at(e, e.text, nil))
		}
	}
	return changes
}

// nestedIn gives nil for a member that is a column, and so for all within a column of JSON.
func nestedIn(p *model.Place, name string) *model.Place {
	if p != nil {
		if i := slices.IndexFunc(p.Nest, func(child *model.Place) bool { return child.Name == name }); i >= 0 {
			return p.Nest[i]
		}
	}
	return nil
}
