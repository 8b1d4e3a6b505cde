package sql

import (
	"fmt"
	"time"

	"dossier/catalog"
	"dossier/model"
	"dossier/storage/table"
)

// Past gives tables as they stood at a query's time. If it cannot do so exactly, it fails the workspace with an *engine.Error.
type Past interface {
	// Files reads the files that the other methods list. Their workspace must come from it.
	Files() *table.Files
	// Runs is the table's key index.
	Runs(w *table.Workspace, t *model.Table) catalog.Runs
	History(w *table.Workspace, t *model.Table) History
}

// History is a table's history files, and which of their rows count.
type History struct {
	Files []catalog.File
	// LeftOut lists the deliveries whose rows do not count. Nor do those of deliveries above Last, unless that is 0.
	LeftOut []uint64
	Last    uint64
}

// stoppedClock hides DuckDB's functions for the current time behind macros that give another.
// Otherwise a view of the policies that are in force on current_date would give other rows for the same month end each day.
func stoppedClock(at time.Time) (statements []string) {
	now := "TIMESTAMPTZ '" + at.UTC().Format("2006-01-02 15:04:05.999999Z07:00") + "'"
	for _, macro := range []string{
		"now() AS %s", "get_current_timestamp() AS %s", "transaction_timestamp() AS %s", "current_localtimestamp() AS %s::TIMESTAMP",
		"today() AS %s::DATE", `"current_date"() AS %s::DATE`, "get_current_time() AS %s::TIMETZ", "current_localtime() AS %s::TIMESTAMP::TIME",
		"ago(span) AS %s - span::INTERVAL", "age(since) AS system.main.age(%s::DATE, since), (until, since) AS system.main.age(until, since)",
	} {
		statements = append(statements, "CREATE MACRO public."+fmt.Sprintf(macro, now))
	}
	return statements
}
