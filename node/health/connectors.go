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
	for assignment := range s.Assignments.All() {
		for _, name := range assignment.Connectors {
			nodes[name] = assignment.Node
		}
	}
	return nodes
}

func connectorStatus(declared *model.Connector, stored *catalog.Connector, node string) client.ConnectorStatus {
	shown := client.ConnectorStatus{
		State: client.ConnectorIdle, Node: node, Position: stored.Shown, Behind: stored.Behind, MovedAt: stored.MovedAt,
		Failures: stored.Failures, Error: stored.Error,
	}
	switch {
	case stored.Paused:
		shown.State = client.ConnectorPaused
	case stored.Stopped:
		shown.State = client.ConnectorStopped
	case stored.Error != "":
		shown.State, shown.NextAt = client.ConnectorFailing, stored.NextAt
	case node != "" || declared.Passive:
		shown.State = client.ConnectorRunning
	case stored.CurrentAt.IsZero():
		shown.State, shown.NextAt = client.ConnectorStarting, stored.NextAt
	default:
		shown.NextAt = stored.NextAt
	}
	if lag := max(0, time.Since(stored.CurrentAt).Round(time.Millisecond).Seconds()); !stored.CurrentAt.IsZero() {
		shown.LagSeconds = &lag
		if declared.Schedule == nil && shown.State == client.ConnectorRunning && stored.Behind == 0 && stored.Position != nil {
			lag = 0
		}
	}
	return shown
}

// Sources lists the tables that come from a source.
func Sources(s *state.State) []client.SourceTable {
	tables, nodes := []client.SourceTable{}, nodesByConnector(s)
	// What has been read and not yet applied is lag too.
	waiting := map[int]time.Time{}
	for d := range s.Pending.All() {
		for _, part := range d.Parts {
			if d.Source != "" && d.Status == catalog.Accepted && !d.Reverting {
				waiting[part.Table] = cmp.Or(waiting[part.Table], d.AcceptedAt)
			}
		}
	}
	for _, t := range s.Model().Tables {
		if t.From == nil {
			continue
		}
		name := model.ConnectorOf(t.ID)
		stored := s.Connectors.Get(name)
		dead, _ := catalog.Totals(s.DeadLetters(t.ID))
		tables = append(tables, client.SourceTable{
			Source: t.From.Source.Name, Kind: string(t.From.Source.Kind), Table: t.Name, From: t.From.Object,
			ConnectorStatus: connectorStatus(s.Model().Connector(name), stored, nodes[name]),
			Late:            t.From.ExpectEvery > 0 && time.Since(cmp.Or(stored.MovedAt, time.UnixMilli(int64(stored.Since)))) > t.From.ExpectEvery,
			DeadLetters:     dead, NewDeadLetters: max(0, dead-stored.Dismissed),
		})
		if shown, since := &tables[len(tables)-1], waiting[t.ID]; !since.IsZero() {
			shown.LagSeconds = new(max(*cmp.Or(shown.LagSeconds, new(0.0)), time.Since(since).Round(time.Millisecond).Seconds()))
		}
		// Nothing runs for a webhook, so nothing else would find this out.
		if shown := &tables[len(tables)-1]; shown.Kind == string(model.Webhook) && shown.State == client.ConnectorRunning {
			if _, err := secret.Read(t.From.Source.Secret); err != nil {
				shown.State, shown.Error = client.ConnectorFailing, err.Error()
			}
		}
		if refusal := s.Rejections.Get(state.SenderTableKey("", t.ID)); refusal != nil && !refusal.Over {
			tables[len(tables)-1].Refused = refusal.Last
		}
	}
	return tables
}

// Replicas lists each table and document of each replica.
func Replicas(s *state.State) []client.Replica {
	replicas, nodes := []client.Replica{}, nodesByConnector(s)
	for _, connector := range s.Model().Connectors {
		if connector.Replica == nil {
			continue
		}
		stored := s.Connectors.Get(connector.Name)
		shown := client.Replica{
			Name: connector.Replica.Name, Kind: string(connector.Replica.Kind), Of: connector.Subject,
			ConnectorStatus: connectorStatus(connector, stored, nodes[connector.Name]), Batches: stored.Batches,
		}
		// It is late from when it should have had more: at once, or at its next run.
		due := cmp.Or(stored.CurrentAt, time.UnixMilli(int64(stored.Since)))
		if connector.Schedule != nil {
			due = connector.Schedule.Next(due)
		}
		shown.Behind = 0
		shown.Lagging = time.Since(due) > connector.Replica.MaxLag && (shown.LagSeconds == nil || *shown.LagSeconds > 0)
		replicas = append(replicas, shown)
	}
	return replicas
}
