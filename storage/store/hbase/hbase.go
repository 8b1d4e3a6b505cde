// Package hbase is the store in HBase, which all nodes of a cluster share. It needs no JVM. Package rpc carries its calls.
//
// Invariants:
//   - A version's stamp is its cells' timestamp, and tables retain all versions, so the order of writes does not matter.
//   - A large body's pieces are written before the head that makes them visible.
//   - A missing table reads as an empty collection without a label, by which store.Checked knows that it was dropped.
package hbase

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/tsuna/gohbase/hrpc"
	"github.com/tsuna/gohbase/pb"

	"dossier/storage/store"
	"dossier/storage/store/hbase/rpc"
)

// A document's row has d:meta and d:json. A body too large for one cell goes
// in pieces to p:0, p:1 and so on, before the head that makes it visible.
const (
	headFamily  = "d"
	pieceFamily = "p"
	metaColumn  = "meta"
	bodyColumn  = "json"
	pieceBytes  = 8 << 20 // HBase refuses cells over 10 MB
)

const (
	readTimeout    = 10 * time.Second
	prepareTimeout = time.Minute
)

const accessDenied = "AccessDeniedException"

// Site says how to reach a site's HBase. The zero value suits one without Kerberos or TLS.
type Site = rpc.Site

// Store is the store in HBase: a table [NAMESPACE:]PREFIX.NAME for each collection, with stamps as cell timestamps.
type Store struct {
	client   *rpc.Client
	prefix   string
	prepared sync.Map
}

// Open opens the store at hbase://[ZOOKEEPER:PORT]/[NAMESPACE:]PREFIX[?znode=/hbase]. It connects on first use.
func Open(location *url.URL, site Site) (*Store, error) {
	client, err := rpc.Open(location.Host, location.Query().Get("znode"), site)
	return &Store{client: client, prefix: Prefix(location)}, err
}

// Prefix is what the names of a store's tables start with. hbase:meta leaves the default namespace out of those.
func Prefix(location *url.URL) string {
	return strings.TrimPrefix(strings.Trim(location.Path, "/"), "default:")
}

func (s *Store) table(collection string) string { return s.prefix + "." + collection }

// failure names the store, and the remedies that depend on its namespace.
func (s *Store) failure(err error) error {
	if err == nil {
		return nil
	}
	namespace := rpc.TableName(s.prefix).Namespace
	grant := fmt.Sprintf("`grant '%s', 'RWCA', '@%s'`", s.client.User(), namespace)
	var remedy string
	switch {
	case rpc.IsException(err, "NamespaceNotFoundException"):
		remedy = fmt.Sprintf("; correct --store, or have an administrator run `create_namespace '%s'` and %s in HBase's shell", namespace, grant)
	case rpc.IsException(err, accessDenied) && strings.Contains(err.Error(), "Insufficient permissions"):
		remedy = fmt.Sprintf("; have an administrator run %s in HBase's shell, or give the same rights in Ranger", grant)
	}
	return fmt.Errorf("HBase at %s: %w%s", s.client.Quorum, err, remedy)
}

// Prepare implements store.Store.
func (s *Store) Prepare(ctx context.Context, collection string) error {
	if _, done := s.prepared.Load(collection); done {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, prepareTimeout)
	defer cancel()
	// Only making a table needs the master, and HBase serves on without one.
	_, err := s.client.Get(ctx, s.table(collection), &pb.Get{Row: []byte(labelRow), ExistenceOnly: new(true)})
	if errors.Is(err, rpc.ErrNoTable) {
		err = s.createTable(ctx, collection, "SNAPPY")
		// Whether HBase can use Snappy depends on a site's libraries. Every Java has gzip, which is slower.
		if err != nil && strings.Contains(strings.ToLower(err.Error()), "snappy") {
			err = s.createTable(ctx, collection, "GZ")
		}
	}
	if err != nil && !rpc.IsException(err, "TableExistsException") {
		return s.failure(err)
	}
	s.prepared.Store(collection, true)
	return nil
}

func (s *Store) createTable(ctx context.Context, collection, compression string) error {
	family := map[string]string{"VERSIONS": "2147483647", "COMPRESSION": compression}
	request := hrpc.NewCreateTable(ctx, nil, map[string]map[string]string{headFamily: family, pieceFamily: family}).ToProto().(*pb.CreateTableRequest)
	request.TableSchema.TableName = rpc.TableName(s.table(collection))
	return s.client.Procedure(ctx, "CreateTable", request)
}

// Repair implements store.Store. HBase repairs its own files.
func (s *Store) Repair(context.Context, bool) (int, error) { return 0, nil }

// Diagnose implements store.Store. Most errors name their own cause.
func (s *Store) Diagnose(ctx context.Context) error { return s.client.Diagnose(ctx) }

// Examine tries what a read does not: the master, and the rights to make a collection and to write to it. It adds no record.
// It says who the node is to HBase, and what protects its calls.
func (s *Store) Examine(ctx context.Context, collection string) (string, error) {
	masterCtx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	if err := s.client.Master(masterCtx, "IsMasterRunning", &pb.IsMasterRunningRequest{}, &pb.IsMasterRunningResponse{}); err != nil {
		return "", fmt.Errorf("no new table can be made without the master: %w", s.failure(err))
	}
	if err := s.Prepare(ctx, collection); err != nil {
		return "", err
	}
	// No version has a stamp below 1.
	if err := s.Forget(ctx, collection, []store.Record{{Key: "probe", Stamp: 1}}); err != nil {
		return "", err
	}
	security, err := s.client.Security(ctx)
	return security, s.failure(err)
}

// Close implements store.Store.
func (s *Store) Close() error {
	s.client.Close()
	return nil
}
