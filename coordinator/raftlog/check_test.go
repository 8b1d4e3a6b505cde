package raftlog

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dossier/catalog"
)

// withSnapshot gives a leader whose state is partly in a snapshot alone.
func withSnapshot(t *testing.T) *subject {
	s := newSubject(t, true)
	s.awaitLead()
	entry := s.state().Draft()
	entry.Cluster.Format = catalog.StateFormat.Latest()
	check(t, s.Commit(t.Context(), entry.EntryFrom(s.state())))
	s.name("in the snapshot")
	keepNone := s.raft.ReloadableConfig()
	keepNone.TrailingLogs = 0
	check(t, s.raft.ReloadConfig(keepNone))
	check(t, s.raft.Snapshot().Error())
	s.name("in the log")
	return s
}

func (s *subject) name(name string) {
	entry, _ := naming(s.t, s.state(), name)
	check(s.t, s.Commit(s.t.Context(), entry))
}

func (s *subject) file(pattern string) string {
	paths, _ := filepath.Glob(filepath.Join(s.options.Folder, pattern))
	if len(paths) != 1 {
		s.t.Fatalf("%s is %v", pattern, paths)
	}
	return paths[0]
}

func TestADamagedSnapshotGivesTheSameStateOrNone(t *testing.T) {
	s := withSnapshot(t)
	want, dice := s.state(), rand.New(rand.NewPCG(1, 0))
	s.stop()
	whole := s.options.Folder
	for round := range 60 {
		s.Log, s.options.Folder = nil, t.TempDir()
		check(t, os.CopyFS(s.options.Folder, os.DirFS(whole)))
		path := s.file([]string{"snapshots/*/state.bin", "snapshots/*/meta.json"}[round%2])
		content, err := os.ReadFile(path)
		check(t, err)
		switch at := dice.IntN(len(content)); round / 2 {
		case 0:
			check(t, os.Remove(path))
		case 1, 2:
			check(t, os.Truncate(path, int64(at)))
		default:
			content[at] ^= 1 << dice.IntN(8)
			check(t, os.WriteFile(path, content, 0o600))
		}
		d, err := openExisting(s.options.Folder, s.options.Node, s.options.Log)
		if err != nil {
			if !strings.Contains(err.Error(), "dossier restore") {
				t.Fatalf("round %d: %v", round, err)
			}
			continue
		}
		check(t, d.store.Close())
		check(t, s.restart())
		s.awaitLead()
		if got := s.state(); got.Cluster.ID != want.Cluster.ID || got.Tag != want.Tag {
			t.Fatalf("round %d gave %q with tag %d", round, got.Cluster.ID, got.Tag)
		}
		s.stop()
	}
	s.Log = nil
}

func TestARunningNodeMendsItsFolderFromMemory(t *testing.T) {
	for _, pattern := range []string{logFile, "snapshots/*/state.bin"} {
		s := withSnapshot(t)
		if mended, err := s.Repair(); mended || err != nil {
			t.Fatalf("a whole folder was mended: %v", err)
		}
		content, err := os.ReadFile(s.file(pattern))
		check(t, err)
		file, err := os.OpenFile(s.file(pattern), os.O_WRONLY, 0)
		check(t, err)
		_, err = file.WriteAt([]byte("?"), int64(len(content)/2))
		if pattern == logFile {
			// bbolt keeps earlier copies of a page, so every copy of the entry is changed.
			_, err = file.WriteAt(bytes.ReplaceAll(content, []byte("in the log"), []byte("in the bog")), 0)
		}
		check(t, err)
		check(t, file.Close())
		if mended, err := s.Repair(); !mended || err != nil {
			t.Fatalf("%s was not mended: %v", pattern, err)
		}
		check(t, s.restart())
		if got := s.state().Cluster.ID; got != "in the log" {
			t.Errorf("after damage to %s, the state has %q", pattern, got)
		}
	}
}
