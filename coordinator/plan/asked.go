package plan

import (
	"dossier/catalog"
	"dossier/model"
)

// BuildAll asks for all documents of one name to be built, and written or only compared.
type BuildAll struct {
	Document string
	Verify   bool
}

func (p *planner) buildAll(c *BuildAll) (uint64, error) {
	document := p.Documents.Get(c.Document)
	if document == nil {
		return 0, refuse(NotFound, "the model has no document %q; %s", c.Document, model.Suggest(c.Document, p.Model().DocumentNames()))
	}
	if p.Cluster.Resuming != 0 {
		return 0, refuse(Outdated, "the cluster is still applying the deliveries from before its recovery; try again when `dossier status` shows no backlog")
	}

	kind := catalog.RebuildJob
	if c.Verify {
		kind = catalog.VerifyJob
	}
	return p.openAskedBuild(kind, c.Document, false).ID, nil
}

func (p *planner) openAskedBuild(kind catalog.JobKind, name string, slow bool) *catalog.Job {
	if document := p.Documents.Get(name); len(document.Changes) > 0 {
		p.openBuild(p.kindFor(document), name)
	}
	job := p.openJob(kind, name)
	job.Asked, job.Slow = true, slow
	p.startBuild(job, name)
	return job
}

// Cancel ends a rebuild or verify job that a person asked for, or a view's refresh.
type Cancel struct {
	Job uint64
	By  string
}

// cancel is safe, since such a job writes only what is served already, or else corrects it.
func (p *planner) cancel(c *Cancel) error {
	switch job, ended := p.Jobs.Get(c.Job), p.JobLog.Get(c.Job); {
	case ended != nil:
	case job == nil:
		return refuse(NotFound, "there is no such job among the recent ones; see `dossier jobs`")
	case job.Kind == catalog.RefreshJob:
		p.endRefresh(job, &catalog.Problem{Reason: "its refresh was cancelled by " + c.By})
	case !job.Asked:
		return refuse(Conflict, "job %d is needed; only a view's refresh, an `after` job and those that `rebuild`, `verify` and `scrub` start can be cancelled", job.ID)
	default:
		p.endJob(job, "cancelled by "+c.By)
	}
	return nil
}
