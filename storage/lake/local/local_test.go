package local_test

import (
	"testing"

	"dossier/storage/lake/hdfs"
	"dossier/storage/lake/laketest"
)

func TestLocalMeetsTheContract(t *testing.T) { laketest.Run(t, t.TempDir(), hdfs.Site{}) }
