package plan

import (
	"cmp"
	"fmt"
	"slices"

	"dossier/catalog"
	"dossier/model"
)

// A guess at the size of a row as sent, to tell large files from small before they are read.
const rawBytesPerRow = 50

// Land enters durable files in the ledger as one delivery. Sent again, it gives the same delivery.
type Land struct {
	Parts          []catalog.Part
	By, Node       string
	IdempotencyKey string
	// Seen has those of Marks that are in the archive, as it was at Cluster.Archived.
	Seen     map[string]catalog.Sighting
	Archived uint64
}

func (c *Land) delivery() *catalog.Delivery {
	return &catalog.Delivery{Status: catalog.Accepted, By: c.By, Node: c.Node, IdempotencyKey: c.IdempotencyKey, Parts: slices.Clone(c.Parts)}
}

// upload is the mark of these very files in the lake.
func (c *Land) upload() string { return digestOf("upload", c.Parts[0].Raw.Name) }

// Marks names the sightings that the delivery will be judged by.
func (c *Land) Marks(m *model.Model) []string {
	names := []string{c.upload()}
	for _, mark := range marksOf(m, c.delivery()) {
		names = append(names, mark.name)
	}
	return names
}

func (p *planner) land(c *Land) (uint64, error) {
	if c.Archived != p.Cluster.Archived {
		return 0, refuse(Outdated, "the ledger changed while the delivery was checked against it; send it again")
	}
	for name, seen := range c.Seen {
		if p.Sightings.Get(name) == nil {
			p.sight(name, seen.Delivery, seen.Digest)
		}
	}
	if seen := p.Sightings.Get(c.upload()); seen != nil {
		return seen.Delivery, nil
	}
	if fence, _ := catalog.FenceOf(c.Parts[0].Raw.Name); fence < p.Cluster.Sealed {
		return 0, refuse(Outdated, "this node was out of touch for too long while it stored the files, so nothing was accepted; send them again")
	}
	d := c.delivery()
	p.Cluster.Delivery++
	d.ID, d.AcceptedAt = p.Cluster.Delivery, p.now
	if key, ok := keyMark(d); ok {
		if seen := p.Sightings.Get(key.name); seen == nil {
			p.sight(key.name, 0, key.digest)
		} else if seen.Digest != key.digest {
			return 0, refuse(Invalid, "this Idempotency-Key was used before with other bytes or for another table; use a new key for new content")
		}
	}
	p.sight(c.upload(), d.ID, "")
	p.Pending.Put(d.ID, d)
	return d.ID, nil
}

// Decide is a person's word on a held delivery.
type Decide struct {
	Delivery uint64
	Release  bool // or else discard
	By       string
}

func (p *planner) decide(c *Decide) error {
	found := p.Delivery(c.Delivery)
	switch {
	case found == nil && (c.Delivery == 0 || c.Delivery > p.Cluster.Delivery):
		return refuse(NotFound, "there is no delivery %d; see `dossier deliveries`", c.Delivery)
	case found == nil:
		return refuse(Conflict, "delivery %d is not held", c.Delivery)
	case found.Status == catalog.Held:
	case found.Status == catalog.Accepted && !c.Release: // the way out for one whose job fails again and again
	default:
		return refuse(Conflict, "delivery %d is %s, not held", found.ID, found.Status)
	}
	d := p.Pending.Edit(c.Delivery)
	if c.Release {
		d.Status, d.Waived, d.HeldBy, d.Problem = catalog.Accepted, append(d.Waived, d.HeldBy), "", nil
		return nil
	}
	problem := &catalog.Problem{Reason: "discarded by " + c.By}
	if job := p.Jobs.Get(d.Job); job != nil {
		p.endJob(job, fmt.Sprintf("delivery %d was %s", d.ID, problem.Reason))
		for _, id := range job.Deliveries {
			p.Pending.Edit(id).Job = 0
		}
	}
	p.reject(d, problem)
	return nil
}

// unread forgets a delivery's rows. If it is taken up again, the model of that day reads it.
func unread(d *catalog.Delivery) {
	d.Job, d.Model = 0, 0
	for i := range d.Parts {
		d.Parts[i].History = nil
	}
}

