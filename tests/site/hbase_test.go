//go:build services && site

package site

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"dossier/node"
	"dossier/storage/lake/hdfs"
	"dossier/storage/store/hbase"
	"dossier/storage/store/storetest"
	"dossier/tests/daemon"
	"dossier/tests/hadoop"
	"dossier/tests/harness"
	"dossier/tests/property"
)

// securedHBase is a cluster with Kerberos, on which Dossier has a folder and a namespace.
type securedHBase struct{ *hadoop.Cluster }

func startSecuredHBase(t *testing.T, options hadoop.Options) securedHBase {
	options.Host, options.Kerberos, options.Captured = "localhost", true, true
	c, err := hadoop.Open(options)
	harness.Check(t, err)
	t.Cleanup(func() { _ = c.Close() })
	harness.Check(t, c.Shell("-mkdir", "/apps"))
	harness.Check(t, c.Shell("-chown", "dossier", "/apps"))
	return securedHBase{c}
}

// store leaves ZooKeeper to hbase-site.xml.
func (securedHBase) store(name string) string { return "hbase:///" + hadoop.Namespace + ":" + name }

func (s securedHBase) attach(name string) func(*node.Config) {
	return func(c *node.Config) {
		c.Lake, c.Store, c.HBase = s.Lake("apps/"+name), s.store(name), s.HBase()
		c.Hadoop = hdfs.Site{Conf: s.Path("conf"), Keytab: s.Path("dossier.keytab"), Krb5Conf: s.Path("krb5.conf")}
	}
}

// setting gives a node an hbase-site.xml in which a property has another value.
func (s securedHBase) setting(t *testing.T, name, value string) func(*node.Config) {
	text, err := os.ReadFile(s.Path("conf/hbase-site.xml"))
	harness.Check(t, err)
	changed, folder := regexp.MustCompile(`(<name>`+name+`</name>\s*<value>)[^<]*`).ReplaceAll(text, []byte("${1}"+value)), t.TempDir()
	harness.Check(t, os.WriteFile(filepath.Join(folder, "hbase-site.xml"), changed, 0o600))
	return func(c *node.Config) { c.HBase.Conf = folder }
}

// doctor gives what `doctor` finds of the store and the settings. The lake is left out, so that its findings cannot stand in for those.
func (s securedHBase) doctor(t *testing.T, changes ...func(*node.Config)) string {
	config := harness.New(t, append([]func(*node.Config){s.attach("doctor"), harness.Quiet}, changes...)...).Config
	config.Lake = ""
	findings, err := node.Examine(harness.Context(t), config)
	harness.Check(t, err)
	var lines strings.Builder
	for _, f := range findings {
		if f.Check == "store" || f.Check == "settings" {
			fmt.Fprintln(&lines, f.Level, f.Detail)
		}
	}
	t.Log(lines.String())
	return lines.String()
}

const policiesWithClaims = `
tables:
  policy: {key: [id], columns: {id: text, holder: text}}
  claim: {key: [id], columns: {id: bigint, policy: text}}
documents:
  policy: {table: policy, key: [id], find: [holder], nest: {claims: {many: claim, join: {id: policy}}}}`

// showsPolicy loads a policy and reads it back, and reports whether its key or its holder passed any server's port in the clear.
func (s securedHBase) showsPolicy(t *testing.T, n *harness.Node) bool {
	const key, holder = "P-CAPTURED-1", "Wilhelmina Quarrington"
	traffic := s.Capture.Record(func() {
		n.Load("policy.csv", "id,holder\n"+key+","+holder+"\n")
		harness.Expect(t, n.Request("GET", "/v1/documents/policy/"+key, ""), 200, holder)
		n.Verified("policy")
	})
	hasKey, hasHolder := bytes.Contains(traffic, []byte(key)), bytes.Contains(traffic, []byte(holder))
	t.Logf("%d bytes were captured; the key is in them: %t; the holder: %t", len(traffic), hasKey, hasHolder)
	if len(traffic) == 0 || hasKey != hasHolder {
		t.Fatal("the capture is empty, or shows only a part of the policy")
	}
	return hasKey
}

