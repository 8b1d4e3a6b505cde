package erasure

import (
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
)

func listsOriginal(result *catalog.EraseResult) func(sha256 string) bool {
	return func(sha256 string) bool {
		_, found := slices.BinarySearch(result.Originals, sha256)
		return found
	}
}

// editDeliveries does for the deliveries in the state what a task has done for those in the archive. Edit gets those that isAffected chooses.
func editDeliveries(p *plan.Draft, result *catalog.EraseResult, isAffected func(*catalog.Delivery) bool, edit func(*catalog.Delivery)) {
	for _, records := range []*state.Records[uint64, catalog.Delivery]{&p.Pending, &p.Ledger} {
		for shared := range records.All() {
			if isAffected(shared) || slices.ContainsFunc(shared.Parts, func(p catalog.Part) bool { return result.Quarantines[p.Quarantine.Name].Name != "" }) {
				d := records.Edit(shared.ID)
				d.SwapQuarantines(result.Quarantines)
				edit(d)
			}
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

func expireOriginals(p *plan.Draft, horizons *catalog.Horizons, result *catalog.EraseResult) {
	for key, q := range p.Quarantines.Keyed() {
		if q.Open() > 0 && result.Quarantines[q.RowsFile].Name != "" {
			p.Quarantines.Edit(key).DismissedBy = "retain"
		}
	}
	hasPassed := func(d *catalog.Delivery) bool { return horizons.Passed(d) != nil }
	editDeliveries(p, result, hasPassed, func(d *catalog.Delivery) { d.Expire(horizons, listsOriginal(result)) })
}

// dropOriginals only marks the files of a delivery that has not settled, since it still needs them. They go when it does.
func dropOriginals(p *plan.Draft, e *catalog.Erasure, result *catalog.EraseResult) {
	holds := listsOriginal(result)
	holdsThem := func(d *catalog.Delivery) bool {
		return slices.ContainsFunc(slices.Concat(d.Received, d.Parts), func(part catalog.Part) bool { return holds(part.SHA256) })
	}
	editDeliveries(p, result, holdsThem, func(d *catalog.Delivery) {
		again, _ := d.MarkErased(holds, result.Redacted)
		e.Count(catalog.InOriginals, again)
		if p.Pending.Get(d.ID) == nil {
			e.Count(catalog.InOriginals, d.DropErased())
		}
	})
	for key, staged := range p.Staged.Keyed() {
		if holds(staged.SHA256) {
			p.Staged.Edit(key).HoldsErased = true
		}
	}
}
