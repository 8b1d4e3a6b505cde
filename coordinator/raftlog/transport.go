package raftlog

import (
	"sync"

	"github.com/hashicorp/raft"
)

// drainingTransport waits in Close for heartbeats that are being handled. Raft
// handles them outside the goroutines that its shutdown waits for, and one that
// brings a new term panics if the log has closed meanwhile. Raft ignores later ones.
type drainingTransport struct {
	*raft.NetworkTransport
	handling sync.RWMutex
}

func (t *drainingTransport) SetHeartbeatHandler(handle func(raft.RPC)) {
	t.NetworkTransport.SetHeartbeatHandler(func(heartbeat raft.RPC) {
		t.handling.RLock()
		defer t.handling.RUnlock()
		handle(heartbeat)
	})
}

func (t *drainingTransport) Close() error {
	t.handling.Lock()
	defer t.handling.Unlock()
	return t.NetworkTransport.Close()
}
