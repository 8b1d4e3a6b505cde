package view

import (
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/scheduler"
	"dossier/model"
)

// Verifies are opened only by Verify.
var Verifies = scheduler.Work{Jobs: scheduler.Kinds{catalog.VerifyViewJob: {
	Conclude: func(p *plan.Draft, job *catalog.Job, _ []*catalog.Task) { scheduler.EndJob(p, job, "") },
	Abandon: func(p *plan.Draft, job *catalog.Job, problem *catalog.Problem) {
		scheduler.EndJob(p, job, problem.Error())
	},
	GiveUp: scheduler.EndJob,
}}}

// Verify starts a job that compares a view with its inputs as of one commit, and returns its ID.
func Verify(p *plan.Draft, c *plan.VerifyView) (uint64, error) {
	t, err := materialised(p, c.View)
	if err != nil {
		return 0, err
	}
	if reason := t.View.Unverifiable(); reason != "" {
		return 0, plan.Refuse(plan.Conflict, "view %s cannot be verified, since %s; `dossier views refresh %[1]s` works it out afresh", t.Name, reason)
	}
	job := scheduler.OpenJob(p, catalog.VerifyViewJob, t.Name)
	job.Asked, job.Engine = true, t.View.Engine
	task, rows := Pin(p, p.Model(), t, slices.Concat(t.View.Reads, []string{t.Name}), p.Table)
	task.Spark = t.View.Engine == model.SparkEngine
	scheduler.AddTask(p, job, catalog.Task{Lane: laneFor(p, rows, task.Spark), Near: p.Table(t.ID).Near, VerifyView: task})
	return job.ID, nil
}
