package view

import (
	"slices"
	"time"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/scheduler"
	"dossier/coordinator/state"
	"dossier/model"
)

// Checks read whole tables, so a stream of changes starts them no more often than this.
const checkEvery = time.Minute

// Checks runs the checks of each table and view after its data or the model has changed.
var Checks = scheduler.Work{Advance: openChecks, Jobs: scheduler.Kinds{catalog.CheckJob: {Conclude: concludeChecks}}}

// RunChecks has all checks run now.
func RunChecks(p *plan.Draft) {
	for _, t := range p.Model().Relations() {
		if len(t.Checks) > 0 {
			p.EditTable(t.ID).Checked.Asked = true
		}
	}
}

// ChecksAreCurrent reports whether a table's or view's checks have run since the model and their inputs last changed.
func ChecksAreCurrent(s *state.State, t *model.Table) bool {
	checked := s.Table(t.ID).Checked
	hasChanged := func(input *model.Table) bool { return s.Table(input.ID).Changed > checked.Commit }
	return checked.Model == s.Cluster.Model && !slices.ContainsFunc(s.Model().Inputs(t.CheckReads()), hasChanged)
}

func openChecks(p *plan.Draft) {
	if p.Visibility().Proposed != nil {
		return
	}
	for _, t := range p.Model().Relations() {
		if len(t.Checks) == 0 || p.HasJob(catalog.CheckJob, t.Name) {
			continue
		}
		checked := p.Table(t.ID).Checked
		if checked.Asked || checked.Model != p.Cluster.Model || (p.Now.Sub(checked.At) >= checkEvery && !ChecksAreCurrent(p.State, t)) {
			query, _ := Pin(p, p.Model(), t, t.CheckReads(), p.Table)
			p.EditTable(t.ID).Checked.Asked = false
			job := scheduler.OpenJob(p, catalog.CheckJob, t.Name)
			scheduler.AddTask(p, job, catalog.Task{Lane: catalog.BackgroundLane, Near: p.Table(t.ID).Near, Check: query})
		}
	}
}

func concludeChecks(p *plan.Draft, job *catalog.Job, tasks []*catalog.Task) {
	scheduler.EndJob(p, job, "")
	query := tasks[0].Check
	checked := &p.EditTable(query.Table).Checked
	checked.Model, checked.Commit = job.Model, query.Commit
	checked.At, checked.Results = p.Now, tasks[0].Result.Checks
}
