package backup

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"dossier/coordinator"
	"dossier/coordinator/state"
	"dossier/storage/lake/local"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newJournal writes to a lake in the folder, which it always owns.
func newJournal(t *testing.T, folder string) *Journal {
	l, err := local.Open(folder)
	check(t, err)
	put := func(_ context.Context, name string, content []byte) error {
		path := filepath.Join(folder, name)
		return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600))
	}
	return &Journal{Lake: l, Put: put, Owns: func(context.Context) error { return nil }, Every: time.Hour}
}

func stateAt(epoch, revision uint64) *state.State {
	s := state.New()
	s.Cluster.Epoch, s.Revision = epoch, revision
	return s
}

// journalTo47 writes the first three files of the example in journal.go.
func journalTo47(t *testing.T, folder string) *Journal {
	j := newJournal(t, folder)
	for _, revision := range []uint64{40, 43, 47} {
		check(t, j.Write(t.Context(), stateAt(0, revision), 1))
	}
	return j
}

func TestALateWriteOfTheOldEpochDoesNotCount(t *testing.T) {
	folder, relabelled := t.TempDir(), errors.New("the lake has a later epoch")
	old := journalTo47(t, folder)
	old.Owns = func(context.Context) error { return relabelled }
	if err := old.Write(t.Context(), stateAt(0, 52), 1); !errors.Is(err, relabelled) {
		t.Errorf("the late write gives %v", err)
	}
	check(t, newJournal(t, folder).Write(t.Context(), stateAt(1, 49), 2))
	latest, err := Replay(t.Context(), old.Lake)
	check(t, err)
	if got := positionOf(latest.State); got != (position{1, 49}) {
		t.Errorf("the journal ends at %+v", got)
	}
}

func TestAnOldCopyOfTheStateIsRefused(t *testing.T) {
	folder := t.TempDir()
	journalTo47(t, folder)
	if err := newJournal(t, folder).Write(t.Context(), stateAt(0, 44), 2); !errors.As(err, new(coordinator.MismatchError)) {
		t.Errorf("got %v", err)
	}
}

func TestReplayPassesOverATornEndButNotOverAGap(t *testing.T) {
	for torn, isGap := range map[string]bool{"to-40": true, "to-43": true, "to-47": false} {
		folder := t.TempDir()
		j := journalTo47(t, folder)
		paths, _ := filepath.Glob(filepath.Join(folder, "*", "*"+torn+".*"))
		check(t, os.Truncate(paths[0], 10))
		latest, err := Replay(t.Context(), j.Lake)
		if (err != nil) != isGap || (!isGap && (latest.State.Revision != 43 || !strings.Contains(latest.Torn, torn))) {
			t.Errorf("with %s torn, Replay names %q as torn, and gives %v", torn, latest.Torn, err)
		}
	}
}
