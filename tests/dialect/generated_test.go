//go:build services

package dialect

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

var (
	queries = flag.Int("queries", 600, "how many queries to generate")
	seed    = flag.Int("seed", 1, "the seed of the first; each next query has the next")
)

var sessionZones = []string{"UTC", "UTC", "Europe/London", "America/New_York", "Asia/Kolkata", "Etc/GMT-3"}

func codeOf(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code
	}
	return "none"
}

// The outcomes of a query, other than its likeness.
const (
	bothFail = "both fail"
	refused  = "only Dossier fails"
	// SQL does not say which expressions are computed for which rows, so one engine may meet a bad value that the other never needs.
	spared = "only PostgreSQL fails, on a value"
)

var likenesses = map[likeness]string{identical: "identical", otherZeros: "equal but for zeros", otherRounding: "equal but for the rounding of floats"}

func TestGeneratedQueriesGivePostgreSQLsAnswerOrAnError(t *testing.T) {
	p := newPair(t)
	p.must(p.ours, "set statement_timeout = '15s'")
	counts, refusals, zone := map[string]int{}, map[string]int{}, ""
	for n := *seed; n < *seed+*queries; n++ {
		g := generator{rand.New(rand.NewPCG(uint64(n), 0))}
		if next := g.pick(sessionZones); next != zone {
			zone = next
			p.must(p.ours, "set time zone '"+zone+"'")
			p.must(p.theirs, "set time zone '"+zone+"'")
		}
		sql, isOrdered := g.query()
		format := int16(g.IntN(4) / 3)
		ours, theirs := p.ask(p.ours, sql, format), p.ask(p.theirs, sql, format)
		outcome := likenesses[compareAnswers(ours, theirs, isOrdered)]
		switch {
		case ours.err != nil && codeOf(ours.err) == "none", theirs.err != nil && codeOf(theirs.err) == "none":
			t.Fatalf("-seed %d -queries 1 ended a connection:\n%s\n%v\n%v", n, sql, ours.err, theirs.err)
		case codeOf(ours.err) == "57014" || codeOf(ours.err) == "53000": // on so few rows, nothing may run out of time or crash
			outcome = ""
		case ours.err != nil && theirs.err != nil:
			outcome = bothFail
		case ours.err != nil:
			outcome = refused
			refusals[fmt.Sprintf("%.90s", ours.err)]++
		case theirs.err != nil && strings.HasPrefix(codeOf(theirs.err), "22"):
			outcome = spared
		case theirs.err != nil:
			outcome = ""
		}
		counts[outcome]++
		if outcome == "" {
			t.Errorf("-seed %d -queries 1, in %s:\n%s\n Dossier:    %v\n PostgreSQL: %v", n, zone, sql, ours.without(theirs), theirs.without(ours))
		} else if *queries <= 5000 && (outcome == refused || outcome == spared) {
			t.Logf("seed %d: %s\n%s\n%v", n, outcome, sql, errors.Join(ours.err, theirs.err))
		}
	}
	for _, tally := range []map[string]int{counts, refusals} {
		for _, what := range slices.SortedFunc(maps.Keys(tally), func(a, b string) int { return tally[b] - tally[a] }) {
			t.Logf("%7d %s", tally[what], what)
		}
	}
	if *queries >= 500 && (counts[refused] > *queries/15 || counts[spared] > *queries/100 || counts[bothFail] > *queries/4) {
		t.Errorf("too few of the queries were compared: %v", counts)
	}
}
