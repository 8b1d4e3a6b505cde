package delivery

import (
	"cmp"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
	"dossier/model"
)

// UpgradeToVersion2 records, as far as the state can tell, what version 2 would have noted of the deliveries so far.
func UpgradeToVersion2(p *plan.Draft) {
	senders := append([]*model.Sender{{}}, p.Model().Senders...)
	for _, t := range p.Model().Tables {
		for _, sender := range senders {
			if _, sends := p.Model().Mapping(sender.Name, t); sends && t.From == nil && p.Table(t.ID).Latest != 0 {
				guessFields(p, sender.Name, t, nil)
			}
		}
	}
	recent := p.RecentDeliveries()
	slices.SortFunc(recent, func(a, b *catalog.Delivery) int { return cmp.Compare(a.ID, b.ID) })
	for _, d := range recent {
		// The first release quoted bad values that could be another column's PII.
		if d.Problem != nil && d.Problem.Value != "" && !p.Visibility().ShowsFaults(d.Problem.Table) && p.Ledger.Get(d.ID) != nil {
			p.Ledger.Edit(d.ID).Problem.Value = ""
		}
		if d.Source == "" && (d.Status == catalog.Served || d.Status == catalog.Committed) && !d.Reverting {
			upgradeCommitted(p, d)
		}
	}
}

func upgradeCommitted(p *plan.Draft, d *catalog.Delivery) {
	for i, part := range d.Parts {
		t := p.Model().TableByID(part.Table)
		if t == nil {
			continue
		}
		guessFields(p, d.Sender, t, part.Undeclared)
		openQuarantine(p, d, i)
		if id := namedCorrection(p, d, part); id != 0 {
			part.Contents.Corrects = []catalog.Correction{{Delivery: id, Vague: true}}
			noteCorrections(p, d, part)
		}
	}
}

// guessFields takes every column of the table to have come.
func guessFields(p *plan.Draft, sender string, t *model.Table, undeclared []string) {
	guess := catalog.Fields{Undeclared: withNames(fieldsBefore(p, sender, t.ID).Undeclared, undeclared)}
	for _, c := range t.Stored {
		guess.Came = append(guess.Came, c.ID)
	}
	p.Fields.Put(state.SenderTableKey(sender, t.ID), &guess)
}
