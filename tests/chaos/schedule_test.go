//go:build chaos

package chaos

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"dossier/tests/harness"
)

const (
	pairKind   = "two faults at once"
	pairWeight = 6
)

// round is one fault, or two at once, in the order of their mending.
type round []fault

func (r round) String() string {
	var names []string
	for _, f := range r {
		names = append(names, f.name)
	}
	return strings.Join(names, ", and ")
}

func (r round) kind() string {
	if len(r) > 1 {
		return pairKind
	}
	return r[0].name
}

func (r round) strikes(p part) bool {
	return slices.ContainsFunc(r, func(f fault) bool { return f.strikes == p })
}

func (r round) losesVersions() bool { return r.strikes(theTable) }

// isOutage is also true of two faults in Hadoop, which may not get over one without the other's server.
func (r round) isOutage() bool {
	return slices.ContainsFunc(r, func(f fault) bool { return f.outage }) || (len(r) > 1 && r[0].strikes.isHadoop() && r[1].strikes.isHadoop())
}

func (r round) lasts() (longest time.Duration) {
	for _, f := range r {
		longest = max(longest, f.lasts)
	}
	return longest
}

// aim gives each fault a node of its own.
func (r round) aim(leader *host, workers []*host, dice *rand.Rand) (targets []*host) {
	order := dice.Perm(len(workers))
	for i, f := range r {
		if f.onLeader {
			targets = append(targets, leader)
		} else {
			targets = append(targets, workers[order[i]])
		}
	}
	return targets
}

// inflict goes from the last fault to the first, so that one that needs a server comes before that server's own.
func (r round) inflict(targets []*host, dice *rand.Rand) (mend func()) {
	mends := make([]func(), len(r))
	for i, f := range slices.Backward(r) {
		if !f.strikes.isHadoop() && f.strikes != everyNode {
			targets[i].Logf("%s strikes %s", f.name, targets[i].name)
		}
		mends[i] = f.inflict(targets[i], dice)
	}
	return func() {
		for _, mend := range mends {
			mend()
		}
	}
}

// canPair reports whether the guarantees cover the two faults at once.
func canPair(a, b fault, nodes int) bool {
	both := round{a, b}
	switch {
	case a.onLeader && b.onLeader:
		return false
	case a.strikes == aNode && b.strikes == aNode:
		return nodes >= 5 // fewer have only three voters
	case both.strikes(everyNode):
		return !both.strikes(aNode) && a.strikes != b.strikes
	case a.strikes == aClock && b.strikes == aClock:
		return true
	default:
		return a.strikes != b.strikes // one of Hadoop's servers needs another of its kind to take over
	}
}

// pairsOf lists the pairs that the faults can make.
func pairsOf(singles []fault) (pairs []round) {
	for i, a := range singles {
		for _, b := range singles[i+1:] {
			if canPair(a, b, *nodesFlag) {
				pairs = append(pairs, round{a, b})
			}
		}
	}
	return pairs
}

// schedule has each kind whose name matches once, so that a short run meets them all, and then draws by weight.
// Pairs are of those kinds, or of any if those make no pair.
func schedule(t *testing.T, dice *rand.Rand, pattern string, count int) (drawn []round) {
	wanted, err := regexp.Compile(pattern)
	harness.Check(t, err)
	possible := slices.Clone(faults)
	if !canCutPower() {
		t.Log("power cuts are left out, because only root can mount their disks")
		possible = slices.DeleteFunc(possible, func(f fault) bool { return strings.HasPrefix(f.name, powerCutOf) })
	}
	singles := slices.DeleteFunc(slices.Clone(possible), func(f fault) bool { return !wanted.MatchString(f.name) })

	var kinds, urn []func() round
	add := func(weight int, draw func() round) {
		kinds, urn = append(kinds, draw), append(urn, slices.Repeat([]func() round{draw}, weight)...)
	}
	for _, f := range singles {
		add(f.weight, func() round { return round{f} })
	}
	if wanted.MatchString(pairKind) {
		pairs := pairsOf(singles)
		if len(pairs) == 0 {
			pairs = pairsOf(possible)
		}
		add(pairWeight, func() round { return pairs[dice.IntN(len(pairs))] })
	}
	if len(kinds) == 0 {
		t.Fatalf("no kind of fault matches %q", pattern)
	}

	for _, i := range dice.Perm(len(kinds)) {
		drawn = append(drawn, kinds[i]())
	}
	for len(drawn) < count {
		drawn = append(drawn, urn[dice.IntN(len(urn))]())
	}
	if count > 0 {
		return drawn[:count]
	}
	return drawn
}
