//go:build chaos

package chaos

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"dossier/tests/hadoop"
)

// All addresses are on a bridge in a network namespace of the test's own, which has no way out.
const (
	hadoopIP = "10.77.0.1"
	clientIP = "10.77.0.2"
	inside   = "DOSSIER_CHAOS_INSIDE"
)

var site *hadoop.Cluster

// TestMain runs itself again in new namespaces. When it ends, so do all its processes, mounts and links.
func TestMain(m *testing.M) {
	flag.Parse()
	if os.Getenv(inside) == "" {
		again := exec.Command("unshare", append([]string{"--map-root-user", "--net", "--mount", "--uts", "--pid", "--mount-proc", "--kill-child"}, os.Args...)...)
		again.Env, again.Stdout, again.Stderr = append(os.Environ(), inside+"=1"), os.Stdout, os.Stderr
		again.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		// Maven needs the network, so the jars are fetched out here.
		if _, err := hadoop.FetchJars(); err != nil || again.Run() != nil {
			fmt.Println("the chaos run failed", err)
			os.Exit(1)
		}
		return
	}
	if err := openSite(); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	code := m.Run()
	_ = site.Close()
	os.Exit(code)
}

// run runs command lines, in which no word has a space.
func run(lines ...string) error {
	for _, line := range lines {
		words := strings.Fields(line)
		if output, err := exec.Command(words[0], words[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w: %s", line, err, output)
		}
	}
	return nil
}

func openSite() (err error) {
	// Java looks up the name of every address that it meets, and there is no name server here.
	hosts := "127.0.0.1 localhost\n" + hadoopIP + " hadoop\n"
	for i := range 100 {
		hosts += fmt.Sprintf("10.77.0.%d host-%[1]d\n", i+2)
	}
	err = errors.Join(run("mount -t tmpfs run /run"), os.WriteFile("/run/hosts", []byte(hosts), 0o644), run(
		"mount --bind /run/hosts /etc/hosts", "hostname hadoop", "ip link set lo up", "ip link add rack address 02:00:00:00:00:01 type bridge",
		"ip addr add "+hadoopIP+"/24 dev rack", "ip addr add "+clientIP+"/24 dev rack", "ip link set rack up"))
	if err == nil {
		site, err = hadoop.Open(hadoop.Options{Host: "hadoop", Standby: true, DataNodes: 3, RegionServers: 2})
	}
	return err
}
