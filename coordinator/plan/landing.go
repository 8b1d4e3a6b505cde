package plan

import (
	"cmp"
	"slices"

	"dossier/catalog"
	"dossier/model"
)

// A sender's outbox has the receipts of this many deliveries.
const receiptsKept = 500

// FingerprintLookup is what a command's sender found in the archive, as it was at Cluster.Archived.
type FingerprintLookup struct {
	Found    map[string]catalog.FingerprintRecord `json:"Seen"`
	Archived uint64
}

var errOutdated = &Refusal{Outdated, "the ledger changed while the delivery was checked against it; try again"}

func (p *planner) recall(r FingerprintLookup) error {
	if r.Archived != p.Cluster.Archived {
		return errOutdated
	}
	p.bringBack(r.Found)
	return nil
}

func (p *planner) bringBack(archived map[string]catalog.FingerprintRecord) {
	for name, seen := range archived {
		if p.Fingerprints.Get(name) == nil {
			p.sight(name, seen.Delivery, seen.Digest)
		}
	}
}

// Land enters durable files in the ledger as one delivery. Sent again, it gives the same delivery.
type Land struct {
	Parts            []catalog.Part
	By, Node, Sender string
	IdempotencyKey   string
	DryRun           bool
	// Problem, if set, has it rejected at once. Its files are kept, and its sender gets a receipt.
	Problem *catalog.Problem
	// Staged says that the parts are the sender's staged files.
	Staged bool
	// Retry is a rejected delivery whose place in the order it takes.
	Retry uint64
	// Source is the one that it comes from, if any. Advance moves its positions past it.
	Source  string
	Advance *Advance
	// Calls are as in catalog.Delivery.
	Calls map[string]string `json:",omitempty" since:"2,optional"`
	FingerprintLookup
}

// Delivery is what would land.
func (c *Land) Delivery() *catalog.Delivery {
	d := &catalog.Delivery{Status: catalog.Accepted, By: c.By, Node: c.Node, Sender: c.Sender, Source: c.Source, Calls: c.Calls, DryRun: c.DryRun, Parts: slices.Clone(c.Parts)}
	if c.IdempotencyKey != "" && !c.DryRun {
		d.IdempotencyKey, d.KeyDigest = c.IdempotencyKey, contentsOf(d)
	}
	return d
}

// uploadOf is the mark of these very files in the lake.
func uploadOf(d *catalog.Delivery) string { return digestOf("upload", d.Originals()[0].Raw.Name) }

// FingerprintNames names the sightings that a delivery is judged by.
func FingerprintNames(m *model.Model, d *catalog.Delivery) []string {
	names := []string{uploadOf(d)}
	for _, mark := range marksOf(m, d) {
		names = append(names, mark.name)
	}
	return names
}

func (p *planner) land(c *Land) (uint64, error) {
	if err := p.recall(c.FingerprintLookup); err != nil {
		return 0, err
	}
	d := c.Delivery()
	if seen := p.Fingerprints.Get(uploadOf(d)); seen != nil {
		return seen.Delivery, nil
	}
	if err := p.takeFiles(c); err != nil {
		return 0, err
	}
	if d.Source != "" {
		if err := p.takeFromSource(c, d); err != nil {
			return 0, err
		}
	}
	d.ID, d.AcceptedAt, d.Late = c.Retry, p.now, c.Retry != 0
	if d.ID == 0 {
		p.Cluster.Delivery++
		d.ID = p.Cluster.Delivery
	} else if before := p.Delivery(d.ID); before != nil && before.Status != catalog.Rejected {
		return 0, refuse(Conflict, "delivery %d is %s, not rejected", d.ID, before.Status)
	}
	if key, ok := keyMark(d); ok {
		if seen := p.Fingerprints.Get(key.name); seen == nil {
			p.sight(key.name, 0, key.digest)
		} else if seen.Digest != key.digest {
			return 0, refuse(Invalid, "this Idempotency-Key was used before with other bytes or for another table; use a new key for new content")
		}
	}
	for name, digest := range d.Calls {
		if seen := p.Fingerprints.Get(name); seen != nil && seen.Delivery != d.ID && seen.Digest == digest {
			return 0, refuse(Outdated, "another node has just taken one of these calls")
		}
		if c.Retry == 0 {
			p.sight(name, d.ID, digest)
		}
	}
	if err := p.open(d); err != nil {
		return 0, err
	}
	if p.sight(uploadOf(d), d.ID, ""); c.Problem != nil {
		p.reject(d, c.Problem)
	}
	return d.ID, nil
}

// open makes a delivery pending, for the first time or again.
func (p *planner) open(d *catalog.Delivery) error {
	for task := range p.Tasks.All() {
		if task.Archive != nil && slices.Contains(task.Archive.Deliveries, d.ID) {
			return errOutdated
		}
	}
	if p.Ledger.Get(d.ID) != nil {
		p.Ledger.Delete(d.ID)
	}
	if p.Pending.Put(d.ID, d); d.Sender != "" && !d.DryRun {
		sender := cmp.Or(p.Senders.Edit(d.Sender), &catalog.Sender{})
		sender.Outbox = sortedUnion(sender.Outbox, []uint64{d.ID})
		sender.Outbox = sender.Outbox[max(0, len(sender.Outbox)-receiptsKept):]
		p.Senders.Put(d.Sender, sender)
	}
	return nil
}

// noteDelivered counts a sender as on time. A file that is rejected or held does not.
func (p *planner) noteDelivered(d *catalog.Delivery) {
	if sender := p.Senders.Get(d.Sender); sender != nil && !d.DryRun && d.AcceptedAt.After(sender.LastAt) {
		p.Senders.Edit(d.Sender).LastAt = d.AcceptedAt
	}
}

func (p *planner) checkUnsealed(file catalog.File) error {
	if fence, _ := catalog.FenceOf(file.Name); fence < p.Cluster.Sealed {
		return refuse(Outdated, "this node was out of touch for too long while it stored the files, so nothing was accepted; send them again")
	}
	return nil
}

func (p *planner) takeFiles(c *Land) error {
	if !c.Staged {
		return p.checkUnsealed(c.Parts[0].Raw)
	}
	for _, part := range c.Parts {
		key := c.Sender + "/" + part.Name
		if staged := p.Staged.Get(key); staged == nil || staged.Raw.Name != part.Raw.Name {
			return refuse(Conflict, "%s changed while its batch was closed; send the marker again", part.Name)
		}
		p.Staged.Delete(key)
	}
	return nil
}

// Stage keeps a sender's durable file until its batch is closed, in the place of any with its name.
type Stage struct {
	Sender string
	Part   catalog.Part
	// Withdraw removes the one with its name instead.
	Withdraw bool
}

func (p *planner) stage(c *Stage) error {
	key := c.Sender + "/" + c.Part.Name
	if c.Withdraw {
		p.Staged.Delete(key)
		return nil
	}
	p.Staged.Put(key, &catalog.Staged{Part: c.Part, Sender: c.Sender, At: p.now})
	return p.checkUnsealed(c.Part.Raw)
}

// DropReceipt takes a delivery out of its sender's outbox.
type DropReceipt struct {
	Sender   string
	Delivery uint64
}

func (p *planner) dropReceipt(c *DropReceipt) {
	if sender := p.Senders.Edit(c.Sender); sender != nil {
		sender.Outbox = slices.DeleteFunc(sender.Outbox, func(id uint64) bool { return id == c.Delivery })
	}
}
