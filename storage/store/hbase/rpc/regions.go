package rpc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"
	"sync"

	"github.com/tsuna/gohbase/pb"
	"google.golang.org/protobuf/proto"
)

// Region is a range of a table's keys, and the server that had it when it was looked up.
// Its name is unique to that range, so a server refuses a call for a region that has since split, merged or moved.
type Region struct {
	*pb.RegionInfo
	Name   *pb.RegionSpecifier
	Server string
}

func specifier(name []byte) *pb.RegionSpecifier {
	return &pb.RegionSpecifier{Type: pb.RegionSpecifier_REGION_NAME.Enum(), Value: name}
}

func (r *Region) endsAfter(key []byte) bool {
	return len(r.EndKey) == 0 || bytes.Compare(key, r.EndKey) < 0
}

func (r *Region) holds(key []byte) bool {
	return bytes.Compare(r.StartKey, key) <= 0 && r.endsAfter(key)
}

// regionCache has the known regions of one table, in order. None overlaps another.
type regionCache struct {
	// turn is taken for a lookup, so that callers who miss the same region ask for it once.
	turn    chan struct{}
	mu      sync.RWMutex
	regions []*Region
}

func (c *regionCache) find(key []byte) *Region {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if i := sort.Search(len(c.regions), func(i int) bool { return c.regions[i].endsAfter(key) }); i < len(c.regions) && c.regions[i].holds(key) {
		return c.regions[i]
	}
	return nil
}

func (c *regionCache) add(r *Region) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.regions = slices.DeleteFunc(c.regions, func(old *Region) bool { return old.endsAfter(r.StartKey) && r.endsAfter(old.StartKey) })
	i := sort.Search(len(c.regions), func(i int) bool { return c.regions[i].endsAfter(r.StartKey) })
	c.regions = slices.Insert(c.regions, i, r)
}

func (c *regionCache) forget(r *Region) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.regions = slices.DeleteFunc(c.regions, func(old *Region) bool { return old == r })
}

func (c *Client) cache(table string) *regionCache {
	cache, ok := c.caches.Load(table)
	if !ok {
		cache, _ = c.caches.LoadOrStore(table, &regionCache{turn: make(chan struct{}, 1)})
	}
	return cache.(*regionCache)
}

func (c *Client) locate(ctx context.Context, table string, key []byte) (*Region, error) {
	cache := c.cache(table)
	if r := cache.find(key); r != nil {
		return r, nil
	}
	select {
	case cache.turn <- struct{}{}:
		defer func() { <-cache.turn }()
	case <-ctx.Done():
		return nil, errors.New("hbase:meta has not answered in time")
	}
	if r := cache.find(key); r != nil {
		return r, nil
	}
	r, err := c.readMeta(ctx, table, key)
	if err == nil {
		cache.add(r)
	}
	return r, err
}

// Locate asks hbase:meta for the region that holds a key now.
func (c *Client) Locate(ctx context.Context, table string, key []byte) (r *Region, err error) {
	err = retry(ctx, func() error { r, err = c.readMeta(ctx, table, key); return err })
	return r, err
}

// The row of a region that has split stays for a while, so a lookup may have to pass over a few.
const metaRows = 8

// readMeta scans backwards from the key, since each row is named TABLE,START KEY,ID.
func (c *Client) readMeta(ctx context.Context, table string, key []byte) (*Region, error) {
	address, err := c.meta.address(ctx)
	if err != nil {
		return nil, err
	}
	scan := &pb.Scan{
		StartRow: fmt.Appendf(nil, "%s,%s,99999999999999", table, key), StopRow: []byte(table + ",,"), Reversed: new(true),
		Column: []*pb.Column{{Family: []byte("info"), Qualifier: [][]byte{[]byte("regioninfo"), []byte("server")}}},
	}
	request := &pb.ScanRequest{Region: specifier([]byte("hbase:meta,,1")), Scan: scan, NumberOfRows: new(uint32(metaRows)), CloseScanner: new(true)}
	var response pb.ScanResponse
	cells, err := c.pool.call(ctx, metaTimeout, endpoint{address, regionService, Quick}, "Scan", request, &response)
	if err != nil {
		if !errors.Is(ctx.Err(), context.Canceled) {
			c.meta.forget()
		}
		return nil, err
	}
	page, err := readPage(&response, cells)
	if err != nil {
		return nil, err
	}
	if len(page.Rows) == 0 && !response.GetMoreResultsInRegion() {
		return nil, fmt.Errorf("%s: %w", table, ErrNoTable)
	}
	for _, row := range page.Rows {
		if r := readRegion(row); r.RegionInfo != nil && !r.GetSplit() && !r.GetOffline() && r.holds(key) && r.Server != "" {
			return r, nil
		}
	}
	return nil, fmt.Errorf("no server has the region of %s yet; if that lasts, see `rit` in HBase's shell", table)
}

func readRegion(row []Cell) *Region {
	r := &Region{}
	for _, cell := range row {
		r.Name = specifier(bytes.Clone(cell.Row))
		if string(cell.Qualifier) == "server" {
			r.Server = string(cell.Value)
		} else if info := new(pb.RegionInfo); proto.Unmarshal(bytes.TrimPrefix(cell.Value, []byte("PBUF")), info) == nil {
			r.RegionInfo = info
		}
	}
	return r
}
