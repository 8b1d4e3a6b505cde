//go:build services

package services

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"dossier/client"
	"dossier/node"
	"dossier/storage/lake/hdfs"
	"dossier/storage/lake/laketest"
	"dossier/storage/store/hbase"
	"dossier/tests/hadoop"
	"dossier/tests/harness"
)

const oneTable = `
tables: {policy: {key: [id], columns: {id: bigint, note: text}}}
documents: {policy: {table: policy, key: [id]}}`

// examine gives what `doctor` finds with a node's settings, a line each.
func examine(t *testing.T, configure ...func(*node.Config)) string {
	findings, err := node.Examine(harness.Context(t), harness.New(t, append(configure, harness.Quiet)...).Config)
	harness.Check(t, err)
	var lines strings.Builder
	for _, f := range findings {
		fmt.Fprintln(&lines, f.Check, f.Level, f.Detail)
	}
	return lines.String()
}

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("want %q in:\n%s", want, text)
		}
	}
}

// redHatKrb5Conf has the settings of RHEL 9 and its default crypto policy. The realm is only in an included file.
func redHatKrb5Conf(t *testing.T, realm string) string {
	included, path := t.TempDir(), filepath.Join(t.TempDir(), "krb5.conf")
	harness.Check(t, os.Symlink(realm, filepath.Join(included, "site.conf")))
	harness.Check(t, os.WriteFile(filepath.Join(included, "crypto-policies"), []byte(`[libdefaults]
permitted_enctypes = aes256-cts-hmac-sha384-192 aes128-cts-hmac-sha256-128 aes256-cts-hmac-sha1-96 aes128-cts-hmac-sha1-96
`), 0o600))
	harness.Check(t, os.WriteFile(path, []byte("includedir "+included+`/

[logging]
    default = FILE:/var/log/krb5libs.log

[libdefaults]
    dns_lookup_realm = false
    ticket_lifetime = 24h
    renew_lifetime = 7d
    forwardable = true
    rdns = false
    pkinit_anchors = FILE:/etc/pki/tls/certs/ca-bundle.crt
    spake_preauth_groups = edwards25519
    dns_canonicalize_hostname = fallback
    qualify_shortname = ""
    default_ccache_name = KEYRING:persistent:%{uid}

[realms]

[domain_realm]
`), 0o600))
	return path
}

func TestASecuredSiteWithAStandbyNameNode(t *testing.T) {
	site, err := hadoop.Open(hadoop.Options{Host: "localhost", Standby: true, Kerberos: true})
	harness.Check(t, err)
	t.Cleanup(func() { _ = site.Close() })
	harness.Check(t, site.Shell("-mkdir", "/apps"))
	harness.Check(t, site.Shell("-chown", "dossier", "/apps"))
	login := hdfs.Site{Conf: site.Path("conf"), Keytab: site.Path("dossier.keytab"), Krb5Conf: site.Path("krb5.conf")}
	attach := func(c *node.Config) {
		c.Lake, c.Hadoop, c.Store, c.HBase = site.Lake("apps/node"), login, site.Store(hadoop.Namespace+":node"), site.HBase()
	}

	t.Run("HDFS meets the contract", func(t *testing.T) { laketest.Run(t, site.Lake("apps/contract"), login) })

	t.Run("Red Hat's krb5.conf is taken", func(t *testing.T) {
		contains(t, examine(t, attach, func(c *node.Config) { c.Hadoop.Krb5Conf = redHatKrb5Conf(t, login.Krb5Conf) }), "lake ok")
	})

	t.Run("doctor names each mistake", func(t *testing.T) {
		contains(t, examine(t, attach), "lake ok", "store ok", "clock ok", "one copy", "synconclose")
		for want, mistake := range map[string]func(*node.Config){
			"give --keytab":        func(c *node.Config) { c.Hadoop.Keytab = "" },
			"has that nameservice": func(c *node.Config) { c.Hadoop = hdfs.Site{} },
			"export it again":      func(c *node.Config) { c.Hadoop.Keytab = site.Path("stale.keytab") },
			"check --principal":    func(c *node.Config) { c.Hadoop.Principal = "nobody" },
			"hdfs dfs -chown":      func(c *node.Config) { c.Lake = site.Lake("elsewhere") },
			"--hadoop-conf and --keytab": func(c *node.Config) {
				c.Hadoop, c.Lake, c.Store = hdfs.Site{}, "hdfs://"+site.NameNodeAddresses[0]+"/apps", ""
			},
			"HBase requires Kerberos": func(c *node.Config) { c.HBase = hbase.Site{} },
		} {
			contains(t, examine(t, attach, mistake), " failure ", want)
		}
	})

	t.Run("a node says that HBase is secured", func(t *testing.T) {
		n := harness.New(t, harness.Quiet, func(c *node.Config) { c.Store = site.Store("secured") })
		_, err := n.Launch()
		harness.Check(t, err)
		harness.Eventually(t, "its health says so", func() bool {
			h, err := n.Health(harness.Context(t))
			return err == nil && strings.Contains(h.Store.Detail, "HBase requires Kerberos")
		})
	})

	t.Run("a node outlasts its ticket and a failover", func(t *testing.T) {
		n := harness.Start(t, attach, harness.Quiet, func(c *node.Config) { c.Hadoop.Krb5Conf = redHatKrb5Conf(t, login.Krb5Conf) })
		loggedIn := time.Now()
		n.UseModel(oneTable)
		n.Load("policy.csv", "id,note\n1,before\n")
		harness.Eventually(t, "the first ticket has ended", func() bool { return time.Since(loggedIn) > hadoop.TicketLifetime })
		_, err := site.FailOver()
		harness.Check(t, err)
		var d client.Delivery
		harness.Eventually(t, "a delivery is taken", func() bool {
			d, err = n.Deliver(harness.Context(t), harness.Uploads("policy.csv", "id,note\n2,after\n"), client.DeliverOptions{})
			return err == nil
		})
		n.Settled(d.ID)
		n.Restart() // with an empty cache, it reads all from HDFS
		n.Verified("policy")
		if lines, _ := n.Exported("policy"); !strings.Contains(lines, "before") || !strings.Contains(lines, "after") {
			t.Errorf("the documents are %s", lines)
		}
	})
}

func TestDoctorFindsWhatIsDownOrMisnamed(t *testing.T) {
	// Whether the disk is "ok" or gets a warning depends on how full this machine is.
	contains(t, examine(t, onHadoop(t)), "lake ok", "store ok", " is free")
	contains(t, examine(t, func(c *node.Config) {
		c.Lake, c.Store, c.MinFreeBytes = "hdfs://127.0.0.1:1/a", "hbase://127.0.0.1:1/a", 1<<60
	}),
		"check that the NameNode runs", "ZooKeeper at 127.0.0.1:1 cannot be reached", "--min-free-disk")
	contains(t, examine(t, func(c *node.Config) { c.Store = servers(t).Store("a") + "?znode=/elsewhere" }), "zookeeper.znode.parent")
}
