package commit

import (
	"fmt"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/delivery"
	"dossier/coordinator/plan/scheduler"
	"dossier/coordinator/plan/view"
	"dossier/coordinator/state"
	"dossier/model"
)

// A job whose views cannot be worked out ends at once, so that its tables and locks are free for others. What follows depends on the cause:
//
//   - A limit or an outage: each of its deliveries waits a while, and is tried again by itself, without end.
//   - The rows of a batch: each delivery is tried again by itself.
//   - The rows of one delivery: a diagnose job finds those at fault. A source's become dead letters, and any other delivery is held.
//   - A revert: it is called off.

const (
	// More of a source's rows than this are taken for a fault of the view, and their delivery is held.
	mostSetAside = 1000
	// A diagnosis keeps each key in memory, so a larger delivery is held without one.
	mostDiagnosed = 1_000_000
)

func abandon(p *plan.Draft, job *catalog.Job, problem *catalog.Problem) {
	if p.Tasks.Get(state.TaskKey(job.ID, job.Tasks-1)).Follow == nil {
		delivery.RejectIn(p, job, problem)
		return
	}
	delivery.DropJob(p, job, problem.Error())
	for _, id := range job.Deliveries {
		switch d := p.Pending.Edit(id); {
		case problem.Passing:
			d.Alone, d.Problem = true, problem
			d.RetryAt = view.RetryAt(p, job, d.Retries)
			d.Retries++
		case len(job.Deliveries) > 1:
			d.Alone = true
		case d.Reverting:
			problem.Reason = "it was not reverted, since without it " + problem.Reason + "; first mend the rows or the view"
			delivery.CallOffRevert(p, d, problem)
		default:
			openDiagnosis(p, d, problem)
		}
	}
}

func stepAsideIfFailing(p *plan.Draft, task *catalog.Task) {
	if problem := view.KeepsFailing(p, task); problem != nil {
		abandon(p, p.Jobs.Get(task.Job), problem)
	}
}

func openDiagnosis(p *plan.Draft, d *catalog.Delivery, problem *catalog.Problem) {
	task := &catalog.DiagnoseTask{Follow: view.PinFollowers(p, d.Tables()), Most: 1, Problem: problem}
	var rows int64
	for _, part := range d.Parts {
		rows += part.Rows
	}
	if rows > mostDiagnosed {
		holdForView(p, d, problem)
		return
	}
	if setsAside(d) {
		task.Most = mostSetAside + 1 - countSetAside(d)
	}
	// Only the delivery's own rows are tried, on top of what is stored, even if it replaces a table or comes late.
	for _, id := range d.Tables() {
		own := catalog.DedupeTask{Table: id, Stored: p.Table(id).Indexes[model.KeyIndex]}
		for _, part := range d.Parts {
			if part.Table == id {
				own.History = append(own.History, part.History...)
			}
		}
		task.Dedupes = append(task.Dedupes, own)
	}
	job := delivery.OpenJobFor(p, catalog.DiagnoseJob, d)
	scheduler.AddTask(p, job, catalog.Task{Lane: catalog.BulkLane, Near: d.Node, Diagnose: task})
}

// setsAside reports whether the delivery's rows can become dead letters. A sheet's cannot, since it is read as a file.
func setsAside(d *catalog.Delivery) bool {
	return !slices.ContainsFunc(d.Parts, func(part catalog.Part) bool { return part.Captured == "" })
}

func countSetAside(d *catalog.Delivery) (count int) {
	for _, part := range d.Parts {
		count += len(part.SetAside)
	}
	return count
}

func concludeDiagnosis(p *plan.Draft, job *catalog.Job, tasks []*catalog.Task) {
	delivery.DropJob(p, job, "")
	d, faults := p.Pending.Edit(job.Deliveries[0]), tasks[0].Result.Faults
	switch {
	case len(faults) == 0:
		holdForView(p, d, tasks[0].Diagnose.Problem)
	case setsAside(d) && countSetAside(d)+len(faults) <= mostSetAside:
		delivery.DropRows(d)
		for _, fault := range faults {
			part := &d.Parts[fault.Part]
			if part.SetAside == nil {
				part.SetAside = map[int64]string{}
			}
			part.SetAside[fault.Problem.Line] = fmt.Sprintf("%s; correct this row at its source and run `dossier sources dismiss %s`, "+
				"or else mend the view or the row that it clashes with, and run `dossier sources replay %[2]s`", fault.Problem.Reason, part.TableName)
		}
	default:
		problem := *faults[0].Problem
		problem.File = d.Parts[faults[0].Part].Name
		if setsAside(d) {
			problem.Reason += fmt.Sprintf(", as it does for over %d rows", mostSetAside)
		}
		holdForView(p, d, &problem)
	}
}

// holdIfFailing does without a diagnosis that cannot be made.
func holdIfFailing(p *plan.Draft, task *catalog.Task) {
	if job := p.Jobs.Get(task.Job); task.Failures >= scheduler.MaxCrashes {
		delivery.DropJob(p, job, task.Error)
		holdForView(p, p.Pending.Edit(job.Deliveries[0]), task.Diagnose.Problem)
	}
}

func holdForView(p *plan.Draft, d *catalog.Delivery, cause *catalog.Problem) {
	problem := *cause
	switch {
	case d.DryRun:
	case d.Source != "":
		problem.Reason += fmt.Sprintf("; mend the view and run `dossier deliveries release %d`, since a discard would drop its good rows too", d.ID)
	default:
		problem.Reason += fmt.Sprintf("; send it corrected, and have an admin run `dossier deliveries discard %d`, "+
			"or mend the view and run `dossier deliveries release %[1]d`", d.ID)
	}
	delivery.HoldWith(p, d, catalog.ViewGuard, &problem)
}
