package erasure

import (
	"fmt"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/scheduler"
	"dossier/coordinator/state"
	"dossier/model"
)

// A purge removes the bytes that erasures have replaced. It is one job for all that are ready, and starts once no work has the old files pinned:
//
//  1. The store compacts its files, and every node adds what it still has of the audit log.
//  2. The people are taken out of those entries too.
//  3. The state lets go of their rows, keys and quoted values. It now has nothing of them, and the journal starts afresh.
//     A task waits until the sweeper has removed the old files, and every node rewrites its Raft log and empties its caches.
//
// A node that is down holds the purge up, but not the next batch. A held delivery or a replica may keep old files in use for days.
// The purge then goes ahead, and step 3 is done again when they have let go.

func advancePurge(p *plan.Draft) {
	if job := p.JobOfKind(catalog.PurgeJob); job != nil {
		excuseRemovedNodes(p, job)
		return
	}
	var ready []uint64
	var isFirst bool
	for e := range p.Erasing.All() {
		if e.Stage == catalog.Purging && !isPinned(p, e) && (!e.Purged || Obstacles(p.State, e) == nil) {
			ready, isFirst = append(ready, e.ID), isFirst || !e.Purged
		}
	}
	if ready == nil {
		return
	}
	job := scheduler.OpenJob(p, catalog.PurgeJob, "erased people")
	if isFirst {
		addTasks(p, job, ready, append(onEachNode(p, job, catalog.FlushAudit), catalog.EraseTask{Step: catalog.PurgeStore})...)
	} else {
		addRemoval(p, job, ready)
	}
}

// isPinned reports whether work from before the erasure's last rewrite is still under way, and lists the files of its time.
func isPinned(p *plan.Draft, e *catalog.Erasure) bool {
	return hasOlderBuilds(p, e.Began, func(*catalog.Job) bool { return true }) || p.Jobs.Any(func(job *catalog.Job) bool {
		return job.ID <= e.Began.Job && job.Kind != catalog.PurgeJob && len(state.FilesOf(job, slices.Collect(p.TasksOf(job.ID)))) > 0
	})
}

// Obstacles lists what keeps files with the people in use, and may do so until a person acts.
func Obstacles(s *state.State, e *catalog.Erasure) (found []catalog.Leftover) {
	add := func(place catalog.Place, passing bool, format string, args ...any) {
		found = append(found, catalog.Leftover{Place: place, Passing: passing, Detail: fmt.Sprintf(format, args...)})
	}
	for d := range s.Pending.Before(e.Began.Delivery + 1) {
		if d.KeepsErased() && d.Status == catalog.Held {
			add(catalog.InOriginals, false, "delivery %d is held, and its file may have them; run `dossier deliveries release %[1]d` or "+
				"`dossier deliveries discard %[1]d`", d.ID)
		} else if d.KeepsErased() {
			add(catalog.InOriginals, d.Retries == 0, "delivery %d is under way, and its file goes when it has settled", d.ID)
		}
	}
	for staged := range s.Staged.All() {
		if staged.HoldsErased {
			add(catalog.InOriginals, false,
				"a file of sender %s that may have them waits for the end of its batch; have that finished or removed", staged.Sender)
		}
	}
	for _, name := range e.Replicas {
		if c, stored := s.Model().Connector(name), s.Connectors.Get(name); c != nil {
			add(PlaceOf(c), !stored.Paused && stored.Error == "", "it has yet to be purged; see `dossier replicas`")
		}
	}
	for _, c := range s.Model().Connectors {
		if c.Replica == nil || c.Table == nil || !s.Model().MayHoldSubjects(c.Table) {
			continue
		}
		stored, current := s.Connectors.Get(c.Name), state.FilesOf(s.Table(c.Table.ID).Current)
		for _, pin := range []catalog.Pinned{stored.Sent, stored.Sending} {
			if !pin.At.After(e.Began.At) && slices.ContainsFunc(slices.Concat(pin.Rows...), func(f catalog.File) bool { return current[f.Name].Name == "" }) {
				add(catalog.InLake, !stored.Paused && stored.Error == "" && stored.Behind == 0,
					"replica %s keeps old files of %s in use until its next load; see `dossier replicas`", c.Replica.Name, c.Table.Name)
				break
			}
		}
	}
	return found
}

// onEachNode gives a task for each member that the job has no such task for.
func onEachNode(p *plan.Draft, job *catalog.Job, step catalog.EraseStep) (tasks []catalog.EraseTask) {
	has := map[string]bool{}
	for task := range p.TasksOf(job.ID) {
		has[task.Erase.Node] = has[task.Erase.Node] || task.Erase.Step == step
	}
	for node := range p.Nodes.All() {
		if !has[node.ID] {
			tasks = append(tasks, catalog.EraseTask{Step: step, Node: node.ID})
		}
	}
	return tasks
}

