//go:build services && site

package site

import (
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/colinmarc/hdfs/v2"

	"dossier/node"
	"dossier/query/search"
	"dossier/storage/store/hbase"
	"dossier/tests/erasure"
	"dossier/tests/hadoop"
	"dossier/tests/harness"
)

// HBase's logs and its archive are left out, as the receipt says.
func TestErasureLeavesNoByteInHDFSAndHBase(t *testing.T) {
	c, err := hadoop.Open(hadoop.Options{})
	harness.Check(t, err)
	defer c.Close()
	lake, _ := url.Parse(c.Lake("erasure"))
	files, err := hdfs.New(lake.Host)
	harness.Check(t, err)
	defer files.Close()
	fetch := func(folders ...string) string {
		local := t.TempDir()
		for _, folder := range folders {
			_ = files.Walk(folder, func(path string, info fs.FileInfo, err error) error {
				if err == nil && !info.IsDir() && os.MkdirAll(filepath.Dir(local+path), 0o700) == nil {
					_ = files.CopyToLocal(path, local+path) // it may have just been removed
				}
				return nil
			})
		}
		return local
	}
	var hasFlushed bool
	erasure.Story(t, func(n *harness.Node) []string {
		if !hasFlushed {
			flush(t, c.Store("erasure"))
			hasFlushed = true
			if len(erasure.Search(t, []string{erasure.Mark("json")}, fetch("/hbase/data"))) == 0 {
				t.Fatal("the search finds no old version in HBase's files, so it would prove nothing")
			}
		}
		return []string{n.Config.Data, fetch(lake.Path, "/hbase/data")}
	}, func(config *node.Config) { config.Lake, config.Store = c.Lake("erasure"), c.Store("erasure") })
}

// flush puts the versions so far into HBase's files. Otherwise an erasure would find them all in memory.
func flush(t *testing.T, location string) {
	parsed, _ := url.Parse(location)
	s, err := hbase.Open(parsed, hbase.Site{})
	harness.Check(t, err)
	defer s.Close()
	_, err = s.Purge(harness.Context(t), append(search.Collections("policy"), search.Collections("login")...))
	harness.Check(t, err)
}
