package plan

import (
	"slices"
	"time"

	"dossier/catalog"
	"dossier/model"
)

// openPrunes removes old versions of documents: daily, or ten times in a retention that is short.
func (p *planner) openPrunes() {
	horizon := uint64(max(0, p.safeNow().Add(-p.retention).UnixMilli()))
	for job := range p.Jobs.All() {
		if job.Build != nil {
			horizon = min(horizon, job.Build.Stamp-1) // it has yet to write or compare at its stamp
		}
	}
	step := uint64(min(p.retention/10, 24*time.Hour).Milliseconds())
	for document := range p.Documents.All() {
		// Where nothing was stamped since the last horizon, no version has become old.
		if done := max(document.Since, document.Pruned); horizon > done+step && p.Cluster.Stamp > done && !p.hasJob(catalog.PruneJob, document.Name) {
			task := &catalog.PruneTask{Document: document.Name, Done: document.Pruned, Horizon: horizon}
			p.addTask(p.openJob(catalog.PruneJob, document.Name), catalog.Task{Lane: catalog.BackgroundLane, Prune: task})
			own := p.Documents.Edit(document.Name)
			own.Pruned, own.Forgotten = horizon, max(own.Forgotten, min(horizon, p.Cluster.Stamp))
		}
		p.trimEntries(document)
	}
}

// trimEntries removes the search entries of a field that has left `find`, or has another path. They are copies of its values.
func (p *planner) trimEntries(document *catalog.Document) {
	if !p.has(2) || document.Trimmed >= document.SearchModel || p.hasJob(catalog.PruneJob, document.Name) {
		return
	}
	var before []model.SearchField
	for _, m := range p.AppliedSince(document.Trimmed) {
		if d := m.Document(document.Name); d != nil {
			before = append(before, d.Find...)
		}
	}
	p.Documents.Edit(document.Name).Trimmed = document.SearchModel
	kept := p.ModelAt(document.SearchModel).Document(document.Name).Find
	if !slices.ContainsFunc(before, func(f model.SearchField) bool { return !slices.ContainsFunc(kept, f.Equal) }) {
		return
	}
	job := p.openJob(catalog.PruneJob, document.Name)
	job.Model = document.SearchModel
	p.addTask(job, catalog.Task{Lane: catalog.BackgroundLane, Prune: &catalog.PruneTask{Document: document.Name, Horizon: document.SearchStamp, Entries: true}})
}
