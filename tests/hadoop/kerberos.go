package hadoop

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"dossier/tests/daemon"
)

// TicketLifetime is short, so that a test can outlive a ticket.
const TicketLifetime = 20 * time.Second

const (
	realm           = "DOSSIER.TEST"
	serverPrincipal = "hadoop/_HOST@" + realm
)

func (c *Cluster) kerberosTool(name string, arguments ...string) *exec.Cmd {
	command := exec.Command("/usr/sbin/"+name, arguments...)
	command.Env = append(os.Environ(), "KRB5_CONFIG="+c.Path("krb5.conf"), "KRB5_KDC_PROFILE="+c.Path("kdc.conf"))
	return command
}

// startKDC runs MIT's KDC, and writes server.keytab and dossier.keytab.
func (c *Cluster) startKDC() error {
	address := fmt.Sprint("127.0.0.1:", c.freePort())
	err := errors.Join(
		c.write("krb5.conf", fmt.Sprintf(`[libdefaults]
  default_realm = %s
  dns_lookup_kdc = false
  dns_lookup_realm = false
  udp_preference_limit = 1
[realms]
  %[1]s = {
    kdc = %s
  }
`, realm, address)),
		c.write("kdc.conf", fmt.Sprintf(`[kdcdefaults]
  kdc_listen = %s
  kdc_tcp_listen = %[1]s
[realms]
  %s = {
    database_name = %s
    key_stash_file = %[3]s.stash
  }
[logging]
  kdc = STDERR
`, address, realm, c.Path("principals"))))
	if err == nil {
		err = daemon.Run(c.kerberosTool("kdb5_util", "create", "-s", "-P", "master key of a test"))
	}
	for _, request := range [][]string{
		{"addprinc", "-randkey", "hadoop/" + c.Host},
		{"addprinc", "-randkey", "+requires_preauth", "-maxlife", fmt.Sprint(TicketLifetime.Seconds(), " seconds"), "dossier"},
		{"ktadd", "-k", c.Path("server.keytab"), "hadoop/" + c.Host},
		{"ktadd", "-k", c.Path("stale.keytab"), "dossier"},
		{"ktadd", "-k", c.Path("dossier.keytab"), "dossier"}, // this changes the key
	} {
		if err == nil {
			err = daemon.Run(c.kerberosTool("kadmin.local", request...))
		}
	}
	if err != nil {
		return fmt.Errorf("set up Kerberos, which takes krb5-kdc and krb5-admin-server: %w", err)
	}
	c.KDC = c.daemon("kdc", "commencing operation", func() *exec.Cmd { return c.kerberosTool("krb5kdc", "-n") })
	return daemon.Start(c.KDC)
}

// secure has servers log in, and clients prove themselves and encrypt what they send to DataNodes.
func (c *Cluster) secure(core, hdfs settings) {
	core["hadoop.security.authentication"], core["hadoop.http.authentication.type"] = "kerberos", "simple"
	if c.Protection != "" {
		core["hadoop.rpc.protection"] = c.Protection
		hdfs["dfs.encrypt.data.transfer.cipher.suites"] = "AES/CTR/NoPadding" // HBase's log crawls under the default, 3DES
	}
	hdfs["dfs.block.access.token.enable"], hdfs["dfs.data.transfer.protection"], hdfs["ignore.secure.ports.for.testing"] = true, "privacy", true
	hdfs["dfs.web.authentication.kerberos.principal"], hdfs["dfs.permissions.superusergroup"] = serverPrincipal, "none"
	for _, server := range []string{"namenode", "datanode"} {
		hdfs["dfs."+server+".kerberos.principal"], hdfs["dfs."+server+".keytab.file"] = serverPrincipal, c.Path("server.keytab")
	}
}
