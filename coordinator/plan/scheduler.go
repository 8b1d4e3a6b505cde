package plan

import (
	"cmp"
	"slices"
	"time"

	"dossier/catalog"
	"dossier/model"
)

// All that the scheduler knows is in the state, so a new leader goes on where the last one
// stopped. A flow has one next time and no queue, so the runs that it misses become one.

// turn is flows that go in one shift.
type turn struct {
	flows    []*model.Connector
	priority int
	due      time.Time
	// stream marks one that lasts. waits says that one of its tables is not ready, so it is kept together by waiting.
	stream, waits bool
}

func (t *turn) names() (names []string) {
	for _, f := range t.flows {
		names = append(names, f.Name)
	}
	return names
}

// adoptFlows follows a new model. A table that leaves it keeps its position, as it does its history.
func (p *planner) adoptFlows(before *model.Model) {
	for _, f := range before.Connectors {
		if !f.IsSource() && p.Model().Connector(f.Name) == nil {
			p.Connectors.Delete(f.Name)
		}
	}
	for _, f := range p.Model().Connectors {
		if was := before.Connector(f.Name); was != nil && was.Settings == f.Settings {
			continue
		}
		flow := cmp.Or(p.Connectors.Edit(f.Name), &catalog.Connector{})
		if flow.Of != f.Of {
			fresh := catalog.Connector{Of: f.Of, Paused: flow.Paused, Dismissed: flow.Dismissed, Since: p.Cluster.Stamp}
			if f.Accumulates() && before.Connector(f.Name).Accumulates() {
				fresh.Position, fresh.Backfill = flow.Position, flow.Backfill // it is still owed the removals since then
			}
			*flow = fresh
		}
		flow.Failures, flow.NextAt = 0, nextRun(f, flow.RanAt)
		p.Connectors.Put(f.Name, flow)
	}
}

func nextRun(f *model.Connector, last time.Time) time.Time {
	if f.Schedule == nil {
		return time.Time{}
	}
	return f.Schedule.Next(last)
}

func (p *planner) mayRun(f *model.Connector) bool {
	flow := p.Connectors.Get(f.Name)
	switch {
	case f.Passive || flow.Paused || flow.Stopped:
		return false
	case f.Replica != nil:
		return p.Cluster.Proposed == 0 && p.Cluster.Resuming == 0 // the new model may mark more as PII
	}
	return f.Channel != nil || !p.isBeingAltered(f.Table.ID)
}

// canServe lets alerts go out while the lake is down.
func (p *planner) canServe(node *catalog.Node, f *model.Connector) bool {
	return node.Present() && !node.Draining && (node.Fit || f.Channel != nil) && (f.Document == nil || (node.Store != "" && node.Store == p.Cluster.Store))
}

func (p *planner) streams(f *model.Connector) bool {
	return f.Schedule == nil && (!f.CopiesFirst || p.Connectors.Get(f.Name).Position != nil)
}

func (p *planner) stillStands(shift *catalog.Assignment) bool {
	node := p.Nodes.Get(shift.Node)
	if node == nil || node.Session != shift.Session {
		return false
	}
	then := p.ModelAt(shift.Model)
	return !slices.ContainsFunc(shift.Connectors, func(name string) bool {
		f := p.Model().Connector(name)
		return f == nil || f.Settings != then.Connector(name).Settings || !p.mayRun(f) || !p.canServe(node, f)
	})
}

func (p *planner) schedule() {
	running := map[string]*catalog.Assignment{}
	for shift := range p.Assignments.All() {
		if !p.stillStands(shift) {
			p.Assignments.Delete(shift.Fence)
			continue
		}
		for _, name := range shift.Connectors {
			running[name] = shift
		}
	}
	for _, t := range p.turns(running) {
		if t.stream {
			// The flows of a stream share one shift, which starts again when another joins them.
			i := slices.IndexFunc(t.flows, func(f *model.Connector) bool { return running[f.Name] != nil })
			if i >= 0 && len(running[t.flows[i].Name].Connectors) == len(t.flows) {
				continue
			} else if i >= 0 {
				p.Assignments.Delete(running[t.flows[i].Name].Fence)
			}
		}
		if !t.waits {
			p.openShift(t)
		}
	}
}

// turns lists what is due, most urgent first.
func (p *planner) turns(running map[string]*catalog.Assignment) (turns []*turn) {
	type key struct {
		group, alone string
		priority     int
	}
	byKey, unapplied := map[key]*turn{}, p.Unapplied()
	// Each further pull would find the same difference, and be held too.
	held := map[string]bool{}
	for d := range p.Pending.All() {
		for i := 0; i < len(d.Parts) && d.Status == catalog.Held && d.Source != ""; i++ {
			held[model.ConnectorOf(d.Parts[i].Table)] = p.isPull(d.Parts[i].Table)
		}
	}
	for _, f := range p.Model().Connectors {
		flow, shift, k := p.Connectors.Get(f.Name), running[f.Name], key{group: f.Group}
		if !p.mayRun(f) || held[f.Name] || flow.NextAt.After(p.now) || (shift != nil && !p.streams(f)) {
			continue
		}
		if f.Schedule != nil {
			k.priority = f.Schedule.Priority
		}
		// What leads out shares no connection, and so need wait for no other.
		if !f.IsSource() || (f.Schedule == nil && !p.streams(f)) {
			k.alone = f.Name
		}
		t := byKey[k]
		if t == nil {
			t = &turn{priority: k.priority, due: flow.NextAt, stream: p.streams(f)}
			byKey[k], turns = t, append(turns, t)
		}
		// A pull is compared with the table, which must have the pull before it.
		t.flows, t.waits = append(t.flows, f), t.waits || (!t.stream && f.IsSource() && unapplied[f.Table.ID] > 0)
	}
	slices.SortStableFunc(turns, func(a, b *turn) int { return cmp.Or(cmp.Compare(b.priority, a.priority), a.due.Compare(b.due)) })
	return turns
}

func (p *planner) openShift(t *turn) {
	first, connections, shifts := t.flows[0], 0, map[string]int{}
	for shift := range p.Assignments.All() {
		if shifts[shift.Node]++; shift.Group == first.Group && !p.streams(p.Model().Connector(shift.Connectors[0])) {
			connections++
		}
	}
	if !t.stream && connections >= first.Connections {
		return
	}
	nodes := slices.DeleteFunc(slices.Collect(p.Nodes.All()), func(n *catalog.Node) bool {
		return slices.ContainsFunc(t.flows, func(f *model.Connector) bool { return !p.canServe(n, f) })
	})
	if len(nodes) == 0 {
		return
	}
	// After a failure it tries the next node, since one may lack a secret or a route.
	slices.SortStableFunc(nodes, func(a, b *catalog.Node) int { return cmp.Compare(shifts[a.ID], shifts[b.ID]) })
	node := nodes[p.Connectors.Get(first.Name).Failures%len(nodes)]
	p.Cluster.Fence++
	p.Assignments.Put(p.Cluster.Fence, &catalog.Assignment{
		Fence: p.Cluster.Fence, Node: node.ID, Session: node.Session, Model: p.Cluster.Model, Group: first.Group, Connectors: t.names(), StartedAt: p.now,
	})
}
