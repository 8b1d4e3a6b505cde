package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"dossier/catalog"
	"dossier/coordinator/state"
)

// A scrub reads every file, waits for the repairs that this leads to, and then compares
// each document with a fresh build, and rebuilds it if they differ. There is one at a time.

const (
	// A task reads about this much, which bounds what a retry repeats.
	scrubBytes     = 4 << 30
	mostScrubTasks = 256
	// A failed scrub names this many of the files that stay damaged.
	damageNamed = 10
)

// Scrub asks for a scrub at full speed. It takes the place of a slow one.
type Scrub struct {
	// GiveUp accepts the loss of the files that need a person, unless the scrub finds that they have been put back.
	GiveUp bool
}

func (p *planner) runningScrub() *catalog.Job {
	for job := range p.Jobs.All() {
		if job.Kind == catalog.ScrubJob {
			return job
		}
	}
	return nil
}

func (p *planner) scrub(c *Scrub) uint64 {
	p.retryRepairs()
	if running := p.runningScrub(); running != nil {
		if awaited := p.Jobs.Get(running.Scrub.Awaits); awaited != nil && awaited.Kind == catalog.VerifyJob {
			p.endJob(awaited, "a later scrub took its place")
		}
		p.endJob(running, "a later scrub took its place")
	}
	job := p.openScrub(false)
	job.Scrub.GiveUp = c.GiveUp
	return job.ID
}

// retryRepairs is for when what a file was derived from may have been put back, or given up.
func (p *planner) retryRepairs() {
	for damage := range p.Damage.All() {
		if damage.Problem != "" {
			p.Damage.Edit(damage.Name).Problem = ""
		}
	}
}

func (p *planner) openScrub(slow bool) *catalog.Job {
	job := p.openJob(catalog.ScrubJob, "all files")
	job.Asked, job.Slow, job.Scrub = true, slow, &catalog.Scrub{Documents: p.Model().DocumentNames(), Repairs: p.Cluster.Repairs}
	p.Cluster.ScrubBeganAt = p.now
	_, bytes := catalog.Totals(slices.Collect(maps.Values(p.Files())))
	parts := min(mostScrubTasks, 1+int(bytes/scrubBytes))
	if !slow {
		parts = max(parts, min(p.slots(), 1+int(bytes/p.sizes.FileBytes)))
	}
	for part := range parts {
		p.addTask(job, catalog.Task{Lane: catalog.BulkLane, Scrub: &catalog.ScrubTask{Part: part, Parts: parts}})
	}
	for node := range p.Nodes.All() {
		p.addTask(job, catalog.Task{Lane: catalog.BulkLane, Scrub: &catalog.ScrubTask{Node: node.ID}})
	}
	return job
}

func (p *planner) advanceScrub() {
	job := p.runningScrub()
	switch {
	case job == nil:
		if p.has(2) && p.scrubEvery > 0 && p.now.Sub(p.Cluster.ScrubBeganAt) >= p.scrubEvery && p.Tables.Len() > 0 {
			p.openScrub(true)
		}
	case !job.Scrub.Read:
		p.excuseAbsentNodes(job)
	case p.Cluster.Resuming != 0 || p.Damage.Any(func(d *catalog.Damage) bool { return d.Delivery == 0 && d.Problem == "" }):
	case job.Scrub.GiveUp:
		p.Jobs.Edit(job.ID).Scrub.GiveUp = false
		p.acceptLosses(p.Cluster.ScrubBeganAt)
	default:
		p.compareDocuments(job)
	}
}

// excuseAbsentNodes keeps a scrub from waiting for a node that gets no work. Each checks its folder when it starts.
func (p *planner) excuseAbsentNodes(job *catalog.Job) {
	for task := range p.TasksOf(job.ID) {
		if node := p.Nodes.Get(task.Scrub.Node); task.Scrub.Node != "" && task.Result == nil && (node == nil || !node.Works()) {
			own := p.Tasks.Edit(state.TaskKey(job.ID, task.Number))
			own.Fence, own.Worker, own.Result = 0, task.Scrub.Node, &catalog.Result{}
		}
	}
	if p.allDone(job) {
		p.Jobs.Edit(job.ID).Scrub.Read = true
	}
}

func (p *planner) compareDocuments(job *catalog.Job) {
	if p.Jobs.Get(job.Scrub.Awaits) != nil {
		return
	}
	job = p.Jobs.Edit(job.ID)
	scrub := job.Scrub
	if ended := p.JobLog.Get(scrub.Awaits); ended != nil && p.Documents.Get(ended.Subject) != nil {
		switch {
		case ended.Error != "":
			p.endScrub(job, fmt.Sprintf("job %d, for document %s, failed: %s", ended.ID, ended.Subject, ended.Error))
			return
		case ended.Kind == catalog.VerifyJob:
			job.Tally.Documents += ended.Tally.Documents
		}
		if ended.Tally.Different > 0 {
			p.Cluster.Repairs++
			scrub.Awaits = p.openAskedBuild(catalog.RebuildJob, ended.Subject, false).ID
			return
		}
	}
	scrub.Documents = slices.DeleteFunc(scrub.Documents, func(name string) bool { return p.Documents.Get(name) == nil })
	if len(scrub.Documents) == 0 {
		p.endScrub(job, "")
		return
	}
	scrub.Awaits, scrub.Documents = p.openAskedBuild(catalog.VerifyJob, scrub.Documents[0], job.Slow).ID, scrub.Documents[1:]
}

func (p *planner) endScrub(job *catalog.Job, failure string) {
	var left []string
	for damage := range p.Damage.All() {
		if NeedsAPerson(damage) {
			left = append(left, describeDamage(damage))
		}
	}
	if len(left) > damageNamed {
		left = append(left[:damageNamed], fmt.Sprintf("and %d more files", len(left)-damageNamed))
	}
	if left != nil {
		failure = strings.Join(left, "\n")
	}
	job.Tally.Repaired, p.Cluster.ScrubbedAt = p.Cluster.Repairs-job.Scrub.Repairs, p.now
	p.endJob(job, failure)
}
