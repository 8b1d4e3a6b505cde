package view_test

import (
	"os"
	"testing"

	"dossier/jobs/view/viewtest"
	"dossier/query/sql/duck"
	"dossier/storage/lake/local"
)

func TestMain(m *testing.M) {
	duck.ServeIfChild()
	os.Exit(m.Run())
}

func TestTheNewestRunWinsInTheCursor(t *testing.T) {
	viewtest.NewestRunWins(t, local.Open, viewtest.Cursor)
}

func TestTheNewestRunWinsInDuckDB(t *testing.T) {
	viewtest.NewestRunWins(t, local.Open, viewtest.DuckDB)
}
