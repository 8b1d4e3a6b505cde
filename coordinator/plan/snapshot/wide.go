package snapshot

import (
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/scheduler"
	"dossier/coordinator/state"
)

// A change is wide if few rows reach many documents, as when a broker's name changes. A quick
// build leaves such changes out, so that the small ones beside them are not delayed.

// openWide gives the changes with these numbers to a bulk job, which has the quick job's commit and stamp.
// It takes over from an earlier one that has not begun, so a stream of them cannot pile up.
func openWide(p *plan.Draft, quick *catalog.Job, wide []int) {
	from := quick.Build
	build := &catalog.Build{Document: from.Document, Commit: from.Commit, Stamp: from.Stamp, Tables: from.Tables, SearchFormats: from.SearchFormats, Wide: true}
	var narrow []catalog.Change
	for i, change := range from.Changes {
		if slices.Contains(wide, i) {
			build.Changes = append(build.Changes, change)
		} else {
			narrow = append(narrow, change)
		}
	}
	from.Changes = narrow
	for _, other := range writersOf(p, build.Document) {
		waits := other.Build.Wide && other.Build.Stamp < build.Stamp && waitsForEarlierBuild(p, p.Tasks.Get(state.TaskKey(other.ID, 0)))
		if waits && other.Model == quick.Model && !verifiesBetween(p, other.Build, build) {
			build.Changes = slices.Concat(other.Build.Changes, build.Changes)
			scheduler.EndJob(p, other, "")
		}
	}
	job := scheduler.OpenJob(p, catalog.SnapshotJob, build.Document+", slow lane")
	job.Model, job.Build = quick.Model, build
	addGather(p, job, catalog.BulkLane, 0)
}

// verifiesBetween reports whether a verify job counts on the earlier build's writes, and would not see the later one's.
func verifiesBetween(p *plan.Draft, earlier, later *catalog.Build) bool {
	return p.Jobs.Any(func(job *catalog.Job) bool {
		return job.Kind == catalog.VerifyJob && earlier.Stamp < job.Build.Stamp && job.Build.Stamp < later.Stamp
	})
}
