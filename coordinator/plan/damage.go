package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/state"
	"dossier/model"
)

// What becomes of a damaged file depends on what lists it.
//
//   - A table does: it is derived again (repairs.go), and then no longer lists the file.
//   - Only work under way does: that work starts over, from what the tables have now.
//   - A delivery keeps it: nothing can derive it, so its record stays until a person puts it back or gives it up.

func (p *planner) noteFindings(f *catalog.Findings) {
	for _, name := range f.Sound {
		if !p.hasLeft(name) {
			p.Damage.Delete(name)
		}
	}
	for _, damage := range f.Damaged {
		if p.Damage.Get(damage.Name) == nil {
			damage.FoundAt = p.now
			p.Damage.Put(damage.Name, &damage)
		}
	}
	if len(f.Summed) > 0 {
		p.adoptChecksums(f.Summed)
	}
}

// adoptChecksums gives tables the new records of files from the first release.
func (p *planner) adoptChecksums(summed map[string]catalog.File) {
	for shared := range p.Tables.All() {
		listed := state.FilesOf(shared)
		if !slices.ContainsFunc(slices.Collect(maps.Keys(listed)), func(name string) bool { return summed[name].Name != "" }) {
			continue
		}
		stored := p.Tables.Edit(shared.ID)
		adopt := func(files []catalog.File) {
			for i, file := range files {
				// A bundle gets a new name, which a compaction that is under way would not know.
				if own, found := summed[file.Name]; found && (own.Name == file.Name || !p.isBusy(stored.ID)) {
					files[i] = own
				}
			}
		}
		adopt(stored.History)
		for _, stack := range stored.Indexes {
			for _, run := range stack {
				adopt(run)
			}
		}
	}
}

func (p *planner) isBusy(table int) bool {
	return p.Jobs.Any(func(job *catalog.Job) bool { return slices.Contains(job.Tables, table) })
}

func lists(files map[string]catalog.File, d *catalog.Damage) bool {
	return files[d.ListedAs()].Name != ""
}

// mend takes each damaged file one step further.
func (p *planner) mend() {
	if !p.Damage.Any(func(d *catalog.Damage) bool { return d.Delivery == 0 }) {
		return
	}
	owners := map[string]int{}
	for stored := range p.Tables.All() {
		for name := range state.FilesOf(stored) {
			owners[name] = stored.ID
		}
	}
	var owned []*catalog.Damage
	for damage := range p.Damage.All() {
		switch table, found := owners[damage.ListedAs()]; {
		case damage.Delivery != 0:
		case !found:
			p.restartReaders(damage)
			p.Damage.Delete(damage.Name)
			p.Cluster.Repairs++
		case damage.Table != table:
			p.Damage.Edit(damage.Name).Table = table
			fallthrough
		default:
			owned = append(owned, damage)
		}
	}
	for _, before := range owned {
		if damage := p.Damage.Get(before.Name); damage.Problem == "" {
			p.repair(damage)
		} else {
			p.failReaders(damage)
		}
	}
}

func (p *planner) jobLists(job *catalog.Job, d *catalog.Damage) bool {
	return lists(state.FilesOf(job, slices.Collect(p.TasksOf(job.ID)), slices.Collect(p.OvertakesOf(job.ID))), d)
}