func excuseRemovedNodes(p *plan.Draft, job *catalog.Job) {
	for task := range p.TasksOf(job.ID) {
		node := task.Erase.Node
		if node == "" || task.Result != nil || p.Nodes.Get(node) != nil {
			continue
		}
		own := p.Tasks.Edit(state.KeyOf(task))
		own.Fence, own.Worker = 0, node
		own.Result = &catalog.Result{Erase: &catalog.EraseResult{Left: []catalog.Leftover{{
			Place: catalog.InNodes, BeyondReach: true, Detail: fmt.Sprintf("node %s left the cluster before it was purged; wipe its data folder", node),
		}}}}
		if scheduler.AllDone(p, job) {
			concludePurge(p, p.Jobs.Get(job.ID), slices.Collect(p.TasksOf(job.ID)))
			return
		}
	}
}

// concludePurge is called after each step, and tells from the last task which comes next.
func concludePurge(p *plan.Draft, job *catalog.Job, tasks []*catalog.Task) {
	job = p.Jobs.Edit(job.ID)
	last := tasks[len(tasks)-1]
	var erasures []*catalog.Erasure
	for _, id := range last.Erase.Erasures {
		erasures = append(erasures, p.Erasing.Edit(id))
	}
	switch step := last.Erase.Step; {
	case step == catalog.EraseAudit && takeResults(p, erasures, tasks[len(tasks)-1:]):
		job.Tables = nil
		addRemoval(p, job, last.Erase.Erasures)
	case step == catalog.PurgeStore || step == catalog.EraseAudit:
		job.Tables = []int{model.Audit.ID} // which keeps compaction away
		addTasks(p, job, last.Erase.Erasures, auditTask(p))
	case onEachNode(p, job, catalog.PurgeNode) != nil: // it has joined meanwhile, and may have been sent the old log
		addTasks(p, job, last.Erase.Erasures, onEachNode(p, job, catalog.PurgeNode)...)
	default:
		scheduler.EndJob(p, job, "")
		takeResults(p, erasures, slices.DeleteFunc(tasks, func(task *catalog.Task) bool { return task.Erase.Step == catalog.EraseAudit }))
		for _, e := range erasures {
			end(p, e)
		}
	}
}

// addRemoval is step 3.
func addRemoval(p *plan.Draft, job *catalog.Job, erasures []uint64) {
	for task := range p.TasksOf(job.ID) {
		if task.Erase.Step == catalog.EraseAudit { // it must not keep the old files from the sweeper
			own := p.Tasks.Edit(state.KeyOf(task))
			own.Erase.Files, own.Result.Erase = nil, &catalog.EraseResult{}
		}
	}
	for _, id := range erasures {
		e := p.Erasing.Edit(id)
		e.Waits = Obstacles(p.State, e) != nil
		e.Replicas = slices.DeleteFunc(e.Replicas, func(name string) bool { return p.Model().Connector(name) == nil })
		if len(e.Replicas) > 0 {
			continue
		}
		e.Found, e.Documents = nil, nil
		for i := range e.Requests {
			e.Requests[i].SealedKeys = nil
		}
	}
	dropQuotes(p)
	interruptExpiry(p, "an erasure") // whose tasks may list the files that were just replaced
	p.Cluster.PurgedAt = p.Revision + 1
	addTasks(p, job, erasures, append(onEachNode(p, job, catalog.PurgeNode), catalog.EraseTask{Step: catalog.AwaitSweep})...)
}

func end(p *plan.Draft, e *catalog.Erasure) {
	// Receipts go by these two, so neither may change before the bytes are gone.
	e.Purged, e.Blocked = true, e.Waits
	if !e.Blocked {
		e.Stage, e.EndedAt = catalog.Erased, p.Now
		p.Erasing.Delete(e.ID)
		p.Erased.Put(e.ID, e)
	}
}

// dropQuotes takes out of the state all that errors and jobs have quoted, since the planner cannot tell whose it is.
func dropQuotes(p *plan.Draft) {
	for _, records := range []*state.Records[uint64, catalog.Delivery]{&p.Pending, &p.Ledger} {
		for d := range records.All() {
			if d.Problem.Quotes() {
				records.Edit(d.ID).Problem.DropQuotes()
			}
		}
	}
	for version := range p.Models.All() {
		if version.Problem.Quotes() {
			p.Models.Edit(version.Version).Problem.DropQuotes()
		}
	}
	for shared := range p.Tables.All() {
		if shared.Problem.Quotes() || slices.ContainsFunc(shared.Checked.Results, func(r catalog.CheckResult) bool { return r.Problem.Quotes() }) {
			stored := p.Tables.Edit(shared.ID)
			stored.Problem.DropQuotes()
			for _, result := range stored.Checked.Results {
				result.Problem.DropQuotes()
			}
		}
	}
	for shared := range p.JobLog.All() {
		if shared.Output != "" || shared.Tally.Examples != nil {
			summary := p.JobLog.Edit(shared.ID)
			summary.Output, summary.Tally.Examples = "", nil
		}
	}
}
