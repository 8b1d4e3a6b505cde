//go:build services && site

package site

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/thrift/lib/go/thrift"
	hive "github.com/beltran/gohive/hive_metastore"

	"dossier/egress/iceberg/icebergtest"
	"dossier/egress/metastore"
	"dossier/node"
	"dossier/storage/kerberos"
	"dossier/storage/lake/hdfs"
	"dossier/tests/daemon"
	"dossier/tests/hadoop"
	"dossier/tests/harness"
)

func bareCluster(t *testing.T, secured bool) *hadoop.Cluster {
	cluster, err := hadoop.OpenBare(secured)
	harness.Check(t, err)
	t.Cleanup(func() { _ = cluster.Close() })
	return cluster
}

func startMetastore(t *testing.T, cluster *hadoop.Cluster, options hadoop.MetastoreOptions) *hadoop.Metastore {
	server, err := cluster.StartMetastore(python, options)
	harness.Check(t, err)
	t.Cleanup(server.Kill)
	return server
}

func metastoreClient(t *testing.T, config metastore.Config) *metastore.Client {
	c, err := metastore.New(config)
	harness.Check(t, err)
	t.Cleanup(c.Close)
	return c
}

func failsWith(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want: %v", err, want)
	}
}

// registersTables leaves the table book.policy, whose metadata is v3.
func registersTables(t *testing.T, c *metastore.Client) metastore.Table {
	ctx, folder := t.Context(), "file:"+t.TempDir()
	_, err := c.Database(ctx, "book")
	failsWith(t, err, metastore.ErrNotFound)
	book := metastore.Database{Name: "book", Description: "The book", Location: folder, Parameters: map[string]string{"a": "1", "b": "2"}}
	harness.Check(t, c.CreateDatabase(ctx, book))
	failsWith(t, c.CreateDatabase(ctx, book), metastore.ErrExists)
	harness.Check(t, c.AlterDatabase(ctx, "book", map[string]string{"a": "", "c": "é"}))
	book.Parameters = map[string]string{"b": "2", "c": "é"}
	if got, err := c.Database(ctx, "book"); err != nil || !reflect.DeepEqual(got, book) {
		t.Fatalf("%+v, %v", got, err)
	}

	policy := metastore.Table{Database: "book", Name: "policy", Location: folder + "/policy", Metadata: "v1", Parameters: map[string]string{"kept": "yes"}}
	policy.Columns = []metastore.Column{{Name: "id", Type: "bigint"}, {Name: "gone", Type: "date"}, {Name: "premium", Type: "decimal(12,2)"}}
	failsWith(t, c.AlterTable(ctx, policy, "v0"), metastore.ErrNotFound)
	harness.Check(t, c.CreateTable(ctx, policy))
	failsWith(t, c.CreateTable(ctx, policy), metastore.ErrExists)
	// A column goes from the middle, and so many come that the request and the answer are larger than any buffer.
	policy.Metadata, policy.Parameters, policy.Columns = "v2", nil, append(policy.Columns[:1], policy.Columns[2])
	for i := range 300 {
		policy.Columns = append(policy.Columns, metastore.Column{Name: fmt.Sprint("c", i), Type: "string", Comment: strings.Repeat("x", 250)})
	}
	failsWith(t, c.AlterTable(ctx, policy, "v0"), metastore.ErrChanged)
	harness.Check(t, c.AlterTable(ctx, policy, "v1"))
	harness.Check(t, c.AlterTable(ctx, policy, "v1"))
	got, err := c.Table(ctx, "book", "policy")
	if err != nil || got.Metadata != "v2" || got.Parameters["previous_metadata_location"] != "v1" || got.Parameters["kept"] != "yes" ||
		got.Location != policy.Location || !reflect.DeepEqual(got.Columns, policy.Columns) {
		t.Fatalf("%.1000s, %v", fmt.Sprintf("%+v", got), err)
	}
	policy.Metadata, policy.Columns = "v3", policy.Columns[1:3]
	harness.Check(t, c.AlterTable(ctx, policy, "v2"))
	return policy
}