func (p *planner) jobsListing(d *catalog.Damage) (jobs []*catalog.Job) {
	for job := range p.Jobs.All() {
		if p.jobLists(job, d) {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// restartReaders starts over all work that has pinned a file which no table lists.
func (p *planner) restartReaders(d *catalog.Damage) {
	building := map[string]bool{}
	for _, job := range p.jobsListing(d) {
		if job.Build == nil {
			p.dropJob(job, "it starts over, since a file that it read was damaged")
		} else {
			building[job.Build.Document] = true
		}
	}
	for document := range p.Documents.All() {
		if building[document.Name] || lists(state.FilesOf(document), d) {
			p.restartBuilds(document.Name)
		}
	}
	for delivery := range p.Pending.All() {
		if delivery.Status == catalog.Accepted && lists(state.FilesOf(delivery), d) {
			unread(p.Pending.Edit(delivery.ID))
		}
	}
	for name, flow := range p.Connectors.Keyed() {
		if lists(state.FilesOf(flow), d) {
			own := p.Connectors.Edit(name)
			own.Sent, own.Sending = catalog.Pinned{}, catalog.Pinned{}
			_ = p.backfill(p.Model().Connector(name), own, Backfill) // a table's replica can always start afresh
		}
	}
}

// restartBuilds puts one full build in the place of a document's builds and waiting changes, whose files it does not need.
// Jobs that someone waits for keep their IDs.
func (p *planner) restartBuilds(name string) {
	document := p.Documents.Edit(name)
	var kept []*catalog.Job
	for job := range p.Jobs.All() {
		if job.Build == nil || job.Build.Document != name {
			continue
		}
		document.Changes = append(document.Changes, job.Build.Changes...)
		if job.Kind == catalog.SnapshotJob {
			p.endJob(job, "a full build takes its place, since a file that it read was damaged")
		} else {
			kept = append(kept, p.Jobs.Edit(job.ID))
		}
	}
	for i := range document.Changes {
		document.Changes[i].Added, document.Changes[i].Removed = nil, nil
	}
	// The first takes the changes, and so must be one that nobody can cancel. Verify jobs come last, since they compare what the others write.
	slices.SortStableFunc(kept, func(a, b *catalog.Job) int {
		return cmp.Or(falseFirst(a.Kind == catalog.VerifyJob, b.Kind == catalog.VerifyJob), falseFirst(a.Asked, b.Asked))
	})
	if len(document.Changes) > 0 && (kept == nil || kept[0].Asked) {
		p.openBuild(catalog.RebuildJob, name)
	}
	for _, job := range kept {
		for task := range p.TasksOf(job.ID) {
			p.Tasks.Delete(state.TaskKey(job.ID, task.Number))
		}
		job.Tasks, job.Model = 0, p.Cluster.Model
		p.startBuild(job, name)
	}
}

// failReaders ends the jobs that a person waits for, and that a file which cannot be repaired would keep failing.
func (p *planner) failReaders(d *catalog.Damage) {
	for _, job := range p.jobsListing(d) {
		failing := slices.ContainsFunc(slices.Collect(p.TasksOf(job.ID)), func(t *catalog.Task) bool { return t.Failures > 0 })
		switch problem := (&catalog.Problem{Reason: describeDamage(d)}); {
		case job.Build != nil && job.Asked:
			p.endJob(job, problem.Reason)
		case failing && (job.Kind == catalog.MigrateJob || job.Kind == catalog.RepairJob || job.Kind == catalog.RefreshJob):
			p.abandon(job, problem)
		}
	}
}

// NeedsAPerson reports whether the damage stays until someone acts.
func NeedsAPerson(d *catalog.Damage) bool { return !d.GivenUp && (d.Delivery != 0 || d.Problem != "") }

const putItBack = "put it back from a copy of the lake and run `dossier scrub`, or accept its loss with `dossier scrub --give-up`"

// Remedy says why a file needs a person, and what they can do.
func Remedy(d *catalog.Damage) string {
	return cmp.Or(d.Problem, fmt.Sprintf("it is a file of delivery %d, which nothing can derive; %s", d.Delivery, putItBack))
}

func describeDamage(d *catalog.Damage) string {
	return fmt.Sprintf("%s is damaged (%s): %s", d.Name, d.Reason, Remedy(d))
}

// damageOf lists the damage to a table and its dead letters.
func (p *planner) damageOf(table int) (found []*catalog.Damage) {
	for damage := range p.Damage.All() {
		if damage.Delivery == 0 && model.DeadLettersOf(damage.Table) == table {
			found = append(found, damage)
		}
	}
	return found
}
