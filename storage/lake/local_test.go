package lake_test

import (
	"testing"

	"dossier/storage/lake"
	"dossier/storage/lake/laketest"
)

func TestLocalMeetsTheContract(t *testing.T) { laketest.Run(t, t.TempDir(), lake.Hadoop{}) }
