package extsort

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"dossier/storage/attempt"
	"dossier/storage/memory"
)

func TestSortsShareTheirMemoryAndStayStable(t *testing.T) {
	const limit, neverRefused = 8 << 20, 1 << 20
	random, budget := rand.New(rand.NewPCG(1, 0)), memory.NewBudget(limit)
	work := attempt.New(t.Context(), t.TempDir(), budget)
	type record struct{ key, value string }
	sorters, added := make([]*Sorter, 4), make([][]record, 4)
	for i := range sorters {
		sorters[i] = New(work, 256<<20)
	}
	for n := range 300_000 {
		i, r := random.IntN(1+n*len(sorters)/300_000), record{fmt.Sprint("shared start", random.IntN(5000))[random.IntN(14):], fmt.Sprint(n)}
		if n%20_000 == 0 {
			r.value += strings.Repeat("x", 300_000)
		}
		sorters[i].Add([]byte(r.key), []byte(r.value))
		added[i] = append(added[i], r)
		var held int64
		for _, s := range sorters {
			held += s.batch.weight()
		}
		if held > limit+int64(len(sorters))*neverRefused {
			t.Fatalf("the sorters hold %d bytes", held)
		}
	}
	if sorters[0].spill == nil {
		t.Error("nothing was spilled")
	}
	for i, s := range sorters[:3] {
		var sorted []record
		for key, value := range s.Drain() {
			sorted = append(sorted, record{string(key), string(value)})
		}
		slices.SortStableFunc(added[i], func(a, b record) int { return strings.Compare(a.key, b.key) })
		if !slices.Equal(sorted, added[i]) {
			t.Errorf("sorter %d is out of order: %v", i, work.Err())
		}
	}
	work.Close()
	if budget.Used() != 0 {
		t.Errorf("%d bytes were not given back", budget.Used())
	}
}
