// Package longlife tests that a cluster's age costs nothing.
package longlife

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator"
	"dossier/coordinator/state"
	"dossier/node"
	"dossier/storage/lake"
	"dossier/storage/store"
	"dossier/tests/harness"
)

const (
	book = `
tables:
  policy: {key: [id], columns: {id: bigint, note: text}}
  event: {mode: append, columns: {policy: bigint, number: bigint}}
documents:
  policy: {table: policy, key: [id], nest: {events: {many: event, join: {id: policy}, columns: [number]}}}
`
	perRound = 1000
	crowd    = 32 // senders enough to keep a node busy
)

var thousands = flag.Int("thousands", 7, "how many thousand deliveries to make")

// meter counts the work that a node does, which unlike time is the same on a busy machine.
type meter struct{ committedBytes, lakeCalls, lakeBytes atomic.Int64 }

type meteredLog struct {
	coordinator.Log
	*meter
}

func (l meteredLog) Commit(ctx context.Context, entry *state.Entry) error {
	text, _ := json.Marshal(entry)
	l.committedBytes.Add(int64(len(text)))
	return l.Log.Commit(ctx, entry)
}

type meteredLake struct {
	lake.Lake
	*meter
}

func (l meteredLake) Put(ctx context.Context, name, local string) error {
	if info, err := os.Stat(local); err == nil {
		l.lakeBytes.Add(info.Size())
	}
	l.lakeCalls.Add(1)
	return l.Lake.Put(ctx, name, local)
}

func (l meteredLake) Open(ctx context.Context, name string) (*os.File, error) {
	l.lakeCalls.Add(1)
	return l.Lake.Open(ctx, name)
}

// tiny is a delivery of one row. Most add an event; every fourth changes a policy, always under one of few names.
func tiny(i int) []client.Upload {
	if i%4 == 0 {
		return harness.Uploads(fmt.Sprintf("policy-%d.csv", i%100), fmt.Sprintf("id,note\n%d,note %d\n", i/4, i))
	}
	return harness.Uploads(fmt.Sprintf("event-%d.csv", i), fmt.Sprintf("policy,number\n%d,%d\n", i/4, i))
}

type round struct {
	took                                 time.Duration
	committedBytes, lakeCalls, lakeBytes int64
	stateBytes, liveFiles                int
}

// life is a node, and how many deliveries it has had.
type life struct {
	*harness.Node
	meter
	sent int
}

func begin(t testing.TB) *life {
	l := &life{}
	l.Node = harness.Start(t, func(c *node.Config) {
		c.SweepEvery = time.Second
		c.Wrap = func(b *node.Backends) { b.Lake, b.Log = meteredLake{b.Lake, &l.meter}, meteredLog{b.Log, &l.meter} }
	})
	l.UseModel(book)
	return l
}

// round sends the next thousand. Each sender waits until its delivery is served before it sends another.
func (l *life) round(t testing.TB, senders int) round {
	started := time.Now()
	sending, ctx := errgroup.WithContext(harness.Context(t))
	sending.SetLimit(senders)
	for i := l.sent; i < l.sent+perRound; i++ {
		sending.Go(func() error {
			d, err := l.Deliver(ctx, tiny(i), client.DeliverOptions{})
			if err == nil {
				d, err = l.AwaitDelivery(ctx, d.ID)
			}
			if err == nil && d.Status != catalog.Served {
				err = fmt.Errorf("delivery %d is %s", d.ID, d.Status)
			}
			return err
		})
	}
	harness.Check(t, sending.Wait())
	l.sent += perRound
	took, s := time.Since(started), l.AwaitIdle()
	snapshot, _ := json.Marshal(s.Snapshot())
	return round{took, l.committedBytes.Swap(0), l.lakeCalls.Swap(0), l.lakeBytes.Swap(0), len(snapshot), len(s.Files())}
}

func filesIn(folder string) (count int, size int64) {
	_ = filepath.WalkDir(folder, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return nil
		}
		if info, err := entry.Info(); err == nil {
			count, size = count+1, size+info.Size()
		}
		return nil
	})
	return count, size
}

func (l *life) awaitSwept(t testing.TB) {
	harness.Eventually(t, "the lake has only live files, its marker, and a short journal", func() bool {
		count, _ := filesIn(filepath.Join(l.Config.Data, "lake"))
		journal, _ := filesIn(filepath.Join(l.Config.Data, "lake", catalog.BackupZone))
		return count-journal == len(l.AwaitIdle().Files())+1 && journal <= 202
	})
}

