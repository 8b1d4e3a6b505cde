// Package outlet runs the shifts that lead out: replicas and alerts.
package replica

import (
	"cmp"
	"context"
	"errors"

	"dossier/catalog"
	"dossier/coordinator"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
	"dossier/egress"
	"dossier/egress/alert"
	"dossier/egress/bigquery"
	"dossier/egress/sink"
	"dossier/model"
	"dossier/node/auth"
	"dossier/node/health"
	"dossier/query/lookup"
	"dossier/storage/attempt"
	"dossier/storage/store"
	"dossier/storage/table"
)

// Runner is a node's way out.
type Runner struct {
	Coordinator *coordinator.Coordinator
	Auth        *auth.Service
	Lookups     *lookup.Service
	Budget      *store.Budget
	Files       *table.Files
	Derive      func(purpose string) []byte
}

var sinks = map[model.ReplicaKind]func(context.Context, *egress.Replication) error{
	model.ToWebhook: sink.Webhook, model.ToKafka: sink.Kafka, model.ToSearch: sink.Search, model.ToS3: sink.S3,
}

// port is an egress.Port for a shift.
type port struct {
	*Runner
	fence, step uint64
}

// Run runs a shift, which has one flow, and gives its last word.
func (o *Runner) Run(ctx context.Context, s *state.State, shift *catalog.Assignment) *plan.Advance {
	p, m := &port{Runner: o, fence: shift.Fence}, s.ModelAt(shift.Model)
	r, last := o.newRun(s, m.Connector(shift.Connectors[0]), p), &plan.Advance{Assignment: shift.Fence, Ends: true}
	if err := attempt.Guard(func() error { return o.serve(ctx, m, r) }); err != nil {
		failure := r.Failure(err)
		last.Error, last.Progress = failure.Error, []catalog.Progress{{Connector: r.Name, ConnectorStatus: failure}}
	}
	last.Step = p.step + 1
	return last
}

func (o *Runner) newRun(s *state.State, f *model.Connector, p egress.Port) *egress.Replication {
	return &egress.Replication{Port: p, Connector: f, State: s.Connectors.Get(f.Name), Files: o.Files, Cluster: s.Cluster.ID, Derive: o.Derive}
}

func (o *Runner) serve(ctx context.Context, m *model.Model, r *egress.Replication) error {
	switch {
	case r.Channel != nil:
		return alert.Watch(ctx, r, func() []catalog.Alert { return health.Alerts(o.Coordinator.State()) })
	case r.Replica.Kind != model.ToBigQuery:
		return sinks[r.Replica.Kind](ctx, r)
	}
	inProject := 0
	for _, f := range m.Connectors {
		if f.Replica != nil && f.Replica.Project == r.Replica.Project {
			inProject++
		}
	}
	return bigquery.Load(ctx, r, inProject)
}

// TestAlerts sends a message to each channel, and gives the failures by name.
func (o *Runner) TestAlerts(ctx context.Context, s *state.State) map[string]string {
	failures := map[string]string{}
	for _, f := range s.Model().Connectors {
		if f.Channel == nil {
			continue
		}
		r := o.newRun(s, f, nil)
		failures[f.Channel.Name] = ""
		if err := alert.Test(ctx, r); err != nil {
			failures[f.Channel.Name] = r.Failure(err).Error
		}
	}
	return failures
}

func (p *port) Save(ctx context.Context, progress catalog.Progress) (*catalog.Connector, error) {
	p.step++
	if _, err := p.Coordinator.Do(ctx, plan.Command{Advance: &plan.Advance{Assignment: p.fence, Step: p.step, Progress: []catalog.Progress{progress}}}); err != nil {
		return nil, err
	}
	s, err := p.Coordinator.Await(ctx, func(s *state.State) bool {
		shift := s.Assignments.Get(p.fence)
		return shift == nil || shift.Step >= p.step
	})
	if s.Assignments.Get(p.fence) == nil {
		return nil, errors.New("the shift has ended")
	}
	return s.Connectors.Get(progress.Connector), err
}

func (p *port) SyncJournal(ctx context.Context) error { return p.Coordinator.SyncJournal(ctx) }

func (p *port) Model(version uint64) *model.Model { return p.Coordinator.State().ModelAt(version) }

func (p *port) Stored(table int) *catalog.Table { return p.Coordinator.State().Table(table) }

func (p *port) FullRebuilds(document string) []catalog.FullRebuild {
	return cmp.Or(p.Coordinator.State().Documents.Get(document), &catalog.Document{}).FullRebuilds
}

func (p *port) Feed(document string) (lookup.Feed, <-chan struct{}) {
	s, changed := p.Coordinator.Watch()
	return auth.FeedOf(s, document), changed
}

func (p *port) Changes(ctx context.Context, f *model.Connector, feed lookup.Feed, at lookup.Position, limit int) ([]lookup.Changed, lookup.Position, error) {
	s := p.Coordinator.State()
	now := s.Model().Connector(f.Name)
	if now == nil || now.Settings != f.Settings {
		return nil, at, errors.New("the model has changed")
	}
	// Who let a replica have PII is in the audit log, with the model.
	r := p.Auth.Reading(s, now.Replica.Access, f.Document.Name, func(string) {})
	if err := cmp.Or(p.Auth.Health.KnowsAccess(s), p.Auth.Health.CanLookUp()); err != nil {
		return nil, at, err
	}
	// The room is given back before the page is sent, or a replica that is down would keep it from lookups.
	ctx, claim := p.Budget.Claim(ctx)
	defer claim.Release()
	return p.Lookups.Changes(ctx, r, feed, at, limit)
}
