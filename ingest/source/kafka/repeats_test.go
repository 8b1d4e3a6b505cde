package kafka

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"dossier/ingest/event"
)

// update is a change in MySQL's log. Those of a compressed transaction have one pos.
type update struct {
	pos           int
	key           string
	before, after int
}

// missing stands for an offset that compaction has removed.
var missing = update{}

// taken gives the updates that a partition does not leave out.
func taken(t *testing.T, sent ...update) (kept []update) {
	var memory repeats
	for offset, u := range sent {
		if u == missing {
			memory.noteGap()
			continue
		}
		m, err := new(event.Opener).Open(fmt.Appendf(nil,
			`{"op":"u","before":{"v":%d},"after":{"v":%d},"source":{"connector":"mysql","file":"bin.1","pos":%d,"row":0,"ts_ms":%[3]d000}}`,
			u.before, u.after, u.pos))
		c, identified := changeOf(&kgo.Record{Key: []byte(u.key), Offset: int64(offset)}, &m)
		if err != nil || !identified {
			t.Fatalf("%v has no position: %v", u, err)
		}
		if memory.has(c) {
			memory.dropped(c)
		} else {
			memory.add(c)
			kept = append(kept, u)
		}
	}
	return kept
}

func TestOnlyRepeatsAreLeftOut(t *testing.T) {
	earlier, later := update{1, "x", 0, 1}, update{3, "x", 1, 2}
	ab, ba, bc, other := update{2, "k", 0, 1}, update{2, "k", 1, 0}, update{2, "k", 1, 2}, update{2, "l", 0, 1}
	for name, c := range map[string]struct{ sent, want []update }{
		"two updates of a row":         {[]update{ab, bc}, []update{ab, bc}},
		"back and forth":               {[]update{ab, ba, ab, ba, ab}, []update{ab, ba, ab, ba, ab}},
		"the last entry again":         {[]update{ab, other, ab, other}, []update{ab, other}},
		"a complete entry again":       {[]update{ab, ba, ab, later, ab, ba, ab, later}, []update{ab, ba, ab, later}},
		"a crash within a transaction": {[]update{earlier, ab, ba, earlier, ab, ba, ab}, []update{earlier, ab, ba, ab}},
		"a compacted original":         {[]update{missing, later, earlier, later}, []update{later, earlier, later}},
	} {
		if got := taken(t, c.sent...); !slices.Equal(got, c.want) {
			t.Errorf("%s: took %v, want %v", name, got, c.want)
		}
	}
}

func TestATableEndsRightWhereverDebeziumGoesBackTo(t *testing.T) {
	for seed := range uint64(3000) {
		random := rand.New(rand.NewPCG(seed, 0))
		compressed := seed%3 > 0
		var log, sent []update
		want := map[string]int{}
		for pos := 1; len(log) < 12; {
			if !compressed || random.IntN(4) == 0 {
				pos++
			}
			key := fmt.Sprint(random.IntN(2))
			u := update{pos, key, want[key], (want[key] + 1 + random.IntN(2)) % 3}
			log, want[key] = append(log, u), u.after
		}
		for next, committed := 0, 0; next < len(log); {
			sent = append(sent, log[next])
			next++
			if random.IntN(5) == 0 {
				committed += random.IntN(next - committed + 1)
				next = committed
			}
		}
		kept, got := taken(t, sent...), map[string]int{}
		for _, u := range kept {
			got[u.key] = u.after
		}
		exact := !compressed || len(sent) == len(log)
		if !maps.Equal(got, want) || (exact && !slices.Equal(kept, log)) {
			t.Fatalf("seed %d:\n log %v\nsent %v\ntook %v", seed, log, sent, kept)
		}
	}
}
