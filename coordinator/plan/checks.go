package plan

import (
	"slices"
	"time"

	"dossier/catalog"
	"dossier/coordinator/state"
	"dossier/model"
)

// Checks read whole tables, so a stream of changes starts them no more often than this.
const checkEvery = time.Minute

// ChecksAreCurrent reports whether a table's or view's checks have run since the model and their inputs last changed.
func ChecksAreCurrent(s *state.State, t *model.Table) bool {
	checked := s.Table(t.ID).Checked
	return checked.Model == s.Cluster.Model && !slices.ContainsFunc(s.Model().Inputs(t.CheckReads()), func(input *model.Table) bool { return s.Table(input.ID).Changed > checked.Commit })
}

func (p *planner) openChecks() {
	if p.Cluster.Proposed != 0 {
		return
	}
	for _, t := range p.Model().Relations() {
		checked := p.Table(t.ID).Checked
		if len(t.Checks) == 0 || p.hasJob(catalog.CheckJob, t.Name) {
			continue
		}
		if checked.Asked || checked.Model != p.Cluster.Model || (p.now.Sub(checked.At) >= checkEvery && !ChecksAreCurrent(p.State, t)) {
			task, _ := p.pin(p.Model(), t, t.CheckReads(), p.Table)
			p.editTable(t.ID).Checked.Asked = false
			p.addTask(p.openJob(catalog.CheckJob, t.Name), catalog.Task{Lane: catalog.BackgroundLane, Near: p.Table(t.ID).Near, Check: task})
		}
	}
}

func (p *planner) concludeChecks(job *catalog.Job, task *catalog.Task) {
	p.endJob(job, "")
	checked := &p.editTable(task.Check.Table).Checked
	checked.Model, checked.Commit, checked.At, checked.Results = job.Model, task.Check.Commit, p.now, task.Result.Checks
}

// RunChecks asks for all checks to run now.
type RunChecks struct{}

func (p *planner) runChecks() {
	for _, t := range p.Model().Relations() {
		if len(t.Checks) > 0 {
			p.editTable(t.ID).Checked.Asked = true
		}
	}
}
