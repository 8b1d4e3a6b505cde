// Package metrics is what a node tells Prometheus.
//
// Labels come from the model and from fixed sets, never from data.
// Only the leader counts deliveries and jobs, so their sum over all nodes is the cluster's. Gauges are read from the state at each scrape.
package metrics

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"

	"dossier/catalog"
)

// Metrics counts what happens on one node.
type Metrics struct {
	registry                                *prometheus.Registry
	responses, deliveries, badRows, retries *prometheus.CounterVec
	lookups, deliveryTimes                  prometheus.Histogram
	jobTimes                                *prometheus.HistogramVec
}

// New returns metrics with a registry of their own, so that several nodes can share a process.
func New(version string) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	with.NewGauge(prometheus.GaugeOpts{Name: "dossier_build_info", Help: "1, with the version.", ConstLabels: prometheus.Labels{"version": version}}).Set(1)
	workBuckets := []float64{.025, .1, .25, .5, 1, 2, 5, 15, 60, 300, 1800, 7200}
	m := &Metrics{
		registry:   registry,
		responses:  counter("dossier_http_responses_total", "Answers of the API.", "route", "code"),
		deliveries: counter("dossier_deliveries_total", "Deliveries that reached a status while this node led.", "status"),
		badRows:    counter("dossier_bad_rows_total", "Rows that rejected a delivery or went to quarantine while this node led.", "table"),
		retries:    counter("dossier_job_retries_total", "Failed attempts of the jobs that ended while this node led.", "kind"),
		lookups: with.NewHistogram(prometheus.HistogramOpts{
			Name: "dossier_lookup_duration_seconds", Help: "Time to answer a lookup.",
			Buckets: []float64{.0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, 1, 5},
		}),
		deliveryTimes: with.NewHistogram(prometheus.HistogramOpts{
			Name: "dossier_delivery_duration_seconds", Help: "Time from accepted to served, while this node led.", Buckets: workBuckets,
		}),
		jobTimes: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "dossier_job_duration_seconds", Help: "Time from a job's opening to its end, while this node led.", Buckets: workBuckets,
		}, []string{"kind"}),
	}
	// Prometheus sees no increase in a series that starts at 1.
	for _, status := range []catalog.Status{catalog.Served, catalog.Duplicate, catalog.Held, catalog.Rejected, catalog.Reverted} {
		m.deliveries.WithLabelValues(string(status))
	}
	return m
}

// modelLabels are the labels whose values come from the model. They tell who the carriers are, and how large the book is.
var modelLabels = []string{"table", "document", "view", "sender", "replica"}

// Handler serves the metrics. Without names, it leaves out those that name a part of the model.
func (m *Metrics) Handler(withNames bool) http.Handler {
	return promhttp.HandlerFor(prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) {
		families, err := m.registry.Gather()
		if !withNames {
			families = slices.DeleteFunc(families, hasModelLabel)
		}
		return families, err
	}), promhttp.HandlerOpts{})
}

func hasModelLabel(family *dto.MetricFamily) bool {
	return slices.ContainsFunc(family.GetMetric()[0].GetLabel(), func(l *dto.LabelPair) bool { return slices.Contains(modelLabels, l.GetName()) })
}

// NoteResponse takes the route's pattern, not the path.
func (m *Metrics) NoteResponse(route string, code int) {
	m.responses.WithLabelValues(route, strconv.Itoa(code)).Inc()
}

// NoteLookup records the duration of a lookup that has just ended.
func (m *Metrics) NoteLookup(began time.Time) { m.lookups.Observe(time.Since(began).Seconds()) }

// NoteDelivery counts a delivery that has just reached its status.
func (m *Metrics) NoteDelivery(d *catalog.Delivery) {
	m.deliveries.WithLabelValues(string(d.Status)).Inc()
	if d.Status == catalog.Served {
		m.deliveryTimes.Observe(d.SettledAt.Sub(d.AcceptedAt).Seconds())
	}
	for table, counts := range d.Counts {
		if d.Status != catalog.Reverted {
			m.badRows.WithLabelValues(table).Add(float64(counts.Bad))
		}
	}
}

// NoteJob counts a job that has just ended.
func (m *Metrics) NoteJob(job *catalog.JobSummary) {
	m.jobTimes.WithLabelValues(string(job.Kind)).Observe(job.EndedAt.Sub(job.OpenedAt).Seconds())
	m.retries.WithLabelValues(string(job.Kind)).Add(float64(job.Retries))
}
