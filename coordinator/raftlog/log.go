// Package raftlog keeps the cluster's state with hashicorp/raft.
package raftlog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"

	"dossier/coordinator/state"
)

// Log is this node's part of the Raft cluster.
type Log struct {
	raft    *raft.Raft
	store   *raftboltdb.BoltStore
	machine *machine
	// caughtUp is the term in which this node, as leader, has applied all earlier entries.
	caughtUp atomic.Uint64
}

// Open opens the log in the folder, as a cluster of one if it is new.
func Open(folder, node string, log *slog.Logger) (*Log, error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	logger := hclog.New(&hclog.LoggerOptions{
		Name: "raft", Level: hclog.Error, DisableTime: true, Output: slog.NewLogLogger(log.Handler(), slog.LevelWarn).Writer(),
	})
	snapshots, err := raft.NewFileSnapshotStoreWithLogger(folder, 2, logger)
	if err != nil {
		return nil, err
	}
	store, err := raftboltdb.New(raftboltdb.Options{Path: filepath.Join(folder, "log.db"), BoltOptions: &bbolt.Options{Timeout: time.Second, NoFreelistSync: true}})
	if err != nil {
		return nil, fmt.Errorf("open the Raft log: %w", err)
	}
	config := raft.DefaultConfig()
	config.LocalID, config.Logger = raft.ServerID(node), logger
	// With one voter there is nobody to wait for.
	config.HeartbeatTimeout, config.ElectionTimeout, config.LeaderLeaseTimeout = 50*time.Millisecond, 50*time.Millisecond, 50*time.Millisecond
	config.SnapshotThreshold, config.TrailingLogs, config.SnapshotInterval = 1024, 1024, 5*time.Second

	address, transport := raft.NewInmemTransport(raft.ServerAddress(node))
	l := &Log{store: store, machine: newMachine()}
	if l.raft, err = raft.NewRaft(config, l.machine, store, store, snapshots, transport); err != nil {
		return nil, errors.Join(l.machine.fault(), err, store.Close())
	}
	err = l.raft.BootstrapCluster(raft.Configuration{Servers: []raft.Server{{ID: config.LocalID, Address: address}}}).Error()
	if err != nil && !errors.Is(err, raft.ErrCantBootstrap) {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// Watch implements coordinator.Log.
func (l *Log) Watch() (*state.State, <-chan struct{}) {
	latest := l.machine.latest.Load()
	return latest.state, latest.changed
}

// Lead implements coordinator.Log.
func (l *Log) Lead(ctx context.Context) error {
	for l.raft.State() != raft.Leader {
		select {
		case <-ctx.Done():
			return fmt.Errorf("there is no leader: %w", ctx.Err())
		case <-time.After(5 * time.Millisecond):
		}
	}
	if term := l.raft.CurrentTerm(); l.caughtUp.Load() != term {
		if err := wait(ctx, l.raft.Barrier(0)); err != nil {
			return err
		}
		l.caughtUp.Store(term)
	}
	return l.machine.fault()
}

// Commit implements coordinator.Log.
func (l *Log) Commit(ctx context.Context, entry *state.Entry) error {
	encoded, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	applied := l.raft.Apply(encoded, 0)
	if err := wait(ctx, applied); err != nil {
		return fmt.Errorf("commit to Raft: %w", err)
	}
	err, _ = applied.Response().(error)
	return err
}

// wait exists because Raft's futures watch neither a context nor a shutdown.
func wait(ctx context.Context, future raft.Future) error {
	done := make(chan error, 1)
	go func() { done <- future.Error() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close stops Raft.
func (l *Log) Close() error { return errors.Join(l.raft.Shutdown().Error(), l.store.Close()) }
