package raftlog

import (
	"io"
	"runtime"
	"testing"
	"time"

	"github.com/hashicorp/raft"
)

func TestCloseWaitsForAHeartbeatInHand(t *testing.T) {
	listen := func() *raft.NetworkTransport {
		transport, err := raft.NewTCPTransport("127.0.0.1:0", nil, 1, time.Minute, io.Discard)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = transport.Close() })
		return transport
	}
	leader, follower := listen(), &drainingTransport{NetworkTransport: listen()}
	inHand, finish, closed := make(chan struct{}), make(chan struct{}), make(chan error)
	follower.SetHeartbeatHandler(func(raft.RPC) {
		close(inHand)
		<-finish
	})
	go func() {
		heartbeat := &raft.AppendEntriesRequest{RPCHeader: raft.RPCHeader{Addr: []byte("leader")}, Term: 2}
		_ = leader.AppendEntries("follower", follower.LocalAddr(), heartbeat, &raft.AppendEntriesResponse{})
	}()
	<-inHand

	go func() { closed <- follower.Close() }()
	// A reader is turned away once Close is waiting.
	for !follower.IsShutdown() && follower.handling.TryRLock() {
		follower.handling.RUnlock()
		runtime.Gosched()
	}
	if follower.IsShutdown() {
		t.Error("closed while a heartbeat was in hand")
	}
	close(finish)
	if err := <-closed; err != nil {
		t.Error(err)
	}
}
