package membership

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// From any membership that has a quorum, the moves end, never lose the quorum, and leave the voters as spread as they can be.
func TestMovesKeepTheQuorumAndSettle(t *testing.T) {
	for seed := range uint64(5000) {
		dice := rand.New(rand.NewPCG(seed, 0))
		members, votes, leader := []Member{{Node: "0", Rack: "0", Up: true, Fit: true}}, map[string]bool{"0": true}, "0"
		calm := dice.IntN(2) == 0
		for i := range dice.IntN(8) {
			member := Member{
				Node:     fmt.Sprint(i + 1),
				Rack:     fmt.Sprint(dice.IntN(4)),
				Up:       calm || dice.IntN(4) > 0,
				Fit:      true,
				Draining: !calm && dice.IntN(6) == 0,
			}
			member.Gone = !member.Up && dice.IntN(2) == 0
			if dice.IntN(3) > 0 {
				votes[member.Node] = dice.IntN(2) == 0
			}
			if dice.IntN(8) > 0 { // or else it has been removed
				members = append(members, member)
			}
		}
		up := func(node string) bool {
			return slices.ContainsFunc(members, func(s Member) bool { return s.Node == node && s.Up })
		}
		if Tolerance(votes, up) < 0 {
			continue
		}
		for moves := 0; ; moves++ {
			move, needed := NextMove(members, votes, leader)
			if !needed {
				break
			}
			switch move.Step {
			case Drop:
				delete(votes, move.Node)
			case HandOver:
				leader = move.Node
			default:
				votes[move.Node] = move.Step == Promote
			}
			if Tolerance(votes, up) < 0 || !votes[leader] || moves > 30 {
				t.Fatalf("seed %d: %v, as move %d, leaves %v of %+v", seed, move, moves, votes, members)
			}
		}
		if calm {
			checkSpread(t, seed, members, votes)
		}
	}
}

func checkSpread(t *testing.T, seed uint64, members []Member, votes map[string]bool) {
	voters, inRack := 0, map[string]int{}
	for _, member := range members {
		if votes[member.Node] {
			voters++
			inRack[member.Rack]++
		}
	}
	if want := []int{0, 1, 2, 3, 3, 5}[min(len(members), 5)]; voters != want || len(votes) != len(members) {
		t.Fatalf("seed %d: %v of %+v, want %d voters", seed, votes, members, want)
	}
	for _, worker := range members {
		for rack, n := range inRack {
			if !votes[worker.Node] && n > inRack[worker.Rack]+1 {
				t.Fatalf("seed %d: rack %s has %d voters while %+v has no vote", seed, rack, n, worker)
			}
		}
	}
}
