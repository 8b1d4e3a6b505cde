package erasure

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"dossier/client"
	"dossier/node"
	"dossier/tests/harness"
)

// Each of these tables has another way in which a row depends on those before it.
const expiringBook = `
tables:
  plain: {key: [id], deleted: gone, %[1]s columns: {%[2]s}}
  ranked: {key: [id], version: rank, deleted: gone, bad_rows: quarantine, %[1]s columns: {%[2]s}}
  scoped: {key: [id], mode: replace, replace_by: [side], %[1]s columns: {%[2]s}}
  grouped: {key: [side, id], replace_by: [side], %[1]s columns: {%[2]s}}
  listed: {mode: append, %[1]s columns: {%[2]s}}
documents:
  plain: {table: plain, key: [id], nest: {ranked: {many: ranked, join: {side: side}}}}
subjects: {person: {table: plain, nest: {ranked: {one: ranked, join: {id: id}}, grouped: {many: grouped, join: {id: id}}}}}
`

var expiringTables = []string{"plain", "ranked", "scoped", "grouped", "listed"}

// Two nodes get the same deliveries, and only one lets its history expire. Their tables must stay equal, also when they are replayed or derived again.
func TestExpiringAtRandomChangesNoTable(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*runs; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			playExpiry(t, seed)
		})
	}
}

func playExpiry(t *testing.T, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 2))
	expiring, plain := office{harness.Start(t, func(c *node.Config) {
		c.Sizes.LedgerFiles, c.Sizes.CompactAfter = 2+random.IntN(6), 2+random.IntN(3)
		if seed%2 == 1 {
			c.Sizes.PageBytes, c.Sizes.FileBytes, c.Sizes.PartitionRows, c.Sizes.BulkRows = 32, 128, 6, 5
		}
	}), t}, office{harness.Start(t), t}
	// Each model has the originals read again. It is confirmed, since no row may have had a note yet.
	apply := func(nulls int) {
		columns := fmt.Sprintf("id: bigint, side: bigint, rank: bigint, gone: boolean, note: {type: text, optional: true, null_if: [n%d]}", nulls)
		expiring.ConfirmModel(fmt.Sprintf(expiringBook, "retain: {history: 200ms},", columns))
		plain.ConfirmModel(fmt.Sprintf(expiringBook, "", columns))
	}
	apply(0)
	var served [][2]client.Delivery
	var removed int64
	for step := range 50 {
		switch roll := random.IntN(100); {
		case roll < 65 || served == nil:
			name, rows := fmt.Sprintf("%s-%d.csv", expiringTables[random.IntN(len(expiringTables))], step), drawRows(random, step)
			served = append(served, [2]client.Delivery{expiring.sendPastGuards(name, rows), plain.sendPastGuards(name, rows)})
		case roll < 77:
			both := served[len(served)-1-random.IntN(min(len(served), 3))]
			_, err := expiring.Revert(harness.Context(t), both[0].ID)
			if problem := new(client.Problem); !errors.As(err, &problem) || problem.Status != http.StatusConflict {
				harness.Check(t, err)
				expiring.Settled(both[0].ID)
				plain.revert(both[1])
			}
		case roll < 82:
			apply(step)
		case roll < 86:
			expiring.hold(fmt.Sprint(random.IntN(8)))
		case roll < 89:
			expiring.Restart()
		default:
			expire(t, expiring.Node, client.NewJob{})
		}
	}
	for _, nulls := range []int{98, 99} {
		expire(t, expiring.Node, client.NewJob{})
		for _, table := range expiringTables {
			query := "select * from " + table + " order by all"
			expiring.expect(query, plain.Rows(query))
			var all, kept int64
			_, _ = fmt.Sscan(plain.Rows("select count(*) from history."+table)+" "+expiring.Rows("select count(*) from history."+table), &all, &kept)
			removed += all - kept
		}
		expiring.Verified("plain")
		apply(nulls)
	}
	if removed <= 0 {
		t.Error("no row has expired, so this has proved nothing")
	}
}

func drawRows(random *rand.Rand, step int) string {
	hasNote, side := random.IntN(3) > 0, random.IntN(2)
	rows := []string{"id,side,rank,gone" + map[bool]string{true: ",note"}[hasNote]}
	for _, id := range random.Perm(8)[:1+random.IntN(6)] {
		row := fmt.Sprintf("%d,%d,%d,%t", id, side, random.IntN(20), random.IntN(4) == 0)
		if hasNote {
			row += fmt.Sprint(",at ", step)
		}
		rows = append(rows, row)
	}
	return strings.Join(rows, "\n") + "\n"
}

func (o office) sendPastGuards(name, rows string) client.Delivery {
	d := o.Send(name, rows)
	for d.Status == "held" {
		_, err := o.Release(harness.Context(o.t), d.ID)
		harness.Check(o.t, err)
		d = o.Settled(d.ID)
	}
	if d.Status != "served" {
		o.t.Fatalf("%s is %s: %+v", name, d.Status, d.Error)
	}
	return d
}
