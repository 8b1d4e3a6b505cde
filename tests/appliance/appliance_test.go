//go:build appliance

package appliance

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"dossier/client"
	"dossier/tests/harness"
)

const (
	book = `
tables:
  policy: {key: [number], columns: {number: text, holder: {type: text, pii: true}}}
  event: {mode: append, columns: {policy: text, what: text}}
documents:
  policy: {table: policy, key: [number], nest: {events: {many: event, join: {number: policy}, columns: [what]}}}
`
	passphrase = "a passphrase that no log may show"
	openHadoop = "{hadoop_realm: '', hadoop_accept_open: true}"
	// Eighteen Java processes share the machine's cores.
	smallHadoop = `
hadoop_java_options: -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xms32m
hadoop_heaps: {regionserver: 1g, namenode: 512m, master: 512m, datanode: 512m}
`
)

type site struct {
	*inventory
	*callers
	// hosts are the three racks. The spares are bare.
	hosts, spares []*host
}

// TestThreeRacks is the life of one cluster, so each step needs those before it.
func TestThreeRacks(t *testing.T) {
	key, _ := os.ReadFile(work + "/key.pub")
	s := &site{
		inventory: newInventory(
			t,
			"racks",
			"three_racks.yml",
			book+fmt.Sprintf("senders: {acme: {tables: [policy], ssh_keys: [%q]}}", strings.TrimSpace(string(key))),
		),
	}
	s.write(t, "group_vars/all/open.yml", openHadoop)
	s.write(t, "group_vars/all/site.yml", smallHadoop+"dossier_backup_passphrase: "+passphrase)
	s.hosts, s.spares = []*host{newHost(t, 1), newHost(t, 2), newHost(t, 3)}, []*host{newHost(t, 4), newHost(t, 5)}
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"check bare hosts", s.checkBare}, {"install", s.install}, {"run again", s.runAgain}, {"SFTP", s.sendBySFTP}, {"SQL", s.queryByPsql},
		{"firewall", s.probePorts},
		{"upgrade", s.upgrade}, {"bad setting", s.badSetting}, {"reboot", s.reboot}, {"replace a host", s.replace}, {"change Hadoop", s.changeHadoop},
		{"restore", s.restore}, {"add a node", s.add}, {"attach to a Hadoop", s.attach},
	} {
		if !t.Run(step.name, step.run) {
			return
		}
	}
}

func (s *site) checkBare(t *testing.T) {
	files := "find /etc /opt /usr/bin /usr/local /var/lib -xdev -type f -newer /etc/nftables.conf | grep -i -e dossier -e java -e hosts$ || true"
	if changes(s.play(t, "site", "--check", "--diff")) == 0 || s.hosts[0].run(t, files) != "" {
		t.Fatal("the check showed no changes, or made some")
	}
}

var tokens = regexp.MustCompile(`dossier_[a-z2-7]{10}_[A-Z2-7]{26}`)

func (s *site) install(t *testing.T) {
	logs := s.play(t, "site", "-vvv", "--diff")
	contains(t, logs, "can lose 1")
	for _, h := range s.hosts {
		logs += h.run(t, "journalctl --no-pager")
	}
	if strings.Contains(logs, passphrase) || tokens.MatchString(logs) {
		t.Error("a secret was logged")
	}
	contains(
		t,
		s.hosts[2].run(t, "dossier-hadoop dfsadmin -printTopology; dossier-hadoop haadmin -getAllServiceState"),
		"Rack: /a",
		"Rack: /b",
		"Rack: /c",
		"active",
		"standby",
	)
	if kept := s.hosts[0].dossier(t, "token list"); strings.Contains(kept, "join") {
		t.Errorf("a join token is left:\n%s", kept)
	}
	s.callers = newCallers(t, s.hosts, s.folder+"/secrets/ca.pem")
}

func (s *site) runAgain(t *testing.T) {
	s.changesNothing(t)
	s.changesNothing(t, "--check")
}

func (s *site) health(t *testing.T) client.Health {
	health, err := s.nodes[0].Health(harness.Context(t))
	harness.Check(t, err)
	return health
}

func (s *site) sendBySFTP(t *testing.T) {
	s.write(t, "policy.csv", "number,holder\nP-1,Ada\n")
	s.write(t, "known_hosts", "[node1.example.com]:2022 "+s.health(t).SFTPHostKeys[0]+"\n")
	sftp := exec.Command(
		"sftp",
		"-F",
		"none",
		"-i",
		work+"/key",
		"-o",
		"UserKnownHostsFile="+s.folder+"/known_hosts",
		"-P",
		"2022",
		"-b",
		"-",
		"acme@node1.example.com",
	)
	sftp.Stdin = strings.NewReader("put " + s.folder + "/policy.csv\n")
	if output, err := sftp.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	harness.Eventually(t, "another host serves the policy", func() bool {
		policy, _ := s.hosts[2].try("sudo -u dossier dossier get policy P-1")
		return strings.Contains(policy, "Ada")
	})
}

