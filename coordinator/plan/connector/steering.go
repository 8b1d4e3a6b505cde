package connector

import (
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/model"
)

// ErrUnknown is for a command that names a connector which the model no longer has.
var ErrUnknown = plan.Refuse(plan.NotFound, "the model has changed meanwhile; try again")

// Steer does what a person asks of some connectors. A replay is a migration, and does not come here.
func Steer(p *plan.Draft, command *plan.Steer) error {
	for _, name := range command.Connectors {
		c, stored := p.Model().Connector(name), p.Connectors.Edit(name)
		if c == nil {
			return ErrUnknown
		}
		switch command.How {
		case plan.Pause:
			stored.Paused = true
		case plan.Resume:
			if stored.Stopped {
				stored.Backfill = ""
			}
			stored.Paused, stored.Stopped = false, false
			if stored.Failures > 0 {
				stored.NextAt = p.Now
			}
		case plan.Backfill, plan.Refill:
			if err := checkBackfill(c, stored, command.How); err != nil {
				return err
			}
			Backfill(p, name, command.How)
		case plan.Dismiss:
			stored.Dismissed, _ = catalog.Totals(p.DeadLetters(c.Table.ID))
			p.EndRejections("", c.Table.ID)
		default:
			return plan.Refuse(plan.NotFound, "there is no such action; choose from pause, resume, backfill, replay and dismiss")
		}
	}
	return nil
}

func readsKafka(c *model.Connector) bool {
	return c.IsSource() && c.Table.From.Source.Kind == model.Kafka
}

// checkBackfill refuses one that cannot be done, or would double rows. A pull and a table's replica can always have one.
func checkBackfill(c *model.Connector, stored *catalog.Connector, how plan.Steering) error {
	switch {
	case c.Passive:
		return plan.Refuse(plan.Conflict, "%s gets what is sent to it; ask its sender to send again", c.Subject)
	case c.Accumulates() && !c.Replica.Copy && !stored.Stopped:
		return plan.Refuse(plan.Conflict, "replica %s gets no copy, and has lost no change; for a copy, give it `copy: true`", c.Replica.Name)
	case !readsKafka(c):
		return nil
	}
	switch _, _, canSignal := c.Table.From.Signal(); {
	case !stored.Plain && !canSignal && (!stored.Stopped || how == plan.Refill):
		return plan.Refuse(plan.Conflict, "Debezium cannot be asked for %s; give source %s a signal_topic, "+
			"and if the topic is not called PREFIX.SCHEMA.TABLE, a topic_prefix and the table's `from` a `table`", c.Subject, c.Table.From.Source.Name)
	case stored.Plain && c.Table.Mode == model.Append && how == plan.Backfill && !stored.Stopped:
		return plan.Refuse(plan.Conflict, "%s keeps every event, and would get them twice; add --from-empty to keep only what its topic has now", c.Subject)
	}
	return nil
}

// Backfill has a connector move everything again, starting now.
func Backfill(p *plan.Draft, name string, how plan.Steering) {
	c, stored := p.Model().Connector(name), p.Connectors.Edit(name)
	switch {
	case c.Accumulates() && !c.Replica.Copy:
		stored.Backfill = catalog.OnTop
	case c.Accumulates():
		stored.Backfill, stored.Since = catalog.OnTop, p.NewStamp()
	case !readsKafka(c):
		stored.Position, stored.Since = nil, p.NewStamp()
	case how == plan.Refill:
		stored.Backfill = catalog.FromEmpty
	default:
		stored.Backfill = catalog.OnTop
	}
	stored.Stopped, stored.Error = false, ""
	Restart(p, name)
}

// Restart ends a connector's run, if it has one, and has the next start now.
func Restart(p *plan.Draft, name string) {
	p.Connectors.Edit(name).NextAt = p.Now
	for a := range p.Assignments.All() {
		if slices.Contains(a.Connectors, name) {
			p.Assignments.Delete(a.Fence)
		}
	}
}
