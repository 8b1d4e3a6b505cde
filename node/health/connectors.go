package health

import (
	"cmp"
	"time"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator/state"
	"dossier/model"
	"dossier/storage/secret"
)

func nodesByConnector(s *state.State) map[string]string {
	nodes := map[string]string{}
	for shift := range s.Assignments.All() {
		for _, name := range shift.Connectors {
			nodes[name] = shift.Node
		}
	}
	return nodes
}

func connectorOf(f *model.Connector, flow *catalog.Connector, node string) client.Flow {
	shown := client.Flow{
		State: client.FlowIdle, Node: node, Position: flow.Shown, Behind: flow.Behind, MovedAt: flow.MovedAt, Failures: flow.Failures, Error: flow.Error,
	}
	switch {
	case flow.Paused:
		shown.State = client.FlowPaused
	case flow.Stopped:
		shown.State = client.FlowStopped
	case flow.Error != "":
		shown.State, shown.NextAt = client.FlowFailing, flow.NextAt
	case node != "" || f.Passive:
		shown.State = client.FlowRunning
	case flow.CurrentAt.IsZero():
		shown.State, shown.NextAt = client.FlowStarting, flow.NextAt
	default:
		shown.NextAt = flow.NextAt
	}
	if lag := max(0, time.Since(flow.CurrentAt).Round(time.Millisecond).Seconds()); !flow.CurrentAt.IsZero() {
		shown.LagSeconds = &lag
		if f.Schedule == nil && shown.State == client.FlowRunning && flow.Behind == 0 && flow.Position != nil {
			lag = 0
		}
	}
	return shown
}

// Sources lists the tables that come from one.
func Sources(s *state.State) []client.SourceTable {
	tables, nodes := []client.SourceTable{}, nodesByConnector(s)
	for _, t := range s.Model().Tables {
		if t.From == nil {
			continue
		}
		name := model.ConnectorOf(t.ID)
		flow := s.Connectors.Get(name)
		dead, _ := catalog.Totals(s.DeadLetters(t.ID))
		tables = append(tables, client.SourceTable{
			Source: t.From.Source.Name, Kind: string(t.From.Source.Kind), Table: t.Name, From: t.From.Object, Flow: connectorOf(s.Model().Connector(name), flow, nodes[name]),
			Late:        t.From.ExpectEvery > 0 && time.Since(cmp.Or(flow.MovedAt, time.UnixMilli(int64(flow.Since)))) > t.From.ExpectEvery,
			DeadLetters: dead, NewDeadLetters: max(0, dead-flow.Dismissed),
		})
		// Nothing runs for a webhook, so nothing else would find this out.
		if shown := &tables[len(tables)-1]; shown.Kind == string(model.Webhook) && shown.State == client.FlowRunning {
			if _, err := secret.Read(t.From.Source.Secret); err != nil {
				shown.State, shown.Error = client.FlowFailing, err.Error()
			}
		}
		if refusal := s.Rejections.Get(state.SenderTableKey("", t.ID)); refusal != nil && !refusal.Over {
			tables[len(tables)-1].Refused = refusal.Last
		}
	}
	return tables
}

// Replicas lists each table and document of each.
func Replicas(s *state.State) []client.Replica {
	replicas, nodes := []client.Replica{}, nodesByConnector(s)
	for _, f := range s.Model().Connectors {
		if f.Replica == nil {
			continue
		}
		flow := s.Connectors.Get(f.Name)
		shown := client.Replica{Name: f.Replica.Name, Kind: string(f.Replica.Kind), Of: f.Subject, Flow: connectorOf(f, flow, nodes[f.Name]), Batches: flow.Batches}
		// It is late from when it should have had more: at once, or at its next run.
		due := cmp.Or(flow.CurrentAt, time.UnixMilli(int64(flow.Since)))
		if f.Schedule != nil {
			due = f.Schedule.Next(due)
		}
		shown.Behind, shown.Lagging = 0, time.Since(due) > f.Replica.MaxLag && (shown.LagSeconds == nil || *shown.LagSeconds > 0)
		replicas = append(replicas, shown)
	}
	return replicas
}
