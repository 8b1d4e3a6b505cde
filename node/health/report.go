package health

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator/plan/membership"
	"dossier/coordinator/state"
)

// Report describes the cluster.
func (m *Monitor) Report() client.Health {
	s := m.Coordinator.State()
	h := client.Health{
		Cluster: s.Cluster.ID, Node: m.Coordinator.Node, Model: s.Cluster.Model, Commit: s.Cluster.Commit, Format: s.Cluster.StateVersion(),
		Lake: storageHealth(m.LakeLocation, m.lake.err()), Store: storageHealth(m.StoreLocation, m.store.err()),
		Backlog: backlogOf(s), Tables: tablesOf(s), Documents: documentsOf(s), Senders: sendersOf(s), Attention: []string{}, SFTPHostKeys: m.SFTPHostKeys,
	}
	if err := m.hasLeader(); err != nil {
		h.Attention = append(h.Attention, err.Error())
	} else {
		h.Leader = m.Coordinator.Leader()
	}
	members := m.members()
	for _, member := range members {
		h.Nodes = append(h.Nodes, member.NodeHealth)
		h.Attention = append(h.Attention, member.problems()...)
	}
	if s.Cluster.Unconfirmed {
		h.Attention = append(h.Attention, ErrUnconfirmed.Error())
	}
	if s.Cluster.Resuming != 0 {
		h.Attention = append(h.Attention, "documents do not change until the deliveries from before the recovery are applied; "+
			"see `dossier deliveries --status accepted`")
	}
	if last := time.UnixMilli(int64(s.Cluster.Stamp)); last.Sub(m.Coordinator.Now()) > time.Minute {
		h.Attention = append(h.Attention, fmt.Sprintf("versions have been stamped up to %s, which is ahead of the clock, "+
			"so as_of shows new ones only from then on; "+
			"correct the clock if it is behind", last.UTC().Format(time.RFC3339)))
	}
	if !slices.ContainsFunc(members, func(n member) bool { return n.up && !n.record.Draining }) {
		h.Attention = append(h.Attention, "every node that is up is drained, so no work is done; run `dossier cluster undrain`")
	}
	h.FailureTolerance = max(0, membership.Tolerance(m.Coordinator.Votes(), isCurrent(members)))
	alerts := Alerts(s)
	h.Attention = append(h.Attention, attention(alerts, true)...)
	// A held delivery blocks nothing, so it asks for attention without making the cluster unhealthy.
	h.Healthy = len(h.Attention) == 0
	if h.Backlog.Held > 0 {
		h.Attention = append(h.Attention, fmt.Sprintf("held deliveries: %d; see `dossier deliveries --status held`", h.Backlog.Held))
	}
	h.Attention = append(h.Attention, slices.Concat(attention(alerts, false), oldMembers(s, members))...)
	return h
}

func storageHealth(location string, err error) client.StorageHealth {
	h := client.StorageHealth{Location: location, OK: err == nil}
	if err != nil {
		h.Detail = err.Error()
	}
	return h
}

func tablesOf(s *state.State) []client.TableHealth {
	tables := []client.TableHealth{}
	for _, t := range s.Model().Tables {
		stored := s.Table(t.ID)
		files := slices.Clone(stored.History)
		for _, runs := range stored.Indexes {
			files = append(files, slices.Concat(runs...)...)
		}
		historyRows := catalog.RowsReceived(stored.History)
		_, bytes := catalog.Totals(files)

		tables = append(tables, client.TableHealth{
			Name: t.Name, Rows: stored.Rows, HistoryRows: historyRows, Files: catalog.Count(files), Bytes: bytes, UpdatedAt: stored.UpdatedAt,
		})
	}
	return tables
}

func sendersOf(s *state.State) []client.SenderHealth {
	senders := []client.SenderHealth{}
	for _, sender := range s.Model().Senders {
		h := client.SenderHealth{Name: sender.Name, ExpectEverySeconds: sender.ExpectEvery.Seconds()}
		if seen := s.Senders.Get(sender.Name); seen != nil {
			h.DeliveredAt = seen.LastAt
			h.Late = sender.ExpectEvery > 0 && time.Since(cmp.Or(seen.LastAt, seen.DeclaredAt)) > sender.ExpectEvery
		}
		senders = append(senders, h)
	}
	return senders
}

func documentsOf(s *state.State) []client.DocumentHealth {
	writing := map[string]bool{}
	for job := range s.Jobs.All() {
		if job.WritesDocuments() {
			writing[job.Build.Document] = true
		}
	}
	documents := []client.DocumentHealth{}
	for d := range s.Documents.All() {
		documents = append(documents, client.DocumentHealth{Name: d.Name, Built: d.Built, Current: len(d.Changes) == 0 && !writing[d.Name], Orphans: d.Orphans})
	}
	return documents
}

func backlogOf(s *state.State) (b client.Backlog) {
	for d := range s.Pending.All() {
		if d.Status == catalog.Held {
			b.Held++
			continue
		}
		b.Deliveries++
		if b.Deliveries == 1 {
			b.OldestSeconds = time.Since(d.AcceptedAt).Round(time.Millisecond).Seconds()
		}
	}
	for task := range s.Tasks.All() {
		if task.Result == nil {
			b.Tasks++
		}
	}
	b.Jobs = s.Jobs.Len()
	return b
}
