package past

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"dossier/catalog"
)

const (
	// Two let a report compare two month ends, and bound the disk that is used at twice the book.
	replaysPerTable = 2
	replayLifetime  = 15 * time.Minute
)

// replayKey has all that decides a replay's rows. Commit is 0 for a time that can gain no further one.
type replayKey struct {
	model, commit uint64
	// erasures counts those that have rewritten history.
	erasures int
	table    int
	at       time.Time
}

// cache keeps the latest replays. Each query gets hard links of its own, so an entry may be removed at any time.
type cache struct {
	mu      sync.Mutex
	entries []*cachedReplay // the last used is last
}

type cachedReplay struct {
	key    replayKey
	run    catalog.Run
	folder string
	expiry *time.Timer
}

func link(run catalog.Run, from, to string) error {
	for _, f := range run {
		if err := os.Link(fileIn(from, f.Name), fileIn(to, f.Name)); err != nil && !errors.Is(err, os.ErrExist) {
			return err
		}
	}
	return nil
}

// get puts a replay's files in the scratch lake, if it has them.
func (c *cache) get(key replayKey, into *scratchLake) (catalog.Run, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.IndexFunc(c.entries, func(e *cachedReplay) bool { return e.key == key })
	if i < 0 || link(c.entries[i].run, c.entries[i].folder, into.folder) != nil {
		return nil, false
	}
	entry := c.entries[i]
	entry.expiry.Reset(replayLifetime)
	c.entries = append(slices.Delete(c.entries, i, i+1), entry)
	return entry.run, true
}

func (c *cache) put(key replayKey, run catalog.Run, from *scratchLake) error {
	folder, err := os.MkdirTemp(filepath.Dir(from.folder), "replay-")
	if err != nil {
		return err
	}
	if err := link(run, from.folder, folder); err != nil {
		return errors.Join(err, os.RemoveAll(folder))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	kept := 1
	for _, other := range slices.Backward(slices.Clone(c.entries)) {
		switch {
		case other.key.table != key.table:
		case other.key == key || kept == replaysPerTable:
			c.remove(other)
		default:
			kept++
		}
	}
	entry := &cachedReplay{key: key, run: run, folder: folder}
	entry.expiry = time.AfterFunc(replayLifetime, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.remove(entry)
	})
	c.entries = append(c.entries, entry)
	return nil
}

// remove needs the lock.
func (c *cache) remove(entry *cachedReplay) {
	entry.expiry.Stop()
	c.entries = slices.DeleteFunc(c.entries, func(other *cachedReplay) bool { return other == entry })
	_ = os.RemoveAll(entry.folder) // the node's next start removes what is left
}

// DropReplays removes all that are kept, since they may have rows that have been erased.
func (svc *Service) DropReplays() {
	c := &svc.replays
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, entry := range slices.Clone(c.entries) {
		c.remove(entry)
	}
}
