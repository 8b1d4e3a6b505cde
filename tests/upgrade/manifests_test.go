//go:build services

package upgrade

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"dossier/catalog"
	"dossier/coordinator"
	"dossier/coordinator/state"
	"dossier/node"
	"dossier/storage/lake"
	"dossier/tests/harness"
)

// fuse lets so many writes through, and no later one. What is durable is then what a kill at that point would have left.
type fuse struct{ left atomic.Int64 }

var errKilled = errors.New("the node is taken to be dead")

func (f *fuse) pass(write func() error) error {
	if f.left.Add(-1) < 0 {
		return errKilled
	}
	return write()
}

type fusedLog struct {
	coordinator.Log
	*fuse
}

func (l fusedLog) Commit(ctx context.Context, entry *state.Entry) error {
	return l.pass(func() error { return l.Log.Commit(ctx, entry) })
}

type fusedLake struct {
	lake.Lake
	*fuse
}

func (l fusedLake) Put(ctx context.Context, name, local string) error {
	return l.pass(func() error { return l.Lake.Put(ctx, name, local) })
}

func (l fusedLake) Remove(ctx context.Context, name string) error {
	return l.pass(func() error { return l.Lake.Remove(ctx, name) })
}

// isMigrated reports whether every run is short or in a manifest, and the scrub that gives files their checksums has ended.
func isMigrated(s *state.State) bool {
	for stored := range s.Tables.All() {
		for _, runs := range stored.Indexes {
			if slices.ContainsFunc(runs, func(run catalog.Run) bool { return len(run) > catalog.MostListed }) {
				return false
			}
		}
	}
	return s.Jobs.Len() == 0 && !s.Cluster.ScrubbedAt.IsZero()
}

func TestAKillAtAnyStepOfTheMoveToManifestsLosesNothing(t *testing.T) {
	released, err := BuildReleased("released")
	if errors.Is(err, ErrNoRelease) {
		t.Skip(err)
	}
	harness.Check(t, err)
	old := harness.SpawnBinary(t, released)
	old.UseModel(`
tables: {note: {key: [id], columns: {id: bigint, body: text}}}
documents: {note: {table: note, key: [id], columns: [id]}}
`)
	// The release ends a run's first files at 8 MiB.
	rows := []string{"id,body"}
	for id := range 300 {
		rows = append(rows, fmt.Sprint(id, ",", strings.Repeat("x", 100_000)))
	}
	old.Load("note.csv", strings.Join(rows, "\n"))
	old.Load("note-2.csv", "id,body\n7,short\n")
	const query = "select count(*), sum(id), sum(length(body)) from note"
	want := old.Rows(query)
	old.Terminate()

	for writes, isDone := int64(0), false; !isDone; writes++ {
		t.Run(fmt.Sprint("after ", writes, " writes"), func(t *testing.T) {
			f := &fuse{}
			f.left.Store(writes)
			n := harness.New(t, harness.Quiet, func(c *node.Config) {
				c.StopGrace = 0
				c.Wrap = func(b *node.Backends) { b.Log, b.Lake = fusedLog{b.Log, f}, fusedLake{b.Lake, f} }
			})
			harness.Check(t, os.CopyFS(n.Config.Data, os.DirFS(filepath.Join(old.Folder, "data"))))
			if _, err := n.Launch(); err == nil {
				harness.Eventually(t, "it is killed or done", func() bool {
					isDone = isMigrated(n.Running.Coordinator.State())
					return isDone || f.left.Load() < 0
				})
			}
			_ = n.Stop()
			n.Config.Wrap = nil
			n.Restart()
			s := n.Await("it is migrated", isMigrated)
			if first := s.Table(s.Model().Table("note").ID).Indexes["key"][0]; first[0].Lists < 3 || s.Cluster.Repairs != 0 {
				t.Errorf("the first run is %+v, after %d repairs", first, s.Cluster.Repairs)
			}
			if got := n.Rows(query); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
			n.Verified("note")
		})
		isDone = isDone || t.Failed()
	}
}
