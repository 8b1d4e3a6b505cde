package erasure

import (
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
)

// dropOriginals does for the deliveries in the state what the task has done for those in the archive.
// One that has not settled still needs its files, so those are only marked, and go when it does.
func dropOriginals(p *plan.Draft, e *catalog.Erasure, result *catalog.EraseResult) {
	holds := func(sha256 string) bool {
		_, found := slices.BinarySearch(result.Originals, sha256)
		return found
	}
	isAffected := func(part catalog.Part) bool {
		return holds(part.SHA256) || result.Quarantines[part.Quarantine.Name].Name != ""
	}
	for _, records := range []*state.Records[uint64, catalog.Delivery]{&p.Pending, &p.Ledger} {
		for shared := range records.All() {
			if !slices.ContainsFunc(slices.Concat(shared.Received, shared.Parts), isAffected) {
				continue
			}
			d := records.Edit(shared.ID)
			d.MarkErased(holds)
			d.SwapQuarantines(result.Quarantines)
			if records == &p.Ledger {
				e.Count(catalog.InOriginals, d.DropErased())
			}
		}
	}
	for key, staged := range p.Staged.Keyed() {
		if holds(staged.SHA256) {
			p.Staged.Edit(key).HoldsErased = true
		}
	}
	for key, q := range p.Quarantines.Keyed() {
		if file := result.Quarantines[q.RowsFile]; file.Name != "" {
			p.Quarantines.Edit(key).RowsFile = file.Name
		}
	}
	for _, name := range result.NoLongerDamaged {
		p.Damage.Delete(name)
	}
	if result.Listed != nil {
		ledger := p.Tables.Edit(catalog.LedgerTable)
		ledger.History = append(ledger.History, result.Listed...)
	}
}
