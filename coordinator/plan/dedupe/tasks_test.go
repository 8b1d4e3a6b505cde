package dedupe

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"dossier/catalog"
	"dossier/model"
)

func TestEachKeyIsInExactlyOneRange(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		key := func() []byte { return fmt.Append(nil, random.IntN(30))[random.IntN(2):] }
		var samples [][]byte
		for range random.IntN(40) {
			samples = append(samples, key())
		}
		parts := random.IntN(10)
		ranges := split(samples, parts)
		if len(ranges) > max(1, parts) {
			t.Fatalf("seed %d: %d ranges for %d parts", seed, len(ranges), parts)
		}
		for range 50 {
			wanted := key()
			if in := slices.DeleteFunc(slices.Clone(ranges), func(r catalog.KeyRange) bool { return !r.Contains(wanted) }); len(in) != 1 {
				t.Fatalf("seed %d: %q is in %d of %q", seed, wanted, len(in), ranges)
			}
		}
	}
}

func TestRangesMakeOneRunByKeyAndOneEachInOtherIndexes(t *testing.T) {
	task := func(file string) *catalog.Task {
		runs := map[string]catalog.Run{model.KeyIndex: {{Name: file}}, "by-2": {{Name: file}}}
		return &catalog.Task{Dedupe: &catalog.DedupeTask{Table: 1}, Result: &catalog.Result{Runs: runs, Growth: 2}}
	}
	o := OutcomesOf([]*catalog.Task{task("a"), {Result: &catalog.Result{}}, task("b")})[1]
	want := map[string]catalog.Runs{model.KeyIndex: {{{Name: "a"}, {Name: "b"}}}, "by-2": {{{Name: "a"}}, {{Name: "b"}}}}
	if !reflect.DeepEqual(o.Indexes, want) || o.Growth != 4 {
		t.Errorf("got %+v", o)
	}
}
