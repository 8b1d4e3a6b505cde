package iceberg

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"dossier/catalog"
	"dossier/egress"
	"dossier/egress/iceberg/icebergtest"
	"dossier/model"
	"dossier/model/tuple"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	seeds     = flag.Uint64("runs", 4, "how many seeds to play")
)

const plain = "id: text, n: text, name: text"

type rows = map[string]icebergtest.Row

func drawRows(random *rand.Rand, count int) rows {
	drawn := rows{}
	for range count {
		id := fmt.Sprint("k", random.IntN(40))
		drawn[id] = icebergtest.Row{"id": id, "n": fmt.Sprint(random.IntN(1000)), "name": "name-of-" + id + "!"}
		if random.IntN(4) == 0 {
			drawn[id] = nil
		}
	}
	return drawn
}

func drawSizes(random *rand.Rand) catalog.Sizes {
	sizes := catalog.DefaultSizes()
	sizes.PageBytes, sizes.CompactAfter = 1, 2+random.IntN(3)
	sizes.FileBytes, sizes.SortBytes = []int64{200, 1 << 20}[random.IntN(2)], []int64{100, 1 << 20}[random.IntN(2)]
	return sizes
}

// Every snapshot that a reader can reach must be a state that the table has had, and stay that state, whatever becomes of writers.
func TestEverySnapshotIsOneMomentThroughKillsAndDeposedWriters(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			c := newCluster(t, drawSizes(random))
			columns := []string{plain, "id: {type: text, pii: true}, n: text, name: text"}[random.IntN(2)]
			c.declare(columns, "", []string{"keep: 1ns,", "keep: 1ns,", ""}[random.IntN(3)])
			moments, shown := map[string]bool{}, map[int64]string{}
			change := func() {
				c.change(drawRows(random, []int{1, 5, 40}[random.IntN(3)]))
				moments[textOf(c.rows, "n", "name")] = true
			}
			for range 15 {
				change()
				switch at := random.Int64N(25); random.IntN(6) {
				case 0, 1:
					c.killAt(at)
				case 2, 3:
					c.deposeAt(at, func() { change(); c.replicate() })
				case 4:
					c.state.Position = nil // a resync
					c.killAt(2 * at)
				default:
					c.replicate()
					c.isCurrent("n", "name")
				}
				if CurrentMetadata(&c.state) == "" {
					continue
				}
				m := c.committed()
				for _, s := range m.Snapshots[max(0, len(m.Snapshots)-4):] {
					text := c.text(m, s.ID, "n", "name")
					if before, seen := shown[s.ID]; !moments[text] || (seen && before != text) {
						t.Fatalf("snapshot %d has %s", s.ID, text)
					}
					shown[s.ID] = text
				}
			}
			c.replicate()
			c.isCurrent("n", "name")
		})
	}
}

// killedAt lets a writer have no effect from that step on.
func killedAt(step int64) func() error {
	var steps atomic.Int64
	return func() error {
		if steps.Add(1) > step {
			return errKilled
		}
		return nil
	}
}

func (c *cluster) killAt(step int64) {
	if err := Replicate(c.t.Context(), c.assign(killedAt(step))); err != nil && !errors.Is(err, errKilled) {
		c.t.Fatal(err)
	}
}

// deposeAt freezes the replica at that step, and lets it go on after the others have had their turn.
func (c *cluster) deposeAt(step int64, others func()) {
	var steps atomic.Int64
	frozen, thawed, ended := make(chan struct{}), make(chan struct{}), make(chan struct{})
	freeze := sync.OnceFunc(func() { close(frozen) })
	r := c.assign(func() error {
		if steps.Add(1) > step {
			freeze()
			<-thawed
		}
		return nil
	})
	go func() {
		defer close(ended)
		_ = Replicate(c.t.Context(), r) // it fails if it has anything left to save
		freeze()
	}()
	<-frozen
	defer func() { close(thawed); <-ended }()
	others()
}

// tag makes the current snapshot the end of that month.
func (c *cluster) tag(month time.Time) {
	r := c.assign(nil)
	files, _ := r.OpenWarehouse("")
	w := &writer{Replication: r, warehouse: newWarehouse(c.t.Context(), r, files)}
	defer w.close()
	check(c.t, w.open(c.t.Context()))
	w.meta.Refs[month.Format(tagLayout)] = ref{w.meta.Current, "tag"}
	check(c.t, w.commit(c.t.Context(), catalog.Progress{}))
}

// withPast gives the table month ends and other snapshots, and returns the rows of each.
func (c *cluster) withPast(random *rand.Rand) map[int64]rows {
	past := map[int64]rows{}
	for month := range 8 {
		c.change(drawRows(random, []int{60, 8}[min(month, 1)]))
		c.replicate()
		for _, s := range c.committed().Snapshots {
			if past[s.ID] == nil {
				past[s.ID] = maps.Clone(c.rows)
			}
		}
		if month%3 == 0 {
			c.tag(time.Date(2020, time.Month(month+1), 1, 0, 0, 0, 0, time.UTC))
		}
	}
	return past
}