func TestHBaseAtEachLevelOfProtection(t *testing.T) {
	for _, level := range []string{"authentication", "integrity", "privacy"} {
		t.Run(level, func(t *testing.T) {
			s := startSecuredHBase(t, hadoop.Options{Protection: level})
			t.Run("the contract is met", func(t *testing.T) { storetest.Run(t, s.store("contract"), s.HBase()) })
			t.Run("doctor names the level", func(t *testing.T) { harness.Has(t, s.doctor(t), "ok ", "as dossier@DOSSIER.TEST with "+level) })
			t.Run("a weaker level is refused, and a stronger one taken", func(t *testing.T) {
				harness.Has(t, s.doctor(t, s.setting(t, "hbase.rpc.protection", "authentication")), "with "+level)
				if level != "privacy" {
					harness.Has(t, s.doctor(t, s.setting(t, "hbase.rpc.protection", "privacy")), "failure ", "it offers "+level, "hbase.rpc.protection")
				}
			})
			t.Run("random deliveries give the right documents", func(t *testing.T) { property.Play(t, 1000, s.attach("random")) })
			t.Run("a node outlasts its ticket and a RegionServer", func(t *testing.T) { s.outlast(t, level) })
		})
	}
}

func (s securedHBase) outlast(t *testing.T, level string) {
	n := harness.Start(t, s.attach("node"), harness.Quiet)
	n.UseModel(policiesWithClaims)
	n.Load("policy.csv", "id,holder\nP-1,before\n", "claim.csv", "id,policy\n1,P-1\n")
	if shown := s.showsPolicy(t, n); shown != (level != "privacy") {
		t.Errorf("under %s, a policy is in the clear: %t", level, shown)
	}
	// The KDC is down while every ticket ends, so none is replaced early. Open connections need none.
	s.KDC.Kill()
	lastTicket := time.Now()
	harness.Eventually(t, "every ticket has ended", func() bool { return time.Since(lastTicket) > hadoop.TicketLifetime+time.Second })
	harness.Expect(t, n.Request("GET", "/v1/documents/policy/P-1", ""), 200, "before")
	harness.Check(t, daemon.Start(s.KDC))
	s.RegionServers[0].Kill()
	harness.Check(t, s.ReviveHBase())
	harness.Eventually(t, "lookups are answered again", func() bool {
		status := n.Request("GET", "/v1/documents/policy/P-1", "").StatusCode
		if status != 200 && status != 503 {
			t.Fatalf("a lookup got %d", status)
		}
		return status == 200 && n.Ready()
	})
	n.Load("claim.csv", "id,policy\n7777,P-1\n")
	harness.Expect(t, n.Request("GET", "/v1/documents/policy/P-1", ""), 200, "before", "7777")
	n.Verified("policy")
}

func TestHBaseWithTLS(t *testing.T) {
	s := startSecuredHBase(t, hadoop.Options{Protection: "authentication", HBaseTLS: true, RegionServers: 2})
	t.Run("the contract is met", func(t *testing.T) { storetest.Run(t, s.store("contract"), s.HBase()) })

	t.Run("no policy is in the clear", func(t *testing.T) {
		n := harness.Start(t, s.attach("node"))
		n.UseModel(policiesWithClaims)
		if s.showsPolicy(t, n) {
			t.Error("the capture shows it")
		}
	})

	t.Run("doctor names each mistake", func(t *testing.T) {
		harness.Has(t, s.doctor(t), "ok ", "with authentication, over TLS")
		const master, regionServer = "hbase.master.kerberos.principal", "hbase.regionserver.kerberos.principal"
		for want, mistake := range map[string]func(*node.Config){
			"give --keytab":                         func(c *node.Config) { c.Hadoop.Keytab = "" },
			"export it again":                       func(c *node.Config) { c.Hadoop.Keytab = s.Path("stale.keytab") },
			"check --principal":                     func(c *node.Config) { c.Hadoop.Principal = "nobody" },
			"give --hbase-ca":                       func(c *node.Config) { c.HBase.CA = "" },
			"give --hbase-cert":                     func(c *node.Config) { c.HBase.Cert, c.HBase.Key = "", "" },
			"takes only TLS":                        func(c *node.Config) { c.Store, c.HBase = s.Store("doctor"), hbase.Site{} },
			"create_namespace 'absent'":             func(c *node.Config) { c.Store = s.Store("absent:doctor") },
			"grant 'dossier', 'RWCA', '@default'":   func(c *node.Config) { c.Store = s.Store("doctor") },
			"HBase requires Kerberos":               s.setting(t, "hbase.security.authentication", "simple"),
			"does not know the server's principal":  s.setting(t, regionServer, "absent/_HOST@DOSSIER.TEST"),
			"names the principal that this server":  s.setting(t, master, "dossier@DOSSIER.TEST"),
			"lacks hbase.master.kerberos.principal": s.setting(t, master, ""),
		} {
			harness.Has(t, s.doctor(t, mistake), "failure ", want)
		}
	})

	t.Run("regions move and split under load", func(t *testing.T) { s.moveAndSplit(t) })
	t.Run("a backup master takes over", func(t *testing.T) { s.loseMaster(t) })
}
