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
	case found.DryRun || found.Reverting:
		return refuse(Conflict, "delivery %d is a dry run or is reverted, so there is nothing to decide", found.ID)
	case found.Status == catalog.Held:
	case found.Status == catalog.Accepted && !c.Release: // the way out for one whose job fails again and again
	default:
		return refuse(Conflict, "delivery %d is %s, not held", found.ID, found.Status)
	}
	d := p.Pending.Edit(c.Delivery)
	if c.Release {
		d.Status, d.Waived, d.HeldBy, d.Problem = catalog.Accepted, append(d.Waived, d.HeldBy), "", nil
		d.Late = true
		return nil
	}
	problem := &catalog.Problem{Reason: "discarded by " + c.By}
	if job := p.Jobs.Get(d.Job); job != nil {
		p.dropJob(job, fmt.Sprintf("delivery %d was %s", d.ID, problem.Reason))
	}
	p.discard(d, problem)
	p.pullAfresh(d)
	return nil
}

// unread forgets a delivery's rows. If it is taken up again, the model of that day reads it.
func unread(d *catalog.Delivery) {
	d.Job, d.Model = 0, 0
	for i := range d.Parts {
		d.Parts[i].History, d.Parts[i].Dead, d.Parts[i].Quarantine = nil, nil, catalog.File{}
		d.Parts[i].Contents = catalog.Contents{}
	}
}

func (p *planner) hold(d *catalog.Delivery, guard catalog.Guard, reason string) {
	unread(d)
	if d.Status, d.HeldBy = catalog.Held, guard; d.DryRun {
		d.Problem = &catalog.Problem{Reason: reason}
		p.settle(d, catalog.Held)
		return
	}
	d.Problem = &catalog.Problem{Reason: fmt.Sprintf("%s; then run `dossier deliveries release %d` or `dossier deliveries discard %[2]d`", reason, d.ID)}
}

func (p *planner) reject(d *catalog.Delivery, problem *catalog.Problem) {
	if tables := d.Tables(); !d.DryRun {
		if problem.Table != 0 && d.Source == "" {
			tables = []int{problem.Table}
		}
		p.noteRefusal(d, tables)
	}
	p.discard(d, problem)
}

func (p *planner) discard(d *catalog.Delivery, problem *catalog.Problem) {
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
	if d.Status, d.SettledAt = status, p.now; status == catalog.Rejected || status == catalog.Duplicate {
		d.Parts, d.Received = d.Originals(), nil // what was unwrapped is of no more use
	}
	p.Pending.Delete(d.ID)
	p.Ledger.Put(d.ID, d)
}

// advanceDeliveries takes each accepted delivery as far as it can go, in order of acceptance.
func (p *planner) advanceDeliveries() {
	earlier := p.newRepeats()
	for d := range p.Pending.All() {
		if d.Status == catalog.Accepted && d.IsWrapped() && d.Job == 0 {
			d = p.openUnwrap(p.Pending.Edit(d.ID))
		} else if d.Status == catalog.Accepted && !d.IsWrapped() && !d.Admitted {
			d = p.admit(d, earlier)
		}
		if d.Status == catalog.Accepted && d.Admitted && d.Job == 0 && !p.waitsForModel(d) && d.Model == 0 {
			d = p.openConvert(p.Pending.Edit(d.ID))
		}
		earlier.add(d)
	}
	earlier, cuts := p.newRepeats(), p.newCutter()
	for d := range p.Pending.All() {
		if d.Status == catalog.Accepted && d.Admitted && d.Job == 0 && !p.waitsForModel(d) && d.Model != 0 {
			d = cuts.offer(d, earlier)
		}
		earlier.add(d)
		cuts.passOver(d)
	}
	cuts.close()
}

func (p *planner) openUnwrap(d *catalog.Delivery) *catalog.Delivery {
	job := p.openJob(catalog.UnwrapJob, fmt.Sprintf("delivery %d", d.ID))
	job.Deliveries, job.Ledger, job.Archived, d.Job = []uint64{d.ID}, p.Archive(), p.Cluster.Archived, job.ID
	var bytes int64
	for _, part := range d.Parts {
		bytes += part.Raw.Bytes
	}
	p.addTask(job, catalog.Task{Lane: p.laneFor(bytes / rawBytesPerRow), Near: d.Node, Unwrap: &catalog.UnwrapTask{}})
	return d
}

