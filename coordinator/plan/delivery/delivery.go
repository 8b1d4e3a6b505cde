// Package delivery takes a delivery from its landing until its rows are ready to commit, and owns its record to the end.
//
//	Land ──▶ accepted ──▶ unwrap job ──▶ admitted ──▶ convert job ──▶ guards ──▶ (package commit) ──▶ served
//	                      (archives)        │             │             │
//	                                    duplicate      rejected       held
//
// Invariants:
//
//  1. A delivery is in Pending while it is accepted, committed or held, and in Ledger after that. It is never in both.
//  2. At most one job works on it, and Delivery.Job names that job.
//  3. Its ID is its rank among deliveries. A retry or a release keeps the ID, and so cannot undo a later delivery.
//  4. A delivery that is held or rejected has no converted rows. If it is taken up again, the model of that day reads it.
package delivery

import (
	"cmp"
	"fmt"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/scheduler"
	"dossier/model"
)

// A guess at the size of a row as sent, to tell large files from small before they are read.
const rawBytesPerRow = 50

// Work takes each accepted delivery as far as it can go, in order of acceptance.
var Work = scheduler.Work{
	Advance: advance,
	Jobs: scheduler.Kinds{
		catalog.UnwrapJob:  {Conclude: concludeUnwrap, Abandon: RejectIn, GiveUp: HoldAfterCrashes},
		catalog.ConvertJob: {Conclude: concludeConvert, Abandon: RejectIn, GiveUp: HoldAfterCrashes},
	},
}

func advance(p *plan.Draft) {
	earlier := NewEarlier(p)
	for d := range p.Pending.All() {
		if d.Status == catalog.Accepted && d.IsWrapped() && d.Job == 0 {
			openUnwrap(p, p.Pending.Edit(d.ID))
		} else if d.Status == catalog.Accepted && !d.IsWrapped() && !d.Admitted {
			admit(p, d, earlier)
		}
		d = p.Delivery(d.ID)
		if isIdle(p, d) && d.Model == 0 {
			openConvert(p, p.Pending.Edit(d.ID))
		}
		earlier.Add(p.Delivery(d.ID))
	}
}

// isIdle reports whether an admitted delivery is free for its next job.
func isIdle(p *plan.Draft, d *catalog.Delivery) bool {
	return d.Status == catalog.Accepted && d.Admitted && d.Job == 0 && !waitsForModel(p, d)
}

// IsConverted reports whether a delivery's rows are in history files, and wait to be committed.
func IsConverted(p *plan.Draft, d *catalog.Delivery) bool { return isIdle(p, d) && d.Model != 0 }

// waitsForModel holds back a delivery to a table that a proposed model alters, unless it came first and the migration has not begun.
func waitsForModel(p *plan.Draft, d *catalog.Delivery) bool {
	if p.Cluster.Proposed == 0 || !slices.ContainsFunc(d.Tables(), p.IsBeingAltered) {
		return false
	}
	return d.ID > p.Proposal().After || p.JobOfKind(catalog.MigrateJob) != nil
}

// OpenJobFor starts a job that works on one delivery, from Pending.Edit.
func OpenJobFor(p *plan.Draft, kind catalog.JobKind, d *catalog.Delivery) *catalog.Job {
	job := scheduler.OpenJob(p, kind, fmt.Sprintf("delivery %d", d.ID))
	job.Deliveries, d.Job = []uint64{d.ID}, job.ID
	return job
}

func laneForFiles(p *plan.Draft, size int64) catalog.Lane {
	return scheduler.LaneFor(p, size/rawBytesPerRow)
}

func openUnwrap(p *plan.Draft, d *catalog.Delivery) {
	job := OpenJobFor(p, catalog.UnwrapJob, d)
	// The files inside have fingerprints of their own, which the task looks up.
	job.Ledger, job.Archived = p.Archive(), p.Cluster.Archived
	var size int64
	for _, part := range d.Parts {
		size += part.Raw.Bytes
	}
	scheduler.AddTask(p, job, catalog.Task{Lane: laneForFiles(p, size), Near: d.Node, Unwrap: &catalog.UnwrapTask{}})
}

func concludeUnwrap(p *plan.Draft, job *catalog.Job, tasks []*catalog.Task) {
	d, task := p.Pending.Edit(job.Deliveries[0]), tasks[0]
	d.Job, d.Node = 0, task.Worker
	d.Received, d.Parts = d.Parts, task.Result.Parts
	restoreFingerprints(p, task.Result.Fingerprints)
	scheduler.EndJob(p, job, "")
}

// checkStillFits says why today's model has no table for a part, if so.
func checkStillFits(m *model.Model, d *catalog.Delivery, part catalog.Part) error {
	switch t := m.TableByID(part.Table); {
	case t == nil:
		return fmt.Errorf("table %s is no longer in the model", part.TableName)
	case d.Source == "":
		_, err := m.Route(d.Sender, t.Name, part.Name)
		return err
	case m.Connector(model.ConnectorOf(part.Table)) == nil:
		return fmt.Errorf("table %s no longer comes from a source", part.TableName)
	}
	return nil
}

func openConvert(p *plan.Draft, d *catalog.Delivery) {
	var tasks []*catalog.ConvertTask
	d.Format = p.Cluster.Format
	for i := range d.Parts {
		part := &d.Parts[i]
		if err := checkStillFits(p.Model(), d, *part); err != nil {
			reject(p, d, &catalog.Problem{File: part.Name, Reason: "the model has changed since it came: " + err.Error()})
			return
		}

		part.Corrects = namedCorrection(p, d, *part)
		part.TableName = p.Model().TableByID(part.Table).Name
		if i > 0 && d.Parts[i-1].Raw.Name == part.Raw.Name && p.HasVersion(2) {
			tasks[len(tasks)-1].With = append(tasks[len(tasks)-1].With, part.Table)
		} else {
			tasks = append(tasks, &catalog.ConvertTask{Table: part.Table, Inputs: []catalog.Input{d.Input(i)}})
		}
	}
	// The largest start first, so that the job does not end on one of them alone.
	slices.SortStableFunc(tasks, func(a, b *catalog.ConvertTask) int { return cmp.Compare(b.Inputs[0].Raw.Bytes, a.Inputs[0].Raw.Bytes) })
	job := OpenJobFor(p, catalog.ConvertJob, d)
	// A copy of a late delivery may have come and been archived meanwhile, so its tasks search the archive for one.
	if d.Late {
		job.Ledger = p.ArchivedDeliveries()
	}
	for _, task := range tasks {
		scheduler.AddTask(p, job, catalog.Task{Lane: laneForFiles(p, task.Inputs[0].Raw.Bytes), Near: d.Node, Convert: task})
	}
}

func concludeConvert(p *plan.Draft, job *catalog.Job, tasks []*catalog.Task) {
	d := p.Pending.Edit(job.Deliveries[0])
	scheduler.EndJob(p, job, "")
	d.Job, d.Model = 0, job.Model
	if noteHandover(p, d, tasks) {
		return
	}
	for _, task := range tasks {
		for i, result := range append([]catalog.Result{*task.Result}, task.Result.With...) {
			part := &d.Parts[task.Convert.Inputs[0].Part+i]
			part.History, part.Dead, part.Quarantine = result.History, result.Dead, result.Quarantine
			part.Undeclared, part.Scopes, part.Contents = result.Undeclared, result.Scopes, result.Contents
			part.Rows, part.Sums = catalog.RowsReceived(part.History), result.Sums
			part.HoldsErased, part.Redacted = part.HoldsErased || result.HoldsErased, result.Redacted
		}
	}
}
