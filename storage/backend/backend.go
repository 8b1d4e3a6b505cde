// Package backend opens the lake or the store that a --lake or --store location names.
//
// It is where a back end is chosen, so that other packages need only lake.Lake and store.Store.
// A remote back end connects on first use, so opening one does not show that it can be reached.
package backend

import (
	"fmt"
	"log/slog"
	"net/url"
	"regexp"
	"strings"

	"dossier/storage/lake"
	"dossier/storage/lake/hdfs"
	"dossier/storage/lake/local"
	"dossier/storage/store"
	"dossier/storage/store/embedded"
	"dossier/storage/store/hbase"
)

// OpenLake opens the lake at a folder's path or at hdfs://HOST:PORT/PATH.
func OpenLake(location string, cache hdfs.Cache, site hdfs.Site) (lake.Lake, error) {
	if !strings.Contains(location, "://") {
		return local.Open(location)
	}
	u, err := url.Parse(location)
	if err != nil || u.Scheme != "hdfs" || strings.Trim(u.Path, "/") == "" {
		return nil, fmt.Errorf("--lake %s: give a folder, hdfs://HOST:PORT/PATH or hdfs://NAMESERVICE/PATH", location)
	}
	return hdfs.Open(u, cache, site)
}

// OpenWarehouse is OpenLake for a replica's files, which other users read.
func OpenWarehouse(location string, cache hdfs.Cache, site hdfs.Site) (lake.Lake, error) {
	if !strings.Contains(location, "://") {
		return local.OpenShared(location)
	}
	return OpenLake(location, cache, site)
}

var tablePrefix = regexp.MustCompile(`^(\w{1,64}:)?[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)

// OpenStore opens the store at a folder's path or at hbase://ZOOKEEPER:PORT/[NAMESPACE:]PREFIX. Only a store in a folder uses memoryBytes.
func OpenStore(location string, memoryBytes int64, site hbase.Site, log *slog.Logger) (store.Store, error) {
	if !strings.Contains(location, "://") {
		return embedded.Open(location, memoryBytes, log)
	}
	u, err := url.Parse(location)
	if err != nil || u.Scheme != "hbase" || !tablePrefix.MatchString(strings.Trim(u.Path, "/")) {
		return nil, fmt.Errorf("--store %s: give a folder, or hbase://ZOOKEEPER:PORT/[NAMESPACE:]PREFIX with a prefix of letters, digits, _ and -", location)
	}
	return hbase.Open(u, site)
}
