package store_test

import (
	"testing"

	"dossier/storage/store/storetest"
)

func TestPebbleMeetsTheContract(t *testing.T) { storetest.Run(t, t.TempDir()) }
