package snapshot

import (
	"slices"
	"time"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/scheduler"
	"dossier/model"
)

// Prunes removes from the store what no reader can ask for any more.
var Prunes = scheduler.Work{
	Advance: openPrunes,
	Jobs: scheduler.Kinds{catalog.PruneJob: {
		Conclude: func(p *plan.Draft, job *catalog.Job, _ []*catalog.Task) { scheduler.EndJob(p, job, "") },
	}},
}

// openPrunes removes old versions of documents daily, or ten times within a retention that is short.
func openPrunes(p *plan.Draft) {
	horizon := uint64(max(0, p.SafeNow().Add(-p.Retention).UnixMilli()))
	for job := range p.Jobs.All() {
		if job.Build != nil {
			horizon = min(horizon, job.Build.Stamp-1) // it has yet to write or compare at its stamp
		}
	}
	step := uint64(min(p.Retention/10, 24*time.Hour).Milliseconds())
	for document := range p.Documents.All() {
		done := max(document.Since, document.Pruned)
		// Where nothing was stamped since the last horizon, no version has become old.
		if horizon > done+step && p.Cluster.Stamp > done && !p.HasJob(catalog.PruneJob, document.Name) {
			openPrune(p, &catalog.PruneTask{Document: document.Name, Done: document.Pruned, Horizon: horizon})
			own := p.Documents.Edit(document.Name)
			own.Pruned = horizon
			own.Forgotten = max(own.Forgotten, min(horizon, p.Cluster.Stamp))
		}
		trimSearchEntries(p, document)
	}
}

func openPrune(p *plan.Draft, task *catalog.PruneTask) *catalog.Job {
	job := scheduler.OpenJob(p, catalog.PruneJob, task.Document)
	scheduler.AddTask(p, job, catalog.Task{Lane: catalog.BackgroundLane, Prune: task})
	return job
}

// trimSearchEntries removes the entries of a field that has left `find`, or has another path. They are copies of its values.
func trimSearchEntries(p *plan.Draft, document *catalog.Document) {
	if !p.HasVersion(2) || document.Trimmed >= document.SearchModel || p.HasJob(catalog.PruneJob, document.Name) {
		return
	}
	var before []model.SearchField
	for _, m := range p.AppliedSince(document.Trimmed) {
		if d := m.Document(document.Name); d != nil {
			before = append(before, d.Find...)
		}
	}
	p.Documents.Edit(document.Name).Trimmed = document.SearchModel
	current := p.ModelAt(document.SearchModel).Document(document.Name).Find
	if slices.ContainsFunc(before, func(f model.SearchField) bool { return !slices.ContainsFunc(current, f.Equal) }) {
		job := openPrune(p, &catalog.PruneTask{Document: document.Name, Horizon: document.SearchStamp, Entries: true})
		job.Model = document.SearchModel
	}
}
