package faults

import (
	"context"
	"errors"
	"os"
	"sync"

	"dossier/coordinator"
	"dossier/coordinator/state"
	"dossier/node"
	"dossier/storage/lake"
	"dossier/storage/store"
)

type mode string

const (
	refused   mode = "refused"    // the step fails and has no effect
	replyLost mode = "reply-lost" // the step takes effect and reports a failure
	crash     mode = "crash"      // the step takes effect, and the node does nothing more
)

var errInjected = errors.New("injected fault")

// injector fails the nth call of one step.
type injector struct {
	step string
	nth  int
	mode mode

	mu    sync.Mutex
	calls map[string]int
	// alive ends with a crash.
	alive context.Context
	die   context.CancelFunc
	stop  func() error
}

func (i *injector) do(step string, call func() error) error {
	i.mu.Lock()
	i.calls[step]++
	hit, dead := step == i.step && i.calls[step] == i.nth, i.alive.Err() != nil
	if hit && i.mode == crash {
		i.die()
	}
	i.mu.Unlock()
	if dead || (hit && i.mode == refused) {
		return errInjected
	}
	if err := call(); !hit {
		return err
	}
	return errInjected
}

func (i *injector) reached(step string) bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.calls[step] > 0
}

func (i *injector) wrap(b *node.Backends) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.alive, i.die = context.WithCancel(context.Background())
	b.Lake, b.Store, b.Log = faultyLake{b.Lake, i}, faultyStore{b.Store, i}, faultyLog{b.Log, i}
}

type faultyLake struct {
	lake.Lake
	*injector
}

func (l faultyLake) Put(ctx context.Context, name, local string) error {
	return l.do("lake-put", func() error { return l.Lake.Put(ctx, name, local) })
}

func (l faultyLake) Open(ctx context.Context, name string) (file *os.File, err error) {
	if err = l.do("lake-open", func() error { file, err = l.Lake.Open(ctx, name); return err }); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

func (l faultyLake) Remove(ctx context.Context, name string) error {
	return l.do("lake-remove", func() error { return l.Lake.Remove(ctx, name) })
}

func (l faultyLake) List(ctx context.Context, folder string, visit func(lake.Entry)) error {
	return l.do("lake-list", func() error { return l.Lake.List(ctx, folder, visit) })
}

type faultyStore struct {
	store.Store
	*injector
}

func (s faultyStore) Prepare(ctx context.Context, collection string) error {
	return s.do("store-prepare", func() error { return s.Store.Prepare(ctx, collection) })
}

// Put writes one record at a time, so that a failure can leave a batch half written.
func (s faultyStore) Put(ctx context.Context, collection string, records []store.Record) error {
	for i := range records {
		if err := s.do("store-put", func() error { return s.Store.Put(ctx, collection, records[i:i+1]) }); err != nil {
			return err
		}
	}
	return nil
}

func (s faultyStore) Get(ctx context.Context, collection, key string, asOf uint64) (record store.Record, err error) {
	err = s.do("store-get", func() error { record, err = s.Store.Get(ctx, collection, key, asOf); return err })
	return record, err
}

func (s faultyStore) Scan(ctx context.Context, collection string, scan store.Scan) (page []store.Record, err error) {
	err = s.do("store-scan", func() error { page, err = s.Store.Scan(ctx, collection, scan); return err })
	return page, err
}

type faultyLog struct {
	coordinator.Log
	*injector
}

func (l faultyLog) Commit(ctx context.Context, entry *state.Entry) error {
	return l.do("commit", func() error { return l.Log.Commit(ctx, entry) })
}
