// Package storetest is the contract that every store must meet.
//
// A back end's test calls Run with a location. Each case opens the store anew, and has a collection of its own.
package storetest

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"dossier/storage/backend"
	"dossier/storage/store"
	"dossier/storage/store/hbase"
)

// Run tests the store at a location that has not been used.
func Run(t *testing.T, location string, site hbase.Site) {
	for collection, test := range map[string]func(*subject){
		"newest_stamp_wins": newestStampWins,
		"missing_keys":      missingKeys,
		"odd_keys":          oddKeys,
		"large_bodies":      largeBodies,
		"budgeted_reads":    budgetedReads,
		"forgetting":        forgetting,
		"purging":           purging,
		"long_scans":        longScans,
		"many_keys":         manyKeys,
		"labels":            labels,
	} {
		t.Run(collection, func(t *testing.T) {
			opened, err := backend.OpenStore(location, 64<<20, site, slog.New(slog.DiscardHandler))
			s := &subject{t, opened, collection}
			s.must(err)
			defer opened.Close()
			s.must(opened.Prepare(t.Context(), collection))
			s.must(opened.Prepare(t.Context(), collection))
			test(s)
		})
	}
}

type subject struct {
	*testing.T
	store      store.Store
	collection string
}

func (s *subject) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func live(key string, stamp uint64, body string) store.Record {
	return store.NewRecord(key, stamp, store.Live, 7, []byte(body))
}

func (s *subject) put(records ...store.Record) {
	s.Helper()
	s.must(s.store.Put(s.Context(), s.collection, records))
}

func same(a, b store.Record) bool {
	return a.Key == b.Key && a.Stamp == b.Stamp && a.State == b.State && a.Model == b.Model &&
		a.Hash == b.Hash && a.Size == b.Size && bytes.Equal(a.Body, b.Body)
}

func (s *subject) expect(asOf uint64, want store.Record) {
	s.Helper()
	if got, err := s.store.Get(s.Context(), s.collection, want.Key, asOf); err != nil || !same(got, want) {
		s.Fatalf("%.40q as of %d has stamp %d, %s, %.40q; want stamp %d: %v", want.Key, asOf, got.Stamp, got.State, got.Body, want.Stamp, err)
	}
}

func (s *subject) expectNone(collection, key string, asOf uint64) {
	s.Helper()
	if _, err := s.store.Get(s.Context(), collection, key, asOf); !errors.Is(err, store.ErrNotFound) {
		s.Fatalf("%q as of %d gave %v, want not found", key, asOf, err)
	}
}

func (s *subject) expectScan(scan store.Scan, want ...store.Record) {
	s.Helper()
	var got []store.Record
	for {
		page, err := s.store.Scan(s.Context(), s.collection, scan)
		s.must(err)
		if len(page) == 0 {
			break
		}
		got, scan.After = append(got, page...), page[len(page)-1].Key
	}
	if !slices.EqualFunc(got, want, same) {
		s.Fatalf("a scan gave %d records that are not the %d expected", len(got), len(want))
	}
}

func newestStampWins(s *subject) {
	removed := store.NewRecord("k", 50, store.Removed, 7, nil)
	versions := []store.Record{live("k", 30, "c"), removed, live("k", 10, "a"), live("k", 40, "d"), live("k", 20, "b"), live("k", 30, "c")}
	for _, version := range versions {
		s.put(version)
	}
	s.expect(store.Latest, removed)
	for _, version := range versions {
		s.expect(version.Stamp, version)
		s.expect(version.Stamp+9, version)
		s.expectScan(store.Scan{AsOf: version.Stamp + 9}, version)
	}
	s.expectNone(s.collection, "k", 9)
	s.expectScan(store.Scan{AsOf: 9})
	s.put(live("k", 60, "back"))
	s.expect(store.Latest, live("k", 60, "back"))
}

func missingKeys(s *subject) {
	s.put(live("key", 1, "{}"))
	for _, key := range []string{"ke", "key\x00", "keys", "KEY"} {
		s.expectNone(s.collection, key, store.Latest)
	}
	s.expectNone("missing_key", "key", store.Latest)
	s.collection = "never_prepared"
	s.expectScan(store.Scan{AsOf: store.Latest})
}

func oddKeys(s *subject) {
	var records []store.Record
	for _, key := range []string{"\x00", "\x00\x00", "\x01", "a", "a\x00", "a\x00b", "a,b,1", "a/b", strings.Repeat("k", 8<<10), "é", "\xFF\xFF"} {
		records = append(records, live(key, 1, key))
	}
	s.put(records...)
	for i, record := range records {
		s.expect(store.Latest, record)
		s.expectScan(store.Scan{After: record.Key, AsOf: store.Latest}, records[i+1:]...)
	}
}

