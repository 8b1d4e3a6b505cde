//go:build appliance

package appliance

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/go-zookeeper/zk"

	"dossier/tests/harness"
)

// newRacks is three_racks.yml on three hosts of its own. The firewall lets the test through, so that only logins keep it out.
func newRacks(t *testing.T, name string, first int) *site {
	s := &site{inventory: newInventory(t, name, "three_racks.yml", book)}
	s.version = newVersion
	for i := 3; i >= 1; i-- {
		s.edit(t, fmt.Sprintf("node%d.", i), fmt.Sprintf("node%d.", first+i-1))
		s.edit(t, "node[1:3]", fmt.Sprintf("node[%d:%d]", first, first+2))
	}
	s.write(t, "group_vars/all/site.yml", smallHadoop+"hadoop_hdfs_settings: {dfs.namenode.checkpoint.period: 60}\nhadoop_clients: ["+controlAddress+"]")
	s.hosts = []*host{newHost(t, first), newHost(t, first+1), newHost(t, first+2)}
	return s
}

func (s *site) useRealm(t *testing.T) {
	s.write(t, "group_vars/all/realm.yml", "hadoop_kdcs: ['"+startRealm(t, s.inventory, s.hosts)+"']")
}

// holdIfFailed must be deferred, so that it runs while the hosts and the KDC do.
func holdIfFailed(t *testing.T) {
	if t.Failed() && *hold > 0 {
		holdHosts(t)
	}
}

func TestSecuredRacks(t *testing.T) {
	s := newRacks(t, "secured", 8)
	defer holdIfFailed(t)
	s.refuses(t, "Give hadoop_realm and hadoop_kdcs", "site", "-e", "hadoop_realm=")
	s.refuses(t, "keytabs lacks dossier.keytab, node8.example.com.keytab", "site")
	s.useRealm(t)
	contains(t, s.play(t, "site"), "can lose 1")
	t.Run("nothing is in the clear", s.nothingIsInTheClear)
	t.Run("strangers are refused", s.strangersAreRefused)
	t.Run("firewall", func(t *testing.T) {
		rules := s.hosts[0].run(t, "nft list table inet dossier")
		contains(t, rules, strings.Fields(s.hosts[0].run(t, `ss -Hltnp | awk '/"java"/ && $4 !~ /^127/ { sub(/.*:/, "", $4); print $4 }'`))...)
	})
	t.Run("the standby copies its image to the active NameNode", s.checkpoint)
	t.Run("run again", func(t *testing.T) { s.changesNothing(t) })
	t.Run("it stays secured", func(t *testing.T) { s.refuses(t, "cannot be opened again", "site", "-e", openHadoop) })
}

// TestAnOpenHadoopIsSecuredLater follows the changelog.
func TestAnOpenHadoopIsSecuredLater(t *testing.T) {
	s := newRacks(t, "later", 11)
	defer holdIfFailed(t)
	s.play(t, "site", "-e", openHadoop)
	contains(t, s.overhear(t, "P-open"), "Holder of P-open", "/dossier/history/")
	s.useRealm(t)
	s.refuses(t, "all must stop first", "site")
	for _, h := range s.hosts {
		h.run(t, "set -f; systemctl stop --no-block dossier.service* dossier-hadoop@*")
	}
	for _, h := range s.hosts {
		h.run(t, "set -f; systemctl stop dossier.service* dossier-hadoop@*")
	}
	s.play(t, "site")
	contains(t, s.hosts[2].dossier(t, "get policy P-open"), "Holder of P-open")
	t.Run("nothing is in the clear", s.nothingIsInTheClear)
	t.Run("strangers are refused", s.strangersAreRefused)
	s.hosts[1].dossier(t, "verify")
}

// overhear delivers a policy and looks it up on every node, and returns what passed between the hosts.
func (s *site) overhear(t *testing.T, number string) string {
	return capture(t, func() {
		s.hosts[0].run(t, fmt.Sprintf(`printf 'number,holder\n%s,Holder of %[1]s\n' >/tmp/policy.csv`, number))
		s.hosts[0].dossier(t, "load /tmp/policy.csv")
		for _, h := range s.hosts {
			contains(t, h.dossier(t, "get policy "+number), "Holder of "+number)
		}
	})
}

