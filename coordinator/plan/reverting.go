package plan

import (
	"cmp"
	"slices"

	"dossier/catalog"
)

// Revert undoes a served delivery: its tables are folded again from history, without it.
type Revert struct {
	// Delivery is its record, which may be only in the archive.
	Delivery *catalog.Delivery
	FingerprintLookup
}

func (p *planner) revert(c *Revert) error {
	if err := p.recall(c.FingerprintLookup); err != nil {
		return err
	}
	d := *cmp.Or(p.Delivery(c.Delivery.ID), c.Delivery)
	switch {
	case d.Reverting || d.Status == catalog.Reverted:
		return nil
	case d.Status != catalog.Served:
		return refuse(Conflict, "delivery %d is %s, and only a served one can be reverted", d.ID, d.Status)
	}
	d.Status, d.Reverting, d.Parts = catalog.Accepted, true, slices.Clone(d.Parts)
	return p.open(&d)
}

// forget lets the same files be sent again.
func (p *planner) forget(d *catalog.Delivery) {
	p.revertQuarantines(d)
	// A table that has left the model is read again without the delivery, if it comes back.
	for _, id := range d.Tables() {
		if p.Model().TableByID(id) == nil {
			stored := p.editTable(id)
			stored.Reverted = sortedUnion(stored.Reverted, []uint64{d.ID})
			stored.Replaces = slices.DeleteFunc(stored.Replaces, func(r catalog.Replacement) bool { return r.Delivery == d.ID })
		}
	}
	key, _ := keyMark(d)
	for _, m := range marksOf(p.Model(), d) {
		if seen := p.Fingerprints.Get(m.name); seen == nil || seen.Delivery != d.ID {
			continue
		}
		if m.name != key.name {
			m.digest = ""
		}
		p.sight(m.name, 0, m.digest)
	}
}
