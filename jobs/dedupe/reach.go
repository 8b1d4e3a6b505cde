package dedupe

import (
	"iter"
	"maps"
	"slices"

	"dossier/catalog"
	"dossier/model/tuple"
	"dossier/storage/table"
)

// A revert, or a delivery that comes late, can change only the keys that it reaches. So only those are replayed:
//
//  1. The keys of its own rows are found, in the history files whose deliveries include it.
//  2. If it has replaced groups, so are the keys of all rows that have ever been in one of those.
//  3. Every row of history that has one of those keys is copied to an excerpt, which is replayed in the place of the whole history.
//
// For example, delivery 7 has changed P1, and is reverted. The excerpt has P1's rows from deliveries 2, 7 and 9, and those of 2 and 9 decide.

// excerpt takes those steps. If groups reach more keys than Sizes.ReplayKeys, it gives all the history instead.
func excerpt(h table.History, task *catalog.DedupeTask, asked []string, rows, groups []catalog.File) []catalog.File {
	keys := map[string]bool{}
	for _, key := range asked {
		keys[key] = true
	}
	var fields tuple.Fields
	keyOf := func(row []byte) []byte {
		fields = fields.Split(row)
		return table.AppendKey(nil, h.Table, fields)
	}
	for row := range h.From(rows, task.Count) {
		keys[string(keyOf(row))] = true
	}
	for note, values := range groupsOf(h, task, groups) {
		slots, _ := slotsOf(h.Table, tuple.Field(note))
		var own []byte
		isInGroup := func(row tuple.Fields) bool {
			own = row.Pick(own[:0], slots)
			return values[string(own)]
		}
		for row := range h.Where(rows, slots, isInGroup) {
			keys[string(keyOf(row))] = true
			if int64(len(keys)) > h.Work.Sizes.ReplayKeys {
				return rows
			}
		}
	}
	out := h.Work.NewWriter(table.ExcerptLayout(h.Table))
	for row := range h.WithKeys(rows, slices.Sorted(maps.Keys(keys))) {
		out.Add(keyOf(row), row)
	}
	files := out.Close()
	_ = h.Work.Settle() // a failure is the workspace's
	return files
}

// groupsOf gives the values of the groups that the task's deliveries have replaced, by their table.Group as history has it.
func groupsOf(h table.History, task *catalog.DedupeTask, groups []catalog.File) map[string]map[string]bool {
	byNote := map[string]map[string]bool{}
	var fields tuple.Fields
	var slots []int
	var last string
	for row := range h.From(groups, task.Count) {
		fields = fields.Split(row)
		if note := fields[len(h.Table.Stored)+table.Absent]; string(note) != last {
			last = string(note)
			slots, _ = slotsOf(h.Table, note)
		}
		if byNote[last] == nil {
			byNote[last] = map[string]bool{}
		}
		byNote[last][string(fields.Pick(nil, slots))] = true
	}
	return byNote
}

// askedKeys gives, in order, the keys of the task's Keys that are in its range.
func askedKeys(h table.History, task *catalog.DedupeTask) (keys []string) {
	var fields tuple.Fields
	for row := range h.All(h.Work.Expand(task.Keys)) {
		fields = fields.Split(row)
		if key := table.AppendKey(nil, h.Table, fields); task.Range.Contains(key) {
			keys = append(keys, string(key))
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// alsoAt adds a removal of nothing at each of the keys, so that they are resolved even if history has no row for them.
func alsoAt(keys []string, removals iter.Seq[*removal]) iter.Seq[*removal] {
	return func(yield func(*removal) bool) {
		for next := range removals {
			for ; len(keys) > 0 && keys[0] <= string(next.key); keys = keys[1:] {
				if !yield(&removal{key: []byte(keys[0])}) {
					return
				}
			}
			if !yield(next) {
				return
			}
		}
		for _, key := range keys {
			if !yield(&removal{key: []byte(key)}) {
				return
			}
		}
	}
}
