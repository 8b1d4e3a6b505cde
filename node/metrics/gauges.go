package metrics

import (
	"cmp"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"dossier/client"
	"dossier/coordinator/plan/damage"
	"dossier/coordinator/state"
	"dossier/node/health"
)

// Watch adds the gauges of the cluster's status, which are read at each scrape.
func (m *Metrics) Watch(monitor *health.Monitor) { m.registry.MustRegister(statusCollector{monitor}) }

type statusCollector struct{ *health.Monitor }

// Describe gives nothing, since which gauges there are depends on the node and the model.
func (statusCollector) Describe(chan<- *prometheus.Desc) {}

func (s statusCollector) Collect(out chan<- prometheus.Metric) {
	g, h := gauges(out), s.Report()
	s.collectNode(g, h)
	collectCluster(g, h)
	collectSenders(g, h.Senders)
	collectDamage(g, s.Coordinator.State())
	collectQuarantine(g, s.Coordinator.State())
	collectViews(g, s.Coordinator.State())
	collectSources(g, s.Coordinator.State())
	collectReplicas(g, s.Coordinator.State())
}

type gauges chan<- prometheus.Metric

// set takes the labels' names, and then their values.
func (g gauges) set(name, help string, value float64, label ...string) {
	half := len(label) / 2
	g <- prometheus.MustNewConstMetric(prometheus.NewDesc("dossier_"+name, help, label[:half], nil), prometheus.GaugeValue, value, label[half:]...)
}

func (g gauges) setTime(name, help string, at time.Time, label ...string) {
	if !at.IsZero() {
		g.set(name+"_timestamp_seconds", help, float64(at.UnixMilli())/1000, label...)
	}
}

func truth(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func (s statusCollector) collectNode(g gauges, h client.Health) {
	for _, check := range s.Readiness(false).Checks {
		g.set("ready", "1 if this check of /readyz passes.", truth(check.OK), "check", check.Name)
	}
	g.set("leader", "1 if this node leads.", truth(h.Leader == h.Node))
	if h.Leader == h.Node {
		g.setTime("backup", "When the lake's backup last had all the state. Only the leader has this.", s.Coordinator.JournaledAt())
	}
	own := s.Heartbeat()
	g.set("disk_free_bytes", "Free space for the data folder.", float64(own.FreeBytes))
	g.set("disk_size_bytes", "Size of the data folder's file system.", float64(own.TotalBytes))
	g.setTime("certificate_expiry", "When the first of this node's certificates expires.", own.CertificateExpiry)
}

func collectCluster(g gauges, h client.Health) {
	g.set("healthy", "1 if `dossier status` finds the cluster healthy.", truth(h.Healthy))
	g.set("failure_tolerance", "Voters that can still be lost.", float64(h.FailureTolerance))
	nodes := map[string]float64{"up": 0, "unreachable": 0}
	for _, node := range h.Nodes {
		nodes[node.State]++
	}
	for name, count := range nodes {
		g.set("nodes", "Members of the cluster.", count, "state", name)
	}
	g.set("backlog_deliveries", "Deliveries that are accepted and not yet served.", float64(h.Backlog.Deliveries))
	g.set("backlog_age_seconds", "Age of the oldest of them.", h.Backlog.OldestSeconds)
	g.set("backlog_tasks", "Tasks that run or wait.", float64(h.Backlog.Tasks))
	g.set("held_deliveries", "Deliveries that wait for a person.", float64(h.Backlog.Held))
	for _, table := range h.Tables {
		g.set("table_rows", "Live rows.", float64(table.Rows), "table", table.Name)
		g.setTime("table_updated", "When a delivery last reached the table.", table.UpdatedAt, "table", table.Name)
	}
	for _, document := range h.Documents {
		g.set("document_built", "1 once its documents have all been built in this store.", truth(document.Built), "document", document.Name)
	}
}

func collectDamage(g gauges, s *state.State) {
	counts := map[string]float64{"repairing": 0, "needs_person": 0, "given_up": 0}
	for d := range s.Damage.All() {
		switch {
		case d.GivenUp:
			counts["given_up"]++
		case damage.NeedsAPerson(d):
			counts["needs_person"]++
		default:
			counts["repairing"]++
		}
	}
	for name, count := range counts {
		g.set("damaged_files", "Files of the lake that are missing or fail their checksums.", count, "state", name)
	}
	g.set("repairs", "Damage that has been mended, in the cluster's whole life.", float64(s.Cluster.Repairs))
	scrubbed := cmp.Or(s.Cluster.ScrubbedAt, s.Cluster.ScrubBeganAt)
	g.setTime("scrub", "When a scrub last went through to its end; until one has, when the wait for it began.", scrubbed)
}

func collectSenders(g gauges, senders []client.SenderHealth) {
	for _, sender := range senders {
		g.setTime("sender_delivered", "When the sender last delivered.", sender.DeliveredAt, "sender", sender.Name)
		if sender.ExpectEverySeconds > 0 {
			g.set("sender_expected_interval_seconds", "The sender's expect_every.", sender.ExpectEverySeconds, "sender", sender.Name)
		}
	}
}

func collectQuarantine(g gauges, s *state.State) {
	rows, _ := health.OpenRows(s)
	for _, t := range s.Model().Tables {
		g.set("quarantine_open_rows", "Rows in quarantine that are neither corrected nor dismissed.", float64(rows[t.ID]), "table", t.Name)
	}
}

func collectSources(g gauges, s *state.State) {
	for _, t := range health.Sources(s) {
		failing := t.State == client.ConnectorFailing || t.State == client.ConnectorStopped
		g.set("source_failing", "1 if the table's source fails, or has stopped.", truth(failing), "table", t.Table)
		g.set("source_dead_letters", "Dead letters that have not been dismissed.", float64(t.NewDeadLetters), "table", t.Table)
		if t.LagSeconds != nil {
			g.set("source_lag_seconds", "Age of the oldest change that the table may lack.", *t.LagSeconds, "table", t.Table)
		}
	}
}

func collectReplicas(g gauges, s *state.State) {
	for _, r := range health.Replicas(s) {
		lagging := r.Lagging || r.State == client.ConnectorStopped
		g.set("replica_lagging", "1 if it has stopped, or is further behind than its max_lag.", truth(lagging), "replica", "of", r.Name, r.Of)
		if r.LagSeconds != nil {
			g.set("replica_lag_seconds", "Age of the oldest change that the replica may lack.", *r.LagSeconds, "replica", "of", r.Name, r.Of)
		}
	}
}

func collectViews(g gauges, s *state.State) {
	for _, v := range health.Views(s, false) {
		if v.Materialized {
			g.set("view_lag_seconds", "How long a materialised view has lacked a change of its inputs.", v.LagSeconds, "view", v.Name)
		}
	}
}
