package archive

import (
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
)

// oldReplays lists, by table, the reverts and the older replacements, where there are enough of them.
func oldReplays(p *plan.Draft) (byTable map[int]catalog.Replays) {
	enough := (p.Sizes.LedgerFiles + 1) / 2
	for stored := range p.Tables.All() {
		if weigh(stored.Replays()) < 2*enough {
			continue
		}
		old := catalog.Replays{Reverted: stored.Reverted, Replaces: oldReplacements(stored.Replaces, enough)}
		if weigh(old) < enough {
			continue
		}
		if byTable == nil {
			byTable = map[int]catalog.Replays{}
		}
		byTable[stored.ID] = old
	}
	return byTable
}

func weigh(r catalog.Replays) int {
	weight := len(r.Reverted)
	for _, replacement := range r.Replaces {
		weight += max(1, len(replacement.Scopes))
	}
	return weight
}

// oldReplacements leaves out the last, and as many before it as fit that room.
func oldReplacements(all []catalog.Replacement, room int) []catalog.Replacement {
	for i, replacement := range slices.Backward(all) {
		room -= max(1, len(replacement.Scopes))
		if room < 0 {
			return slices.Clone(all[:min(i+1, len(all)-1)])
		}
	}
	return nil
}

func dropReplays(p *plan.Draft, archived map[int]catalog.Replays) {
	for id, old := range archived {
		stored := p.Tables.Edit(id)
		stored.Replaces = slices.DeleteFunc(stored.Replaces, func(r catalog.Replacement) bool { return old.HasReplacement(r.Delivery) })
		stored.Reverted = slices.DeleteFunc(stored.Reverted, func(delivery uint64) bool { return slices.Contains(old.Reverted, delivery) })
	}
}
