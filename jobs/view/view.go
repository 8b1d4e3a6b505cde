// Package view runs the tasks that evaluate SQL for the cluster: materialised views, whole or in slices, and checks.
//
// Invariants:
//
//  1. A task reads only the files that it has pinned, so it gives the same rows on any node.
//  2. A fault in the SQL or the data, or a limit of the SQL engine, is the result's Problem. Any other error fails the workspace.
//  3. A problem's Reason quotes no value. Those are in its Key and Output.
package view

import (
	"errors"
	"regexp"
	"strings"

	"dossier/catalog"
	"dossier/jobs/dedupe"
	"dossier/jobs/spark"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/model/value"
	"dossier/query/sql"
	"dossier/query/sql/engine"
	"dossier/query/sql/syntax"
	"dossier/storage/table"
)

// Job evaluates views or checks, from the tables that its task pins.
type Job struct {
	Engine *engine.Engine
	Spark  *spark.Engine // nil if the node has none
	Model  *model.Model
	// Archive has the older reverts, which a query on a history must leave out too.
	Archive catalog.Current
}

// DuckDB starts each message with its kind, as in "Conversion Error: …".
var errorKind = regexp.MustCompile(`^[A-Za-z ]{1,30} Error\b`)

// problemOf turns an error of the engine into a problem, and fails the workspace for any other.
func problemOf(w *table.Workspace, what string, err error) *catalog.Problem {
	fault, ok := errors.AsType[*engine.Error](err)
	switch {
	case !ok || w.Err() != nil:
		w.Failed(err)
		return nil
	case fault.Passing:
		return &catalog.Problem{Reason: what + " failed: " + fault.Detail, Passing: true}
	case errorKind.MatchString(fault.Detail):
		what += " failed (" + errorKind.FindString(fault.Detail) + ")"
	default:
		what += " failed"
	}
	return &catalog.Problem{Reason: what, Output: fault.Detail}
}

func viewProblem(w *table.Workspace, view *model.Table, err error) *catalog.Problem {
	problem := problemOf(w, "the SQL of view "+view.Name, err)
	if problem != nil {
		problem.Table = view.ID
	}
	return problem
}

// describeValues spells a tuple of the named columns, as in "carrier = ACME, id = 7".
func describeValues(t *model.Table, names []string, values []byte) string {
	texts := make([]string, len(names))
	for i, f := range tuple.Fields(nil).Split(values)[:len(names)] {
		c, text := t.Column(names[i]), "null"
		if !f.IsNull() {
			text = string(value.AppendText(nil, c.Type, f))
		}
		texts[i] = c.Name + " = " + text
	}
	return strings.Join(texts, ", ")
}

// Refresh writes all the rows of a materialised view, as history for a dedupe task.
func (j Job) Refresh(w *table.Workspace, task *catalog.QueryTask) *catalog.Result {
	view := j.Model.TableByID(task.Table)
	out := w.NewWriter(table.HistoryLayout(view))
	var row, key []byte
	var fields tuple.Fields
	var line int64
	err := j.evaluate(w, view, task.Tables, nil, func(declared []byte) {
		line++
		// A history row ends in two more fields, which a view has no use for.
		row = tuple.AppendNull(tuple.AppendNull(dedupe.AppendArrival(append(row[:0], declared...), catalog.ViewDelivery, line)))
		fields = fields.Split(row)
		key = table.AppendKey(key[:0], view, fields)
		out.Add(key, row)
	})
	return &catalog.Result{History: out.Close(), Problem: viewProblem(w, view, err)}
}

// evaluate runs the view's SQL, and passes on the declared columns of each row. A relation in only stands for just the rows that it has there.
func (j Job) evaluate(w *table.Workspace, view *model.Table, tables map[int]*catalog.Table, only inputRows, emit func([]byte)) (err error) {
	s, query := sql.NewScript(w, j.Model, tables, j.Archive), syntax.Statements(view.View.Query())[0]
	if view.View.Engine == model.SparkEngine {
		if query, err = j.onSpark(w, s, view, tables); err != nil {
			return err
		}
	}
	session, err := j.Engine.Open(w.Context())
	if err != nil {
		return err
	}
	defer session.Close()
	only.define(s, session)
	if view.View.Engine != model.SparkEngine {
		s.DefineAll(view.View.Reads)
	}
	if err := s.Run(session); err != nil {
		return err
	}
	return readRows(w, session, view, query, emit)
}

// onSpark has Spark evaluate the view, and returns the query with which DuckDB reads Spark's files.
func (j Job) onSpark(w *table.Workspace, s *sql.Script, view *model.Table, tables map[int]*catalog.Table) (query string, err error) {
	if j.Spark == nil {
		return "", errors.New("this node has no Spark server; start the nodes with --spark, or take `engine: spark` out of the view")
	}
	files, err := j.Spark.Evaluate(w, j.Model, view, tables)
	if refused, ok := errors.AsType[*spark.QueryError](err); ok {
		return "", &engine.Error{Detail: refused.Detail}
	}
	return s.ReadFiles(view, files), err
}

func readRows(w *table.Workspace, session *engine.Session, view *model.Table, query string, emit func([]byte)) error {
	rows, err := session.Stream(sql.SelectStored(view, query), make([]engine.Column, len(view.Stored)))
	if err != nil {
		return err
	}
	defer rows.Close()
	parser := sql.NewParser()
	var row []byte
	for rows.Next() && !w.Failed(nil) {
		row = row[:0]
		for i, c := range view.Stored {
			if row, err = sql.AppendField(row, parser, c.Type, rows.Values[i]); err != nil {
				return engine.Errorf("%q in column %s %v", rows.Values[i], c.Name, err)
			}
		}
		emit(row)
	}
	return rows.Err()
}

// Plan works out what the views of a model from the first release lack: how they can follow their inputs, and their exact SQL.
func (j Job) Plan(w *table.Workspace) *catalog.Result {
	plans, exact, err := sql.PlanViews(w.Context(), j.Engine, j.Model)
	w.Failed(err)
	return &catalog.Result{Plans: plans, Exact: exact}
}
