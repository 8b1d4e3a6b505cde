package lake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"os/user"
	"strings"
	"time"

	"github.com/colinmarc/hdfs/v2"
)

const (
	dialTimeout = 5 * time.Second
	ioTimeout   = 30 * time.Second
	idleClients = 8
)

// clientPool lends each operation a client of its own. A client makes one
// NameNode call at a time, so a shared one would let a stuck call stall the rest.
type clientPool struct {
	options hdfs.ClientOptions
	idle    chan *hdfs.Client
}

func newClientPool(location *url.URL) (*clientPool, error) {
	name := cmp.Or(location.User.Username(), os.Getenv("HADOOP_USER_NAME"))
	if name == "" {
		current, err := user.Current()
		if err != nil {
			return nil, fmt.Errorf("find the HDFS user: %w; name one, as in hdfs://dossier@%s", err, location.Host)
		}
		name = current.Username
	}
	dial := (&net.Dialer{Timeout: dialTimeout}).DialContext
	return &clientPool{
		options: hdfs.ClientOptions{
			Addresses: strings.Split(location.Host, ","), User: name,
			NamenodeDialFunc: dial, DatanodeDialFunc: dial,
			NamenodeReadTimeout: ioTimeout, NamenodeWriteTimeout: ioTimeout,
		},
		idle: make(chan *hdfs.Client, idleClients),
	}, nil
}

// with runs the operation. A client that failed is closed, which also ends its
// leases and its memory of which NameNodes to avoid.
func (p *clientPool) with(ctx context.Context, operation func(*hdfs.Client) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	var client *hdfs.Client
	var err error
	select {
	case client = <-p.idle:
	default:
		if client, err = hdfs.NewClient(p.options); err != nil {
			return fmt.Errorf("connect to HDFS at %s: %w", strings.Join(p.options.Addresses, ","), err)
		}
	}
	if err = operation(client); err != nil && !errors.Is(err, fs.ErrNotExist) {
		_ = client.Close()
		return fmt.Errorf("HDFS: %w", err)
	}
	select {
	case p.idle <- client:
	default:
		_ = client.Close()
	}
	return err
}

func (p *clientPool) close() error {
	var err error
	for {
		select {
		case client := <-p.idle:
			err = errors.Join(err, client.Close())
		default:
			return err
		}
	}
}
