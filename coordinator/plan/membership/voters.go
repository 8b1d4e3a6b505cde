package membership

import (
	"cmp"
	"maps"
	"slices"

	"dossier/coordinator/plan"
)

// Member is a node of the cluster, as the leader sees it.
type Member struct {
	Node, Rack string
	// Up says that it is there and has the log. Gone says that it has been away too long to keep a vote that another could have.
	Up, Gone bool
	Draining bool
	// Fit says that it has the cluster's lake and store, and room on its disk.
	Fit bool
}

// Step is a kind of change to Raft's membership.
type Step string

// The steps.
const (
	Add      Step = "add as a worker"
	Promote  Step = "make a voter"
	Demote   Step = "make a worker"
	Drop     Step = "drop"
	HandOver Step = "make the leader"
)

// Move is one change. Raft takes one at a time.
type Move struct {
	Step Step
	Node string
}

// Tolerance is how many more of the voters can be lost. It is negative without a quorum.
func Tolerance(votes map[string]bool, up func(node string) bool) int {
	voters, live := 0, 0
	for node, votes := range votes {
		if votes {
			voters++
			if up(node) {
				live++
			}
		}
	}
	return live - (voters/2 + 1)
}

// NextMove brings the nodes in Raft's configuration, which map to whether they vote, one step nearer
// to the members. It adds before it takes away, and never takes away the quorum.
func NextMove(members []Member, votes map[string]bool, leader string) (Move, bool) {
	byNode := map[string]Member{}
	for _, member := range members {
		byNode[member.Node] = member
		if _, known := votes[member.Node]; !known {
			return Move{Add, member.Node}, true
		}
	}
	canSpare := func(node string) bool {
		rest := maps.Clone(votes)
		delete(rest, node)
		return node != leader && Tolerance(rest, func(node string) bool { return byNode[node].Up }) >= 0
	}
	for _, node := range slices.Sorted(maps.Keys(votes)) {
		if _, isMember := byNode[node]; !isMember && canSpare(node) {
			return Move{Drop, node}, true
		}
	}
	wanted := chooseVoters(members, votes, leader)
	for _, member := range members {
		if wanted[member.Node] && !votes[member.Node] {
			return Move{Promote, member.Node}, true
		}
	}
	if own := byNode[leader]; !wanted[leader] || own.Draining || !own.Fit {
		for _, member := range members {
			if wanted[member.Node] && member.Up && !member.Draining && member.Fit {
				return Move{HandOver, member.Node}, true
			}
		}
	}
	for _, member := range members {
		if votes[member.Node] && !wanted[member.Node] && canSpare(member.Node) {
			return Move{Demote, member.Node}, true
		}
	}
	return Move{}, false
}

// chooseVoters picks five of five or more nodes and three of fewer, over as many
// racks as it can. Of two nodes both vote, so that an entry is never on one disk alone.
func chooseVoters(members []Member, votes map[string]bool, leader string) map[string]bool {
	pool := slices.DeleteFunc(slices.Clone(members), func(s Member) bool { return !votes[s.Node] && (!s.Up || s.Draining || !s.Fit) })
	count := min(len(pool), 3)
	if len(pool) >= 5 {
		count = 5
	}
	wanted, inRack := map[string]bool{}, map[string]int{}
	for range count {
		best := slices.MinFunc(pool, func(a, b Member) int {
			return cmp.Or(
				plan.FalseFirst(a.Gone, b.Gone), plan.FalseFirst(a.Draining, b.Draining), cmp.Compare(inRack[a.Rack], inRack[b.Rack]),
				plan.FalseFirst(!votes[a.Node], !votes[b.Node]), plan.FalseFirst(!a.Up, !b.Up), plan.FalseFirst(a.Node != leader, b.Node != leader),
			)
		})
		wanted[best.Node] = true
		inRack[best.Rack]++
		pool = slices.DeleteFunc(pool, func(s Member) bool { return s == best })
	}
	return wanted
}
