package raftlog

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
)

// Purge leaves nothing in the folder of the states before the one that the node has now: no entry, no snapshot and no free page.
func (l *Log) Purge() error {
	l.mending.Lock()
	defer l.mending.Unlock()
	if err := l.replaceEntries(); err != nil {
		return fmt.Errorf("take a snapshot of the Raft log: %w", err)
	}
	snapshots, err := l.snapshots.List()
	if err != nil {
		return err
	}
	folders, err := os.ReadDir(filepath.Join(l.folder, "snapshots"))
	for _, folder := range folders {
		// One that is not listed is being written, or was left by a crash. Its name starts with its term and index too.
		var term, index uint64
		if _, scanErr := fmt.Sscanf(folder.Name(), "%d-%d-", &term, &index); scanErr == nil && index < snapshots[0].Index {
			err = errors.Join(err, os.RemoveAll(filepath.Join(l.folder, "snapshots", folder.Name())))
		}
	}
	return errors.Join(err, l.store.rewrite(filepath.Join(l.folder, logFile)))
}

// boltFile is the log's file, which can be replaced while Raft uses it.
type boltFile struct {
	mu    sync.RWMutex
	store *raftboltdb.BoltStore
}

func openBolt(path string) (*raftboltdb.BoltStore, error) {
	return raftboltdb.New(raftboltdb.Options{Path: path, BoltOptions: &bbolt.Options{Timeout: time.Second, NoFreelistSync: true}})
}

// rewrite copies what is in use to a new file, since bbolt leaves deleted entries in its free pages. A crash leaves the old file or the new.
func (f *boltFile) rewrite(path string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	err := f.store.Close()
	if err == nil {
		err = compactBolt(path)
	}
	reopened, openErr := openBolt(path)
	if openErr == nil {
		f.store = reopened
	}
	return errors.Join(err, openErr)
}

func compactBolt(path string) error {
	fresh := path + ".new"
	if err := os.RemoveAll(fresh); err != nil {
		return err
	}
	from, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Second, ReadOnly: true})
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := bbolt.Open(fresh, 0o600, &bbolt.Options{Timeout: time.Second})
	if err != nil {
		return err
	}
	if err := errors.Join(bbolt.Compact(to, from, 0), to.Close()); err != nil {
		return err
	}
	if err := os.Rename(fresh, path); err != nil {
		return err
	}
	// Entries that are written from here on would be lost with the new name.
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

func (f *boltFile) FirstIndex() (uint64, error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.store.FirstIndex()
}

func (f *boltFile) LastIndex() (uint64, error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.store.LastIndex()
}

func (f *boltFile) GetLog(index uint64, entry *raft.Log) error {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.store.GetLog(index, entry)
}

func (f *boltFile) StoreLogs(entries []*raft.Log) error {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.store.StoreLogs(entries)
}

func (f *boltFile) DeleteRange(from, to uint64) error {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.store.DeleteRange(from, to)
}

func (f *boltFile) Get(key []byte) ([]byte, error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.store.Get(key)
}

func (f *boltFile) Set(key, value []byte) error {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.store.Set(key, value)
}

func (f *boltFile) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.store.Close()
}
