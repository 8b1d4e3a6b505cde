package view

import (
	"fmt"
	"strconv"

	"dossier/catalog"
	"dossier/model"
	"dossier/query/sql"
	"dossier/query/sql/exact"
	"dossier/query/sql/syntax"
	"dossier/storage/table"
)

// Check counts the rows at fault for each check of a table or view.
func (j Job) Check(w *table.Workspace, task *catalog.QueryTask) *catalog.Result {
	checked, result := j.Model.TableByID(task.Table), &catalog.Result{}
	s := sql.NewScript(w, j.Model, task.Tables, j.Archive)
	s.DefineAll(checked.CheckReads())
	for _, check := range checked.Checks {
		rows, problem := j.ask(w, s, check, "SELECT count(*) FROM (%s\n)")
		found := catalog.CheckResult{Name: check.Name, Problem: problem}
		if problem == nil && w.Err() == nil {
			found.Failing, _ = strconv.ParseInt(rows[0][0], 10, 64)
		}
		result.Checks = append(result.Checks, found)
	}
	return result
}

// Due gives the keys that a subject's `due` lists, as texts.
func (j Job) Due(w *table.Workspace, task *catalog.QueryTask, due *model.Check) ([][]string, *catalog.Problem) {
	s := sql.NewScript(w, j.Model, task.Tables, j.Archive)
	s.DefineAll(due.Reads)
	return j.ask(w, s, due, "SELECT DISTINCT COLUMNS(*)::VARCHAR FROM (%s\n) WHERE COLUMNS(*) IS NOT NULL")
}

// ask runs a check's SQL inside another query. Each has its own session, since running out of memory ends one.
func (j Job) ask(w *table.Workspace, s *sql.Script, check *model.Check, around string) (rows [][]string, _ *catalog.Problem) {
	session, err := j.Engine.Open(w.Context())
	if w.Failed(err) {
		return nil, nil
	}
	defer session.Close()
	var query string
	if err = s.Run(session); err == nil {
		query, err = exact.Rewrite(session, syntax.Statements(check.SQL)[0])
	}
	if err == nil {
		rows, err = session.Run(fmt.Sprintf(around, query))
	}
	return rows, problemOf(w, "its SQL", err)
}
