// Package connector schedules what Dossier moves by itself: tables from sources, tables and documents to replicas, and alerts.
//
// A connector's position and next run are in the state. When some are due, one node gets them as an assignment, under a fence.
// An assignment is not a job, because a stream never ends, and frequent pulls would be all that `dossier jobs` shows.
//
// Invariants:
//
//  1. A connector is in at most one assignment.
//  2. Its position moves only while that assignment is in the state, and in the same entry as the delivery that it covers.
//  3. It has one next time and no queue, so the runs that it misses become one.
//  4. A pull starts only when the one before has been applied, since it is compared with the table.
package connector

import (
	"cmp"
	"slices"
	"time"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/plan/scheduler"
	"dossier/model"
)

// Work assigns the connectors that are due.
var Work = scheduler.Work{Advance: assign}

// group is connectors that go in one assignment.
type group struct {
	connectors []*model.Connector
	priority   int
	due        time.Time
	// stream says that the assignment lasts until something fails or changes.
	stream bool
	// waits says that one of its tables is not ready. The others wait with it, to stay one consistent pull.
	waits bool
}

// FollowModel is called when a new model has come into force. A table that has left the model keeps its position, as it does its history.
func FollowModel(p *plan.Draft, before *model.Model) {
	for _, c := range before.Connectors {
		if !c.IsSource() && p.Model().Connector(c.Name) == nil {
			p.Connectors.Delete(c.Name)
		}
	}
	for _, c := range p.Model().Connectors {
		was := before.Connector(c.Name)
		if was != nil && was.SettingsDigest == c.SettingsDigest {
			continue
		}
		stored := cmp.Or(p.Connectors.Edit(c.Name), &catalog.Connector{})
		if stored.PositionDigest != c.PositionDigest {
			fresh := catalog.Connector{PositionDigest: c.PositionDigest, Paused: stored.Paused, Dismissed: stored.Dismissed, Since: p.Cluster.Stamp}
			// A receiver that keeps what it has got must still be told of the documents that were removed since its position.
			if c.Accumulates() && was.Accumulates() {
				fresh.Position, fresh.Backfill = stored.Position, stored.Backfill
			}
			*stored = fresh
		}
		stored.Failures, stored.NextAt = 0, nextRun(c, stored.RanAt)
		p.Connectors.Put(c.Name, stored)
	}
}

func nextRun(c *model.Connector, last time.Time) time.Time {
	if c.Schedule == nil {
		return time.Time{}
	}
	return c.Schedule.Next(last)
}

func mayRun(p *plan.Draft, c *model.Connector) bool {
	stored := p.Connectors.Get(c.Name)
	switch {
	case c.Passive || stored.Paused || stored.Stopped:
		return false
	case c.Replica != nil:
		return p.Visibility().Proposed == nil && p.Cluster.Resuming == 0 // the new model may mark more as PII
	}
	return c.Channel != nil || !p.IsBeingAltered(c.Table.ID)
}

func canServe(p *plan.Draft, node *catalog.Node, c *model.Connector) bool {
	// Where no node has Spark, any may try, and its error says what is wrong.
	if c.IsSource() && c.Table.From.Source.Kind == model.Spark && !node.Spark && p.Nodes.Any(func(n *catalog.Node) bool { return n.Spark && n.Works() }) {
		return false
	}
	// Alerts must go out while the lake is down, so they need no fit node.
	return node.Present() && !node.Draining && (node.Fit || c.Channel != nil) && (c.Document == nil || p.Cluster.IsStoreOf(node))
}

func isStream(p *plan.Draft, c *model.Connector) bool {
	return c.Schedule == nil && (!c.CopiesFirst || p.Connectors.Get(c.Name).Position != nil)
}

func isStillValid(p *plan.Draft, a *catalog.Assignment) bool {
	node := p.Nodes.Get(a.Node)
	if node == nil || node.Session != a.Session {
		return false
	}
	then := p.ModelAt(a.Model)
	return !slices.ContainsFunc(a.Connectors, func(name string) bool {
		c := p.Model().Connector(name)
		return c == nil || c.SettingsDigest != then.Connector(name).SettingsDigest || !mayRun(p, c) || !canServe(p, node, c)
	})
}