func TestPurgeErasesKeysFromEverySnapshotAndNothingElse(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 1))
			c, rowsGo, isKeyPII := newCluster(t, drawSizes(random)), seed%2 == 0, seed%3 == 0
			c.declare(fmt.Sprintf("id: {type: text, pii: %t}, n: text, name: text", isKeyPII), "", []string{"keep: 1ns,", ""}[random.IntN(2)])
			past := c.withPast(random)
			erasure, erased := &egress.Erasure{Keys: map[string]bool{}}, rows{}
			erasure.Erase = func(column int, value tuple.Field) tuple.Field {
				if column == c.model().Tables[0].Column("name").ID {
					return tuple.Null
				}
				return value
			}
			purge := func(r *egress.Replication) error { r.Erasure = erasure; return Replicate(t.Context(), r) }
			for range 5 {
				id := fmt.Sprint("k", random.IntN(40))
				erasure.Keys[string(keyOf(id))], erased[id] = rowsGo, nil
				if !rowsGo && c.rows[id] != nil {
					erased[id] = icebergtest.Row{"id": id, "n": c.rows[id]["n"]}
				}
			}
			if !isKeyPII && random.IntN(2) == 0 {
				erasure.Keys, erasure.MatchesGo, erasure.Matches = nil, rowsGo, func(value func(int) tuple.Field) bool {
					_, found := erased[string(value(c.model().Tables[0].Column("id").ID).Text())]
					return found
				}
			}
			c.change(erased)
			_ = purge(c.assign(killedAt(random.Int64N(60))))
			check(t, purge(c.assign(nil)))

			c.isCurrent("n", "name")
			m := c.committed()
			for _, s := range m.Snapshots {
				want := maps.Clone(past[s.ID])
				if want == nil {
					want = c.rows
				}
				for id := range erased {
					if rowsGo {
						delete(want, id)
					} else if want[id] != nil {
						want[id] = icebergtest.Row{"n": want[id]["n"]}
					}
				}
				if got := c.text(m, s.ID, "n", "name"); got != textOf(want, "n", "name") {
					t.Errorf("snapshot %d\n got %s\nwant %s", s.ID, got, textOf(want, "n", "name"))
				}
			}
			for id := range erased {
				if names := c.holding("name-of-" + id + "!"); names != nil || len(m.Refs) != 4 {
					t.Errorf("%s is in %v, and the refs are %v", id, names, m.Refs)
				}
			}
			c.change(drawRows(random, 30))
			c.replicate()
			c.isCurrent("n", "name")
		})
	}
}

func TestAColumnThatBecomesPIILeavesEverySnapshotAndMonthEndsStay(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	c := newCluster(t, drawSizes(random))
	c.declare(plain, "", "")
	past := c.withPast(random)
	if c.holding("name-of") == nil {
		t.Fatal("no file has a name")
	}
	c.declare("id: text, n: text, name: {type: text, pii: true}", "", "")
	c.replicate()
	m := c.committed()
	for id, want := range past {
		if got := c.text(m, id, "id", "n", "name"); got != textOf(want, "id", "n", "none") {
			t.Errorf("snapshot %d has %s", id, got)
		}
	}
	if names := c.holding("name-of"); names != nil || len(m.Refs) != 4 {
		t.Errorf("names are in %v, and the refs are %v", names, m.Refs)
	}

	// It comes back under a new ID, so the past stays without it.
	c.declare("id: text, n: text, name: {type: text, pii: true}", "pii: true,", "")
	c.replicate()
	c.isCurrent("id", "n", "name")

	// Every file has the key, so the past goes if that may not be there.
	c.declare("id: {type: text, pii: true}, n: text, name: {type: text, pii: true}", "", "")
	c.replicate()
	c.isCurrent("n")
	if m, names := c.committed(), c.holding("id:k"); len(m.Snapshots) != 1 || names != nil {
		t.Errorf("%d snapshots are left, and keys are in %v", len(m.Snapshots), names)
	}
}

func TestAMissingFileStopsTheReplicaAndAResyncKeepsTheSnapshotsThatAreWhole(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 3))
	c := newCluster(t, drawSizes(random))
	c.declare(plain, "", "keep: 1ns,")
	past := c.withPast(random)
	m := c.committed()
	check(t, os.Remove(strings.TrimPrefix(m.Snapshots[0].ManifestList, "file://")))
	c.change(drawRows(random, 5))
	var err error
	for i := 0; i < 2 && err == nil; i++ { // the sweep that finds it follows in the next run
		err = Replicate(t.Context(), c.assign(nil))
	}
	if !errors.As(err, new(*egress.StopError)) {
		t.Fatalf("it ended with %v", err)
	}
	c.state.Position = nil
	c.replicate()
	c.isCurrent("id", "n")
	m = c.committed()
	july := m.Refs["month_end_2020_07"].Snapshot
	if got := c.text(m, july, "id", "n"); got != textOf(past[july], "id", "n") || len(m.Refs) != 3 {
		t.Errorf("July has %s, and the refs are %v", got, m.Refs)
	}
}

