//go:build services

package services

import (
	"testing"

	"dossier/jobs/spark"
	"dossier/jobs/view/viewtest"
	"dossier/storage/backend"
	"dossier/storage/lake"
	"dossier/storage/lake/hdfs"
	"dossier/tests/harness"
)

// The tests of jobs/view run the same contract for the cursor and for DuckDB.
func TestTheNewestRunWinsInSpark(t *testing.T) {
	server, err := servers(t).StartSpark(python)
	harness.Check(t, err)
	defer server.Kill()
	location := servers(t).Lake(unusedName())
	engine, err := spark.Open(server.Address, location)
	harness.Check(t, err)
	open := func(cache string) (lake.Lake, error) {
		return backend.OpenLake(location, hdfs.Cache{Folder: cache, Bytes: 64 << 20}, hdfs.Site{})
	}
	viewtest.NewestRunWins(t, open, viewtest.Spark(engine))
}
