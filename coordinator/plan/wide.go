package plan

import (
	"slices"

	"dossier/catalog"
	"dossier/coordinator/state"
)

// openWide gives the changes that a quick job left out to a slow one, with the same cut and stamp.
// It takes over from an earlier one that has not begun, so a stream of them cannot pile up.
func (p *planner) openWide(quick *catalog.Job, wide []int) {
	build := &catalog.Build{Document: quick.Build.Document, Commit: quick.Build.Commit, Stamp: quick.Build.Stamp, Tables: quick.Build.Tables, Wide: true}
	var narrow []catalog.Change
	for i, change := range quick.Build.Changes {
		if slices.Contains(wide, i) {
			build.Changes = append(build.Changes, change)
		} else {
			narrow = append(narrow, change)
		}
	}
	quick.Build.Changes = narrow
	for _, other := range p.buildsOf(build.Document) {
		waits := other.Build.Wide && other.Build.Stamp < build.Stamp && p.waitsForEarlierBuild(p.Tasks.Get(state.TaskKey(other.ID, 0)))
		if waits && other.Model == quick.Model && !p.verifiesBetween(other.Build, build) {
			build.Changes = slices.Concat(other.Build.Changes, build.Changes)
			p.endJob(other, "")
		}
	}
	job := p.openJob(catalog.SnapshotJob, build.Document+", slow lane")
	job.Model, job.Build = quick.Model, build
	p.addGather(job, catalog.BulkLane, 0)
}

// verifiesBetween reports whether a verify job counts on the earlier build's writes, and would not see the later one's.
func (p *planner) verifiesBetween(earlier, later *catalog.Build) bool {
	return p.Jobs.Any(func(job *catalog.Job) bool {
		return job.Kind == catalog.VerifyJob && earlier.Stamp < job.Build.Stamp && job.Build.Stamp < later.Stamp
	})
}
