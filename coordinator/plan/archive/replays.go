package archive

import (
	"fmt"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
)

// The guard against older files needs the latest replacement of each scope. It is kept for this many times Sizes.LedgerFiles scopes.
const scopesKept = 2

// oldReplays lists, by table, what only a replay still needs, where there is enough of it.
func oldReplays(p *plan.Draft) (byTable map[int]catalog.Replays) {
	enough := (p.Sizes.LedgerFiles + 1) / 2
	for stored := range p.Tables.All() {
		if weigh(stored.Replays()) < 2*enough {
			continue
		}
		old := catalog.Replays{Reverted: stored.Reverted, Replaces: oldReplacements(stored.Replaces, enough, scopesKept*p.Sizes.LedgerFiles)}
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

// oldReplacements leaves out the newest few, and then those that are the latest for some scope, while there is room for their scopes.
func oldReplacements(all []catalog.Replacement, newest, room int) (old []catalog.Replacement) {
	seen := map[string]bool{}
	for i, replacement := range slices.Backward(all) {
		known := len(seen)
		for _, scope := range replacement.Scopes {
			seen[fmt.Sprintf("%q", scope.Values)] = true
		}
		weight := max(1, len(replacement.Scopes))
		newest -= weight
		if i == len(all)-1 || newest >= 0 || (len(seen) > known && weight <= room) {
			room -= weight
		} else {
			old = append(old, replacement)
		}
	}
	return old
}

func dropReplays(p *plan.Draft, archived map[int]catalog.Replays) {
	for id, old := range archived {
		stored := p.Tables.Edit(id)
		stored.Replaces = slices.DeleteFunc(stored.Replaces, func(r catalog.Replacement) bool { return old.HasReplacement(r.Delivery) })
		stored.Reverted = slices.DeleteFunc(stored.Reverted, func(delivery uint64) bool { return slices.Contains(old.Reverted, delivery) })
	}
}
