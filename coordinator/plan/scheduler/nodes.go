package scheduler

import (
	"iter"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
)

// A node that falls silent may have crashed, or may only be paused or cut off. Its tasks move on at once, and note it in
// LostOn. Which it was shows when the node returns: a new session means a crash, which then counts against those tasks.

// NodeLost takes its tasks from a node whose lease has run out.
func NodeLost(p *plan.Draft, node string) {
	for task := range editTasks(p, func(task *catalog.Task) bool { return runsOn(task, node) }) {
		unassign(task)
		task.LostOn = append(task.LostOn, node)
	}
}

// NodeRemoved takes its tasks from a node that will not return.
func NodeRemoved(p *plan.Draft, node string) {
	for task := range editTasks(p, func(task *catalog.Task) bool { return runsOn(task, node) }) {
		unassign(task)
	}
}

// NodeUpdated follows a change in what a node says of itself.
func (k Kinds) NodeUpdated(p *plan.Draft, node *catalog.Node, before catalog.NodeInfo) {
	newSession := before.Session != node.Session
	// A node that stops in good order clears its session first.
	crashed := newSession && before.Session != "" && node.Session != ""
	// Tasks that failed during an outage need not wait out their pauses once it is over.
	recovered := (node.Fit && !before.Fit) || (node.Store != "" && before.Store == "")
	affected := func(task *catalog.Task) bool {
		return runsOn(task, node.ID) || slices.Contains(task.LostOn, node.ID) || (recovered && task.Crashes == 0 && task.NotBefore.After(p.Now))
	}
	for task := range editTasks(p, affected) {
		ran, wasLost := runsOn(task, node.ID), slices.Contains(task.LostOn, node.ID)
		task.LostOn = slices.DeleteFunc(task.LostOn, func(id string) bool { return id == node.ID })
		// A large task may well outlast an outage. A quick one loses little by moving at once.
		if ran && (newSession || (task.Lane == catalog.QuickLane && !canRun(p, node, task))) {
			unassign(task)
		}
		if recovered && task.Crashes == 0 {
			task.NotBefore = p.Now
		}
		if crashed && (ran || wasLost) && task.Result == nil {
			k.countFailure(p, task, node.ID, "the node stopped while running it", true)
			// The next crash would hold a delivery. A node that someone kills again and again must not cause that, so the last try waits.
			if task.Crashes == MaxCrashes-1 && task.ReadsDeliveries() {
				task.NotBefore = p.Now.Add(longestRetry)
			}
		}
	}
}

func runsOn(task *catalog.Task, node string) bool { return task.Fence != 0 && task.Worker == node }

func unassign(task *catalog.Task) { task.Fence, task.Worker = 0, "" }

// editTasks yields the draft's own copies of the tasks that match.
func editTasks(p *plan.Draft, matches func(*catalog.Task) bool) iter.Seq[*catalog.Task] {
	return func(yield func(*catalog.Task) bool) {
		for task := range p.Tasks.All() {
			if !matches(task) {
				continue
			}
			// The edit of an earlier task may have ended this one's job.
			if own := p.Tasks.Edit(state.KeyOf(task)); own != nil && !yield(own) {
				return
			}
		}
	}
}
