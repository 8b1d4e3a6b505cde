//go:build appliance

package appliance

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"dossier/tests/harness"
	"dossier/tests/sandbox"
)

// host is a container with its own systemd, disk and network namespace.
type host struct {
	t                   *testing.T
	short, name, ip, fs string
	boots               int
	off                 chan struct{}
}

func addressOf(number int) string { return fmt.Sprint("10.78.0.", 10+number) }

// The site's own firewall, in Debian's usual form. It closes a port that nothing else would.
const siteRules = `flush ruleset
table inet site {
  chain input {
    type filter hook input priority filter;
    tcp dport 5555 drop
  }
}
`

func newHost(t *testing.T, number int) *host {
	h := &host{t: t, short: fmt.Sprint("node", number), name: fmt.Sprintf("node%d.example.com", number), ip: addressOf(number)}
	harness.Check(t, sandbox.Plug(h.short, h.ip))
	harness.Check(t, sandbox.Run("ip -n "+h.short+" route add default via "+controlAddress)) // which forwards nothing
	h.fs = work + "/" + h.short
	h.install()
	t.Cleanup(func() {
		if t.Failed() {
			log, _ := h.try("journalctl --no-pager")
			_ = os.WriteFile(h.fs+".log", []byte(log), 0o600)
		}
		h.cutPower()
	})
	return h
}

// install gives the host a new disk with the bare image, and boots it.
func (h *host) install() {
	harness.Check(h.t, script(`if [ -d "$1" ]; then umount "$1/root"; rm -r "$1"; fi
mkdir -p "$1"/{root,changes,work}; cd "$1"
mount -t overlay disk -o "lowerdir=$1/../image/,upperdir=changes,workdir=work" root; cd root
echo "$2" >etc/hostname
printf '127.0.0.1 localhost\n127.0.1.1 %s.example.com %s\n' "$2" "$2" >etc/hosts
: >etc/machine-id
install -D -m 644 ../../key.pub home/operations/.ssh/authorized_keys
printf %s "$3" >etc/nftables.conf
systemctl --root . enable nftables`, h.fs, h.short, siteRules))
	h.boot()
}

func (h *host) group() string { return fmt.Sprint("/sys/fs/cgroup/", h.short, "-", h.boots) }

func (h *host) boot() {
	h.boots++
	// nspawn mounts /sys before it enters the namespace, so it starts in there.
	machine := exec.Command(
		"nsenter",
		"--net=/run/netns/"+h.short,
		"systemd-nspawn",
		"--boot",
		"--quiet",
		"--directory",
		h.fs+"/root",
		"--machine",
		h.short,
		"--register=no",
		"--keep-unit",
		"--console=passive",
		"--resolv-conf=off",
		"--link-journal=no",
		"--capability=CAP_NET_ADMIN",
		"--network-namespace-path=/run/netns/"+h.short,
	)
	machine.Env, machine.SysProcAttr = append(os.Environ(), "SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=1"), &syscall.SysProcAttr{}
	harness.Check(h.t, startIn(h.group(), machine))
	off := make(chan struct{})
	h.off = off
	go func() { _ = machine.Wait(); close(off) }()
	harness.Eventually(h.t, h.name+" answers SSH", func() bool { _, err := h.try("true"); return err == nil })
}

// awaitOff also empties the kernel's firewall, which the namespace would keep over a boot.
func (h *host) awaitOff() {
	<-h.off
	harness.Check(h.t, sandbox.Run("ip netns exec "+h.short+" nft flush ruleset"))
}

func (h *host) reboot() {
	_, _ = h.try("systemctl reboot") // the connection may end first
	h.awaitOff()
	h.boot()
}

func (h *host) cutPower() {
	harness.Check(h.t, os.WriteFile(h.group()+"/cgroup.kill", []byte("1"), 0))
	h.awaitOff()
}

// try runs a script as root.
func (h *host) try(script string) (string, error) {
	ssh := exec.Command("ssh", "-F", work+"/ssh_config", h.name, "sudo sh -e")
	ssh.Stdin = strings.NewReader(script)
	output, err := ssh.CombinedOutput()
	return strings.TrimSpace(string(output)), err
}

func (h *host) run(t *testing.T, script string) string {
	t.Helper()
	output, err := h.try(script)
	if err != nil {
		t.Fatalf("on %s, %s: %v\n%s", h.name, script, err, output)
	}
	return output
}

// dossier runs a command as the manual has operators do.
func (h *host) dossier(t *testing.T, arguments string) string {
	t.Helper()
	return h.run(t, "sudo -u dossier dossier "+arguments)
}
