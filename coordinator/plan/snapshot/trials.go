package snapshot

import (
	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/scheduler"
)

// OpenComparison starts a verify job that builds a document under a model that is only being tried, from the tables as they would be.
func OpenComparison(p *plan.Draft, tried *catalog.ModelVersion, name string, table func(id int) *catalog.Table) uint64 {
	Flush(p, name) // so that the store has all that those tables have
	job := scheduler.OpenJob(p, catalog.VerifyJob, name)
	job.Asked, job.Model = true, tried.Version
	job.Build = &catalog.Build{Document: name, Commit: p.Cluster.Commit, Stamp: p.NewStamp(), Against: p.Cluster.Model}
	rows := pinTables(job.Build, tried.Model.Document(name), table)
	addGather(p, job, scheduler.LaneFor(p, rows), rows)
	return job.ID
}
