//go:build services && site

package site

import (
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dossier/node"
	"dossier/storage/backend"
	"dossier/storage/lake"
	"dossier/storage/lake/hdfs"
	"dossier/storage/lake/laketest"
	"dossier/tests/hadoop"
	"dossier/tests/harness"
)

const (
	policyBook = `
tables: {policy: {key: [number], columns: {number: text, holder: text}}}
documents: {policy: {table: policy, key: [number]}}`
	markedHolder = "Wilhelmina Quarrington"
)

type securedHDFS struct {
	*hadoop.SecuredHDFS
	login hdfs.Site
}

func openSecuredHDFS(t *testing.T, properties map[string]any) *securedHDFS {
	cluster, err := hadoop.OpenSecuredHDFS(properties)
	harness.Check(t, err)
	t.Cleanup(func() { _ = cluster.Close() })
	return &securedHDFS{cluster, hdfs.Site{Conf: cluster.Path("conf"), Keytab: cluster.Path("dossier.keytab"), Krb5Conf: cluster.Path("krb5.conf")}}
}

// loginWith has a configuration of its own, in which one property differs.
func (s *securedHDFS) loginWith(t *testing.T, name, value string) hdfs.Site {
	conf, err := s.login.Settings()
	harness.Check(t, err)
	conf[name] = value
	var text strings.Builder
	for name, value := range conf {
		fmt.Fprintf(&text, "<property><name>%s</name><value>%s</value></property>", name, value)
	}
	login := s.login
	login.Conf = t.TempDir()
	harness.Check(t, os.WriteFile(login.Conf+"/core-site.xml", []byte("<configuration>"+text.String()+"</configuration>"), 0o600))
	return login
}

func onLake(location string, login hdfs.Site) func(*node.Config) {
	return func(c *node.Config) { c.Lake, c.Hadoop = location, login }
}

// doctorOnLake gives what `doctor` finds, a line each.
func doctorOnLake(t *testing.T, location string, login hdfs.Site) string {
	findings, err := node.Examine(harness.Context(t), harness.New(t, onLake(location, login), harness.Quiet).Config)
	harness.Check(t, err)
	var lines strings.Builder
	for _, f := range findings {
		fmt.Fprintln(&lines, f.Check, f.Level, f.Detail)
	}
	return lines.String()
}

func openHDFSLake(t *testing.T, location string, login hdfs.Site) lake.Lake {
	opened, err := backend.OpenLake(location, hdfs.Cache{Folder: t.TempDir() + "/cache"}, login)
	harness.Check(t, err)
	t.Cleanup(func() { _ = opened.Close() })
	return opened
}

func putInLake(t *testing.T, into lake.Lake, name string, content []byte) error {
	local := filepath.Join(t.TempDir(), "local")
	harness.Check(t, os.WriteFile(local, content, 0o600))
	return into.Put(harness.Context(t), name, local)
}

func readFromLake(t *testing.T, from lake.Lake, name string) ([]byte, error) {
	from.Evict(name)
	file, err := from.Open(harness.Context(t), name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

// servePolicy does the main job, and reads the files again with an empty cache.
func servePolicy(t *testing.T, location string, login hdfs.Site) {
	n := harness.Start(t, onLake(location, login))
	n.UseModel(policyBook)
	n.Load("policy.csv", "number,holder\nP-1,"+markedHolder+"\n")
	n.Restart()
	n.Verified("policy")
	harness.Expect(t, n.Request("GET", "/v1/documents/policy/P-1", ""), 200, markedHolder)
	harness.Check(t, n.Stop())
}

func TestHDFSAtEachLevelOfProtection(t *testing.T) {
	const aes = "AES/CTR/NoPadding"
	for name, c := range map[string]struct {
		level string
		more  map[string]any
	}{
		"authentication": {level: "authentication"},
		"integrity":      {level: "integrity"},
		"privacy": {"privacy", map[string]any{
			"dfs.encrypt.data.transfer.cipher.suites": aes, "dfs.encrypt.data.transfer.cipher.key.bitlength": 256,
		}},
		"privacy with encrypted transfer": {"privacy", map[string]any{
			"dfs.encrypt.data.transfer": true, "dfs.encrypt.data.transfer.algorithm": "3des", "dfs.encrypt.data.transfer.cipher.suites": aes,
		}},
	} {
		t.Run(name, func(t *testing.T) {
			properties := map[string]any{"hadoop.rpc.protection": c.level, "dfs.data.transfer.protection": c.level}
			maps.Copy(properties, c.more)
			site, private := openSecuredHDFS(t, properties), c.level == "privacy"
			laketest.Run(t, site.Lake("apps/contract"), site.login)

			traffic := string(site.Capture.Record(func() {
				servePolicy(t, site.Lake("apps/quiet-folder"), site.login)
				// Parquet may compress the name out of sight, and this file does not.
				plain := openHDFSLake(t, site.Lake("apps/plain"), site.login)
				harness.Check(t, putInLake(t, plain, "policy.csv", []byte(markedHolder)))
				if read, err := readFromLake(t, plain, "policy.csv"); string(read) != markedHolder {
					t.Errorf("read %q, %v", read, err)
				}
			}))
			// That is how connections to a NameNode and to a DataNode begin.
			if !strings.Contains(traffic, "hrpc") || !strings.Contains(traffic, "\xde\xad\xbe\xef") {
				t.Fatal("the capture misses a server")
			}
			if path, holder := strings.Contains(traffic, "quiet-folder"), strings.Contains(traffic, markedHolder); path == private || holder == private {
				t.Errorf("the path passed in the clear: %t, and the policy: %t", path, holder)
			}

			found := doctorOnLake(t, site.Lake("apps/doctor"), site.login)
			if private {
				harness.Has(t, found, "!failure", "!encryption warning", "calls and files are encrypted", "the lake is in no encryption zone")
				harness.Has(t, doctorOnLake(t, site.Lake("apps/doctor"), site.loginWith(t, "hadoop.rpc.protection", "")), "calls and files are encrypted")
				return
			}
			harness.Has(t, found, "!failure", "set hadoop.rpc.protection=privacy", "set dfs.data.transfer.protection=privacy")
			remedies := map[string]string{"hadoop.rpc.protection": "the same value on both", "dfs.data.transfer.protection": "the DataNodes' value"}
			for property, remedy := range remedies {
				harness.Has(t, doctorOnLake(t, site.Lake("apps/doctor"), site.loginWith(t, property, "privacy")), "lake failure", remedy)
			}
		})
	}
}
