package migration

import (
	"cmp"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/scheduler"
	"dossier/model"
	"dossier/model/diff"
)

// Plans makes the views of a model from the first release incremental and exact. It proposes that model again with their plans and exact SQL,
// which adds the indexes that they need, and refreshes those that divide decimals. Their columns keep their types, which only a person's apply changes.
var Plans = scheduler.Work{Advance: openPlanJob, Jobs: scheduler.Kinds{catalog.PlanJob: {Conclude: proposePlans}}}

const byUpgrade = "the upgrade"

func openPlanJob(p *plan.Draft) {
	lacksPlan := func(t *model.Table) bool { return t.View.Exact == "" || (t.Follows() && t.View.Plan == nil) }
	if !p.HasVersion(2) || p.Cluster.Proposed != 0 || !slices.ContainsFunc(p.Model().Views, lacksPlan) || p.JobOfKind(catalog.PlanJob) != nil {
		return
	}
	// After a refusal, the next apply brings the plans.
	if p.Models.Any(func(v *catalog.ModelVersion) bool { return v.By == byUpgrade && v.Version > p.Cluster.Model }) {
		return
	}
	scheduler.AddTask(p, scheduler.OpenJob(p, catalog.PlanJob, "views"), catalog.Task{Plan: &catalog.PlanTask{}})
}

func proposePlans(p *plan.Draft, job *catalog.Job, tasks []*catalog.Task) {
	scheduler.EndJob(p, job, "")
	if p.Cluster.Proposed != 0 || p.Cluster.Model != job.Model {
		return
	}
	planned := p.Model().Clone()
	for _, t := range planned.Views {
		t.View.Plan, t.View.Exact = tasks[0].Result.Plans[t.ID], cmp.Or(tasks[0].Result.Exact[t.ID], t.View.SQL)
	}
	planned = planned.Clone() // which links the plans
	openProposal(p, planned, diff.Compare(p.Model(), planned), byUpgrade)
}
