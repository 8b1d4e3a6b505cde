//go:build appliance

package appliance

import (
	"debug/elf"
	"slices"
	"strconv"
	"strings"
	"testing"

	"dossier/tests/harness"
)

// firstSteps are those of the manual, once a package is installed.
const firstSteps = `
systemctl enable --now dossier
mkdir /tmp/exports; cd /tmp
printf 'policy_id,policy_number,premium\n1,P-1,120.50\n2,P-2,80.00\n' >exports/policy.csv
printf 'claim_id,policy_id,reserve\n7,1,900.00\n8,1,15.25\n' >exports/claim.csv
dossier init exports >model.yaml
until sudo -u dossier dossier status; do sleep 0.2; done
for command in 'apply model.yaml' 'load exports' 'get policy P-1' verify; do sudo -u dossier dossier $command; done
bash -c '. /usr/share/bash-completion/completions/dossier; complete -p dossier'
`

func tryPackage(t *testing.T, h *host, kind, install, remove string) {
	harness.Check(t, script(`cp "$1"/packages/*."$3" "$2/root/root/dossier.$3"`, bundle(newVersion), h.fs, kind))
	output := h.run(t, install+firstSteps+remove+"\ntest ! -e /usr/bin/dossier; ls /var/lib/dossier/node; systemctl is-active dossier || true")
	contains(t, output, "15.25", "-C 'dossier'", "node.json", "inactive")
}

// TestThePackageAlone runs on a host that has no checkout and no Ansible.
func TestThePackageAlone(t *testing.T) {
	tryPackage(t, newHost(t, 7), "deb", "dpkg --install /root/dossier.deb", "dpkg --remove dossier")
}

// TestTheRPMAlone has rpm itself unpack the package and run its scripts. The host is Debian, whose libraries rpm does not know, hence --nodeps.
func TestTheRPMAlone(t *testing.T) {
	h := newHost(t, 14)
	tryPackage(t, h, "rpm", `apt-get install --yes rpm
rpm --force-debian --nodeps --upgrade /root/dossier.rpm
rpm --verify --nodeps dossier
cp /usr/bin/dossier /root/installed`, "rpm --force-debian --erase dossier")

	// These are the latest versions of symbols in Red Hat 9's glibc 2.34 and GCC 11.
	redHat := map[string]string{"GLIBC": "2.34", "GLIBCXX": "3.4.29", "CXXABI": "1.3.13", "GCC": "7.0.0"}
	program, err := elf.Open(h.fs + "/root/root/installed")
	harness.Check(t, err)
	defer program.Close()
	symbols, err := program.ImportedSymbols()
	harness.Check(t, err)
	for _, symbol := range symbols {
		if library, version, _ := strings.Cut(symbol.Version, "_"); slices.Compare(numbers(version), numbers(redHat[library])) > 0 {
			t.Errorf("Red Hat 9 lacks %s of %s", symbol.Name, symbol.Version)
		}
	}
}

func numbers(version string) (parts []int) {
	for part := range strings.SplitSeq(version, ".") {
		number, _ := strconv.Atoi(part)
		parts = append(parts, number)
	}
	return parts
}
