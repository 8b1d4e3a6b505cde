package partition

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"dossier/catalog"
	"dossier/model"
)

func TestEachKeyIsInExactlyOnePartition(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		key := func() []byte { return fmt.Append(nil, random.IntN(30))[random.IntN(2):] }
		history := catalog.File{Rows: 100, High: []byte("z")}
		for range random.IntN(40) {
			history.Samples = append(history.Samples, key())
		}
		most := random.IntN(10)
		partitions := SplitFiles([]catalog.File{history}, nil, most, 10)
		if len(partitions) > max(1, most) {
			t.Fatalf("seed %d: %d partitions, and at most %d are allowed", seed, len(partitions), most)
		}
		for range 50 {
			wanted := key()
			if in := slices.DeleteFunc(slices.Clone(partitions), func(p catalog.Partition) bool { return !p.Range.Contains(wanted) }); len(in) != 1 {
				t.Fatalf("seed %d: %q is in %d of %q", seed, wanted, len(in), partitions)
			}
		}
	}
}

func file(low, high, near string) catalog.File {
	return catalog.File{Name: low + high, Rows: 1, Bytes: 1, Low: []byte(low), High: []byte(high), Near: near}
}

func TestAPartitionGoesToTheNodeThatWroteItsFiles(t *testing.T) {
	files := []catalog.File{file("a", "b", "one"), file("c", "d", "one"), file("e", "f", "two"), file("g", "h", "two"), file("f", "f", "one")}
	var got []string
	for _, partition := range SplitFiles(nil, files, 2, 2) {
		got = append(got, partition.Near)
	}
	if !slices.Equal(got, []string{"one", "two"}) {
		t.Errorf("got %q", got)
	}
}

func TestShuffledHistoryIsNotReadByEveryPartition(t *testing.T) {
	shuffled := file("0", "z", "")
	for i := range 64 {
		shuffled.Samples = append(shuffled.Samples, fmt.Append(nil, 10+i))
	}
	if got := len(SplitFiles([]catalog.File{shuffled}, nil, 64, 4)); got != 4 {
		t.Errorf("got %d partitions for 4 slots", got)
	}
}

func TestRunsAreJoinedWhereTheyFollowOneAnother(t *testing.T) {
	var joined catalog.Joined
	a, b, wide := file("a", "b", ""), file("c", "d", ""), file("a", "z", "")
	for _, f := range []catalog.File{a, b} {
		joined.Add(&catalog.Result{Growth: 2, Runs: map[string]catalog.Run{model.KeyIndex: {wide}, "rising": {f}, "other": {wide}}}, model.KeyIndex)
	}
	want := map[string]catalog.Runs{model.KeyIndex: {{wide, wide}}, "rising": {{a, b}}, "other": {{wide}, {wide}}}
	if !reflect.DeepEqual(joined.Indexes, want) || joined.Growth != 4 {
		t.Errorf("got %+v", joined)
	}
}
