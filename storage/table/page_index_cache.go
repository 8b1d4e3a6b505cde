package table

import (
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"dossier/storage/codec"
)

const mostIndexes = 1 << 14

// pageIndexCache holds the page indexes last read, within a part of the node's memory.
type pageIndexCache struct {
	mu     sync.Mutex
	recent *simplelru.LRU[string, *codec.PageIndex]
	room   int64
}

func newPageIndexCache(room int64) *pageIndexCache {
	c := &pageIndexCache{room: room}
	c.recent, _ = simplelru.NewLRU(mostIndexes, func(_ string, index *codec.PageIndex) { c.room += index.Weight() })
	return c
}

func (c *pageIndexCache) get(name string) (*codec.PageIndex, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.recent.Get(name)
}

func (c *pageIndexCache) add(index *codec.PageIndex) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.recent.Remove(index.Name)
	c.recent.Add(index.Name, index)
	c.room -= index.Weight()
	for c.room < 0 && c.recent.Len() > 1 {
		c.recent.RemoveOldest()
	}
}

func (c *pageIndexCache) remove(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.recent.Remove(name)
}
