package plan

import (
	"slices"

	"dossier/catalog"
	"dossier/model"
)

// Steering is what a person can do to a flow.
type Steering string

// The ways to steer.
const (
	Pause  Steering = "pause"
	Resume Steering = "resume"
	// Backfill moves everything again, and Refill first empties a topic's table.
	Backfill Steering = "backfill"
	Refill   Steering = "refill"
	// Replay reads a table's events again, and so its dead letters. Dismiss takes note of those that are left.
	Replay  Steering = "replay"
	Dismiss Steering = "dismiss"
)

// Steer acts on flows. A replay gives the version of the model to wait for.
type Steer struct {
	Connectors []string `json:"Flows"`
	How        Steering
	By         string
}

func (p *planner) steer(c *Steer) (uint64, error) {
	var tables []int
	for _, name := range c.Connectors {
		f, flow := p.Model().Connector(name), p.Connectors.Edit(name)
		if f == nil {
			return 0, refuse(NotFound, "the model has changed meanwhile; try again")
		}
		switch c.How {
		case Pause:
			flow.Paused = true
		case Resume:
			if flow.Stopped {
				flow.Backfill = ""
			}
			flow.Paused, flow.Stopped = false, false
			if flow.Failures > 0 {
				flow.NextAt = p.now
			}
		case Backfill, Refill:
			if err := p.backfill(f, flow, c.How); err != nil {
				return 0, err
			}
		case Dismiss:
			flow.Dismissed, _ = catalog.Totals(p.DeadLetters(f.Table.ID))
			p.endRefusal("", f.Table.ID)
		case Replay:
			tables = append(tables, f.Table.ID)
		default:
			return 0, refuse(NotFound, "there is no such action; choose from pause, resume, backfill, replay and dismiss")
		}
	}
	if c.How != Replay {
		return 0, nil
	} else if p.Cluster.Proposed != 0 {
		return 0, refuse(Conflict, "a model is being applied; replay when it is done")
	}
	return p.openProposal(p.Model(), model.Compare(p.Model(), p.Model(), tables...), c.By), nil
}

func (p *planner) backfill(f *model.Connector, flow *catalog.Connector, how Steering) error {
	u, canSignal := &model.Source{}, false
	if f.IsSource() {
		u = f.Table.From.Source
		_, _, canSignal = f.Table.From.Signal()
	}
	switch {
	case f.Passive:
		return refuse(Conflict, "%s gets what is sent to it; ask its sender to send again", f.Subject)
	case u.Kind == model.Kafka && !flow.Plain && !canSignal && (!flow.Stopped || how == Refill):
		return refuse(Conflict, "Debezium cannot be asked for %s; give source %s a signal_topic, and if the topic is not called PREFIX.SCHEMA.TABLE, a topic_prefix and the table's `from` a `table`", f.Subject, u.Name)
	case u.Kind == model.Kafka && flow.Plain && f.Table.Mode == model.Append && how == Backfill && !flow.Stopped:
		return refuse(Conflict, "%s keeps every event, and would get them twice; add --from-empty to keep only what its topic has now", f.Subject)
	case f.Accumulates() && !f.Replica.Copy && !flow.Stopped:
		return refuse(Conflict, "replica %s gets no copy, and has lost no change; for a copy, give it `copy: true`", f.Replica.Name)
	case f.Accumulates() && !f.Replica.Copy:
		flow.Backfill = catalog.OnTop
	case f.Accumulates():
		flow.Backfill, flow.Since = catalog.OnTop, p.stamp()
	case u.Kind != model.Kafka:
		flow.Position, flow.Since = nil, p.stamp()
	case how == Refill:
		flow.Backfill = catalog.FromEmpty
	default:
		flow.Backfill = catalog.OnTop
	}
	flow.Stopped, flow.Error, flow.NextAt = false, "", p.now
	for shift := range p.Assignments.All() {
		if slices.Contains(shift.Connectors, f.Name) {
			p.Assignments.Delete(shift.Fence)
		}
	}
	return nil
}
