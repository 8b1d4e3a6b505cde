//go:build services

package services

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"dossier/storage/backend"
	"dossier/storage/lake"
	"dossier/storage/lake/hdfs"
	"dossier/storage/lake/laketest"
	"dossier/tests/hadoop"
	"dossier/tests/harness"
)

// relay stands before a NameNode. Once frozen it takes connections and passes no answer on, as under SIGSTOP.
type relay struct {
	address string
	frozen  atomic.Bool
}

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(b []byte) (int, error) { return w(b) }

func newRelay(t *testing.T, to string) *relay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	r := &relay{address: listener.Addr().String()}
	pass := func(to, from net.Conn) {
		defer to.Close()
		_, _ = io.Copy(writerFunc(func(b []byte) (int, error) {
			if r.frozen.Load() {
				<-t.Context().Done()
			}
			return to.Write(b)
		}), from)
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", to)
			if err != nil {
				_ = client.Close()
				continue
			}
			go pass(server, client)
			go pass(client, server)
		}
	}()
	return r
}

func openLake(t *testing.T, location string) lake.Lake {
	opened, err := backend.OpenLake(location, hdfs.Cache{Folder: t.TempDir(), Bytes: 1 << 20}, hdfs.Site{})
	harness.Check(t, err)
	t.Cleanup(func() { _ = opened.Close() })
	return opened
}

func putFile(t *testing.T, into lake.Lake, name string) error {
	local := filepath.Join(t.TempDir(), "file")
	harness.Check(t, os.WriteFile(local, []byte(name), 0o600))
	return into.Put(harness.Context(t), name, local)
}

func TestTheActiveNameNodeIsFoundWhereverItIsListed(t *testing.T) {
	site, err := hadoop.Open(hadoop.Options{Standby: true})
	harness.Check(t, err)
	t.Cleanup(func() { _ = site.Close() })
	active, other := site.NameNodeAddresses[0], site.NameNodeAddresses[1]

	t.Run("after one that is frozen", func(t *testing.T) {
		first := newRelay(t, other)
		first.frozen.Store(true)
		laketest.Run(t, "hdfs://"+first.address+","+active+"/frozen", hdfs.Site{})
	})

	t.Run("after the one in use freezes", func(t *testing.T) {
		first := newRelay(t, active)
		files := openLake(t, "hdfs://"+first.address+","+active+"/freezes")
		harness.Check(t, putFile(t, files, "before"))
		first.frozen.Store(true)
		harness.Check(t, putFile(t, files, "after"))
	})

	t.Run("after an Observer", func(t *testing.T) {
		harness.Check(t, site.MakeObserver())
		harness.Check(t, putFile(t, openLake(t, "hdfs://"+active+"/observed"), "new"))
		// The Observer has not heard of this file yet.
		file, err := openLake(t, "hdfs://"+other+","+active+"/observed").Open(harness.Context(t), "new")
		harness.Check(t, err)
		harness.Check(t, file.Close())
		laketest.Run(t, "hdfs://"+other+","+active+"/observer", hdfs.Site{})
		err = putFile(t, openLake(t, "hdfs://"+other+"/observed"), "refused")
		if err == nil {
			t.Fatal("the Observer took a write")
		}
		contains(t, err.Error(), "list them all")
	})
}
