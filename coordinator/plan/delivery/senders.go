package delivery

import (
	"cmp"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
	"dossier/model"
)

// FollowModel notes when each sender came into the model, from which its first delivery is awaited.
func FollowModel(p *plan.Draft, before *model.Model) {
	for _, declared := range p.Model().Senders {
		if before.Sender(declared.Name) == nil {
			sender := cmp.Or(p.Senders.Edit(declared.Name), &catalog.Sender{})
			sender.DeclaredAt = p.Now
			p.Senders.Put(declared.Name, sender)
		}
	}
}

// DropReceipt takes a delivery out of its sender's outbox.
func DropReceipt(p *plan.Draft, c *plan.DropReceipt) {
	if sender := p.Senders.Edit(c.Sender); sender != nil {
		sender.Outbox = slices.DeleteFunc(sender.Outbox, func(id uint64) bool { return id == c.Delivery })
	}
}

// noteOnTime counts a delivery toward its sender's `expect_every`.
func noteOnTime(p *plan.Draft, d *catalog.Delivery) {
	if sender := p.Senders.Get(d.Sender); sender != nil && !d.DryRun && d.AcceptedAt.After(sender.LastAt) {
		p.Senders.Edit(d.Sender).LastAt = d.AcceptedAt
	}
}

// noteRejection keeps a rejection in the status until it is made good, which may be long after its record has been archived.
func noteRejection(p *plan.Draft, d *catalog.Delivery, tables []int) {
	for _, table := range tables {
		key := state.SenderTableKey(d.Sender, table)
		if before := p.Rejections.Get(key); before != nil && !before.Over {
			p.Rejections.Edit(key).Last = max(before.Last, d.ID)
		} else {
			p.Rejections.Put(key, &catalog.Rejections{Sender: d.Sender, Source: d.Source, Table: table, First: d.ID, Last: d.ID})
		}
	}
}

// endRejections takes a sender's next good file for the mended one. A source goes on
// past a rejected delivery without its rows, so only a retry or a whole table makes that good.
func endRejections(p *plan.Draft, d *catalog.Delivery) {
	p.EndRejections(d.Sender, 0)
	for _, table := range d.Tables() {
		r := p.Rejections.Get(state.SenderTableKey(d.Sender, table))
		if r != nil && d.ID >= r.First && (d.Source == "" || r.Last == d.ID || IsWhole(p, d, table)) {
			p.EndRejections(d.Sender, table)
		}
	}
}

// IsWhole reports whether the delivery stands for all of a table, so that the rows which it lacks are removed.
func IsWhole(p *plan.Draft, d *catalog.Delivery, table int) bool {
	return p.Model().TableByID(table).Mode == model.Replace || d.IsWhole(table)
}
