//go:build appliance

// Package appliance boots hosts with systemd, and runs the playbooks on them over SSH, from the offline bundle. `make test-ansible` runs it.
package appliance

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"dossier/tests/sandbox"
	"dossier/tests/upgrade"
)

var hold = flag.Duration("hold", 0, "how long to keep the bare hosts of TestHold, or those of a test with Kerberos that fails, for trying things by hand")

const (
	oldVersion, newVersion = "0.1.0+1", "0.1.0+2"
	controlAddress         = "10.78.0.1"
	// No two tests share a host.
	hostCount, heldHosts = 14, 7
)

// work has the bundles, the inventories, the hosts' disks and the logs. It is kept if the test fails.
var work = os.Getenv("DOSSIER_TEST_FOLDER")

func TestMain(m *testing.M) {
	flag.Parse()
	var err error
	if !sandbox.Entered() {
		err = runInSandbox()
	} else if err = openRack(); err == nil {
		os.Exit(m.Run())
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func script(text string, arguments ...string) error {
	if output, err := exec.Command("bash", append([]string{"-euc", text, "-"}, arguments...)...).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output[max(0, len(output)-4000):])
	}
	return nil
}

// runInSandbox first does all that needs the network.
func runInSandbox() (err error) {
	if work, err = os.MkdirTemp("", "dossier-appliance-"); err != nil {
		return err
	}
	if err := errors.Join(linkImage(), buildOldBundle(), buildBundle(newVersion)); err != nil {
		return err
	}
	mounts, err := exec.Command("findmnt", "--noheadings", "--first-only", "--types", "cgroup2", "--output", "TARGET").Output()
	if err != nil {
		return fmt.Errorf("the hosts need cgroup2: %w", err)
	}
	group := filepath.Join(strings.TrimSpace(string(mounts)), filepath.Base(work))
	again := sandbox.Command("--cgroup")
	again.Env = append(again.Env, "DOSSIER_TEST_FOLDER="+work)
	if err = startIn(group, again); err == nil {
		err = again.Wait()
	}
	if err = errors.Join(err, script(`find "$1" -depth -type d -delete`, group)); err != nil {
		return fmt.Errorf("%w; the logs are in %s", err, work)
	}
	return os.RemoveAll(work)
}

// startIn gives the command a control group of its own, which systemd needs.
func startIn(group string, command *exec.Cmd) error {
	if err := os.MkdirAll(group, 0o755); err != nil {
		return err
	}
	folder, err := os.Open(group)
	if err != nil {
		return err
	}
	defer folder.Close()
	command.SysProcAttr.UseCgroupFD, command.SysProcAttr.CgroupFD = true, int(folder.Fd())
	return command.Start()
}

// A bare Debian. Java and rpm are downloaded and not installed, which stands for a site's own mirror.
const imageRecipe = `
debootstrap --variant=minbase --include=systemd,systemd-sysv,dbus,python3,python3-apt,openssh-server,sudo,iproute2,nftables bookworm "$1"
chroot "$1" apt-get install --yes --download-only openjdk-17-jre-headless rpm
chroot "$1" useradd --create-home --password '*' operations
echo 'operations ALL=(ALL) NOPASSWD: ALL' >"$1/etc/sudoers.d/operations"
: >"$1/etc/resolv.conf"
`

func linkImage() error {
	cache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	image := filepath.Join(cache, "dossier", fmt.Sprintf("debian-%.6x", sha256.Sum256([]byte(imageRecipe))))
	if _, err := os.Stat(image); err != nil {
		if err := script(`rm -rf "$1"; mkdir -p "$1"`+imageRecipe+`mv "$1" "$2"`, image+".partial", image); err != nil {
			return fmt.Errorf("make the hosts' image, which takes root and debootstrap: %w", err)
		}
	}
	return os.Symlink(image, work+"/image")
}

// buildOldBundle has the last release's binary, so that the upgrade is a real one. Its playbooks are today's, since those are under test.
func buildOldBundle() error {
	binary, err := upgrade.BuildReleased(oldVersion)
	if errors.Is(err, upgrade.ErrNoRelease) {
		fmt.Println("the upgrade starts from today's source, because", err)
		return buildBundle(oldVersion)
	} else if err != nil {
		return err
	}
	return packBundle(binary)
}

func buildBundle(version string) error {
	binary := work + "/dossier"
	defer os.Remove(binary)
	if err := script(`go build -ldflags "-X main.version=$1" -o "$2" dossier/cmd/dossier`, version, binary); err != nil {
		return err
	}
	return packBundle(binary)
}

func packBundle(binary string) error {
	return script(`cd ../..; mkdir "$2/dist"
packaging/build.sh "$1" "$2/dist"
tar -xf "$2"/dist/dossier-offline-*.tar.gz -C "$2"
rm -r "$2/dist"`, binary, work)
}

func openRack() error {
	var names string
	for i := 1; i <= hostCount; i++ {
		names += fmt.Sprintf("%s node%d.example.com\n", addressOf(i), i)
	}
	ssh := fmt.Sprintf(
		"User operations\nIdentityFile %[1]s/key\nUserKnownHostsFile /dev/null\nStrictHostKeyChecking no\nLogLevel error\nConnectTimeout 5\nBatchMode yes\n",
		work,
	)
	return errors.Join(sandbox.OpenRack(names, controlAddress), os.WriteFile(work+"/ssh_config", []byte(ssh), 0o600),
		script(`umount --lazy /sys/fs/cgroup; mount -t cgroup2 cgroup /sys/fs/cgroup; ssh-keygen -q -t ed25519 -N '' -f "$1/key"`, work))
}
