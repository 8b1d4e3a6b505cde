package ledger

import (
	"encoding/json"
	"iter"
	"maps"
	"slices"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/storage/table"
)

// In the index of replays, a key is a table and a delivery, negated so that the newest is first. Its row is a catalog.Replays with that delivery alone.
// A revert is archived after the replacement that it undoes, and so takes its place.

// WriteReplays takes what some tables no longer list, by table.
func WriteReplays(w *table.Workspace, byTable map[int]catalog.Replays) catalog.Run {
	sorter := w.NewSorter()
	for _, id := range slices.Sorted(maps.Keys(byTable)) {
		add := func(delivery uint64, own catalog.Replays) {
			text, _ := json.Marshal(own)
			sorter.Add(tuple.AppendInt(tuple.AppendInt(nil, int64(id)), -int64(delivery)), text)
		}
		all := byTable[id].With(catalog.Replays{})
		for i, replacement := range all.Replaces {
			add(replacement.Delivery, catalog.Replays{Replaces: all.Replaces[i : i+1]})
		}
		for i, delivery := range all.Reverted {
			add(delivery, catalog.Replays{Reverted: all.Reverted[i : i+1]})
		}
	}
	return w.WriteSorted(table.IndexLayout(nil, catalog.ReplaysIndex), sorter)
}

// Replays gives what the archive has of one table. The table of dead letters has rows from all others, and gets what they all have.
func (r Reader) Replays(id int) (all catalog.Replays) {
	for own := range r.replaysOf(id) {
		all.Replaces, all.Reverted = append(all.Replaces, own.Replaces...), append(all.Reverted, own.Reverted...)
	}
	slices.Reverse(all.Replaces)
	slices.Reverse(all.Reverted)
	return all
}

// Replacements yields one table's, newest first.
func (r Reader) Replacements(id int) iter.Seq[catalog.Replacement] {
	return func(yield func(catalog.Replacement) bool) {
		for own := range r.replaysOf(id) {
			if len(own.Replaces) > 0 && !yield(own.Replaces[0]) {
				return
			}
		}
	}
}

func (r Reader) replaysOf(id int) iter.Seq[catalog.Replays] {
	return func(yield func(catalog.Replays) bool) {
		var prefix []byte
		if id != model.DeadLetters.ID {
			prefix = tuple.AppendInt(nil, int64(id))
		}
		rows := r.Work.NewCursor(r.Archive.Indexes[catalog.ReplaysIndex], 1)
		defer rows.Close()
		for _, text := range rows.Prefix(prefix) {
			var own catalog.Replays
			if r.Work.Failed(json.Unmarshal(text, &own)) || !yield(own) {
				return
			}
		}
	}
}
