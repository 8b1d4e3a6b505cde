package hdfs

import (
	"math"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"dossier/storage/lake"
)

// Cache is the local folder where a remote lake keeps copies. It must be on
// the same file system as the files given to Put.
type Cache struct {
	Folder string
	Bytes  int64
	// KeepFree is the free space on its disk below which copies are evicted, whatever Bytes allows.
	KeepFree int64
}

// localCopies holds local copies of a remote lake's files, up to a size. Files are
// immutable, so a copy is never stale.
type localCopies struct {
	Cache
	mu     sync.Mutex
	recent *simplelru.LRU[string, localCopy]
	used   int64
	serial int
}

type localCopy struct {
	path string
	size int64
}

// newLocalCopies starts empty: copies are not synced, so those from before a crash cannot be trusted.
func newLocalCopies(cache Cache) (*localCopies, error) {
	if err := os.RemoveAll(cache.Folder); err != nil {
		return nil, err
	}
	c := &localCopies{Cache: cache}
	c.recent, _ = simplelru.NewLRU(math.MaxInt, func(_ string, evicted localCopy) {
		c.used -= evicted.size
		_ = os.Remove(evicted.path) // at worst it stays until the next start
	})
	return c, os.MkdirAll(cache.Folder, 0o700)
}

// open returns the copy, or nil if there is none.
func (c *localCopies) open(name string) *os.File {
	c.mu.Lock()
	defer c.mu.Unlock()
	held, found := c.recent.Get(name)
	if !found {
		return nil
	}
	file, _ := os.Open(held.path)
	return file
}

func (c *localCopies) has(name string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.recent.Contains(name)
}

// adopt moves a local file in as the copy of name. The newest copy is kept whatever its size.
func (c *localCopies) adopt(name, local string, size int64) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.serial++
	path := filepath.Join(c.Folder, strconv.Itoa(c.serial))
	if err := os.Rename(local, path); err != nil {
		return err
	}
	c.recent.Remove(name)
	c.recent.Add(name, localCopy{path, size})
	c.used += size
	for c.recent.Len() > 1 && (c.used > c.Bytes || c.diskIsLow()) {
		c.recent.RemoveOldest()
	}
	return nil
}

func (c *localCopies) diskIsLow() bool {
	free, _, err := lake.Space(c.Folder)
	return err == nil && free < c.KeepFree
}

func (c *localCopies) forget(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.recent.Remove(name)
}

func (c *localCopies) keepOnly(keep func(name string) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, name := range c.recent.Keys() {
		if !keep(name) {
			c.recent.Remove(name)
		}
	}
}
