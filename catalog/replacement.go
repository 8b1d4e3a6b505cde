package catalog

import (
	"fmt"
	"iter"
	"slices"
	"strings"
)

// OlderFile says that a delivery's file for some scope is older than the one that it would replace.
type OlderFile struct {
	Dated string `json:"dated"`
	// Delivery has brought the file that is stored, which is as of Newer.
	Delivery uint64 `json:"delivery"`
	Newer    string `json:"newer"`
}

// Reason is why such a delivery is held. It is empty for nil.
func (o *OlderFile) Reason(table string) string {
	if o == nil {
		return ""
	}
	return fmt.Sprintf("its file is as of %s, which is older than delivery %d, as of %s, and would take its place in table %s; check that this is meant",
		strings.TrimSpace(o.Dated), o.Delivery, strings.TrimSpace(o.Newer), table)
}

// FindOlderFile compares each of r's dated scopes with the last replacement before r that has it.
// The others must come newest first, and are read only as far as that takes.
func (r Replacement) FindOlderFile(others iter.Seq[Replacement]) *OlderFile {
	open := slices.DeleteFunc(slices.Clone(r.Scopes), func(scope Scope) bool { return scope.Dated == "" })
	if len(open) == 0 {
		return nil
	}
	var found *OlderFile
	for last := range others {
		if last.Delivery >= r.Delivery {
			continue
		}
		open = slices.DeleteFunc(open, func(scope Scope) bool {
			dated, overlaps := last.NewestDate(r.By, scope)
			if dated > scope.Dated && found == nil {
				found = &OlderFile{Dated: scope.Dated, Delivery: last.Delivery, Newer: dated}
			}
			return overlaps
		})
		if found != nil || len(open) == 0 {
			break
		}
	}
	return found
}

// NewestDate finds the date of r's newest file that has rows of a scope of those columns.
func (r Replacement) NewestDate(by []int, scope Scope) (dated string, overlaps bool) {
	scopes := r.Scopes
	// Scopes of other columns cannot be compared, so then all of them count.
	if slices.Equal(r.By, by) {
		first, _ := slices.BinarySearchFunc(scopes, scope, Scope.Compare)
		end := first
		for end < len(scopes) && scopes[end].Compare(scope) == 0 {
			end++
		}
		scopes = scopes[first:end]
	}
	for _, s := range scopes {
		dated = max(dated, s.Dated)
	}
	return dated, len(scopes) > 0
}

// NewestFirst yields the replacements of r, and among them those of an older part, which must come newest first too.
func (r Replays) NewestFirst(older iter.Seq[Replacement]) iter.Seq[Replacement] {
	return func(yield func(Replacement) bool) {
		own := r.Replaces
		yieldOwnAfter := func(delivery uint64) bool {
			for ; len(own) > 0 && own[len(own)-1].Delivery > delivery; own = own[:len(own)-1] {
				if !yield(own[len(own)-1]) {
					return false
				}
			}
			return true
		}
		for next := range older {
			if !yieldOwnAfter(next.Delivery) || (!slices.Contains(r.Reverted, next.Delivery) && !yield(next)) {
				return
			}
		}
		yieldOwnAfter(0)
	}
}
