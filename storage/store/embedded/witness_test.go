package embedded

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sync/errgroup"

	"dossier/storage/store"
)

func TestALogThatLacksAnyOfSeveralConcurrentWritesIsNoticed(t *testing.T) {
	const writers = 8
	for range 30 {
		folder, ctx := t.TempDir(), t.Context()
		s, err := Open(folder, 8<<20, slog.New(slog.DiscardHandler))
		if err != nil {
			t.Fatal(err)
		}
		var puts errgroup.Group
		for key := range writers {
			puts.Go(func() error {
				return s.Put(ctx, "policy", []store.Record{store.NewRecord(fmt.Sprint(key), 1, store.Live, 1, []byte("a document of some length"))})
			})
		}
		if err := errors.Join(puts.Wait(), s.Close()); err != nil {
			t.Fatal(err)
		}
		logs, _ := filepath.Glob(filepath.Join(folder, "*.log"))
		log := logs[len(logs)-1]
		content, _ := os.ReadFile(log)
		// The cut is in the last batch, before the few bytes that end a closed log.
		if err := os.Truncate(log, int64(len(content)-30)); err != nil {
			t.Fatal(err)
		}
		if _, err := openPebble(folder, 8<<20, slog.New(slog.DiscardHandler)); !errors.Is(err, errLostWrites) {
			t.Fatalf("opening gave %v", err)
		}
	}
}
