package plan

import (
	"cmp"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/state"
)

// Attend says that a node's process has started and takes tasks.
type Attend struct {
	Node, Session string
	Slots         int
}

func (p *planner) attend(c *Attend) {
	if node := p.Nodes.Get(c.Node); node != nil && node.Session != c.Session {
		p.takeTasksFrom(c.Node, "the node stopped while running it")
	}
	p.Nodes.Put(c.Node, &catalog.Node{ID: c.Node, Session: c.Session, Slots: c.Slots})
}

// Depart says that a node is stopping in good order, so its tasks are not to blame.
type Depart struct{ Node, Session string }

func (p *planner) depart(c *Depart) {
	if node := p.Nodes.Get(c.Node); node != nil && node.Session == c.Session {
		p.Nodes.Edit(c.Node).Session = ""
		p.takeTasksFrom(c.Node, "")
	}
}

// takeTasksFrom ends a node's attempts. With a cause, they count as crashes.
func (p *planner) takeTasksFrom(node, cause string) {
	for running := range p.Tasks.All() {
		if running.Fence == 0 || running.Worker != node {
			continue
		}
		switch task := p.Tasks.Edit(state.TaskKey(running.Job, running.Number)); {
		case task == nil: // its job was given up a moment ago
		case cause == "":
			task.Fence, task.Worker = 0, ""
		default:
			p.retry(task, cause, true)
		}
	}
}

// load is what a node is running, by lane.
type load struct {
	node    *catalog.Node
	running [catalog.BackgroundLane + 1]int
}

// room is how many more tasks of the lane the node takes. Quick tasks have slots
// of their own, so that no amount of bulk work makes a small change wait.
func (l *load) room(lane catalog.Lane) int {
	large := l.node.Slots - l.running[catalog.BulkLane] - l.running[catalog.BackgroundLane]
	switch lane {
	case catalog.QuickLane:
		return l.node.Slots - l.running[lane]
	case catalog.BackgroundLane:
		return min(large, (l.node.Slots+1)/2-l.running[lane])
	default:
		return large
	}
}

// assign gives waiting tasks to nodes with room, each under a new fence.
func (p *planner) assign() {
	var loads []*load
	for node := range p.Nodes.All() {
		if node.Session != "" {
			loads = append(loads, &load{node: node})
		}
	}
	var waiting []*catalog.Task
	for task := range p.Tasks.All() {
		if i := slices.IndexFunc(loads, func(l *load) bool { return l.node.ID == task.Worker }); task.Fence != 0 && i >= 0 {
			loads[i].running[task.Lane]++
		} else if task.Fence == 0 && task.Result == nil && !task.NotBefore.After(p.now) && !p.waitsForEarlierBuild(task) {
			waiting = append(waiting, task)
		}
	}
	slices.SortStableFunc(waiting, func(a, b *catalog.Task) int { return cmp.Compare(a.Lane, b.Lane) })
	for _, next := range waiting {
		if chosen := choose(loads, next); chosen != nil {
			chosen.running[next.Lane]++
			p.Cluster.Fence++
			task := p.Tasks.Edit(state.TaskKey(next.Job, next.Number))
			task.Fence, task.Worker = p.Cluster.Fence, chosen.node.ID
		}
	}
}

func choose(loads []*load, task *catalog.Task) (best *load) {
	for _, l := range loads {
		if l.room(task.Lane) > 0 && (best == nil || l.room(task.Lane) > best.room(task.Lane)) {
			best = l
		}
	}
	return best
}

// HasRetries reports whether a task is backing off, so that time alone may give the planner something to do.
func HasRetries(s *state.State) bool {
	for task := range s.Tasks.All() {
		if task.Fence == 0 && task.Result == nil && task.Failures > 0 {
			return true
		}
	}
	return false
}