func (c *cluster) load(count int) {
	all, random := rows{}, rand.New(rand.NewPCG(1, 4))
	for i := range count {
		id := fmt.Sprintf("%08d", i)
		all[id] = icebergtest.Row{"id": id, "n": fmt.Sprint(i), "name": fmt.Sprintf("%x%x%x", random.Uint64(), random.Uint64(), random.Uint64())}
	}
	c.change(all)
	c.replicate()
}

func (c *cluster) update(random *rand.Rand, among, count int) {
	some := rows{}
	for range count {
		id := fmt.Sprintf("%08d", random.IntN(among))
		some[id] = icebergtest.Row{"id": id, "n": fmt.Sprint(random.Int())}
	}
	c.change(some)
}

func TestALongLifeLeavesFewFilesAndSmallChangesWriteLittle(t *testing.T) {
	const count, changes = 30_000, 100
	c, random := newCluster(t, catalog.DefaultSizes()), rand.New(rand.NewPCG(1, 5))
	c.declare(plain, "", "keep: 1ns,")
	c.load(count)
	copied := c.written.Swap(0)
	for range changes {
		c.update(random, count, 3)
		c.replicate()
	}
	c.replicate()
	c.isCurrent("id", "n", "name")
	files, _ := filepath.Glob(c.path + "/*/*/*")
	if each := c.written.Load() / changes; each > copied/20 || len(files) > 40 {
		t.Errorf("the copy wrote %d bytes and each change %d, and %d files are left", copied, each, len(files))
	}
}

// BenchmarkSmallChange updates ten scattered rows. Its time and bytes should hardly grow with the table.
func BenchmarkSmallChange(b *testing.B) {
	for _, count := range []int{20_000, 2_000_000} {
		b.Run(fmt.Sprint(count, " rows"), func(b *testing.B) {
			c, random := newCluster(b, catalog.DefaultSizes()), rand.New(rand.NewPCG(1, 6))
			c.declare(plain, "", "")
			c.load(count)
			c.rows = rows{}
			copied := c.written.Swap(0)
			for b.Loop() {
				b.StopTimer()
				c.update(random, count, 10)
				b.StartTimer()
				c.replicate()
			}
			b.ReportMetric(float64(c.written.Load())/float64(b.N), "bytes/change")
			b.ReportMetric(float64(copied), "bytes/copy")
		})
	}
}

func TestMonthEndsAreTaggedAndOtherSnapshotsExpire(t *testing.T) {
	day := func(month time.Month, day, hour int) time.Time {
		return time.Date(2026, month, day, hour, 0, 0, 0, time.UTC)
	}
	m, names := newMetadata(""), map[int64]string{}
	m.contents.Month = monthOf(day(1, 10, 0))
	settings := model.Iceberg{Keep: 24 * time.Hour}
	lateFrom := func(time.Time) time.Time { return day(6, 20, 0) }
	commit := func(at time.Time) {
		names[m.addSnapshot("append", at.UnixMilli()).ID] = at.Format("Jan2/15")
		m.retain(at, settings, lateFrom)
	}
	describe := func() (text string) {
		for _, name := range slices.Sorted(maps.Keys(m.Refs)) {
			text += name + "=" + names[m.Refs[name].Snapshot] + " "
		}
		for _, entry := range m.SnapshotLog {
			text += names[entry.Snapshot] + " "
		}
		return fmt.Sprint(text, len(m.Snapshots))
	}
	for _, at := range []time.Time{day(1, 10, 0), day(1, 31, 23), day(2, 1, 0), day(2, 20, 0), day(4, 2, 0), day(4, 5, 0), day(4, 5, 12)} {
		commit(at)
	}
	const tags = "month_end_2026_01=Jan31/23 month_end_2026_02=Feb20/00 month_end_2026_03=Feb20/00 "
	if got := describe(); got != "main=Apr5/12 "+tags+"Feb20/00 Apr2/00 Apr5/00 Apr5/12 5" {
		t.Error(got)
	}
	// Once a snapshot has gone, no earlier one may answer for its time.
	if !m.retain(day(4, 7, 0), settings, lateFrom) || describe() != "main=Apr5/12 "+tags+"Apr5/12 3" || m.retain(day(4, 30, 23), settings, lateFrom) {
		t.Error(describe())
	}
	settings.MonthEnds = new(1)
	m.retain(day(5, 1, 0), settings, lateFrom)
	if got := describe(); got != "main=Apr5/12 month_end_2026_04=Apr5/12 Apr5/12 1" {
		t.Error(got)
	}
	for i := range mostSnapshots + 10 {
		commit(day(5, 2, 0).Add(time.Duration(i) * time.Second))
	}
	if len(m.Snapshots) != mostSnapshots+1 {
		t.Errorf("there are %d snapshots", len(m.Snapshots))
	}
	// The replica has been down since before the end of June, so nothing shows what the table was then.
	settings.MonthEnds = nil
	commit(day(7, 3, 0))
	if tags := slices.Sorted(maps.Keys(m.Refs)); !slices.Equal(tags, []string{"main", "month_end_2026_04", "month_end_2026_05"}) {
		t.Error(tags)
	}
}
