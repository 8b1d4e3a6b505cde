package intake

import (
	"context"
	"errors"
	"slices"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
	"dossier/ingest/convert"
	"dossier/ingest/source"
	"dossier/ingest/source/kafka"
	"dossier/ingest/source/mongodb"
	"dossier/ingest/source/postgres"
	"dossier/ingest/source/sheets"
	"dossier/ingest/source/spark"
	"dossier/model"
	"dossier/storage/attempt"
)

var readers = map[model.SourceKind]source.Reader{
	model.Postgres: postgres.Pull, model.Kafka: kafka.Consume, model.MongoDB: mongodb.Read, model.Sheets: sheets.Pull, model.Spark: spark.Pull,
}

// port is a source.Port. Without a fence it is a webhook's, which has no position.
type port struct {
	*Intake
	assignment  *source.Assignment
	fence, step uint64
	calls       map[string]string
}

func (in *Intake) newAssignment(s *state.State, m *model.Model, connectors []string, fence uint64) (*source.Assignment, *port) {
	assignment := &source.Assignment{Convert: convert.Job{Model: m, Limits: in.Limits, Erased: in.Erased(s)}, Sizes: in.Files.Sizes, Fence: fence}
	if engine := in.Health.Spark; engine != nil {
		assignment.Spark = engine.Server
	}
	for _, name := range connectors {
		assignment.Tables = append(assignment.Tables, &source.Table{Table: m.Connector(name).Table, Connector: s.Connectors.Get(name)})
	}
	p := &port{Intake: in, assignment: assignment, fence: fence}
	assignment.Port, assignment.Source = p, assignment.Tables[0].From.Source
	return assignment, p
}

// RunSource runs a source's assignment, and returns the command that ends it.
func (in *Intake) RunSource(ctx context.Context, s *state.State, assigned *catalog.Assignment) *plan.Advance {
	assignment, p := in.newAssignment(s, s.ModelAt(assigned.Model), assigned.Connectors, assigned.Fence)
	defer assignment.Close()
	err := attempt.CatchPanic(func() error {
		if err := readers[assignment.Source.Kind](ctx, assignment); err != nil {
			return err
		}
		return assignment.Land(ctx)
	})
	last := &plan.Advance{Assignment: p.fence, Step: p.step + 1, Ends: true}
	if err != nil {
		last.Error = assignment.CleanError(err.Error())
	}
	if crash, crashed := errors.AsType[*attempt.Crash](err); crashed {
		in.Health.Log.Error("a source's reader crashed", "source", assignment.Source.Name, "error", last.Error, "stack", string(crash.Stack))
	}
	return last
}

func (p *port) Commit(ctx context.Context, parts []catalog.Part, progress []catalog.Progress) (err error) {
	var advance *plan.Advance
	p.step++
	if p.fence != 0 {
		advance = &plan.Advance{Assignment: p.fence, Step: p.step, Progress: progress}
	}
	if name := p.assignment.Source.Name; parts != nil {
		_, err = p.land(ctx, plan.Land{Parts: parts, By: "source " + name, Source: name, Advance: advance, Calls: p.calls})
	} else {
		_, err = p.Coordinator.Do(ctx, plan.Command{Advance: advance})
	}
	return err
}

func (p *port) Await(ctx context.Context, waiting int) error {
	_, err := p.Coordinator.Await(ctx, func(s *state.State) bool {
		unapplied := s.Unapplied()
		return p.fence == 0 || !slices.ContainsFunc(p.assignment.Tables, func(t *source.Table) bool { return unapplied[t.ID] > waiting })
	})
	return err
}

func (p *port) Stored(table int) *catalog.Table { return p.Coordinator.State().Table(table) }
