//go:build appliance

package appliance

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"dossier/tests/daemon"
	"dossier/tests/harness"
)

// startRealm runs MIT's KDC for EXAMPLE.COM on the control machine, and exports the keytabs as docs/security.md says. It returns the KDC's address.
func startRealm(t *testing.T, i *inventory, hosts []*host) string {
	folder, address := i.folder+"/kdc", fmt.Sprint(controlAddress, ":", daemon.FreePort())
	i.write(t, "kdc/krb5.conf", fmt.Sprintf(`[libdefaults]
  default_realm = EXAMPLE.COM
[kdcdefaults]
  kdc_listen = %s
  kdc_tcp_listen = %[1]s
[realms]
  EXAMPLE.COM = {
    database_name = %s/principals
    key_stash_file = %[2]s/stash
  }
[logging]
  kdc = STDERR
`, address, folder))
	t.Setenv("KRB5_CONFIG", folder+"/krb5.conf")
	t.Setenv("KRB5_KDC_PROFILE", folder+"/krb5.conf")
	var names []string
	for _, h := range hosts {
		names = append(names, h.name)
	}
	harness.Check(t, script(`PATH=$PATH:/usr/sbin; kdb5_util create -s -P 'master key of a test'
mkdir -p "$1/secrets/keytabs"; cd "$1/secrets/keytabs"
export_to() { kadmin.local addprinc -randkey +requires_preauth "$2"; kadmin.local ktadd -k "$1.keytab" "$2"; }
for host in $2; do export_to "$host" "dossier-hadoop/$host"; export_to "$host" "HTTP/$host"; done
export_to dossier dossier
export_to stranger stranger`, i.folder, strings.Join(names, " ")))
	kdc := daemon.New(folder, "kdc", "commencing operation", func() *exec.Cmd { return exec.Command("/usr/sbin/krb5kdc", "-n") })
	harness.Check(t, daemon.Start(kdc))
	t.Cleanup(kdc.Kill)
	return address
}
