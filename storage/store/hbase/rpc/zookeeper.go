package rpc

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sirupsen/logrus"
	"github.com/tsuna/gohbase/zk"
	"golang.org/x/sync/singleflight"
)

const zooKeeperSession = 4 * time.Second

// tameLogger keeps gohbase from writing to the node's output, and from ending the process over an empty znode.
var tameLogger = sync.OnceFunc(func() {
	logrus.SetOutput(io.Discard)
	logrus.StandardLogger().ExitFunc = func(int) { panic("it is empty") }
})

// registered is the address that ZooKeeper has for the active master, or for the server of hbase:meta. It is kept until a call to it fails.
type registered struct {
	quorum string
	znode  zk.ResourceName
	known  atomic.Pointer[string]
	// gohbase's lookup takes no context, so callers share one, which may outlast them.
	lookups singleflight.Group
}

func (r *registered) address(ctx context.Context) (string, error) {
	if known := r.known.Load(); known != nil {
		return *known, nil
	}
	var found singleflight.Result
	select {
	case found = <-r.lookups.DoChan("", r.lookUp):
	case <-ctx.Done():
		found.Err = ctx.Err()
	}
	switch {
	case found.Err == nil:
		return found.Val.(string), nil
	case strings.Contains(found.Err.Error(), "not authenticated"):
		return "", fmt.Errorf("ZooKeeper at %s lets nobody read %s without a login; give it HBase's own ACL again, with `hbase zkacl -set-acls`",
			r.quorum, r.znode)
	case strings.Contains(found.Err.Error(), "node does not exist") || strings.HasPrefix(found.Err.Error(), unreadable):
		return "", fmt.Errorf("ZooKeeper at %s names no HBase server at %s; start HBase, or add ?znode= to --store with its zookeeper.znode.parent",
			r.quorum, r.znode)
	default:
		return "", fmt.Errorf("ZooKeeper at %s cannot be reached: %w; start it, or correct --store", r.quorum, found.Err)
	}
}

const unreadable = "the znode is not HBase's"

// lookUp asks each member by itself, since the library waits long for one that is frozen, and gives up if one's name does not resolve.
func (r *registered) lookUp() (_ any, err error) {
	type answer struct {
		address string
		err     error
	}
	members := strings.Split(r.quorum, ",")
	answers := make(chan answer, len(members))
	for _, member := range members {
		go func() {
			address, err := r.askMember(member)
			answers <- answer{address, err}
		}()
	}
	for range members {
		found := <-answers
		if found.err == nil {
			r.known.Store(&found.address)
			return found.address, nil
		}
		err = cmp.Or(err, found.err)
	}
	return nil, err
}

func (r *registered) askMember(member string) (_ string, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%s: %v", unreadable, cause)
		}
	}()
	tameLogger()
	return zk.NewClient(member, zooKeeperSession).LocateResource(r.znode)
}

func (r *registered) forget() { r.known.Store(nil) }