func TestThousandsOfTinyDeliveriesLeaveStateFilesAndWorkBounded(t *testing.T) {
	rounds := *thousands
	n, measured := begin(t), make([]round, rounds)
	for i := range measured {
		r := n.round(t, crowd)
		measured[i] = r
		t.Logf("thousand %d: %+v", i+1, r)
		if r.stateBytes > 1<<20 || r.liveFiles > 650 {
			t.Errorf("after %d deliveries the state has %d bytes and lists %d files", (i+1)*perRound, r.stateBytes, r.liveFiles)
		}
	}
	// How many deliveries share a job varies with the machine's load, hence the margin.
	if first, last := measured[0], measured[rounds-1]; last.committedBytes > 2*first.committedBytes || last.lakeCalls > 2*first.lakeCalls {
		t.Errorf("the first thousand took %+v, and the last %+v", first, last)
	}
	// Compactions come in bursts, and the first thousand has almost none.
	written := func(some []round) (bytes int64) {
		for _, r := range some {
			bytes += r.lakeBytes
		}
		return bytes
	}
	span := min(5, (rounds-1)/2)
	if early, late := written(measured[1:1+span]), written(measured[rounds-span:]); late > 2*early {
		t.Errorf("%d early thousands wrote %d bytes to the lake, and as many of the last %d", span, early, late)
	}
	n.awaitSwept(t)
	if _, size := filesIn(filepath.Join(n.Config.Data, "raft")); size > 256<<20 {
		t.Errorf("the Raft folder has %d bytes", size)
	}

	// Nothing is forgotten: the first deliveries are still listed, known as repeats, kept as sent, and read again for a new model.
	n.Restart()
	ctx := harness.Context(t)
	oldest, err := n.Deliveries(ctx, catalog.Served, 4, 10)
	if err != nil || len(oldest) != 3 {
		t.Fatalf("got %+v, %v", oldest, err)
	}
	var original bytes.Buffer
	harness.Check(t, n.Original(ctx, oldest[0].ID, 1, &original))
	if int64(original.Len()) != oldest[0].Files[0].Bytes {
		t.Errorf("%s came back as %q", oldest[0].Files[0].Name, &original)
	}
	if again := n.Send("event-1.csv", "policy,number\n0,1\n"); again.Status != catalog.Duplicate {
		t.Errorf("a repeat is %s", again.Status)
	}
	if renamed := n.Send("event-0.csv", "policy,number\n0,2\n"); renamed.Status != catalog.Held {
		t.Errorf("old bytes under a new name are %s", renamed.Status)
	}
	before, _ := n.Exported("policy")
	n.UseModel(strings.Replace(book, "number: bigint", `number: "decimal(9,0)"`, 1))
	if after, _ := n.Exported("policy"); after != before || strings.Count(after, `"number"`) != rounds*perRound*3/4 {
		t.Errorf("%d events are left", strings.Count(after, `"number"`))
	}
}

// BenchmarkAge gives the time of a thousand deliveries on an old node over that of the first thousand on a new one.
// The two take turns, because a machine's speed drifts by more than the difference.
func BenchmarkAge(b *testing.B) {
	old := begin(b)
	for range 18 {
		old.round(b, crowd)
	}
	for _, senders := range []int{1, crowd} {
		b.Run(fmt.Sprintf("senders=%d", senders), func(b *testing.B) {
			var first, last time.Duration
			var ratios []float64
			for b.Loop() {
				old.awaitSwept(b) // or the new node would share the machine with that
				young := begin(b)
				fresh := young.round(b, senders).took
				harness.Check(b, young.Stop())
				old.round(b, senders) // so that the timed one has its leavings to sweep
				aged := old.round(b, senders).took
				first, last, ratios = first+fresh, last+aged, append(ratios, aged.Seconds()/fresh.Seconds())
			}
			b.ReportMetric(last.Seconds()/first.Seconds(), "last/first")
			b.ReportMetric(slices.Min(ratios), "best-pair")
			b.ReportMetric(slices.Max(ratios), "worst-pair")
			b.ReportMetric(float64(b.N*perRound)/last.Seconds(), "deliveries/s")
		})
	}
}

func TestLargeFilesAreListedInTheLakeAndNotSwept(t *testing.T) {
	t.Parallel()
	n := harness.Start(t, func(c *node.Config) {
		c.SweepEvery, c.Sizes.FileBytes, c.Sizes.PackBytes, c.Sizes.LedgerFiles = time.Millisecond, 10_000, 0, 2 // every file counts as large
		c.Sizes.TidyDelay = 0
	})
	n.UseModel(book)
	for i := range 100 {
		n.Load(fmt.Sprintf("policy-%d.csv", i), fmt.Sprintf("id,note\n%d,first\n", i))
	}
	if listed := len(n.AwaitIdle().Files()); listed > 70 {
		t.Errorf("the state lists %d files", listed)
	}
	orphan := filepath.Join(n.Config.Data, "lake", catalog.NewFileName(catalog.RawZone, 1, ""))
	harness.Check(t, os.WriteFile(orphan, []byte("an upload that never landed"), 0o600))
	n.Load("policy-0.csv", "id,note\n0,second\n")
	harness.Eventually(t, "the orphan is swept", func() bool { _, err := os.Stat(orphan); return err != nil })
	for _, zone := range []string{catalog.RawZone, catalog.HistoryZone + "/policy"} {
		if count, _ := filesIn(filepath.Join(n.Config.Data, "lake", zone)); count < 101 {
			t.Errorf("%s has %d files", zone, count)
		}
	}
	n.UseModel(strings.Replace(book, "note: text", "note: text, later: text", 1))
	if lines, _ := n.Exported("policy"); strings.Count(lines, "first") != 99 {
		t.Errorf("derived again, the documents are:\n%s", lines)
	}
}

func TestOldVersionsGoAfterTheRetention(t *testing.T) {
	t.Parallel()
	var documents store.Store
	n := harness.Start(t, func(c *node.Config) {
		c.Retention, c.Wrap = time.Second, func(b *node.Backends) { documents = b.Store }
	})
	n.UseModel(book)
	n.Load("policy.csv", "id,note\n1,old\n2,only\n")
	then := n.Running.Coordinator.State().Cluster.Stamp
	n.Load("policy.csv", "id,note\n1,new\n")
	harness.Eventually(t, "the old version is gone", func() bool {
		_, err := documents.Get(t.Context(), "policy", "1", then)
		return err != nil
	})
	n.Config.Retention = time.Hour
	n.Restart()
	harness.Expect(t, n.Request("GET", "/v1/documents/policy/1", ""), 200, "new")
	harness.Expect(t, n.Request("GET", "/v1/documents/policy/2", ""), 200, "only")
	harness.Expect(t, n.Request("GET", "/v1/documents/policy/1?as_of="+time.UnixMilli(int64(then)).UTC().Format(time.RFC3339Nano), ""), 410)
}
