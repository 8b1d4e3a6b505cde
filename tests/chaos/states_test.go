//go:build chaos

package chaos

import (
	"bytes"
	"slices"
	"strings"
	"sync"

	"dossier/coordinator/state"
	"dossier/node/backup"
	"dossier/tests/harness"
)

// hasDiverged reads the node's log, since a restart on a mended Raft log would hide it.
func (h *host) hasDiverged() bool { return strings.Contains(h.log(), state.ErrDiverged.Error()) }

// compareStates reports whether it found all nodes at one revision, and fails the test if a record differs there.
func (f *fleet) compareStates() bool {
	states, ctx := make([]*state.Entry, len(f.hosts)), harness.Context(f)
	var asking sync.WaitGroup
	for i, h := range f.hosts {
		asking.Go(func() {
			var file bytes.Buffer
			if h.Backup(ctx, &file) == nil {
				b, _ := backup.Read(&file)
				states[i] = b.Entry
			}
		})
	}
	asking.Wait()
	if slices.ContainsFunc(states, func(s *state.Entry) bool { return s == nil || s.Revision != states[0].Revision }) {
		return false
	}
	for i, one := range states {
		for j, other := range states {
			differ := func(what string, a, b any) {
				f.Fatalf("at revision %d, %s is %+v on %s, and %+v on %s", one.Revision, what, a, f.hosts[i].name, b, f.hosts[j].name)
			}
			if one.Cluster != other.Cluster {
				differ("the cluster", one.Cluster, other.Cluster)
			}
			for kind, records := range one.Records {
				for key, record := range records {
					if theirs := other.Records[kind][key]; !bytes.Equal(record, theirs) {
						differ(kind+"/"+key, string(record), string(theirs))
					}
				}
			}
		}
	}
	return true
}
