package delivery

import (
	"cmp"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/connector"
	"dossier/model"
)

// A sender's outbox has the receipts of this many deliveries.
const receiptsListed = 500

var errOutdated = plan.Refuse(plan.Outdated, "the ledger changed while the delivery was checked against it; try again")

// New is the delivery that a command would land.
func New(c *plan.Land) *catalog.Delivery {
	d := &catalog.Delivery{
		Status: catalog.Accepted, By: c.By, Node: c.Node, Sender: c.Sender, Source: c.Source,
		Calls: c.Calls, DryRun: c.DryRun, Parts: slices.Clone(c.Parts),
	}
	if c.IdempotencyKey != "" && !c.DryRun {
		d.IdempotencyKey, d.KeyDigest = c.IdempotencyKey, contentsDigest(d)
	}
	return d
}

// Land accepts a delivery, and returns its ID.
func Land(p *plan.Draft, c *plan.Land) (uint64, error) {
	if err := takeLookup(p, c.FingerprintLookup); err != nil {
		return 0, err
	}
	d := New(c)
	// If these very files have landed, this is the same command again.
	if landed := p.Fingerprints.Get(byUpload(d)); landed != nil {
		return landed.Delivery, nil
	}
	if err := takeFiles(p, c); err != nil {
		return 0, err
	}
	if d.Source != "" {
		d.Admitted = true // its source's position keeps repeats out
		if err := connector.NoteLanding(p, c, d.Tables()); err != nil {
			return 0, err
		}
	}
	d.ID, d.AcceptedAt, d.FirstAcceptedAt, d.Late = c.Retry, p.Now, c.FirstAcceptedAt, c.Retry != 0
	if d.ID == 0 {
		p.Cluster.Delivery++
		d.ID = p.Cluster.Delivery
	} else if before := p.Delivery(d.ID); before != nil && before.Status != catalog.Rejected {
		return 0, plan.Refuse(plan.Conflict, "delivery %d is %s, not rejected", d.ID, before.Status)
	} else if slices.ContainsFunc(slices.Concat(d.Tables(), cmp.Or(before, d).WasFor), func(id int) bool { return d.ID <= p.ExpiredThrough(id) }) {
		return 0, plan.Refuse(plan.Conflict, "the rows from the time of delivery %d have expired, so it cannot take its place among them; send it anew", d.ID)
	}
	if err := cmp.Or(reserveKey(p, d), takeCalls(p, d), makePending(p, d)); err != nil {
		return 0, err
	}
	record(p, fingerprint{name: byUpload(d)}, d.ID)
	if c.Problem != nil {
		reject(p, d, c.Problem)
	}
	return d.ID, nil
}

// reserveKey binds an Idempotency-Key to the first content that comes with it.
func reserveKey(p *plan.Draft, d *catalog.Delivery) error {
	key, hasKey := keyFingerprint(d)
	if !hasKey {
		return nil
	}
	if known := p.Fingerprints.Get(key.name); known == nil {
		record(p, key, 0)
	} else if known.Digest != key.digest {
		return plan.Refuse(plan.Invalid, "this Idempotency-Key was used before with other bytes or for another table; use a new key for new content")
	}
	return nil
}

// takeCalls records a webhook's calls. Its node has left out those that it knew of, so a known one has come
// through two nodes at once, or has been sent again after the rejection of the delivery that is now retried.
func takeCalls(p *plan.Draft, d *catalog.Delivery) error {
	for _, call := range callFingerprints(d) {
		known := cmp.Or(p.Fingerprints.Get(call.name), &catalog.FingerprintRecord{})
		if known.Digest == call.digest {
			return plan.Refuse(
				plan.Conflict,
				"one of its calls has come again as delivery %d, and would count twice; have the others sent again",
				known.Delivery,
			)
		}
		if known.Delivery < d.ID {
			record(p, call, d.ID)
		}
	}
	return nil
}

// makePending takes a new delivery, or one that is retried or reverted.
func makePending(p *plan.Draft, d *catalog.Delivery) error {
	// An archive task that has its settled record would remove that from the state when it ends.
	if p.Tasks.Any(func(task *catalog.Task) bool {
		return task.Archive != nil && slices.Contains(task.Archive.Deliveries, d.ID)
	}) {
		return errOutdated
	}
	if p.Ledger.Get(d.ID) != nil {
		p.Ledger.Delete(d.ID)
	}
	p.Pending.Put(d.ID, d)
	if d.Sender != "" && !d.DryRun {
		sender := cmp.Or(p.Senders.Edit(d.Sender), &catalog.Sender{})
		sender.Outbox = plan.SortedUnion(sender.Outbox, []uint64{d.ID})
		sender.Outbox = sender.Outbox[max(0, len(sender.Outbox)-receiptsListed):]
		p.Senders.Put(d.Sender, sender)
	}
	return nil
}

// checkUnsealed refuses a file that the sweeper may have removed already.
func checkUnsealed(p *plan.Draft, file catalog.File) error {
	if fence, _ := catalog.FenceOf(file.Name); fence < p.Cluster.Sealed {
		return plan.Refuse(plan.Outdated, "this node was out of touch for too long while it stored the files, so nothing was accepted; send them again")
	}
	return nil
}

func takeFiles(p *plan.Draft, c *plan.Land) error {
	if !c.Staged {
		return checkUnsealed(p, c.Parts[0].Raw)
	}
	for _, part := range catalog.Distinct(c.Parts) {
		key := c.Sender + "/" + part.Name
		if staged := p.Staged.Get(key); staged == nil || staged.Raw.Name != part.Raw.Name {
			return plan.Refuse(plan.Conflict, "%s changed while its batch was closed; send the marker again", part.Name)
		}
		p.Staged.Delete(key)
	}
	return nil
}

// Stage holds or withdraws a file of a batch.
func Stage(p *plan.Draft, c *plan.Stage) error {
	key := c.Sender + "/" + c.Part.Name
	if c.Withdraw {
		p.Staged.Delete(key)
		return nil
	}
	p.Staged.Put(key, &catalog.Staged{Part: c.Part, Sender: c.Sender, At: p.Now})
	return checkUnsealed(p, c.Part.Raw)
}

// Audit lands files of the audit log. They go straight into its history, with no delivery.
func Audit(p *plan.Draft, c *plan.Audit) error {
	log, first := p.EditTable(model.Audit.ID), c.Files[0]
	if log.Appended[c.Node] == first.Name {
		return nil
	}
	if log.Appended == nil {
		log.Appended = map[string]string{}
	}
	log.Appended[c.Node] = first.Name
	log.History = append(log.History, c.Files...)
	return checkUnsealed(p, first)
}