func (p *planner) hold(d *catalog.Delivery, guard catalog.Guard, reason string) {
	unread(d)
	d.Status, d.HeldBy = catalog.Held, guard
	d.Problem = &catalog.Problem{Reason: fmt.Sprintf("%s; then run `dossier deliveries release %d` or `dossier deliveries discard %[2]d`", reason, d.ID)}
}

func (p *planner) reject(d *catalog.Delivery, problem *catalog.Problem) {
	unread(d)
	d.Problem, d.HeldBy = problem, ""
	for _, part := range d.Parts {
		if part.Table == problem.Table && problem.BadRows > 0 {
			d.Counts = map[string]catalog.Counts{part.TableName: {Bad: problem.BadRows}}
		}
	}
	p.settle(d, catalog.Rejected)
}

func (p *planner) settle(d *catalog.Delivery, status catalog.Status) {
	d.Status, d.SettledAt = status, p.now
	p.Pending.Delete(d.ID)
	p.Ledger.Put(d.ID, d)
}

// advanceDeliveries takes each accepted delivery as far as it can go, in order of acceptance.
func (p *planner) advanceDeliveries() {
	earlier, cuts := p.newRepeats(), p.newCutter()
	for d := range p.Pending.All() {
		if d.Status == catalog.Accepted && !d.Admitted {
			d = p.admit(d, earlier)
		}
		if d.Status == catalog.Accepted && d.Admitted && d.Job == 0 && !p.waitsForModel(d) {
			if d.Model == 0 {
				d = p.openConvert(p.Pending.Edit(d.ID))
			} else {
				d = cuts.offer(d, earlier)
			}
		}
		earlier.add(d)
		cuts.passOver(d)
	}
	cuts.close()
}

func (p *planner) openConvert(d *catalog.Delivery) *catalog.Delivery {
	indexes := make([]int, len(d.Parts))
	for i, part := range d.Parts {
		if indexes[i] = i; p.Model().TableByID(part.Table) == nil {
			p.reject(d, &catalog.Problem{File: part.Name, Reason: "table " + part.TableName + " is no longer in the model; declare it, and send the file again"})
			return d
		}
	}
	// The largest start first, so that the job does not end on one of them alone.
	slices.SortStableFunc(indexes, func(a, b int) int { return cmp.Compare(d.Parts[b].Raw.Bytes, d.Parts[a].Raw.Bytes) })
	job := p.openJob(catalog.ConvertJob, fmt.Sprintf("delivery %d", d.ID))
	job.Deliveries, d.Job = []uint64{d.ID}, job.ID
	for _, i := range indexes {
		p.addTask(job, catalog.Task{
			Lane:    p.laneFor(d.Parts[i].Raw.Bytes / rawBytesPerRow),
			Near:    d.Node,
			Convert: &catalog.ConvertTask{Table: d.Parts[i].Table, Inputs: []catalog.Input{d.Input(i)}},
		})
	}
	return d
}

func (p *planner) concludeConvert(job *catalog.Job, tasks []*catalog.Task) {
	d := p.Pending.Edit(job.Deliveries[0])
	d.Job, d.Model = 0, job.Model
	for _, task := range tasks {
		part := &d.Parts[task.Convert.Inputs[0].Index]
		part.History, part.Undeclared = task.Result.History, task.Result.Undeclared
		part.Rows, _ = catalog.Totals(part.History)
	}
	p.endJob(job, "")
}

// markServed settles the committed deliveries whose own changes are written. A
// row that changed nothing may owe its place in a document to an earlier cut, and waits for those too.
func (p *planner) markServed() {
	unwritten := map[int][]uint64{} // cuts by table
	note := func(changes []catalog.Change) {
		for _, change := range changes {
			unwritten[change.Table] = append(unwritten[change.Table], change.Cut)
		}
	}
	for document := range p.Documents.All() {
		note(document.Changes)
	}
	for job := range p.Jobs.All() {
		if job.Build != nil {
			note(job.Build.Changes)
		}
	}
	for d := range p.Pending.All() {
		waits := func(part catalog.Part) bool {
			counts := d.Counts[part.TableName]
			return slices.ContainsFunc(unwritten[part.Table], func(cut uint64) bool {
				return cut == d.Cut || (cut < d.Cut && counts.Unchanged+counts.Superseded > 0)
			})
		}
		if d.Status == catalog.Committed && !slices.ContainsFunc(d.Parts, waits) {
			p.settle(p.Pending.Edit(d.ID), catalog.Served)
		}
	}
}