func (s *site) queryByPsql(t *testing.T) {
	psql := exec.Command(
		"psql",
		"--no-psqlrc",
		"host=node2.example.com port=7452 dbname=dossier user=analyst sslmode=verify-full sslrootcert="+s.folder+"/secrets/ca.pem",
		"-c",
		"select holder from policy",
	)
	psql.Env = append(os.Environ(), "PGPASSWORD="+s.nodes[0].Token)
	output, _ := psql.CombinedOutput()
	contains(t, string(output), "Ada")
}

func knock(h *host, port string) error {
	line, err := net.DialTimeout("tcp", net.JoinHostPort(h.ip, port), 5*time.Second)
	if err == nil {
		_ = line.Close()
	}
	return err
}

// probePorts tries every port that Java listens on, from the control machine's address.
func (s *site) probePorts(t *testing.T) {
	for _, h := range s.hosts {
		ports := strings.Fields(h.run(t, `ss -Hltnp | awk '/"java"/ && $4 !~ /^127/ { sub(/.*:/, "", $4); print $4 }'`))
		if len(ports) < 9 {
			t.Errorf("%s has only these ports: %v", h.name, ports)
		}
		for _, port := range ports {
			if err := knock(h, port); !errors.Is(err, syscall.ECONNREFUSED) {
				t.Errorf("port %s of %s is not closed: %v", port, h.name, err)
			}
		}
		contains(t, h.run(t, "nft list ruleset"), "tcp dport 5555 drop")
	}
	s.hosts[0].run(t, "systemctl restart nftables")
	harness.Eventually(t, "the ports are closed again after the site has flushed its rules", func() bool { return knock(s.hosts[0], "8020") != nil })
}

func (s *site) upgrade(t *testing.T) {
	before := s.health(t)
	leader := before.Nodes[slices.IndexFunc(before.Nodes, func(n client.NodeHealth) bool { return n.ID == before.Leader })]
	s.version = newVersion
	s.write(t, "group_vars/all/settings.yml", "dossier_settings: {log-format: json}")
	s.during(t, func() {
		output := s.play(t, "upgrade")
		restarted := regexp.MustCompile(`Run the service\].*\nchanged: \[(\w+)`).FindAllStringSubmatch(output, -1)
		if len(restarted) != 3 || restarted[2][1] != leader.Host {
			t.Errorf("the leader was %s, and the restarts were %q", leader.Host, restarted)
		}
	})
	s.checkAll(t)
	for _, n := range s.health(t).Nodes {
		if n.Version != newVersion {
			t.Errorf("%s runs %s", n.Host, n.Version)
		}
	}
}

func (s *site) badSetting(t *testing.T) {
	s.write(t, "group_vars/all/settings.yml", "dossier_settings: {pgp-keys: /etc/dossier/missing}")
	output, err := s.try(t, "upgrade")
	contains(t, output, "/etc/dossier/missing")
	if err == nil || strings.Count(output, "Write the settings]") != 1 {
		t.Fatalf("the upgrade did not stop at the first node: %v", err)
	}
	s.write(t, "group_vars/all/settings.yml", "dossier_settings: {log-format: json}")
	s.play(t, "upgrade")
	s.checkAll(t)
}

func (s *site) deliverSome(t *testing.T) {
	for range 10 {
		harness.Eventually(t, "a delivery is taken", func() bool { _, err := s.deliver(); return err == nil })
	}
}

func (s *site) reboot(t *testing.T) {
	began := time.Now()
	s.hosts[0].reboot()
	s.deliverSome(t)
	s.hosts[0].run(t, "dossier-hadoop whole 300")
	s.checkAll(t)
	t.Log("whole again after", time.Since(began).Round(time.Second))
	if health := s.health(t); health.FailureTolerance != 1 || knock(s.hosts[0], "8020") == nil {
		t.Errorf("the firewall is gone, or the cluster is not whole: %+v", health)
	}
}

// replace takes the host that has the most: the first node, with a NameNode.
func (s *site) replace(t *testing.T) {
	s.hosts[0].run(t, "dossier-hadoop dfsadmin -rollEdits")
	s.hosts[0].cutPower()
	s.hosts[0].install()
	s.play(t, "replace_node")
	s.deliverSome(t)
	s.checkAll(t)
	health, kept := s.health(t), s.hosts[0].dossier(t,
		"token list")
	if len(health.Nodes) != 3 || health.FailureTolerance != 1 || strings.Contains(kept, " admin  admin") {
		t.Errorf("the former node or its token is left: %+v\n%s", health.Nodes, kept)
	}
}