func (s *site) nothingIsInTheClear(t *testing.T) {
	heard := s.overhear(t, "P-secret")
	t.Logf("%d bytes passed", len(heard))
	// That is how a connection to a DataNode begins its login, and how SSH greets.
	harness.Has(t, heard, "\xde\xad\xbe\xef", "SSH-2.0")
	for _, secret := range []string{"P-secret", "/dossier/history/", "/hbase/WALs"} {
		if strings.Contains(heard, secret) {
			t.Errorf("%s passed in the clear", secret)
		}
	}
	found := s.hosts[0].dossier(t, "doctor")
	harness.Has(t, found, "calls and files are encrypted on the network", "!not encrypted", "!unencrypted")
}

func (s *site) strangersAreRefused(t *testing.T) {
	h := s.hosts[0]
	harness.Check(t, script(`install -m 644 "$1/secrets/keytabs/stranger.keytab" "$2/root/srv"`, s.folder, h.fs))
	doctor := "sudo -u dossier dossier doctor --config /etc/dossier/dossier.yaml "
	harness.Has(t, h.run(t, doctor+"--keytab /srv/stranger.keytab || true"), "permission denied", "is not authorized")
	harness.Has(t, h.run(t, doctor+"--keytab= --hadoop-conf= --hbase-conf= || true"), "HDFS requires Kerberos", "HBase requires Kerberos")
	// HBase's files must be as closed as its tables. The mode's last digit is everyone else's.
	modes := h.run(t, "dossier-hadoop dfs -stat '%a %n' /dossier /hbase/data /hbase/*WALs /hbase/archive /hbase/MasterData 2>/dev/null")
	for line := range strings.Lines(modes) {
		if line[2] != '0' {
			t.Errorf("others may enter %s", line)
		}
	}

	ca, err := os.ReadFile(s.folder + "/secrets/hadoop/ca.pem")
	harness.Check(t, err)
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(ca)
	web := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}}, Timeout: harness.Patience}
	for _, page := range []string{"9870/conf?user.name=dossier", "9864/conf", "8480/conf", "16010/dump", "16030/dump"} {
		answer, err := web.Get("https://" + h.name + ":" + page)
		harness.Check(t, err)
		harness.Check(t, answer.Body.Close())
		if answer.StatusCode != http.StatusUnauthorized {
			t.Errorf("%s gives %s without a login", page, answer.Status)
		}
	}

	keeper, _, err := zk.Connect([]string{h.name + ":2181"}, harness.Patience, zk.WithLogger(log.New(t.Output(), "", 0)), zk.WithLogInfo(false))
	harness.Check(t, err)
	defer keeper.Close()
	for _, record := range []string{"/hadoop-ha-secured/dossier", "/hadoop-ha-secured/dossier/ActiveBreadCrumb", "/hbase/tokenauth/keys"} {
		if _, _, err := keeper.Get(record); !errors.Is(err, zk.ErrNoAuth) {
			t.Errorf("reading %s without a login gives %v", record, err)
		}
	}
	if _, err := keeper.Create("/hbase/stranger", nil, zk.FlagEphemeral, zk.WorldACL(zk.PermAll)); !errors.Is(err, zk.ErrNoAuth) {
		t.Errorf("writing below /hbase without a login gives %v", err)
	}
}

// checkpoint needs the standby to read the edit log from JournalNodes and to send its image, both by HTTPS with a login.
func (s *site) checkpoint(t *testing.T) {
	s.hosts[0].run(t, "dossier-hadoop dfsadmin -rollEdits")
	for _, h := range s.hosts[:2] {
		harness.Eventually(t, h.name+" has an image with some edits", func() bool {
			_, err := h.try("ls /var/lib/dossier-hadoop/name/current | grep -E '^fsimage_0*[1-9][0-9]*$'")
			return err == nil
		})
	}
}
