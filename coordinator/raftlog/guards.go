package raftlog

import (
	"fmt"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
)

// guardedTransport closes two ways in which hashicorp/raft lets a node apply an entry that was never committed.
type guardedTransport struct{ *raft.NetworkTransport }

func newTransport(streams raft.StreamLayer, timeout time.Duration, logger hclog.Logger) guardedTransport {
	// One call in flight turns off pipelines, which would bypass AppendEntries. Commits come one at a time anyway.
	config := &raft.NetworkTransportConfig{Stream: streams, MaxPool: 3, MaxRPCsInFlight: 1, Timeout: timeout, Logger: logger}
	return guardedTransport{raft.NewNetworkTransportWithConfig(config)}
}

// SetHeartbeatHandler leaves heartbeats to Raft's main loop. Handled beside it, one can raise the term of a deposed
// leader that is about to append, whose entry then passes for the new leader's (hashicorp/raft#695).
func (guardedTransport) SetHeartbeatHandler(func(raft.RPC)) {}

// AppendEntries lowers the commit index to the last entry that this call proves the follower to share. Otherwise
// the follower would commit up to the end of its own log, where a deposed leader's entries may be left.
func (t guardedTransport) AppendEntries(id raft.ServerID, target raft.ServerAddress, call *raft.AppendEntriesRequest, reply *raft.AppendEntriesResponse) error {
	call.LeaderCommitIndex = min(call.LeaderCommitIndex, call.PrevLogEntry+uint64(len(call.Entries)))
	return t.NetworkTransport.AppendEntries(id, target, call, reply)
}

// guardedStore stops the node when entries were dropped and their replacements cannot be written.
// Until it restarts, Raft would believe that it still has them, and refuse all that follow.
type guardedStore struct {
	raft.LogStore
	last uint64
	fail func(error)
}

func (s *guardedStore) StoreLogs(entries []*raft.Log) error {
	err := s.LogStore.StoreLogs(entries)
	if err == nil {
		s.last = entries[len(entries)-1].Index
	} else if entries[0].Index <= s.last {
		s.fail(fmt.Errorf("write the Raft log: %w; make room on the data folder's disk, and start the node again", err))
	}
	return err
}
