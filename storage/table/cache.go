package table

import (
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const mostCached = 1 << 14

type weighed interface{ Weight() int64 }

// cache holds what was last parsed from files, by their names, within a part of the node's memory.
type cache[T weighed] struct {
	mu     sync.Mutex
	recent *simplelru.LRU[string, T]
	room   int64
}

func newCache[T weighed](room int64) *cache[T] {
	c := &cache[T]{room: room}
	c.recent, _ = simplelru.NewLRU(mostCached, func(_ string, parsed T) { c.room += parsed.Weight() })
	return c
}

func (c *cache[T]) get(name string) (T, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.recent.Get(name)
}

func (c *cache[T]) add(name string, parsed T) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.recent.Remove(name)
	c.recent.Add(name, parsed)
	c.room -= parsed.Weight()
	for c.room < 0 && c.recent.Len() > 1 {
		c.recent.RemoveOldest()
	}
}

func (c *cache[T]) remove(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.recent.Remove(name)
}
