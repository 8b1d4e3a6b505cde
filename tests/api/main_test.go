package api

import (
	"os"
	"testing"

	"dossier/query/sql/duck"
)

func TestMain(m *testing.M) {
	duck.ServeIfChild()
	os.Exit(m.Run())
}
