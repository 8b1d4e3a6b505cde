package scheduler

import (
	"cmp"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
)

// The convert of a tiny file mostly waits for the disk and for Raft. So it takes only one share of a slot, and many senders' files are read side by side.
const (
	sharesInSlot  = 16
	tinyFileBytes = 16 << 10
)

func sharesOf(task *catalog.Task) int {
	if c := task.Convert; c != nil && task.Lane == catalog.QuickLane && len(c.Inputs) == 1 && c.Inputs[0].Raw.Bytes <= tinyFileBytes {
		return 1
	}
	return sharesInSlot
}

// load is the shares of slots that a node's tasks take, by lane.
type load struct {
	node    *catalog.Node
	running [catalog.ScrubLane + 1]int
}

// room is how many more shares the node has for the lane. Any room lets a task start. Quick tasks have slots
// of their own, so that no amount of bulk work makes a small change wait.
func (l *load) room(lane catalog.Lane) int {
	all := l.node.Slots * sharesInSlot
	large := all - l.running[catalog.BulkLane] - l.running[catalog.BackgroundLane]
	switch lane {
	case catalog.QuickLane, catalog.OutsideLane:
		return all - l.running[lane]
	case catalog.ScrubLane:
		return sharesInSlot - l.running[lane]
	case catalog.BackgroundLane:
		return min(large, (l.node.Slots+1)/2*sharesInSlot-l.running[lane])
	default:
		return large
	}
}

// Assign gives waiting tasks to nodes with room, each under a new fence.
func (k Kinds) Assign(p *plan.Draft) {
	var loads []*load
	for node := range p.Nodes.All() {
		if node.Works() {
			loads = append(loads, &load{node: node})
		}
	}
	var ready []*catalog.Task
	var open splits
	for task := range p.Tasks.All() {
		open.note(task)
		if k.isReady(p, task) {
			ready = append(ready, task)
		} else if i := slices.IndexFunc(loads, func(l *load) bool { return runsOn(task, l.node.ID) }); i >= 0 {
			loads[i].running[task.Lane] += sharesOf(task)
		}
	}
	slices.SortStableFunc(ready, func(a, b *catalog.Task) int { return cmp.Compare(a.Lane, b.Lane) })
	for _, next := range ready {
		if chosen := choose(p, loads, next); chosen != nil && open.allow(next) {
			chosen.running[next.Lane] += sharesOf(next)
			p.Cluster.Fence++
			task := p.Tasks.Edit(state.KeyOf(next))
			task.Fence, task.Worker = p.Cluster.Fence, chosen.node.ID
			if task.Partitions == 0 {
				open.note(task)
			}
		}
	}
}

func (k Kinds) isReady(p *plan.Draft, task *catalog.Task) bool {
	if task.Fence != 0 || task.Result != nil || task.NotBefore.After(p.Now) || waitsForPartitions(p, task) {
		return false
	}
	waits := k[p.Jobs.Get(task.Job).Kind].Waits
	return waits == nil || !waits(p, task)
}

func canRun(p *plan.Draft, node *catalog.Node, task *catalog.Task) bool {
	if only := task.OnlyOn(); only != "" {
		return only == node.ID
	}
	// Where no node has Spark, any may try, and its error says what is wrong.
	if !node.Spark && p.Nodes.Any(func(n *catalog.Node) bool { return n.Spark && n.Works() }) && task.UsesSpark(p.Jobs.Get(task.Job)) {
		return false
	}
	return node.Fit && (!task.UsesStore() || p.Cluster.IsStoreOf(node))
}

// choose prefers a node where the task has not just failed, then one with a warm cache, then the least busy. It never waits for one.
func choose(p *plan.Draft, loads []*load, task *catalog.Task) (best *load) {
	for _, l := range loads {
		if l.room(task.Lane) <= 0 || !canRun(p, l.node, task) {
			continue
		}
		if best == nil || cmp.Or(
			plan.FalseFirst(l.node.ID == task.FailedOn, best.node.ID == task.FailedOn),
			plan.FalseFirst(l.node.ID != task.Near, best.node.ID != task.Near),
			cmp.Compare(best.room(task.Lane), l.room(task.Lane)),
		) < 0 {
			best = l
		}
	}
	return best
}
