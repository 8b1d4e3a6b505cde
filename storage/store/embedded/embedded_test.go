package embedded_test

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"dossier/storage/store"
	"dossier/storage/store/embedded"
	"dossier/storage/store/hbase"
	"dossier/storage/store/storetest"
)

func TestPebbleMeetsTheContract(t *testing.T) { storetest.Run(t, t.TempDir(), hbase.Site{}) }

// BenchmarkSmallReadsOnABudget reports how many times as long a small read takes with a claim as without.
func BenchmarkSmallReadsOnABudget(b *testing.B) {
	plain, err := embedded.Open(b.TempDir(), 64*(1<<20), slog.New(slog.DiscardHandler))
	if err != nil {
		b.Fatal(err)
	}
	defer plain.Close()
	body := []byte(strings.Repeat(`{"id":1}`, 2000))
	if err := plain.Put(b.Context(), "policy", []store.Record{store.NewRecord("1", 1, store.Live, 1, body)}); err != nil {
		b.Fatal(err)
	}
	get := func(ctx context.Context, s store.Store) {
		record, err := s.Get(ctx, "policy", "1", store.Latest)
		if err != nil {
			b.Fatal(err)
		}
		record.Release()
	}
	budget, waiting := store.NewBudget(64*(1<<20), 0), store.WaitingForRoom(plain)
	var without, with time.Duration
	for b.Loop() {
		started := time.Now()
		get(b.Context(), plain)
		between := time.Now()
		ctx, claim := budget.Claim(b.Context())
		get(ctx, waiting)
		claim.Release()
		without, with = without+between.Sub(started), with+time.Since(between)
	}
	b.ReportMetric(float64(with)/float64(without), "x-plain")
}
