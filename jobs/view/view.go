// Package view runs the tasks that evaluate SQL for the cluster: a materialised view's query, and checks.
//
// A task reads only the files that it has pinned, so it gives the same rows on any node. A fault in the SQL or
// the data is the result's Problem. Any other error fails the workspace, and the task is retried.
package view

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"dossier/catalog"
	"dossier/jobs/spark"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/query/sql"
	"dossier/query/sql/engine"
	"dossier/query/sql/syntax"
	"dossier/storage/table"
)

// Job evaluates a view or some checks, from the tables that its task pins.
type Job struct {
	Engine *engine.Engine
	Spark  *spark.Engine // nil if the node has none
	Model  *model.Model
}

// problemOf turns a fault of the query into a problem, and fails the workspace for any other error.
// The fault's text may quote a value, so it goes in Output and not in Reason.
func problemOf(w *table.Workspace, what string, err error) *catalog.Problem {
	if fault, ok := errors.AsType[*engine.Error](err); ok && w.Err() == nil {
		return &catalog.Problem{Reason: what + " failed", Output: fault.Detail}
	}
	w.Failed(err)
	return nil
}

// Refresh writes all the rows of a materialised view, as history for a dedupe task.
func (j Job) Refresh(w *table.Workspace, task *catalog.QueryTask) *catalog.Result {
	view := j.Model.TableByID(task.Table)
	history, err := j.evaluate(w, view, task)
	return &catalog.Result{History: history, Problem: problemOf(w, "the SQL of view "+view.Name, err)}
}

func (j Job) evaluate(w *table.Workspace, view *model.Table, task *catalog.QueryTask) (_ []catalog.File, err error) {
	s, query := sql.NewScript(w, j.Model, task.Tables), syntax.Statements(view.View.SQL)[0]
	if view.View.Engine == model.SparkEngine {
		if query, err = j.onSpark(w, s, view, task); err != nil {
			return nil, err
		}
	} else {
		s.DefineAll(view.View.Reads)
	}
	session, err := j.Engine.Open(w.Context())
	if err != nil {
		return nil, err
	}
	defer session.Close()
	if err := s.Run(session); err != nil {
		return nil, err
	}
	return writeRows(w, session, view, query)
}

// onSpark has Spark evaluate the view, and returns the query with which DuckDB reads Spark's files.
func (j Job) onSpark(w *table.Workspace, s *sql.Script, view *model.Table, task *catalog.QueryTask) (query string, err error) {
	if j.Spark == nil {
		return "", errors.New("this node has no Spark server; start the nodes with --spark, or take `engine: spark` out of the view")
	}
	files, err := j.Spark.Evaluate(w.Context(), j.Model, view, task.Tables, w.NewFolder())
	if refused, ok := errors.AsType[*spark.QueryError](err); ok {
		return "", &engine.Error{Detail: refused.Detail}
	}
	return s.ReadFiles(view, files), err
}

func writeRows(w *table.Workspace, session *engine.Session, view *model.Table, query string) ([]catalog.File, error) {
	rows, err := session.Stream(sql.SelectStored(view, query), make([]engine.Column, len(view.Stored)))
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	out, parser := w.NewWriter(table.HistoryLayout(view)), sql.NewParser()
	var row, key []byte
	var fields tuple.Fields
	for line := int64(1); rows.Next() && !w.Failed(nil); line++ {
		row = row[:0]
		for i, c := range view.Stored {
			if row, err = sql.AppendField(row, parser, c.Type, rows.Values[i]); err != nil {
				return nil, engine.Errorf("%q in column %s %v", rows.Values[i], c.Name, err)
			}
		}
		// A history row ends in its delivery, file and line, and three fields that a view has no use for.
		for _, number := range []int64{catalog.ViewDelivery, 0, line} {
			row = tuple.AppendInt(row, number)
		}
		row = tuple.AppendNull(tuple.AppendNull(tuple.AppendNull(row)))
		fields = fields.Split(row)
		key = table.AppendKey(key[:0], view, fields)
		out.Add(key, row)
	}
	return out.Close(), rows.Err()
}

// Check counts the rows at fault for each check of a table or view.
func (j Job) Check(w *table.Workspace, task *catalog.QueryTask) *catalog.Result {
	checked, result := j.Model.TableByID(task.Table), &catalog.Result{}
	s := sql.NewScript(w, j.Model, task.Tables)
	s.DefineAll(checked.CheckReads())
	for _, check := range checked.Checks {
		// Each has its own session, since running out of memory ends one.
		session, err := j.Engine.Open(w.Context())
		if w.Failed(err) {
			return nil
		}
		var rows [][]string
		if err = s.Run(session); err == nil {
			rows, err = session.Run(fmt.Sprintf("SELECT count(*) FROM (%s\n)", syntax.Statements(check.SQL)[0]))
		}
		session.Close()
		found := catalog.CheckResult{Name: check.Name, Problem: problemOf(w, "its SQL", err)}
		if cmp.Or(err, w.Err()) == nil {
			found.Failing, _ = strconv.ParseInt(rows[0][0], 10, 64)
		}
		result.Checks = append(result.Checks, found)
	}
	return result
}
