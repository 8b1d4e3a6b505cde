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
	"dossier/model"
	"dossier/storage/attempt"
	"dossier/storage/table"
)

var readers = map[model.SourceKind]source.Reader{
	model.Postgres: postgres.Pull, model.Kafka: kafka.Consume, model.MongoDB: mongodb.Read, model.Sheets: sheets.Pull,
}

// port is a source.Port. Without a fence it is a webhook's, which has no position.
type port struct {
	*Intake
	assignment  *source.Assignment
	fence, step uint64
	calls       map[string]string
}

func (in *Intake) newAssignment(s *state.State, m *model.Model, flows []string, fence uint64) (*source.Assignment, *port) {
	shift := &source.Assignment{Convert: convert.Job{Model: m, Limits: in.Limits}, Sizes: in.Files.Sizes}
	for _, name := range flows {
		shift.Tables = append(shift.Tables, &source.Table{Table: m.Connector(name).Table, Connector: s.Connectors.Get(name)})
	}
	p := &port{Intake: in, assignment: shift, fence: fence}
	shift.Port, shift.Source = p, shift.Tables[0].From.Source
	return shift, p
}

// Read runs a source's shift, and gives its last word.
func (in *Intake) Read(ctx context.Context, s *state.State, assigned *catalog.Assignment) *plan.Advance {
	shift, p := in.newAssignment(s, s.ModelAt(assigned.Model), assigned.Connectors, assigned.Fence)
	defer shift.Close()
	err := attempt.Guard(func() error {
		if err := readers[shift.Source.Kind](ctx, shift); err != nil {
			return err
		}
		return shift.Land(ctx)
	})
	last := &plan.Advance{Assignment: p.fence, Step: p.step + 1, Ends: true}
	if err != nil {
		last.Error = shift.CleanError(err.Error())
	}
	if crash, crashed := errors.AsType[*attempt.Crash](err); crashed {
		in.Health.Log.Error("a source's reader crashed", "source", shift.Source.Name, "error", last.Error, "stack", string(crash.Stack))
	}
	return last
}

// Begin gives a workspace whose files are an upload, which keeps them from the sweeper until it is released.
func (in *Intake) Begin(ctx context.Context) (*table.Workspace, func()) {
	token := new(byte)
	work := in.Files.NewWorkspace(ctx, in.begin(token))
	return work, func() { work.Close(); in.end(token) }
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