func oneOfManyWritersWins(t *testing.T, c *metastore.Client, policy metastore.Table) {
	for round := range 5 {
		before, err := c.Table(t.Context(), policy.Database, policy.Name)
		harness.Check(t, err)
		var writers sync.WaitGroup
		var winners atomic.Int64
		var winner atomic.Value
		for writer := range 4 {
			own := policy
			own.Metadata = fmt.Sprint("round ", round, " of writer ", writer)
			writers.Go(func() {
				if err := c.AlterTable(t.Context(), own, before.Metadata); err == nil {
					winners.Add(1)
					winner.Store(own.Metadata)
				} else if !errors.Is(err, metastore.ErrChanged) {
					t.Log(err)
				}
			})
		}
		writers.Wait()
		if after, err := c.Table(t.Context(), policy.Database, policy.Name); err != nil || winners.Load() != 1 || after.Metadata != winner.Load() {
			t.Fatalf("%d writers won, and the table has %q: %v", winners.Load(), after.Metadata, err)
		}
	}
}

// otherProgram is a client of the metastore besides Dossier.
func otherProgram(t *testing.T, server *hadoop.Metastore) *hive.ThriftHiveMetastoreClient {
	conn, err := net.Dial("tcp", strings.TrimPrefix(server.URI, "thrift://"))
	harness.Check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return hive.NewThriftHiveMetastoreClientFactory(thrift.NewStreamTransportRW(conn), thrift.NewTBinaryProtocolFactoryConf(nil))
}

func TestMetastore(t *testing.T) {
	server := startMetastore(t, bareCluster(t, false), hadoop.MetastoreOptions{})
	c := metastoreClient(t, metastore.Config{URIs: server.URI})
	policy := registersTables(t, c)
	oneOfManyWritersWins(t, c, policy)
	other := otherProgram(t, server)

	t.Run("waits for another program's lock, and releases one that a node has left", func(t *testing.T) {
		impatient := metastoreClient(t, metastore.Config{URIs: server.URI, Timeout: 12 * time.Second})
		lock := func(agent string) int64 {
			on := &hive.LockComponent{
				Type: hive.LockType_EXCLUSIVE, Level: hive.LockLevel_TABLE, Dbname: "book", Tablename: &policy.Name,
				OperationType: hive.DataOperationType_NO_TXN,
			}
			held, err := other.Lock(t.Context(), &hive.LockRequest{Component: []*hive.LockComponent{on}, User: "ana", Hostname: "edge1", AgentInfo: agent})
			if err != nil || held.State != hive.LockState_ACQUIRED {
				t.Fatal(held, err)
			}
			return held.Lockid
		}
		before, err := c.Table(t.Context(), "book", "policy")
		harness.Check(t, err)
		id := lock("Iceberg")
		harness.Has(t, fmt.Sprint(impatient.AlterTable(t.Context(), policy, before.Metadata)), "ana on edge1 has lock")
		harness.Check(t, other.Unlock(t.Context(), &hive.UnlockRequest{Lockid: id}))
		lock("Dossier")
		harness.Check(t, impatient.AlterTable(t.Context(), policy, before.Metadata))
		if left, err := other.ShowLocks(t.Context(), &hive.ShowLocksRequest{}); err != nil || len(left.Locks) > 0 {
			t.Error(left, err)
		}
	})

	t.Run("leaves a table of another format alone", func(t *testing.T) {
		stored, err := other.GetTable(t.Context(), "book", "policy")
		harness.Check(t, err)
		stored.TableName, stored.Parameters = "orc", map[string]string{"EXTERNAL": "TRUE"}
		harness.Check(t, other.CreateTable(t.Context(), stored))
		harness.Has(t, fmt.Sprint(c.AlterTable(t.Context(), metastore.Table{Database: "book", Name: "orc", Metadata: "v1"}, "")), "not an Iceberg table")
	})

	t.Run("passes over a server that is down or frozen", func(t *testing.T) {
		frozen, err := net.Listen("tcp", "127.0.0.1:0")
		harness.Check(t, err)
		defer frozen.Close()
		dead := fmt.Sprintf("thrift://127.0.0.1:%d, thrift://%s", daemon.FreePort(), frozen.Addr())
		_, err = metastoreClient(t, metastore.Config{URIs: dead + "," + server.URI, Timeout: 12 * time.Second}).Database(t.Context(), "book")
		harness.Check(t, err)
		_, err = metastoreClient(t, metastore.Config{URIs: dead, Timeout: 6 * time.Second}).Database(t.Context(), "book")
		harness.Has(t, fmt.Sprint(err), "connection refused", "no answer within 1s")
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		_, err = metastoreClient(t, metastore.Config{URIs: dead, Timeout: time.Hour}).Database(ctx, "book")
		failsWith(t, err, context.DeadlineExceeded)
	})

	t.Run("drops a table and keeps its files", func(t *testing.T) {
		file := strings.TrimPrefix(policy.Location, "file:") + "/data"
		harness.Check(t, os.WriteFile(file, nil, 0o600))
		harness.Check(t, c.DropTable(t.Context(), "book", "policy"))
		failsWith(t, c.DropTable(t.Context(), "book", "policy"), metastore.ErrNotFound)
		_, err := os.Stat(file)
		harness.Check(t, err)
	})
}

