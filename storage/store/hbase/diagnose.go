package hbase

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/tsuna/gohbase/zk"
)

const diagnosisTimeout = 2 * time.Second

// ErrSecured is the diagnosis of an HBase that wants a login.
var ErrSecured = errors.New("HBase requires Kerberos, and Dossier's HBase client has only simple authentication; " +
	"give --store an HBase without Kerberos on a closed network, or set hbase.ipc.server.fallback-to-simple-auth-allowed=true on this one")

// Diagnose implements store.Store. gohbase retries every failure until its time is up,
// so all look like a timeout. This takes the client's steps one at a time, to find the one that fails.
func (s *Store) Diagnose(ctx context.Context) error {
	dialer := &net.Dialer{Timeout: diagnosisTimeout}
	var unreached error
	for server := range strings.SplitSeq(s.quorum, ",") {
		var conn net.Conn
		conn, unreached = dialer.DialContext(ctx, "tcp", server)
		if unreached == nil {
			_ = conn.Close()
			break
		}
	}
	if unreached != nil {
		return fmt.Errorf("ZooKeeper at %s cannot be reached: %w; start it, or correct --store", s.quorum, unreached)
	}
	var missing error
	for _, resource := range []zk.ResourceName{zk.Master, zk.Meta} {
		address, err := s.locate(ctx, resource)
		if err != nil {
			missing = fmt.Errorf("ZooKeeper at %s names no HBase server at %s; start HBase, or add ?znode= to --store with its zookeeper.znode.parent",
				s.quorum, resource.Prepend(s.znode))
			continue
		}
		conn, err := dialer.DialContext(ctx, "tcp", address)
		if err != nil {
			return fmt.Errorf("the HBase server at %s cannot be reached: %w; check that it runs, and that its name resolves on this node", address, err)
		}
		if wantsLogin(conn) {
			return ErrSecured
		}
	}
	return missing
}

func (s *Store) locate(ctx context.Context, resource zk.ResourceName) (string, error) {
	var address string
	failure := make(chan error, 1)
	go func() {
		var err error
		address, err = zk.NewClient(s.quorum, diagnosisTimeout).LocateResource(resource.Prepend(s.znode))
		failure <- err
	}()
	select {
	case err := <-failure:
		return address, err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// wantsLogin offers simple authentication. A server that takes it says nothing.
func wantsLogin(conn net.Conn) bool {
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(diagnosisTimeout))
	_, _ = conn.Write([]byte("HBas\x00\x50"))
	reply, _ := io.ReadAll(io.LimitReader(conn, 4096))
	return bytes.Contains(reply, []byte("Authentication is required"))
}
