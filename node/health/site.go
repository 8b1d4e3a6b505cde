package health

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"dossier/catalog"
	"dossier/coordinator/trust"
	"dossier/jobs/spark"
	"dossier/storage/lake"
	"dossier/storage/lake/hdfs"
	"dossier/storage/store"
)

// Site is what a node depends on besides other nodes.
type Site struct {
	// Owner is the node's cluster.
	Owner                       Owner
	Lake                        lake.Lake
	Store                       store.Store
	LakeLocation, StoreLocation string
	Hadoop                      hdfs.Site
	Spark                       *spark.Engine // nil without one
	Spool                       string
	MinFreeBytes                int64
	Certificates                []*trust.Credential
	// Doubted has the next probe of the lake write a file, since listing it needs no DataNode.
	Doubted *atomic.Bool
}

// DoubtLake is called after a failure that the lake may have caused. It sets Doubted.
func (s Site) DoubtLake() { s.Doubted.Store(true) }

// CheckDisk returns the reason why the spool cannot take this many more bytes, or nil.
func (s Site) CheckDisk(bytes int64) error {
	free, _, err := lake.Space(s.Spool)
	if err == nil && free-bytes < s.MinFreeBytes {
		err = fmt.Errorf("the node's disk has %s free and must keep %s (--min-free-disk); free some space",
			humanize.IBytes(uint64(free)), humanize.IBytes(uint64(s.MinFreeBytes)))
	}
	return err
}

// Put writes a small file in the lake.
func (s Site) Put(ctx context.Context, name string, content []byte) error {
	local, err := os.CreateTemp(s.Spool, "small-")
	if err != nil {
		return err
	}
	defer os.Remove(local.Name())
	_, err = local.Write(content)
	if err := errors.Join(err, local.Close()); err != nil {
		return err
	}
	err = s.Lake.Put(ctx, name, local.Name())
	if errors.Is(err, hdfs.ErrUnsupported) {
		return wrongStorage("%v", err)
	}
	return err
}

// tryLake writes a file, shows it with the time that the lake gave it, and removes it. One left behind is swept.
func (s Site) tryLake(ctx context.Context, inspect func(name string, modified time.Time)) error {
	const folder = catalog.WorkZone + "/probes"
	name := catalog.NewFileName(folder, 0, "")
	if err := s.Put(ctx, name, []byte("probe")); err != nil {
		return err
	}
	err := s.Lake.List(ctx, folder, func(e lake.Entry) {
		if e.Name == name {
			inspect(name, e.Modified)
		}
	})
	return errors.Join(err, s.Lake.Remove(ctx, name))
}
