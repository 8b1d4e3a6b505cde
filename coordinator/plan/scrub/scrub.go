// Package scrub plans the check of everything that is stored. There is one scrub at a time, and it has three phases:
//
//  1. Its tasks read every file in the lake, and each node checks its own folder and the store.
//  2. It waits for the repairs that this leads to.
//  3. It has each document compared with a fresh build, one after another, and rebuilt if they differ.
package scrub

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/damage"
	"dossier/coordinator/plan/scheduler"
	"dossier/coordinator/plan/snapshot"
	"dossier/coordinator/state"
)

const (
	// A task reads about this much, which bounds what a retry repeats.
	taskBytes = 4 << 30
	mostTasks = 256
	// A failed scrub names this many of the files that stay damaged.
	damageNamed = 10
)

// Work starts a slow scrub when one is due, and takes the one that runs through its phases.
var Work = scheduler.Work{
	Advance: advance,
	Jobs: scheduler.Kinds{catalog.ScrubJob: {
		Conclude: func(p *plan.Draft, job *catalog.Job, _ []*catalog.Task) { p.Jobs.Edit(job.ID).Scrub.Read = true },
		Abandon: func(p *plan.Draft, job *catalog.Job, problem *catalog.Problem) {
			scheduler.EndJob(p, job, problem.Error())
		},
		GiveUp: scheduler.EndJob,
	}},
}

// Start opens a scrub at full speed, and returns its job's ID.
func Start(p *plan.Draft, c *plan.Scrub) uint64 {
	damage.RetryRepairs(p)
	if running := p.JobOfKind(catalog.ScrubJob); running != nil {
		if awaited := p.Jobs.Get(running.Scrub.Awaits); awaited != nil && awaited.Kind == catalog.VerifyJob {
			scheduler.EndJob(p, awaited, "a later scrub took its place")
		}
		scheduler.EndJob(p, running, "a later scrub took its place")
	}
	job := openJob(p, false)
	job.Scrub.GiveUp = c.GiveUp
	return job.ID
}

func openJob(p *plan.Draft, slow bool) *catalog.Job {
	job := scheduler.OpenJob(p, catalog.ScrubJob, "all files")
	job.Asked, job.Slow = true, slow
	job.Scrub = &catalog.Scrub{Documents: p.Model().DocumentNames(), Repairs: p.Cluster.Repairs}
	p.Cluster.ScrubBeganAt = p.Now
	_, size := catalog.Totals(slices.Collect(maps.Values(p.Files())))
	parts := min(mostTasks, 1+int(size/taskBytes))
	if !slow {
		parts = max(parts, min(p.Slots(), 1+int(size/p.Sizes.FileBytes)))
	}
	for part := range parts {
		scheduler.AddTask(p, job, catalog.Task{Lane: catalog.BulkLane, Scrub: &catalog.ScrubTask{Part: part, Parts: parts}})
	}
	for node := range p.Nodes.All() {
		scheduler.AddTask(p, job, catalog.Task{Lane: catalog.BulkLane, Scrub: &catalog.ScrubTask{Node: node.ID}})
	}
	return job
}

func advance(p *plan.Draft) {
	isBeingRepaired := func(d *catalog.Damage) bool { return d.Delivery == 0 && d.Problem == "" }
	switch job := p.JobOfKind(catalog.ScrubJob); {
	case job == nil:
		if p.HasVersion(2) && p.ScrubEvery > 0 && p.Now.Sub(p.Cluster.ScrubBeganAt) >= p.ScrubEvery && p.Tables.Len() > 0 {
			openJob(p, true)
		}
	case !job.Scrub.Read:
		excuseAbsentNodes(p, job)
	case p.Cluster.Resuming != 0 || p.Damage.Any(isBeingRepaired): // it waits
	case job.Scrub.GiveUp:
		p.Jobs.Edit(job.ID).Scrub.GiveUp = false
		damage.GiveUp(p, p.Cluster.ScrubBeganAt)
	case p.Jobs.Get(job.Scrub.Awaits) == nil:
		compareNextDocument(p, p.Jobs.Edit(job.ID))
	}
}

// excuseAbsentNodes keeps a scrub from waiting for a node that gets no work. Each checks its folder when it starts.
func excuseAbsentNodes(p *plan.Draft, job *catalog.Job) {
	for task := range p.TasksOf(job.ID) {
		if node := p.Nodes.Get(task.Scrub.Node); task.Scrub.Node != "" && task.Result == nil && (node == nil || !node.Works()) {
			own := p.Tasks.Edit(state.TaskKey(job.ID, task.Number))
			own.Fence, own.Worker, own.Result = 0, task.Scrub.Node, &catalog.Result{}
		}
	}
	if scheduler.AllDone(p, job) {
		p.Jobs.Edit(job.ID).Scrub.Read = true
	}
}

func compareNextDocument(p *plan.Draft, job *catalog.Job) {
	progress := job.Scrub
	if ended := p.JobLog.Get(progress.Awaits); ended != nil && p.Documents.Get(ended.Subject) != nil {
		if ended.Error != "" {
			end(p, job, fmt.Sprintf("job %d, for document %s, failed: %s", ended.ID, ended.Subject, ended.Error))
			return
		}
		if ended.Kind == catalog.VerifyJob {
			job.Tally.Documents += ended.Tally.Documents
		}
		if ended.Tally.Different > 0 {
			p.Cluster.Repairs++
			progress.Awaits = snapshot.OpenAskedBuild(p, catalog.RebuildJob, ended.Subject, false).ID
			return
		}
	}
	progress.Documents = slices.DeleteFunc(progress.Documents, func(name string) bool { return p.Documents.Get(name) == nil })
	if len(progress.Documents) == 0 {
		end(p, job, "")
		return
	}
	progress.Awaits = snapshot.OpenAskedBuild(p, catalog.VerifyJob, progress.Documents[0], job.Slow).ID
	progress.Documents = progress.Documents[1:]
}

func end(p *plan.Draft, job *catalog.Job, failure string) {
	var left []string
	for d := range p.Damage.All() {
		if damage.NeedsAPerson(d) {
			left = append(left, damage.Describe(d))
		}
	}
	if len(left) > damageNamed {
		left = append(left[:damageNamed], fmt.Sprintf("and %d more files", len(left)-damageNamed))
	}
	if left != nil {
		failure = strings.Join(left, "\n")
	}
	job.Tally.Repaired = p.Cluster.Repairs - job.Scrub.Repairs
	p.Cluster.ScrubbedAt = p.Now
	scheduler.EndJob(p, job, failure)
}
