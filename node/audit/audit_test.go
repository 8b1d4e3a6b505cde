package audit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"testing"

	"dossier/catalog"
	"dossier/storage/table"
)

// start opens a log as a new process would. An earlier one on the same folder is simply no longer used, as after a kill.
func start(t *testing.T, folder string, lakeErr *error) *Log {
	l := &Log{Logger: slog.New(slog.DiscardHandler), Append: func(context.Context, func(*table.Workspace) []catalog.File) error { return *lakeErr }}
	if err := l.Open(folder); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = errors.Join(l.spools[0].file.Close(), l.spools[1].file.Close()) })
	return l
}

func read(key string) Entry {
	return Entry{Who: "reports", Token: "t1", Role: "reader", Address: netip.MustParseAddr("::1"), Action: "read", Object: "policy", Detail: key}
}

func note(t *testing.T, l *Log, e Entry) {
	if err := l.Note(e); err != nil {
		t.Fatal(err)
	}
}

func waitingIn(l *Log) map[Entry]int64 {
	counts := map[Entry]int64{}
	for e, t := range l.waiting {
		counts[e] = t.times
	}
	return counts
}

func TestAfterAnyKillTheEntriesThatTheLakeLacksStillWait(t *testing.T) {
	folder, dice := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	var lakeErr error
	l, want := start(t, folder, &lakeErr), map[Entry]int64{}
	for step := range 200 {
		switch dice.IntN(12) {
		case 0:
			l = start(t, folder, &lakeErr)
		case 1:
			lakeErr = nil
			if l.write(t.Context()) == nil {
				clear(want)
			}
		case 2:
			lakeErr = errors.New("the lake is down")
			_ = l.write(t.Context())
		default:
			e := read(fmt.Sprint("P\x00", dice.IntN(5)))
			note(t, l, e)
			want[e]++
		}
		if got := waitingIn(l); !maps.Equal(got, want) {
			t.Fatalf("after step %d, %v wait, and not %v", step, got, want)
		}
	}
}

func TestDamageCostsOnlyItsOwnEntryAndNoWrittenOneStays(t *testing.T) {
	folder, lakeErr := t.TempDir(), error(nil)
	l, path := start(t, folder, &lakeErr), filepath.Join(folder, "spool-0")
	for _, key := range []string{"FIRST", "SECOND", "THIRD"} {
		note(t, l, read(key))
	}
	content, _ := os.ReadFile(path)
	if err := os.WriteFile(path, bytes.Replace(content, []byte("SECOND"), []byte("SECUND"), 1), 0o600); err != nil {
		t.Fatal(err)
	}
	l = start(t, folder, &lakeErr)
	if got := waitingIn(l); !maps.Equal(got, map[Entry]int64{read("FIRST"): 1, read("THIRD"): 1}) {
		t.Errorf("%v wait", got)
	}
	err := l.write(t.Context())
	content, _ = os.ReadFile(path)
	if err != nil || len(bytes.Trim(content, "\x00")) > 0 {
		t.Errorf("the spool has %q after a write (%v)", bytes.Trim(content, "\x00"), err)
	}
}

func TestNoPIIIsShownWhileTheSpoolFails(t *testing.T) {
	var lakeErr error
	l := start(t, t.TempDir(), &lakeErr)
	_ = l.spools[0].file.Close()
	if l.Note(read("P1")) == nil || l.HasRoom() == nil {
		t.Error("an entry that is only in memory passes for recorded")
	}
	if err := errors.Join(l.write(t.Context()), l.HasRoom(), l.Note(read("P2"))); err != nil {
		t.Errorf("once the lake has the entry: %v", err)
	}
}
