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
		Abandon: func(p *plan.Draft, job *catalog.Job, problem *catalog.Problem) {
			scheduler.EndJob(p, job, problem.Reason)
		},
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

// Purge removes all that the store has of a document that has left the model, and returns the job's ID.
func Purge(p *plan.Draft, document string) uint64 {
	return openPrune(p, &catalog.PruneTask{Document: document, Horizon: p.NewStamp(), All: true}).ID
}

// trimSearchEntries removes the entries of a field that has left `find`, has another path or type, or are in an old format. They are copies of its values.
func trimSearchEntries(p *plan.Draft, document *catalog.Document) {
	oldFormat := canTrimOldEntries(p, document)
	if !p.HasVersion(2) || (document.Trimmed >= document.SearchModel && !oldFormat) || p.HasJob(catalog.PruneJob, document.Name) {
		return
	}
	current := p.ModelAt(document.SearchModel).Document(document.Name)
	hasOtherEntries := func(m *model.Model) bool {
		d := m.Document(document.Name)
		return d != nil && slices.ContainsFunc(d.Find, func(f model.SearchField) bool {
			_, was := d.At(f.Path)
			_, is := current.At(f.Path)
			return !slices.ContainsFunc(current.Find, f.Equal) || was.Type != is.Type
		})
	}
	due := oldFormat || slices.ContainsFunc(p.AppliedSince(document.Trimmed), hasOtherEntries)
	own := p.Documents.Edit(document.Name)
	own.Trimmed = document.SearchModel
	own.HasOldEntries = own.HasOldEntries && !oldFormat
	if due {
		job := openPrune(
			p,
			&catalog.PruneTask{Document: document.Name, Horizon: document.SearchStamp, Entries: true, SearchFormats: searchFormats(p, document)},
		)
		job.Model = document.SearchModel
	}
}
