//go:build services && site

package site

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"dossier/storage/backend"
	"dossier/storage/store"
	"dossier/tests/hadoop"
	"dossier/tests/harness"
)

func (s securedHBase) open(t *testing.T, prefix string) store.Store {
	opened, err := backend.OpenStore(s.store(prefix), 0, s.HBase(), slog.New(slog.DiscardHandler))
	harness.Check(t, err)
	t.Cleanup(func() { _ = opened.Close() })
	return opened
}

// writeAndReadBack writes a version of 300 keys, and requires each kind of read to give exactly that.
func writeAndReadBack(ctx context.Context, s store.Store, stamp uint64) error {
	var keys []string
	var records, scanned []store.Record
	for i := 100; i < 400; i++ {
		keys = append(keys, strconv.Itoa(i))
		records = append(records, store.NewRecord(strconv.Itoa(i), stamp, store.Live, 1, fmt.Append(nil, i, "@", stamp)))
	}
	if err := s.Put(ctx, "policy", records); err != nil {
		return err
	}
	batched := make([]store.Record, len(keys))
	if err := store.GetEach(ctx, s, "policy", keys, store.Latest, func(i int, r store.Record) { batched[i] = r }); err != nil {
		return err
	}
	for scan := (store.Scan{AsOf: store.Latest, Limit: 70}); len(scanned) < len(keys); scan.After = scanned[len(scanned)-1].Key {
		page, err := s.Scan(ctx, "policy", scan)
		if len(page) == 0 {
			return fmt.Errorf("a scan ends after %d records: %w", len(scanned), err)
		}
		scanned = append(scanned, page...)
	}
	one := int(stamp*37) % len(keys)
	got, err := s.Get(ctx, "policy", keys[one], store.Latest)
	same := func(a, b store.Record) bool { return a.Key == b.Key && a.Stamp == b.Stamp && a.Hash == b.Hash }
	if err == nil && (!same(got, records[one]) || !slices.EqualFunc(batched, records, same) || !slices.EqualFunc(scanned, records, same)) {
		err = fmt.Errorf("a read does not give version %d", stamp)
	}
	return err
}

// moveAndSplit allows no call to fail: the client must get over all of this by itself.
func (s securedHBase) moveAndSplit(t *testing.T) {
	documents, table := s.open(t, "regions"), hadoop.Namespace+":regions.policy"
	harness.Check(t, documents.Prepare(t.Context(), "policy"))
	// Dossier's user may split its own table, but may not run the balancer.
	harness.Check(t, documents.Split(t.Context(), "policy", []string{"200", "300"}))
	var rounds atomic.Uint64
	var done atomic.Bool
	load, ctx := errgroup.WithContext(t.Context())
	load.Go(func() (err error) {
		for err == nil && !done.Load() {
			err = writeAndReadBack(ctx, documents, rounds.Add(1))
		}
		return err
	})
	for _, key := range []string{"150", "250", "175"} {
		for _, change := range []func(context.Context, string, string) error{s.MoveRegion, s.SplitRegion} {
			harness.Check(t, s.MoveMeta(t.Context()))
			harness.Check(t, change(t.Context(), table, key))
			before := rounds.Load()
			harness.Eventually(t, "a whole round has followed", func() bool { return rounds.Load() > before+1 || ctx.Err() != nil })
		}
	}
	done.Store(true)
	harness.Check(t, load.Wait())
	regions, err := s.KeysByRegion(t.Context(), table, []string{"100", "150", "175", "200", "250", "300"})
	if len(regions) != 6 {
		t.Errorf("the regions start at %v: %v", regions, err)
	}
	t.Log(rounds.Load(), "rounds of writes and reads")
}

// loseMaster freezes the master, which then still takes connections, while the backup refuses calls until it is active.
func (s securedHBase) loseMaster(t *testing.T) {
	documents := s.open(t, "masters")
	harness.Check(t, documents.Prepare(t.Context(), "before"))
	_, err := s.StartBackupMaster()
	harness.Check(t, err)
	harness.Check(t, s.Master.Freeze())
	harness.Eventually(t, "a table is made", func() bool { return documents.Prepare(t.Context(), "policy") == nil })
	harness.Check(t, writeAndReadBack(t.Context(), documents, 1))
}
