//go:build services && site

// Package site holds the tests against the servers of a Hadoop site that take too long for CI. `make test-site` runs them.
package site

import (
	"cmp"
	"os"
	"testing"

	"dossier/query/sql/duck"
)

var python = cmp.Or(os.Getenv("PYTHON"), "python3")

func TestMain(m *testing.M) {
	duck.ServeIfChild()
	os.Exit(m.Run())
}