// changeHadoop also shows that the replaced JournalNode counts, since each of the others is down in turn.
func (s *site) changeHadoop(t *testing.T) {
	s.refuses(t, "must still list", "site", "-e", `{"hadoop_data_dirs": ["/srv/disk2"]}`)
	s.write(t, "group_vars/all/hadoop.yml", "hadoop_hdfs_settings: {dfs.namenode.handler.count: 12}\nhadoop_clients: ["+s.spares[1].ip+"]")
	if output := s.play(t, "site"); strings.Count(output, "Restart each]") != 3 {
		t.Error("not all hosts restarted in turn")
	}
	s.deliverSome(t)
	s.checkAll(t)
	for _, h := range s.hosts[:2] {
		contains(t, h.run(t, "systemctl show --property NRestarts dossier-hadoop@namenode"), "NRestarts=0")
	}
}

// restore has only the backup that the install saved, from before the first policy.
func (s *site) restore(t *testing.T) {
	s.deliverSome(t)
	former := s.health(t).Nodes
	for _, h := range s.hosts {
		h.run(t, "systemctl kill --signal KILL dossier; systemctl stop dossier; rm -r /var/lib/dossier/node")
	}
	backups, _ := filepath.Glob(s.folder + "/secrets/*.backup")
	file := "dossier_backup_file=" + backups[0]
	contains(t, s.play(t, "restore", "-e", file), "The file ends at delivery 1;", "dossier_confirm=true")
	s.hosts[0].run(t, "test ! -e /var/lib/dossier/node")
	s.play(t, "restore", "-e", file, "-e", "dossier_confirm=true")
	s.checkAll(t)
	s.hosts[1].dossier(t, "verify")
	for _, node := range former {
		if kept := s.hosts[1].dossier(t, "token list"); strings.Contains(kept, node.ID) {
			t.Errorf("the token of former node %s is left:\n%s", node.ID, kept)
		}
	}
	s.hosts[0].run(t, "systemctl stop dossier")
	contains(t, s.play(t, "backup"), "Fetch the backup")
	s.hosts[0].run(t, "systemctl start dossier")
}

func (s *site) add(t *testing.T) {
	s.edit(t, "  vars:\n", "    node4.example.com: {dossier_rack: a}\n  vars:\n")
	s.edit(t, "    dossier:\n      hosts:\n        node[1:3]", "    dossier:\n      hosts:\n        node[1:4]")
	s.play(t, "add_node")
	contains(t, s.spares[0].dossier(t, "get policy P-1"), "Ada")
	if nodes := s.health(t).Nodes; len(nodes) != 4 {
		t.Errorf("the members are %+v", nodes)
	}
}

// attach is another cluster, to which this one's Hadoop is the site's own. It has the site's certificates too.
func (s *site) attach(t *testing.T) {
	s.hosts[0].run(t, "dossier-hadoop dfs -mkdir /other; dossier-hadoop dfs -chown dossier /other")
	s.spares[1].run(t, "cat >>/etc/hosts <<END\n"+s.hosts[0].run(t, "grep ^10 /etc/hosts")+"\nEND")
	other := newInventory(t, "attached", "one_host.yml", book)
	other.edit(t, "dossier1.example.com", s.spares[1].name)
	harness.Check(
		t,
		script(
			`cd "$1"; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=site -addext "subjectAltName=DNS:$2" -keyout `+
				`key.pem -out cert.pem`,
			other.folder,
			s.spares[1].name,
		),
	)
	other.write(t, "group_vars/all/site.yml", `
dossier_lake: hdfs://node1.example.com:8020,node2.example.com:8020/other
dossier_store: hbase://node1.example.com:2181,node2.example.com:2181/other
dossier_tls_cert: "{{ inventory_dir }}/cert.pem"
dossier_tls_key: "{{ inventory_dir }}/key.pem"
dossier_tls_ca: "{{ inventory_dir }}/cert.pem"
dossier_dir: /srv/dossier`)
	other.play(t, "site")
	contains(
		t,
		s.spares[1].dossier(t, "status")+s.spares[1].run(t, "ls /usr/lib/jvm /srv/dossier 2>&1 || true"),
		"is healthy",
		"hdfs://",
		"No such file",
		"node",
	)
}

func TestOneHost(t *testing.T) {
	h, i := newHost(t, 6), newInventory(t, "single", "one_host.yml", book)
	i.edit(t, "dossier1.example.com", h.name)
	contains(t, i.play(t, "site"), "can lose 0")
	i.changesNothing(t)
	i.version = newVersion
	i.play(t, "upgrade")
	contains(t, h.dossier(t, "cluster members"), newVersion)
	h.run(t, "echo revoked >/var/lib/dossier/node/admin.token")
	i.refuses(t, "`dossier status` fails there", "upgrade")
	h.run(t, "systemctl stop dossier; rm -r /var/lib/dossier/node")
	i.refuses(t, "has a cluster's backup", "site")
	i.refuses(t, "No node answers", "backup")
	i.write(t, "hosts.yml", "")
	i.refuses(t, "has no group dossier", "backup")
}
