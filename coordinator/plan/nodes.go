package plan

import (
	"slices"

	"dossier/catalog"
	"dossier/coordinator/state"
)

// Admit makes a node a member. It takes the place of any that had its address, as a wiped node does of its former self.
type Admit struct{ Node, Address string }

func (p *planner) admitNode(c *Admit) error {
	if p.Removed.Get(c.Node) != nil {
		return refuse(Conflict, "node %s has been removed from the cluster; empty its data folder, and join again", c.Node)
	}
	for other := range p.Nodes.All() {
		if other.ID == c.Node || other.Address != c.Address {
			continue
		}
		if other.Present() {
			return refuse(Outdated, "node %s still has the address %s", other.ID, c.Address)
		}
		p.expel(other)
	}
	if p.Nodes.Get(c.Node) == nil {
		p.Nodes.Put(c.Node, &catalog.Node{ID: c.Node, NodeInfo: catalog.NodeInfo{Address: c.Address}, AwaySince: p.now})
	}
	return nil
}

func (p *planner) member(id string) (*catalog.Node, error) {
	if node := p.Nodes.Edit(id); node != nil {
		return node, nil
	}
	return nil, refuse(NotFound, "node %s is not a member; see `dossier cluster members`", id)
}

// UpdateNode records what a node says of itself.
type UpdateNode struct {
	Node string
	catalog.NodeInfo
}

func (p *planner) attend(c *UpdateNode) error {
	node, err := p.member(c.Node)
	if err != nil {
		return err
	}
	before := node.NodeInfo
	*node = catalog.Node{ID: node.ID, NodeInfo: c.NodeInfo, Draining: node.Draining}
	if c.Session == "" {
		node.AwaySince = p.now
	}
	crashed := before.Session != "" && c.Session != "" && before.Session != c.Session
	mended := (c.Fit && !before.Fit) || (c.Store != "" && before.Store == "")
	p.editTasks(func(task *catalog.Task) bool {
		return runsOn(task, node.ID) || slices.Contains(task.LostOn, node.ID) || (mended && task.Crashes == 0 && task.NotBefore.After(p.now))
	}, func(task *catalog.Task) {
		ran, suspect := runsOn(task, node.ID), slices.Contains(task.LostOn, node.ID)
		task.LostOn = slices.DeleteFunc(task.LostOn, func(id string) bool { return id == node.ID })
		// A large task may well outlast an outage. A quick one loses little by moving at once.
		if ran && (before.Session != c.Session || (task.Lane == catalog.QuickLane && !p.canRun(node, task))) {
			task.Fence, task.Worker = 0, ""
		}
		if mended && task.Crashes == 0 {
			task.NotBefore = p.now
		}
		if crashed && (ran || suspect) && task.Result == nil {
			p.countFailure(task, node.ID, "the node stopped while running it", true)
			if task.Crashes == MaxCrashes-1 && (task.Unwrap != nil || task.Convert != nil || task.Dedupe != nil) {
				task.NotBefore = p.now.Add(lastRetry) // a node that is killed again and again says little about its tasks
			}
		}
	})
	return nil
}

func runsOn(task *catalog.Task, node string) bool { return task.Fence != 0 && task.Worker == node }

func (p *planner) editTasks(matches func(*catalog.Task) bool, edit func(*catalog.Task)) {
	for task := range p.Tasks.All() {
		if !matches(task) {
			continue
		}
		// An earlier edit may have ended its job.
		if own := p.Tasks.Edit(state.TaskKey(task.Job, task.Number)); own != nil {
			edit(own)
		}
	}
}

// Lose says that a node's lease has run out. Its tasks move on, and its late results are refused.
type Lose struct{ Node, Session string }

func (p *planner) lose(c *Lose) {
	if node := p.Nodes.Get(c.Node); node != nil && node.Present() && node.Session == c.Session {
		node = p.Nodes.Edit(c.Node)
		node.AwaySince = p.now
		p.editTasks(func(task *catalog.Task) bool { return runsOn(task, c.Node) }, func(task *catalog.Task) {
			task.Fence, task.Worker, task.LostOn = 0, "", append(task.LostOn, c.Node)
		})
	}
}

// Drain stops a node getting tasks and moves its vote where it can, or undoes that.
type Drain struct {
	Node string
	Undo bool
}

func (p *planner) drain(c *Drain) error {
	node, err := p.member(c.Node)
	if err != nil {
		return err
	}
	if node.Draining = !c.Undo; c.Undo {
		return nil
	}
	for other := range p.Nodes.All() {
		if other.Present() && !other.Draining {
			return nil
		}
	}
	return refuse(Conflict, "no other node is there to take over from %s; add one, or see `dossier cluster members`", c.Node)
}

// Remove puts a node out of the cluster for good.
type Remove struct{ Node string }

func (p *planner) remove(c *Remove) error {
	if p.Removed.Get(c.Node) != nil {
		return nil
	}
	node, err := p.member(c.Node)
	if err != nil {
		return err
	}
	if node.Present() && !node.Draining {
		return refuse(Conflict, "node %s is at work; run `dossier cluster drain %[1]s` first, or stop it", c.Node)
	}
	p.expel(node)
	return nil
}

func (p *planner) expel(node *catalog.Node) {
	p.editTasks(func(task *catalog.Task) bool { return runsOn(task, node.ID) }, func(task *catalog.Task) { task.Fence, task.Worker = 0, "" })
	p.Nodes.Delete(node.ID)
	p.Removed.Put(node.ID, &catalog.Node{ID: node.ID, NodeInfo: catalog.NodeInfo{Host: node.Host, Address: node.Address}, AwaySince: p.now})
	p.Cluster.Access = p.stamp()
}
