package lake

import (
	"math"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// copies holds local copies of a remote lake's files, up to a size. Files are
// immutable, so a copy is never stale.
type copies struct {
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

// newCopies starts empty: copies are not synced, so those from before a crash cannot be trusted.
func newCopies(cache Cache) (*copies, error) {
	if err := os.RemoveAll(cache.Folder); err != nil {
		return nil, err
	}
	c := &copies{Cache: cache}
	c.recent, _ = simplelru.NewLRU(math.MaxInt, func(_ string, evicted localCopy) {
		c.used -= evicted.size
		_ = os.Remove(evicted.path) // at worst it stays until the next start
	})
	return c, os.MkdirAll(cache.Folder, 0o700)
}

// open returns the copy, or nil if there is none.
func (c *copies) open(name string) *os.File {
	c.mu.Lock()
	defer c.mu.Unlock()
	held, found := c.recent.Get(name)
	if !found {
		return nil
	}
	file, _ := os.Open(held.path)
	return file
}

// adopt moves a local file in as the copy of name. The newest copy is kept whatever its size.
func (c *copies) adopt(name, local string, size int64) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.serial++
	path := filepath.Join(c.Folder, strconv.Itoa(c.serial))
	if err := os.Rename(local, path); err != nil {
		return err
	}
	c.recent.Remove(name)
	c.recent.Add(name, localCopy{path, size})
	for c.used += size; c.recent.Len() > 1 && (c.used > c.Bytes || c.crowded()); {
		c.recent.RemoveOldest()
	}
	return nil
}

func (c *copies) crowded() bool {
	free, _, err := Space(c.Folder)
	return err == nil && free < c.KeepFree
}

// Space gives the free and total bytes of a local folder's file system.
func Space(folder string) (free, total int64, err error) {
	var stat syscall.Statfs_t
	err = syscall.Statfs(folder, &stat)
	return int64(stat.Bavail) * stat.Bsize, int64(stat.Blocks) * stat.Bsize, err
}

func (c *copies) forget(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.recent.Remove(name)
}
