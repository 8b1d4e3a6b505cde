package raftlog

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"

	"github.com/hashicorp/raft"
)

// checkedSnapshots adds a checksum of each snapshot's members. Raft's own covers only the state, and a
// flipped bit in a member's ID or suffrage would change who votes.
type checkedSnapshots struct {
	*raft.FileSnapshotStore
	folder string
}

const membersSumBytes = 8

func membersSum(members raft.Configuration, index uint64) []byte {
	return fmt.Appendf(nil, "%08x", crc32.ChecksumIEEE(fmt.Append(raft.EncodeConfiguration(members), index)))
}

// The file lies in the snapshot's folder, so Raft removes both together.
func (s checkedSnapshots) sumFile(id string) string {
	return filepath.Join(s.folder, "snapshots", id, "members.sum")
}

// Create implements raft.SnapshotStore.
func (s checkedSnapshots) Create(
	version raft.SnapshotVersion, index, term uint64, members raft.Configuration, membersIndex uint64, via raft.Transport,
) (raft.SnapshotSink, error) {
	sink, err := s.FileSnapshotStore.Create(version, index, term, members, membersIndex, via)
	if err != nil {
		return nil, err
	}
	return summingSink{sink, s.sumFile(sink.ID()), membersSum(members, membersIndex)}, nil
}

// Open implements raft.SnapshotStore. A snapshot of the first release has no sum, and a crash may leave a part of one.
func (s checkedSnapshots) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	meta, content, err := s.FileSnapshotStore.Open(id)
	sum, _ := os.ReadFile(s.sumFile(id))
	if err == nil && len(sum) == membersSumBytes && string(sum) != string(membersSum(meta.Configuration, meta.ConfigurationIndex)) {
		return nil, nil, errors.Join(fmt.Errorf("the members of snapshot %s fail their checksum", id), content.Close())
	}
	return meta, content, err
}

type summingSink struct {
	raft.SnapshotSink
	path string
	sum  []byte
}

func (s summingSink) Close() error {
	err := s.SnapshotSink.Close()
	if err == nil {
		_ = os.WriteFile(s.path, s.sum, 0o600) // the snapshot is whole without it
	}
	return err
}
