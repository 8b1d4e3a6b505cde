package plan

import (
	"dossier/catalog"
	"dossier/coordinator/state"
)

// The ledger forgets, and a rejection must be remembered until it is made good.

func (p *planner) noteRefusal(d *catalog.Delivery, tables []int) {
	for _, table := range tables {
		key := state.SenderTableKey(d.Sender, table)
		if before := p.Rejections.Get(key); before != nil && !before.Over {
			p.Rejections.Edit(key).Last = max(before.Last, d.ID)
		} else {
			p.Rejections.Put(key, &catalog.Rejections{Sender: d.Sender, Source: d.Source, Table: table, First: d.ID, Last: d.ID})
		}
	}
}

// noteSuccess takes a sender's next good file for a correction. A source goes on regardless, so only a retry or a whole table is one.
func (p *planner) noteSuccess(d *catalog.Delivery) {
	p.endRefusal(d.Sender, 0)
	for _, table := range d.Tables() {
		if r := p.Rejections.Get(state.SenderTableKey(d.Sender, table)); r != nil && d.ID >= r.First && (d.Source == "" || r.Last == d.ID || p.isWhole(d, table)) {
			p.endRefusal(d.Sender, table)
		}
	}
}

func (p *planner) endRefusal(sender string, table int) {
	if r := p.Rejections.Get(state.SenderTableKey(sender, table)); r != nil && !r.Over {
		p.Rejections.Edit(state.SenderTableKey(sender, table)).Over = true
	}
}
