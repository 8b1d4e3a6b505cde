package repair

import (
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/connector"
	"dossier/coordinator/plan/damage"
	"dossier/coordinator/plan/delivery"
	"dossier/coordinator/plan/migration"
	"dossier/coordinator/plan/scheduler"
	"dossier/coordinator/plan/snapshot"
	"dossier/coordinator/plan/view"
	"dossier/coordinator/state"
)

func lists(files map[string]catalog.File, d *catalog.Damage) bool {
	listed := files[d.ListedAs()]
	return listed.Name != "" && !slices.Contains(listed.Without, d.Name)
}

func jobLists(p *plan.Draft, job *catalog.Job, d *catalog.Damage) bool {
	return lists(state.FilesOf(job, slices.Collect(p.TasksOf(job.ID)), slices.Collect(p.OvertakesOf(job.ID))), d)
}

func jobsListing(p *plan.Draft, d *catalog.Damage) []*catalog.Job {
	return slices.DeleteFunc(slices.Collect(p.Jobs.All()), func(job *catalog.Job) bool { return !jobLists(p, job, d) })
}

// restartReaders starts over all work that has pinned a file which no table lists.
func restartReaders(p *plan.Draft, d *catalog.Damage) {
	building := map[string]bool{}
	for _, job := range jobsListing(p, d) {
		if job.Build == nil {
			delivery.DropJob(p, job, "it starts over, since a file that it read was damaged")
		} else {
			building[job.Build.Document] = true
		}
	}
	for document := range p.Documents.All() {
		if building[document.Name] || lists(state.FilesOf(document), d) {
			snapshot.Restart(p, document.Name)
		}
	}
	for pending := range p.Pending.All() {
		if pending.Status == catalog.Accepted && lists(state.FilesOf(pending), d) {
			delivery.DropRows(p.Pending.Edit(pending.ID))
		}
	}
	for name, replica := range p.Connectors.Keyed() {
		if lists(state.FilesOf(replica), d) {
			own := p.Connectors.Edit(name)
			own.Sent, own.Sending = catalog.Pinned{}, catalog.Pinned{}
			connector.Backfill(p, name, plan.Backfill)
		}
	}
}

// failReaders ends the jobs that a person waits for, and that a file which cannot be repaired would keep failing.
func failReaders(p *plan.Draft, d *catalog.Damage) {
	for _, job := range jobsListing(p, d) {
		hasFailed := slices.ContainsFunc(slices.Collect(p.TasksOf(job.ID)), func(t *catalog.Task) bool { return t.Failures > 0 })
		switch problem := (&catalog.Problem{Reason: damage.Describe(d)}); {
		case job.Build != nil && job.Asked:
			scheduler.EndJob(p, job, problem.Reason)
		case !hasFailed:
		case job.Kind == catalog.MigrateJob:
			migration.Refuse(p, problem)
		case job.Kind == catalog.RefreshJob:
			view.EndRefresh(p, job, problem)
		case job.Kind == catalog.RepairJob:
			fail(p, job, problem)
		}
	}
}
