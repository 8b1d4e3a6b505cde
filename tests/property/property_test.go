package property

import (
	"flag"
	"fmt"
	"os"
	"testing"

	"dossier/query/sql/duck"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	runs      = flag.Uint64("runs", 40, "how many seeds to play")
)

func TestMain(m *testing.M) {
	duck.ServeIfChild()
	os.Exit(m.Run())
}

func TestIncrementalDocumentsEqualTheOracleAndARebuild(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*runs; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			Play(t, seed)
		})
	}
}