func largeBodies(s *subject) {
	noise := make([]byte, 25<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	large, smaller, atLimit := live("a", 1, string(noise)), live("a", 2, string(noise[1:11<<20])), live("b", 1, string(noise[:8<<20]))
	s.put(large, atLimit, live("c", 1, "small"))
	s.put(smaller)
	s.put(live("a", 3, "small"))
	s.expect(1, large)
	s.expect(2, smaller)
	s.expect(3, live("a", 3, "small"))
	s.expectScan(store.Scan{AsOf: 2}, smaller, atLimit, live("c", 1, "small"))
}

func longScans(s *subject) {
	var records, heads []store.Record
	for i := range 2500 {
		record := live(fmt.Sprintf("P-%05d", i), 5, strings.Repeat("x", 1+i*8))
		records = append(records, record)
		record.Body = nil
		heads = append(heads, record)
	}
	s.put(records...)
	s.put(live("P-00007", 6, "later"), live("P-00007-new", 6, "later"))
	s.expectScan(store.Scan{AsOf: 5}, records...)
	s.expectScan(store.Scan{AsOf: 5, NoBodies: true}, heads...)
}

func manyKeys(s *subject) {
	var keys []string
	var stored, want []store.Record
	for i := range 700 {
		record := live(fmt.Sprint(i*37%700), 5, fmt.Sprint("body ", i))
		if i == 100 {
			record = live(record.Key, 5, strings.Repeat("x", 9<<20))
		}
		stored = append(stored, live(record.Key, 6, "later"))
		if i%3 == 0 {
			record = store.Record{Key: record.Key, State: store.Removed}
		} else {
			stored = append(stored, record)
		}
		keys, want = append(keys, record.Key), append(want, record)
	}
	s.put(stored...)
	right := make([]bool, len(keys))
	s.must(store.GetEach(s.Context(), s.store, s.collection, keys, 5, func(i int, got store.Record) { right[i] = same(got, want[i]) }))
	if i := slices.Index(right, false); i >= 0 {
		s.Fatalf("key %s was not visited with its version", keys[i])
	}
	s.must(store.GetEach(s.Context(), s.store, "never_prepared", keys, 5, func(i int, got store.Record) { right[i] = got.State != store.Removed }))
	if slices.Contains(right, true) {
		s.Fatal("a missing collection does not read as empty")
	}
}

func forgetting(s *subject) {
	large := strings.Repeat("x", 9<<20)
	s.put(live("a", 10, large), live("a", 20, "kept"), live("a", 30, "later"), live("ab", 10, "neighbour"), live("b", 10, "old"), live("b", 20, large))
	s.must(s.store.Forget(s.Context(), s.collection, []store.Record{{Key: "a", Stamp: 20}, {Key: "b", Stamp: 20}}))
	for _, read := range []struct {
		key  string
		asOf uint64
		want string
	}{{"a", 19, ""}, {"a", 20, "kept"}, {"a", 30, "later"}, {"ab", 19, "neighbour"}, {"b", 19, ""}, {"b", 20, large}} {
		got, err := s.store.Get(s.Context(), s.collection, read.key, read.asOf)
		if string(got.Body) != read.want || errors.Is(err, store.ErrNotFound) != (read.want == "") {
			s.Errorf("%s as of %d is %.20q, %v", read.key, read.asOf, got.Body, err)
		}
	}
}

// purging shows only that reads stay right. tests/erasure looks at the bytes.
func purging(s *subject) {
	old := live("a", 10, strings.Repeat("x", 9<<20))
	purge := func() {
		_, err := s.store.Purge(s.Context(), []string{s.collection, "never_made"})
		s.must(err)
	}
	s.put(old, live("a", 20, "kept"), live("b", 10, "forgotten"))
	purge()
	s.put(old.Rewritten([]byte("erased")))
	s.must(s.store.Forget(s.Context(), s.collection, []store.Record{{Key: "b", Stamp: 11}}))
	purge()
	purge()
	s.expect(19, old.Rewritten([]byte("erased")))
	s.expect(20, live("a", 20, "kept"))
	s.expectNone(s.collection, "b", store.Latest)
}

func labels(s *subject) {
	s.put(live("a", 1, "{}"))
	for _, want := range []uint64{0, 9, 4} {
		if want != 0 {
			s.must(s.store.SetLabel(s.Context(), s.collection, want))
		}
		if got, err := s.store.Label(s.Context(), s.collection); got != want || err != nil {
			s.Fatalf("the label is %d, want %d: %v", got, want, err)
		}
		s.expectScan(store.Scan{AsOf: store.Latest}, live("a", 1, "{}"))
	}
	if got, err := s.store.Label(s.Context(), "never_prepared"); got != 0 || err != nil {
		s.Fatalf("a missing collection has the label %d: %v", got, err)
	}
}
