package snapshot

import (
	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
	"dossier/model"
)

// A job that went to Spark for its size goes on without it after this many failures.
const sparkAttempts = 3

// chooseEngine takes the rows of a full build, and estimates a snapshot's itself.
func chooseEngine(p *plan.Draft, job *catalog.Job, lane catalog.Lane, rows int64) model.Engine {
	declared := p.ModelAt(job.Model).Document(job.Build.Document)
	if job.Kind == catalog.SnapshotJob {
		rows = job.Build.RowsReached(declared)
	}
	switch {
	case rows == 0 || (job.Kind == catalog.SnapshotJob && lane == catalog.QuickLane): // a node is done before Spark has planned
	case declared.Engine != "":
		return declared.Engine
	case p.HasSpark() && rows >= p.SparkRows:
		return model.SparkEngine
	}
	return model.NodeEngine
}

// fallBackFromSpark keeps documents from waiting for a Spark that is down, unless today's model insists on it.
func fallBackFromSpark(p *plan.Draft, task *catalog.Task) {
	job := p.Jobs.Get(task.Job)
	if task.UsesSpark(job) && task.Failures >= sparkAttempts && p.Model().Document(job.Build.Document).Engine != model.SparkEngine {
		p.Jobs.Edit(job.ID).Engine = model.NodeEngine
	}
}

// takeFromSpark is the way out where Spark has taken a job and does not run it: a person applies `engine: node`.
func takeFromSpark(p *plan.Draft, job *catalog.Job) {
	if job.Engine == model.SparkEngine && job.Tasks == 1 {
		p.Jobs.Edit(job.ID).Engine = model.NodeEngine
		p.Tasks.Edit(state.TaskKey(job.ID, 0)).Fence = 0
	}
}
