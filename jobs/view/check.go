package view

import (
	"cmp"
	"fmt"
	"strconv"

	"dossier/catalog"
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
		// Each has its own session, since running out of memory ends one.
		session, err := j.Engine.Open(w.Context())
		if w.Failed(err) {
			return nil
		}
		var rows [][]string
		var query string
		if err = s.Run(session); err == nil {
			query, err = exact.Rewrite(session, syntax.Statements(check.SQL)[0])
		}
		if err == nil {
			rows, err = session.Run(fmt.Sprintf("SELECT count(*) FROM (%s\n)", query))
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
