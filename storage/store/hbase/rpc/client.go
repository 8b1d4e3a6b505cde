// Package rpc is the way to HBase's servers: connections with TLS and Kerberos, the places of regions, retries and batches.
// gohbase supplies the messages and reads ZooKeeper. A plain site takes the same path, without the steps that secure it.
//
// Invariants:
//   - Every call returns when its context ends, with the last cause of failure. No caller ever waits on a socket.
//   - A call may be sent more than once, so it must be safe to repeat.
//   - Any failure makes the client forget where the region or the master was. So no list of exceptions has to be complete to follow a move.
//   - A table counts as missing only when hbase:meta has just said so.
//   - A connection is never less secure than hbase-site.xml asks for.
package rpc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/tsuna/gohbase/pb"
	"github.com/tsuna/gohbase/zk"
	"google.golang.org/protobuf/proto"

	"dossier/storage/sitefile"
)

// These limit one attempt, so that a frozen server is left for the one that has taken over.
const (
	metaTimeout   = 6 * time.Second
	masterTimeout = 15 * time.Second
	// A busy server would only get busier if a slow write were sent again sooner.
	regionTimeout = longestCall / 2
)

const (
	firstPause   = 10 * time.Millisecond
	longestPause = 500 * time.Millisecond
	// A call whose context has no earlier deadline is tried for this long.
	longestCall = time.Minute
)

// Client reaches one HBase. Any number of goroutines may use it. Tables are named as in HBase's shell: NAME, or NAMESPACE:NAME.
type Client struct {
	// Quorum lists ZooKeeper's servers.
	Quorum       string
	meta, master registered
	pool         pool
	caches       sync.Map
	end          context.CancelFunc
}

// Open connects on first use. If the quorum or the znode is empty, it is that of hbase-site.xml.
func Open(quorum, znode string, site Site) (*Client, error) {
	p, err := sitefile.Read(site.Conf, "hbase-site.xml")
	if err != nil {
		return nil, fmt.Errorf("read HBase's configuration in %s: %w; give --hbase-conf the folder that has the site's hbase-site.xml", site.Conf, err)
	}
	c := &Client{Quorum: quorumOf(p, quorum)}
	if c.Quorum == "" {
		return nil, errors.New("--store names no ZooKeeper; give hbase://HOST:PORT/PREFIX, or give --hbase-conf an hbase-site.xml with hbase.zookeeper.quorum")
	}
	znode = cmp.Or(znode, p.Get("zookeeper.znode.parent"), "/hbase")
	c.meta.quorum, c.meta.znode = c.Quorum, zk.Meta.Prepend(znode)
	c.master.quorum, c.master.znode = c.Quorum, zk.Master.Prepend(znode)
	if c.pool.security, err = site.security(p); err != nil {
		return nil, err
	}
	c.pool.dials = map[endpoint]*dialling{}
	c.pool.life, c.end = context.WithCancel(context.Background())
	return c, nil
}

// Close ends all connections and calls.
func (c *Client) Close() {
	c.end()
	if c.pool.login != nil {
		c.pool.login.Close()
	}
}

// retry repeats an attempt until it succeeds, its failure is final, or the time is up.
func retry(ctx context.Context, attempt func() error) error {
	started := time.Now()
	err := attempt()
	pauses := backoff.ExponentialBackOff{InitialInterval: firstPause, RandomizationFactor: 0.3, Multiplier: 2, MaxInterval: longestPause}
	for err != nil && !isFinal(err) && time.Since(started) < longestCall {
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w (%w)", err, ctx.Err())
		case <-time.After(pauses.NextBackOff()):
		}
		// An attempt that the deadline has cut short says less than the one before it.
		if next := attempt(); next == nil || ctx.Err() == nil {
			err = next
		}
	}
	return err
}

// callRegion sends a request to the region that holds a key. The request gets the region's name through the pointer to its field.
func (c *Client) callRegion(
	ctx context.Context, lane Lane, table string, key []byte, method string, name **pb.RegionSpecifier, request, response proto.Message,
) (r *Region, cells cellBlock, err error) {
	err = retry(ctx, func() error {
		if r, err = c.locate(ctx, table, key); err != nil {
			return err
		}
		*name = r.Name
		if cells, err = c.pool.call(ctx, regionTimeout, endpoint{r.Server, regionService, lane}, method, request, response); err != nil {
			c.cache(table).forget(r)
		}
		return err
	})
	return r, cells, err
}

// Get reads one row. A row that does not exist has no cells.
func (c *Client) Get(ctx context.Context, table string, get *pb.Get) ([]Cell, error) {
	request, response := &pb.GetRequest{Get: get}, &pb.GetResponse{}
	_, cells, err := c.callRegion(ctx, Quick, table, get.Row, "Get", &request.Region, request, response)
	if err != nil {
		return nil, err
	}
	return cells.row(response.Result)
}
