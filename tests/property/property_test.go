package property

import (
	"flag"
	"fmt"
	"testing"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	runs      = flag.Uint64("runs", 40, "how many seeds to play")
)

func TestIncrementalDocumentsEqualTheOracleAndARebuild(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*runs; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			Play(t, seed)
		})
	}
}