func TestMetastoreWithoutLocks(t *testing.T) {
	c := metastoreClient(t, metastore.Config{URIs: startMetastore(t, bareCluster(t, false), hadoop.MetastoreOptions{NoLocks: true}).URI})
	oneOfManyWritersWins(t, c, registersTables(t, c))
}

func TestMetastoreWithKerberos(t *testing.T) {
	cluster := bareCluster(t, true)
	credentials := kerberos.Credentials{Keytab: cluster.Path("dossier.keytab"), Krb5Conf: cluster.Path("krb5.conf")}
	var strictest string
	for _, protection := range []string{"privacy", "integrity", "authentication"} {
		t.Run(protection, func(t *testing.T) {
			server := startMetastore(t, cluster, hadoop.MetastoreOptions{Protection: protection})
			registersTables(t, metastoreClient(t, metastore.Config{URIs: server.URI, Conf: server.Conf, Credentials: credentials}))
			read := func(config metastore.Config) string {
				config.URIs = server.URI
				_, err := metastoreClient(t, config).Table(t.Context(), "book", "policy")
				return fmt.Sprint(err)
			}
			harness.Has(t, read(metastore.Config{Credentials: credentials, Principal: "hadoop/_HOST"}), "<nil>")
			harness.Has(t, read(metastore.Config{}), "give --keytab")
			harness.Has(t, read(metastore.Config{Credentials: credentials}), "hive/127.0.0.1", "does not know the server's principal")
			if strictest == "" {
				strictest = server.Conf
				registersAReplica(t, server, credentials)
			} else {
				harness.Has(t, read(metastore.Config{Credentials: credentials, Conf: strictest}), "it offers "+protection, "asks for privacy")
			}
		})
	}
}

// registersAReplica has a node do so with its own keytab.
func registersAReplica(t *testing.T, server *hadoop.Metastore, login kerberos.Credentials) {
	n := harness.Start(t, func(c *node.Config) {
		c.Hadoop = hdfs.Site{Conf: server.Conf, Keytab: login.Keytab, Krb5Conf: login.Krb5Conf}
	})
	n.UseModel(fmt.Sprintf(`
tables: {claim: {key: [id], columns: {id: bigint}}}
replicas: {lake: {tables: [claim], every: 1s, iceberg: {path: %s, namespace: secured, metastore: %q}}}`, t.TempDir(), server.URI))
	n.Load("claim.csv", "id\n1\n2\n")
	c := metastoreClient(t, metastore.Config{URIs: server.URI, Conf: server.Conf, Credentials: login})
	harness.Eventually(t, "the metastore leads to both rows", func() bool {
		registered, err := c.Table(t.Context(), "secured", "claim")
		if err != nil {
			return false
		}
		m, err := icebergtest.Open(strings.TrimPrefix(registered.Metadata, "file://"))
		harness.Check(t, err)
		rows, _ := m.Text(m.Current, "id")
		return rows == "1 2"
	})
}
