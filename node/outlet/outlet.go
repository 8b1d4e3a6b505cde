// Package outlet runs the shifts that lead out: replicas and alerts.
package outlet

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
	"dossier/node/gate"
	"dossier/node/health"
	"dossier/query/lookup"
	"dossier/storage/store"
	"dossier/storage/table"
)

// Outlet is a node's way out.
type Outlet struct {
	Coordinator *coordinator.Coordinator
	Gate        *gate.Gate
	Lookups     *lookup.Service
	Budget      *store.Budget
	Files       *table.Files
	Derive      func(purpose string) []byte
}

var sinks = map[model.ReplicaKind]func(context.Context, *egress.Run) error{
	model.ToWebhook: sink.Webhook, model.ToKafka: sink.Kafka, model.ToSearch: sink.Search, model.ToS3: sink.S3,
}

// port is an egress.Port for a shift.
type port struct {
	*Outlet
	fence, step uint64
}

// Run runs a shift, which has one flow, and gives its last word.
func (o *Outlet) Run(ctx context.Context, s *state.State, shift *catalog.Shift) *plan.Advance {
	p, m := &port{Outlet: o, fence: shift.Fence}, s.ModelAt(shift.Model)
	r, last := o.newRun(s, m.Flow(shift.Flows[0]), p), &plan.Advance{Shift: shift.Fence, Ends: true}
	if err := table.Guard(func() error { return o.serve(ctx, m, r) }); err != nil {
		failure := r.Failure(err)
		last.Error, last.Progress = failure.Error, []catalog.Progress{{Flow: r.Name, Standing: failure}}
	}
	last.Step = p.step + 1
	return last
}

func (o *Outlet) newRun(s *state.State, f *model.Flow, p egress.Port) *egress.Run {
	return &egress.Run{Port: p, Flow: f, State: s.Flows.Get(f.Name), Files: o.Files, Cluster: s.Cluster.ID, Derive: o.Derive}
}

func (o *Outlet) serve(ctx context.Context, m *model.Model, r *egress.Run) error {
	switch {
	case r.Channel != nil:
		return alert.Watch(ctx, r, func() []catalog.Trouble { return health.Troubles(o.Coordinator.State()) })
	case r.Replica.Kind != model.ToBigQuery:
		return sinks[r.Replica.Kind](ctx, r)
	}
	inProject := 0
	for _, f := range m.Flows {
		if f.Replica != nil && f.Replica.Project == r.Replica.Project {
			inProject++
		}
	}
	return bigquery.Load(ctx, r, inProject)
}

// TestAlerts sends a message to each channel, and gives the failures by name.
func (o *Outlet) TestAlerts(ctx context.Context, s *state.State) map[string]string {
	failures := map[string]string{}
	for _, f := range s.Model().Flows {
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

func (p *port) Save(ctx context.Context, progress catalog.Progress) (*catalog.Flow, error) {
	p.step++
	if _, err := p.Coordinator.Do(ctx, plan.Command{Advance: &plan.Advance{Shift: p.fence, Step: p.step, Progress: []catalog.Progress{progress}}}); err != nil {
		return nil, err
	}
	s, err := p.Coordinator.Await(ctx, func(s *state.State) bool { shift := s.Shifts.Get(p.fence); return shift == nil || shift.Step >= p.step })
	if s.Shifts.Get(p.fence) == nil {
		return nil, errors.New("the shift has ended")
	}
	return s.Flows.Get(progress.Flow), err
}

func (p *port) Keep(ctx context.Context) error { return p.Coordinator.Keep(ctx) }

func (p *port) Model(version uint64) *model.Model { return p.Coordinator.State().ModelAt(version) }

func (p *port) Stored(table int) *catalog.Table { return p.Coordinator.State().Table(table) }

func (p *port) Remakes(document string) []catalog.Remake {
	return cmp.Or(p.Coordinator.State().Documents.Get(document), &catalog.Document{}).Remakes
}

func (p *port) Feed(document string) (lookup.Feed, <-chan struct{}) {
	s, changed := p.Coordinator.Watch()
	return gate.FeedOf(s, document), changed
}

func (p *port) Changes(ctx context.Context, f *model.Flow, feed lookup.Feed, at lookup.Place, limit int) ([]lookup.Changed, lookup.Place, error) {
	s := p.Coordinator.State()
	now := s.Model().Flow(f.Name)
	if now == nil || now.Settings != f.Settings {
		return nil, at, errors.New("the model has changed")
	}
	// Who let a replica have PII is in the audit log, with the model.
	r := p.Gate.Reading(s, now.Replica.Access, f.Document.Name, func(string) {})
	if err := cmp.Or(p.Gate.Health.KnowsAccess(s), p.Gate.Health.CanLookUp()); err != nil {
		return nil, at, err
	}
	// The room is given back before the page is sent, or a replica that is down would keep it from lookups.
	ctx, claim := p.Budget.Claim(ctx)
	defer claim.Release()
	return p.Lookups.Changes(ctx, r, feed, at, limit)
}
