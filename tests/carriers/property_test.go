package carriers

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"dossier/catalog"
	"dossier/node"
	"dossier/tests/harness"
)

var (
	runs = flag.Int("runs", 3, "how many random books")
	seed = flag.Uint64("seed", 1, "that of the first")
)

func TestEveryLayoutGivesTheSameDocuments(t *testing.T) {
	for run := range uint64(*runs) {
		t.Run(fmt.Sprint("seed ", *seed+run), func(t *testing.T) {
			t.Parallel()
			play(t, rand.New(rand.NewPCG(*seed+run, 0)))
		})
	}
}

func play(t *testing.T, dice *rand.Rand) {
	o := office{harness.Start(t, func(c *node.Config) {
		c.Sizes.PageBytes, c.Sizes.FileBytes, c.Sizes.CompactAfter, c.Sizes.RangeBytes = 256, 4<<10, 2+dice.IntN(3), 4<<10
	}), t}
	yaml := modelFor(layouts...)
	o.UseModel(yaml)
	var nights [][]policy
	var deliveries [][]uint64
	for night := range 7 {
		switch step := dice.IntN(6); {
		case step == 0 && len(nights) > 0:
			at := dice.IntN(len(nights))
			for _, id := range deliveries[at] {
				_, err := o.Revert(harness.Context(t), id)
				harness.Check(t, err)
			}
			nights, deliveries = slices.Delete(nights, at, at+1), slices.Delete(deliveries, at, at+1)
		case step == 1 && len(nights) > 0:
			// A new column has every original read again, for this table alone.
			yaml = strings.Replace(yaml, "code: text, ", fmt.Sprintf("code: text, spare%d: {type: text, from: {value: x}}, ", night), 1)
			o.UseModel(yaml)
		default:
			book := draw(dice, 30, 1+dice.IntN(20))
			nights, deliveries = append(nights, book), append(deliveries, o.sendToAll(book, night, dice))
		}
		o.AwaitIdle()
		for _, l := range layouts {
			o.has(l.sender, nights...)
		}
		want := strings.Count(documents("", nights), `"code"`) * len(layouts)
		o.AwaitRows("select count(*) from cover", fmt.Sprint(want))
	}
	o.Verified("policy")
}

// sendToAll has each carrier send the book, bare or packed, in one file or two.
func (o office) sendToAll(book []policy, night int, dice *rand.Rand) (ids []uint64) {
	for _, l := range layouts {
		var files []string
		for part := range slices.Chunk(book, max(1, len(book)-dice.IntN(2)*len(book)/2)) {
			files = append(files, fmt.Sprintf("in_%d_%d.%s", night, len(files), l.extension), l.write(part, night))
		}
		switch dice.IntN(4) {
		case 0:
			files = []string{fmt.Sprint("night", night, ".zip"), harness.Zip(files...)}
		case 1:
			files[0], files[1] = files[0]+".gz", harness.Gzip(files[1])
		}
		d := o.send(l.sender, files...)
		if d.Status == catalog.Held {
			harness.Has(o.t, d.Error.Detail, "would leave")
			_, err := o.Release(harness.Context(o.t), d.ID)
			harness.Check(o.t, err)
			d = o.Settled(d.ID)
		}
		if d.Status != catalog.Served {
			o.t.Fatalf("night %d of %s is %s: %+v", night, l.sender, d.Status, d.Error)
		}
		ids = append(ids, d.ID)
	}
	return ids
}
