package sql

import (
	"context"
	"errors"
	"slices"

	"dossier/model"
	"dossier/model/check"
	"dossier/model/parse"
	"dossier/query/sql/engine"
	"dossier/query/sql/exact"
	"dossier/query/sql/incremental"
	"dossier/query/sql/syntax"
)

// ParseModel is parse.Model with DuckDB as the analyst, which starts only if the model has SQL. An error other than check.Problems is the engine's.
func ParseModel(ctx context.Context, e *engine.Engine, files []model.File) (*model.Model, error) {
	a := &analyst{ctx: ctx, engine: e}
	defer a.close()
	m, err := parse.Model(files, a)
	if a.failure != nil {
		return nil, a.failure
	}
	return m, err
}

// PlanViews gives the plans and the exact SQL of a stored model's views, by their IDs.
func PlanViews(ctx context.Context, e *engine.Engine, m *model.Model) (plans map[int]*model.ViewPlan, exactSQL map[int]string, err error) {
	a := &analyst{ctx: ctx, engine: e}
	defer a.close()
	plans, exactSQL = map[int]*model.ViewPlan{}, map[int]string{}
	for _, t := range m.Views {
		// A view that cannot be made exact runs as it always has, and the next apply says why.
		if shape, err := a.Shape(m, t.View.SQL); err == nil {
			exactSQL[t.ID] = shape.Exact
		} else if fault, ok := errors.AsType[*engine.Error](err); !ok || fault.Passing {
			return nil, nil, err
		}
		if t.Follows() {
			if plans[t.ID], err = a.Plan(m, t); err != nil {
				return nil, nil, err
			}
		}
	}
	return plans, exactSQL, nil
}

type analyst struct {
	ctx     context.Context
	engine  *engine.Engine
	session *engine.Session
	defined []relation
	failure error
}

func (a *analyst) close() {
	if a.session != nil {
		a.session.Close()
	}
}

// noteFailure remembers an error that is not the SQL's fault, which the model's check would otherwise report as a problem of the model.
func (a *analyst) noteFailure(err error) error {
	if err != nil && !errors.As(err, new(*engine.Error)) {
		a.failure = err
	}
	return err
}

func (a *analyst) parse(text string) (parsed *syntax.Query, err error) {
	if a.session == nil {
		if a.session, err = a.engine.Open(a.ctx); err != nil {
			return nil, a.noteFailure(err)
		}
	}
	parsed, err = syntax.Parse(a.session, text)
	if err == nil && parsed.Parameters > 0 {
		err = engine.Errorf("it must be a SELECT without parameters")
	}
	return parsed, a.noteFailure(err)
}

// Reads implements check.Analyst.
func (a *analyst) Reads(text string) ([]string, error) {
	parsed, err := a.parse(text)
	if err != nil {
		return nil, err
	}
	return parsed.Reads, nil
}

// Shape implements check.Analyst.
func (a *analyst) Shape(m *model.Model, text string) (shape check.Shape, err error) {
	parsed, err := a.parse(text)
	if err != nil {
		return shape, err
	}
	var reads []relation
	var s Script
	for _, name := range parsed.Reads {
		t, history := m.Read(name)
		r := relation{t, history}
		reads = append(reads, r)
		if !slices.Contains(a.defined, r) {
			a.defined = append(a.defined, r)
			s.add(r, r.empty())
		}
	}
	if _, err := a.session.Run(s.text()); err != nil {
		return shape, a.noteFailure(err)
	}
	// A view runs without the PostgreSQL spellings that parsed.Text has translated.
	written := syntax.Statements(text)[0]
	if shape.Exact, err = exact.Rewrite(a.session, written); err != nil {
		return shape, a.noteFailure(err)
	}
	columns, err := a.session.Describe(shape.Exact)
	if err != nil {
		return shape, a.noteFailure(err)
	}
	if shape.Exact == written {
		shape.Exact = ""
	}
	lineage := trace(parsed, columns, reads)
	for i, c := range columns {
		shape.Columns = append(shape.Columns, &model.Column{Name: c.Name, Type: c.Type(), Origins: lineage.Columns[i]})
	}
	shape.Conditions = lineage.Conditions
	return shape, nil
}

// Plan implements check.Analyst.
func (a *analyst) Plan(m *model.Model, view *model.Table) (_ *model.ViewPlan, err error) {
	queries := map[*model.Table]*syntax.Query{}
	for _, t := range append(m.Expanded(view.View.Reads), view) {
		if t == view || !t.IsStored() {
			if queries[t], err = a.parse(t.View.SQL); err != nil {
				return nil, err
			}
		}
	}
	return incremental.Plan(m, view, queries), nil
}

func trace(parsed *syntax.Query, columns []engine.Column, reads []relation) syntax.Lineage {
	var names []string
	for _, c := range columns {
		names = append(names, c.Name)
	}
	return parsed.Trace(names, func(name string) (spelled string, columns []string) {
		for _, r := range reads {
			if model.SameName(r.name(), name) {
				for _, c := range r.columns() {
					columns = append(columns, c.Name)
				}
				return r.name(), columns
			}
		}
		return name, nil
	})
}
