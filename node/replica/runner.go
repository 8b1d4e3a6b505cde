// Package replica runs the assignments that lead out of the cluster: replicas and alert channels.
// The packages under egress do the sending. This one chooses among them, and gives them the state and the feed.
//
// Invariants:
//
//  1. Progress is saved under the assignment's fence, so a node that has lost the assignment cannot move a position.
//  2. The feed is read with the replica's access in today's model, and not at all once the connector's settings have changed.
package replica

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"dossier/catalog"
	"dossier/coordinator"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
	"dossier/egress"
	"dossier/egress/alert"
	"dossier/egress/bigquery"
	"dossier/egress/iceberg"
	"dossier/egress/metastore"
	"dossier/egress/sink"
	"dossier/model"
	"dossier/node/auth"
	"dossier/node/health"
	"dossier/node/subject"
	"dossier/query/lookup"
	"dossier/storage/attempt"
	"dossier/storage/lake"
	"dossier/storage/store"
	"dossier/storage/table"
)

// Runner runs a node's assignments for replicas and alert channels.
type Runner struct {
	Coordinator *coordinator.Coordinator
	Auth        *auth.Service
	Health      *health.Monitor
	Lookups     *lookup.Service
	Budget      *store.Budget
	Files       *table.Files
	Subjects    *subject.Service
	// Derive gives the cluster's key for a purpose.
	Derive func(purpose string) []byte
	// These reach the path and the metastore of an Iceberg replica.
	OpenWarehouse func(location string) (lake.Lake, error)
	OpenMetastore func(uris string) (*metastore.Client, error)

	// tables has the *loadedTable that the catalog last gave out, by connector.
	tables sync.Map
}

// sinks has the function that sends to each kind of replica. BigQuery is apart, in serve, since it needs to know more of the model.
var sinks = map[model.ReplicaKind]func(context.Context, *egress.Replication) error{
	model.ToIceberg: iceberg.Replicate,
	model.ToWebhook: sink.Webhook,
	model.ToKafka:   sink.Kafka,
	model.ToSearch:  sink.Search,
	model.ToS3:      sink.S3,
}

// port is an egress.Port for one assignment.
type port struct {
	*Runner
	fence, step uint64
}

// Run runs an assignment, which has one connector, and returns the command that ends it.
func (rn *Runner) Run(ctx context.Context, s *state.State, assignment *catalog.Assignment) *plan.Advance {
	p, m := &port{Runner: rn, fence: assignment.Fence}, s.ModelAt(assignment.Model)
	r := rn.newReplication(s, m.Connector(assignment.Connectors[0]), p)
	r.Declared, r.Fence = m, assignment.Fence
	last := &plan.Advance{Assignment: assignment.Fence, Ends: true}
	if err := attempt.CatchPanic(func() error { return rn.serve(ctx, s, r) }); err != nil {
		failure := r.Failure(err)
		last.Error, last.Progress = failure.Error, []catalog.Progress{{Connector: r.Name, ConnectorStatus: failure}}
	}
	last.Step = p.step + 1
	return last
}

func (rn *Runner) newReplication(s *state.State, connector *model.Connector, p egress.Port) *egress.Replication {
	return &egress.Replication{
		Port: p, Connector: connector, State: s.Connectors.Get(connector.Name),
		Files: rn.Files, Cluster: s.Cluster.ID, Derive: rn.Derive, OpenWarehouse: rn.OpenWarehouse, OpenMetastore: rn.OpenMetastore,
	}
}

func (rn *Runner) serve(ctx context.Context, s *state.State, r *egress.Replication) error {
	work := rn.Files.NewWorkspace(ctx, 0)
	defer work.Close()
	r.Erasure = rn.Subjects.ErasureFor(work, s, r.Connector)
	switch {
	case work.Err() != nil:
		return work.Err()
	case r.Channel != nil:
		return alert.Watch(ctx, r, func() []catalog.Alert { return health.Alerts(rn.Coordinator.State()) })
	case r.Replica.Kind != model.ToBigQuery:
		return sinks[r.Replica.Kind](ctx, r)
	}
	inProject := 0
	for _, connector := range r.Declared.Connectors {
		if connector.Replica != nil && connector.Replica.Project == r.Replica.Project {
			inProject++
		}
	}
	return bigquery.Load(ctx, r, inProject)
}

// SigningKey is what signs the calls of a replica or a hook that names no secret.
func (rn *Runner) SigningKey(name string) string { return egress.OwnKey(rn.Derive, name) }

// TestAlerts sends a message to each channel, and gives the failures by name.
func (rn *Runner) TestAlerts(ctx context.Context, s *state.State) map[string]string {
	failures := map[string]string{}
	for _, connector := range s.Model().Connectors {
		if connector.Channel == nil {
			continue
		}
		r := rn.newReplication(s, connector, nil)
		failures[connector.Channel.Name] = ""
		if err := alert.Test(ctx, r); err != nil {
			failures[connector.Channel.Name] = r.Failure(err).Error
		}
	}
	return failures
}

func (p *port) Save(ctx context.Context, progress catalog.Progress) (*catalog.Connector, error) {
	p.step++
	advance := &plan.Advance{Assignment: p.fence, Step: p.step, Progress: []catalog.Progress{progress}}
	if _, err := p.Coordinator.Do(ctx, plan.Command{Advance: advance}); err != nil {
		return nil, err
	}
	s, err := p.Coordinator.Await(ctx, func(s *state.State) bool {
		assignment := s.Assignments.Get(p.fence)
		return assignment == nil || assignment.Step >= p.step
	})
	if s.Assignments.Get(p.fence) == nil {
		return nil, errors.New("the assignment has ended")
	}
	return s.Connectors.Get(progress.Connector), err
}

func (p *port) SyncJournal(ctx context.Context) error { return p.Coordinator.SyncJournal(ctx) }

func (p *port) Model(version uint64) *model.Model { return p.Auth.ModelAt(version) }

func (p *port) Stored(table int) *catalog.Table { return p.Coordinator.State().Table(table) }

func (p *port) FullRebuilds(document string) []catalog.FullRebuild {
	return cmp.Or(p.Coordinator.State().Documents.Get(document), &catalog.Document{}).FullRebuilds
}

func (p *port) Feed(document string) (lookup.Feed, <-chan struct{}) {
	s, changed := p.Coordinator.Watch()
	return auth.FeedOf(s, document), changed
}

func (p *port) Changes(
	ctx context.Context,
	c *model.Connector,
	feed lookup.Feed,
	at lookup.FeedPosition,
	limit int,
) ([]lookup.Changed, lookup.FeedPosition, error) {
	s := p.Coordinator.State()
	now := s.Model().Connector(c.Name)
	if now == nil || now.SettingsDigest != c.SettingsDigest {
		return nil, at, errors.New("the model has changed")
	}
	// A replica's reads of PII are not audited. The log has who applied the model that allows them.
	r := p.Auth.LookupRequest(s, now.Replica.Access, c.Document.Name, func(string) error { return nil })
	if err := cmp.Or(p.Health.KnowsAccess(s), p.Health.CanLookUp()); err != nil {
		return nil, at, err
	}
	// The room is given back before the page is sent, or a replica that is down would keep it from lookups.
	ctx, claim := p.Budget.Claim(ctx)
	defer claim.Release()
	return p.Lookups.Changes(ctx, r, feed, at, limit)
}