func assign(p *plan.Draft) {
	running := map[string]*catalog.Assignment{}
	for a := range p.Assignments.All() {
		if !isStillValid(p, a) {
			p.Assignments.Delete(a.Fence)
			continue
		}
		for _, name := range a.Connectors {
			running[name] = a
		}
	}
	for _, g := range dueGroups(p, running) {
		// The connectors of a stream share one assignment, which starts again when another joins them.
		if i := slices.IndexFunc(g.connectors, func(c *model.Connector) bool { return running[c.Name] != nil }); i >= 0 {
			shared := running[g.connectors[i].Name]
			if len(shared.Connectors) == len(g.connectors) {
				continue
			}
			p.Assignments.Delete(shared.Fence)
		}
		if !g.waits {
			open(p, g)
		}
	}
}

// heldPulls names the connectors whose last pull is held. Each further one would find the same difference, and be held too.
func heldPulls(p *plan.Draft) map[string]bool {
	held := map[string]bool{}
	for d := range p.Pending.All() {
		if d.Status == catalog.Held && d.Source != "" {
			for _, part := range d.Parts {
				held[model.ConnectorOf(part.Table)] = p.IsPulled(part.Table)
			}
		}
	}
	return held
}

// dueGroups lists what is due, and the streams that run already, most urgent first.
func dueGroups(p *plan.Draft, running map[string]*catalog.Assignment) (groups []*group) {
	type key struct {
		group, alone string
		priority     int
	}
	byKey, unapplied, held := map[key]*group{}, p.Unapplied(), heldPulls(p)
	for _, c := range p.Model().Connectors {
		nextAt, stream := p.Connectors.Get(c.Name).NextAt, isStream(p, c)
		if !mayRun(p, c) || held[c.Name] || nextAt.After(p.Now) || (running[c.Name] != nil && !stream) {
			continue
		}
		k := key{group: c.Group}
		if c.Schedule != nil {
			k.priority = c.Schedule.Priority
		}
		// Replicas and alerts share no connection, and a collection's first copy must not hold up the stream of the others.
		if !c.IsSource() || (c.Schedule == nil && !stream) {
			k.alone = c.Name
		}
		if byKey[k] == nil {
			byKey[k] = &group{priority: k.priority, due: nextAt, stream: stream}
			groups = append(groups, byKey[k])
		}
		g := byKey[k]
		g.connectors = append(g.connectors, c)
		g.waits = g.waits || (!g.stream && c.IsSource() && unapplied[c.Table.ID] > 0)
	}
	slices.SortStableFunc(groups, func(a, b *group) int { return cmp.Or(cmp.Compare(b.priority, a.priority), a.due.Compare(b.due)) })
	return groups
}

// open gives a group to the least busy node, if its source has a connection left.
func open(p *plan.Draft, g *group) {
	first, connections, byNode := g.connectors[0], 0, map[string]int{}
	for a := range p.Assignments.All() {
		byNode[a.Node]++
		if a.Group == first.Group && !isStream(p, p.Model().Connector(a.Connectors[0])) {
			connections++
		}
	}
	if !g.stream && connections >= first.Connections {
		return
	}
	nodes := slices.DeleteFunc(slices.Collect(p.Nodes.All()), func(n *catalog.Node) bool {
		return slices.ContainsFunc(g.connectors, func(c *model.Connector) bool { return !canServe(p, n, c) })
	})
	if len(nodes) == 0 {
		return
	}
	slices.SortStableFunc(nodes, func(a, b *catalog.Node) int { return cmp.Compare(byNode[a.ID], byNode[b.ID]) })
	// After a failure it tries the next node, since one may lack a secret or a route.
	node := nodes[p.Connectors.Get(first.Name).Failures%len(nodes)]
	p.Cluster.Fence++
	a := &catalog.Assignment{Fence: p.Cluster.Fence, Node: node.ID, Session: node.Session, Model: p.Cluster.Model, Group: first.Group, StartedAt: p.Now}
	for _, c := range g.connectors {
		a.Connectors = append(a.Connectors, c.Name)
	}
	p.Assignments.Put(a.Fence, a)
}
