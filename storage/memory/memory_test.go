package memory

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

const mib = 1 << 20

func TestCover(t *testing.T) {
	type request struct {
		share   int
		bytes   int64
		granted bool
	}
	// The budget has 64 MiB.
	for name, requests := range map[string][]request{
		"one holder may take nearly half":            {{0, 31 * mib, true}, {0, 33 * mib, false}},
		"an early holder leaves room for later ones": {{0, 31 * mib, true}, {1, 15 * mib, true}, {2, 10 * mib, true}},
		"the second half is split evenly":            {{0, 31 * mib, true}, {1, 17 * mib, false}, {1, 15 * mib, true}, {2, 11 * mib, false}},
		"what is held is never refused":              {{0, 31 * mib, true}, {1, 15 * mib, true}, {0, 31 * mib, true}},
		"a full budget still grants the least share": {
			{0, 31 * mib, true}, {1, 15 * mib, true}, {2, 10 * mib, true}, {3, 6 * mib, true}, {4, 2 * mib, false}, {4, leastShare, true},
		},
	} {
		t.Run(name, func(t *testing.T) {
			budget, shares := NewBudget(64*mib), map[int]*Share{}
			for i, r := range requests {
				if shares[r.share] == nil {
					shares[r.share] = budget.NewShare(nil)
				}
				if granted := shares[r.share].Cover(r.bytes); granted != r.granted || budget.Used() > 64*mib {
					t.Fatalf("request %d: granted is %v, and %d bytes are used", i, granted, budget.Used())
				}
			}
		})
	}
}

func TestReleaseGivesBackOnlyItsOwn(t *testing.T) {
	budget := NewBudget(64 * mib)
	first, second, other := budget.NewShare("task"), budget.NewShare("task"), budget.NewShare("other task")
	for _, share := range []*Share{first, second, other} {
		share.Cover(2 * mib)
	}
	each := budget.Used() / 3
	for _, step := range []struct {
		name    string
		do      func()
		holders int64
	}{
		{"a release", first.Release, 2},
		{"a second release", first.Release, 2},
		{"using the share again", func() { first.Cover(2 * mib) }, 3},
		{"the owner's end", func() { budget.ReleaseAll("task") }, 1},
		{"a release after the owner's end", second.Release, 1},
		{"the last release", other.Release, 0},
	} {
		step.do()
		if each < 2*mib || budget.Used() != step.holders*each {
			t.Fatalf("after %s, %d bytes are used; want %d times %d", step.name, budget.Used(), step.holders, each)
		}
	}
}

func TestAnArenasPiecesStayIntactUntilReset(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var arena Arena
	for range 3 { // later rounds get blocks that were used before
		var pieces, want [][]byte
		for i := range 200 {
			content := bytes.Repeat([]byte{byte(i)}, random.IntN(1<<random.IntN(20)))
			piece := arena.Extend(len(content))
			copy(piece, content)
			pieces, want = append(pieces, piece), append(want, content)
		}
		all := bytes.Join(want, nil)
		if !bytes.Equal(bytes.Join(pieces, nil), all) || !bytes.Equal(bytes.Join(arena.Blocks, nil), all) || arena.Size < int64(len(all)) {
			t.Fatal("the arena does not hold just what was written, in order")
		}
		arena.Reset()
		if len(arena.Blocks) != 0 || arena.Size != 0 {
			t.Fatalf("%d bytes are left after a reset", arena.Size)
		}
	}
}
