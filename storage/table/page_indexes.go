package table

import (
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"dossier/storage/codec"
)

const mostIndexes = 1 << 14

// pageIndexCache keeps the indexes last read, within a part of the node's memory.
type pageIndexCache struct {
	mu     sync.Mutex
	recent *simplelru.LRU[string, *codec.PageIndex]
	room   int64
}

func newPageIndexCache(room int64) *pageIndexCache {
	o := &pageIndexCache{room: room}
	o.recent, _ = simplelru.NewLRU(mostIndexes, func(_ string, f *codec.PageIndex) { o.room += f.Weight() })
	return o
}

func (o *pageIndexCache) get(name string) (*codec.PageIndex, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.recent.Get(name)
}

func (o *pageIndexCache) add(f *codec.PageIndex) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.recent.Remove(f.Name)
	o.recent.Add(f.Name, f)
	for o.room -= f.Weight(); o.room < 0 && o.recent.Len() > 1; {
		o.recent.RemoveOldest()
	}
}

func (o *pageIndexCache) remove(name string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.recent.Remove(name)
}
