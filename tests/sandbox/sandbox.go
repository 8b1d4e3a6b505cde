// Package sandbox gives a test a network of its own, with no way out, and hosts on it.
package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
)

const (
	inside     = "DOSSIER_IN_SANDBOX"
	mappedUser = "DOSSIER_IN_USER_NAMESPACE"
)

// Entered reports whether this process is the one that Command started.
func Entered() bool { return os.Getenv(inside) != "" }

// Command runs the test again in new namespaces. When that ends, so do all its processes, mounts and links.
func Command(unshareFlags ...string) *exec.Cmd {
	again := exec.Command("unshare", slices.Concat(unshareFlags, []string{"--net", "--mount", "--uts", "--pid", "--mount-proc", "--kill-child"}, os.Args)...)
	again.Env, again.Stdout, again.Stderr = append(os.Environ(), inside+"=1"), os.Stdout, os.Stderr
	again.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return again
}

// CommandAsRoot is Command, in a user namespace too unless this process is root's.
func CommandAsRoot() *exec.Cmd {
	if os.Geteuid() == 0 {
		return Command()
	}
	again := Command("--map-root-user")
	again.Env = append(again.Env, mappedUser+"=1")
	return again
}

// InUserNamespace reports whether this process is root only within the sandbox, and so cannot mount a block device.
func InUserNamespace() bool { return os.Getenv(mappedUser) != "" }

// Run runs command lines, in which no word has a space.
func Run(lines ...string) error {
	for _, line := range lines {
		words := strings.Fields(line)
		if output, err := exec.Command(words[0], words[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w: %s", line, err, output)
		}
	}
	return nil
}

// OpenRack makes the bridge, on which the test has these addresses. There is no name server, so names come from the text of /etc/hosts.
func OpenRack(etcHosts string, addresses ...string) error {
	if err := Run("mount -t tmpfs run /run"); err != nil {
		return err
	}
	if err := os.WriteFile("/run/hosts", []byte("127.0.0.1 localhost\n"+etcHosts), 0o644); err != nil {
		return err
	}
	lines := []string{
		"mount --bind /run/hosts /etc/hosts",
		"ip link set lo up",
		"ip link add rack address 02:00:00:00:00:01 type bridge",
		"ip link set rack up",
	}
	for _, address := range addresses {
		lines = append(lines, "ip addr add "+address+"/24 dev rack")
	}
	return Run(lines...)
}

// Plug makes a network namespace with that name, whose eth0 is on the bridge.
func Plug(name, address string) error {
	return Run("ip netns add "+name, "ip link add "+name+" type veth peer name eth0 netns "+name, "ip link set "+name+" master rack up",
		"ip -n "+name+" addr add "+address+"/24 dev eth0", "ip -n "+name+" link set eth0 up", "ip -n "+name+" link set lo up")
}