func (p *planner) concludeUnwrap(job *catalog.Job, task *catalog.Task) {
	d := p.Pending.Edit(job.Deliveries[0])
	d.Job, d.Node, d.Received, d.Parts = 0, task.Worker, d.Parts, task.Result.Parts
	p.bringBack(task.Result.Fingerprints)
	p.endJob(job, "")
}

func (p *planner) stillTakes(d *catalog.Delivery, part catalog.Part) (err error) {
	if t := p.Model().TableByID(part.Table); t == nil {
		err = fmt.Errorf("table %s is no longer in the model", part.TableName)
	} else if d.Source == "" {
		_, err = p.Model().Route(d.Sender, t.Name, part.Name)
	} else if p.Model().Connector(model.ConnectorOf(part.Table)) == nil {
		err = fmt.Errorf("table %s no longer comes from a source", part.TableName)
	}
	return err
}

func (p *planner) openConvert(d *catalog.Delivery) *catalog.Delivery {
	indexes := make([]int, len(d.Parts))
	d.Format = p.Cluster.Format
	for i := range d.Parts {
		part := &d.Parts[i]
		if err := p.stillTakes(d, *part); err != nil {
			p.reject(d, &catalog.Problem{File: part.Name, Reason: "the model has changed since it came: " + err.Error()})
			return d
		}
		indexes[i], part.TableName, part.Corrects = i, p.Model().TableByID(part.Table).Name, p.namedCorrection(d, *part)
	}
	// The largest start first, so that the job does not end on one of them alone.
	slices.SortStableFunc(indexes, func(a, b int) int { return cmp.Compare(d.Parts[b].Raw.Bytes, d.Parts[a].Raw.Bytes) })
	job := p.openJob(catalog.ConvertJob, fmt.Sprintf("delivery %d", d.ID))
	job.Deliveries, d.Job = []uint64{d.ID}, job.ID
	if d.Late {
		job.Ledger.Indexes = map[string]catalog.Runs{catalog.DeliveriesIndex: p.Archive().Indexes[catalog.DeliveriesIndex]}
	}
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
		part := &d.Parts[task.Convert.Inputs[0].Part]
		result := task.Result
		part.History, part.Undeclared, part.Quarantine, part.Scopes = result.History, result.Undeclared, result.Quarantine, result.Scopes
		part.Rows, _ = catalog.Totals(part.History)
		part.Dead, part.Contents = result.Dead, result.Contents
	}
	p.endJob(job, "")
}

// markServed settles the committed deliveries whose own changes are written. A
// row that changed nothing may owe its place in a document to an earlier cut, and waits for those too.
func (p *planner) markServed() {
	var unwritten []catalog.Change
	for document := range p.Documents.All() {
		unwritten = append(unwritten, document.Changes...)
	}
	for job := range p.Jobs.All() {
		if job.Build != nil {
			unwritten = append(unwritten, job.Build.Changes...)
		}
	}
	unshown := p.unshown(unwritten)
	for d := range p.Pending.All() {
		waits := func(part catalog.Part) bool {
			counts := d.Counts[part.TableName]
			return (unshown[part.Table] != 0 && unshown[part.Table] <= d.Commit) || slices.ContainsFunc(unwritten, func(c catalog.Change) bool {
				return c.Table == part.Table && (c.Commit == d.Commit || (c.Commit < d.Commit && (d.Trails || counts.Unchanged+counts.Superseded > 0)))
			})
		}
		if d.Status != catalog.Committed || slices.ContainsFunc(d.Parts, waits) {
			continue
		}
		status := catalog.Served
		if d = p.Pending.Edit(d.ID); d.Reverting {
			status, d.Reverting = catalog.Reverted, false
		}
		p.settle(d, status)
	}
}
