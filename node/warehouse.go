package node

import (
	"errors"
	"os"

	"dossier/egress/metastore"
	"dossier/storage/backend"
	"dossier/storage/lake"
	"dossier/storage/lake/hdfs"
)

// warehouseCacheBytes bounds the local copies of an Iceberg table's files in HDFS. They last for one run of its replica.
const warehouseCacheBytes = 256 << 20

// warehouse is a lake with a cache of its own, which goes when it is closed.
type warehouse struct {
	lake.Lake
	cache string
}

func (w warehouse) Close() error { return errors.Join(w.Lake.Close(), os.RemoveAll(w.cache)) }

func (n *Node) openWarehouse(location string) (lake.Lake, error) {
	cache, err := os.MkdirTemp(n.folder.scratch(), "warehouse-")
	if err != nil {
		return nil, err
	}
	files, err := backend.OpenWarehouse(location, hdfs.Cache{Folder: cache, Bytes: warehouseCacheBytes, KeepFree: 4 * n.config.MinFreeBytes}, n.config.Hadoop)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(cache))
	}
	return warehouse{files, cache}, nil
}

func (n *Node) openMetastore(uris string) (*metastore.Client, error) {
	return metastore.New(metastore.Config{URIs: uris, Conf: n.config.Hadoop.Conf, Credentials: n.config.Hadoop.Credentials()})
}
