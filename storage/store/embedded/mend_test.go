package embedded

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"dossier/storage/store"
)

// Whatever happens to one of several tables, each document afterwards has all its versions or none, and a loss takes the label away.
func TestMendKeepsWholeDocumentsOrNone(t *testing.T) {
	const documents, versions = 300, 3
	for seed := range uint64(30) {
		dice, folder, ctx := rand.New(rand.NewPCG(seed, 0)), t.TempDir(), t.Context()
		must := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
		}
		s, err := Open(folder, 8<<20, slog.New(slog.DiscardHandler))
		must(err)
		must(s.SetLabel(ctx, "policy", 7))
		for stamp := uint64(1); stamp <= versions; stamp++ {
			var records []store.Record
			for key := range documents {
				records = append(records, store.NewRecord(fmt.Sprint(key), stamp, store.Live, 1, fmt.Appendf(nil, "%x", dice.Perm(20))))
			}
			must(errors.Join(s.Put(ctx, "policy", records), s.db.Flush()))
		}
		must(s.Close())
		tables, _ := filepath.Glob(folder + "/*.sst")
		for range 1 + seed%2 {
			path := tables[dice.IntN(len(tables))]
			content, _ := os.ReadFile(path)
			switch at := dice.IntN(len(content) + 1); {
			case seed%5 == 0 || at == len(content):
				_ = os.Remove(path)
			case seed%5 == 1:
				must(os.WriteFile(path, content[:at], 0o600))
			default:
				content[at] ^= 4
				must(os.WriteFile(path, content, 0o600))
			}
		}
		s, err = Open(folder, 8<<20, slog.New(slog.DiscardHandler))
		must(err)
		_, err = s.Repair(ctx, true)
		must(err)
		lost := 0
		for key := range documents {
			kept := 0
			for stamp := uint64(1); stamp <= versions; stamp++ {
				if r, err := s.Get(ctx, "policy", fmt.Sprint(key), stamp); err == nil && r.Stamp == stamp && r.Intact() {
					kept++
				} else if !errors.Is(err, store.ErrNotFound) {
					t.Fatalf("seed %d: version %d of %d is %+v, %v", seed, stamp, key, r, err)
				}
			}
			if kept == 0 {
				lost++
			} else if kept < versions {
				t.Fatalf("seed %d: document %d has %d versions", seed, key, kept)
			}
		}
		label, err := s.Label(ctx, "policy")
		must(errors.Join(err, s.Close()))
		if lost > 0 && label != 0 {
			t.Fatalf("seed %d: %d documents are lost, and the label is still there", seed, lost)
		}
	}
}
