// Package fulldisk starts nodes on a small tmpfs that is full. It runs in namespaces of its own, and is skipped where there are none.
package fulldisk

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"dossier/node"
	"dossier/storage/store/embedded"
	"dossier/tests/harness"
	"dossier/tests/sandbox"
)

// noSandbox is why the tests cannot run, if so.
var noSandbox error

func TestMain(m *testing.M) {
	if sandbox.Entered() {
		noSandbox = sandbox.Run("ip link set lo up")
		os.Exit(m.Run())
	}
	noSandbox = sandbox.Run("unshare --map-root-user --net --mount --uts --pid --fork --mount-proc true")
	if noSandbox != nil {
		os.Exit(m.Run())
	}
	if err := sandbox.Command("--map-root-user").Run(); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

const book = `
tables:
  policy: {key: [id], columns: {id: bigint}}
documents:
  policy: {table: policy, key: [id]}
`

type disk struct {
	t    *testing.T
	root string
}

func mountDisk(t *testing.T) disk {
	if noSandbox != nil {
		t.Skip("this needs user namespaces and iproute2: ", noSandbox)
	}
	d := disk{t, t.TempDir()}
	harness.Check(t, syscall.Mount("tmpfs", d.root, "tmpfs", 0, "size=128m"))
	t.Cleanup(func() { _ = syscall.Unmount(d.root, syscall.MNT_DETACH) })
	return d
}

func (d disk) holdData(c *node.Config) {
	c.Data, c.MinFreeBytes, c.Sizes.StoreBytes = filepath.Join(d.root, "data"), 32<<20, 16<<20
	harness.Quiet(c)
}

func (d disk) reserve() string { return filepath.Join(d.root, "data", "disk.reserve") }

func (d disk) awaitReserve() {
	harness.Eventually(d.t, "there is a reserve", func() bool {
		info, err := os.Stat(d.reserve())
		return err == nil && info.Size() == 8<<20
	})
}

func (d disk) fill() {
	file, err := os.OpenFile(filepath.Join(d.root, "filler"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	harness.Check(d.t, err)
	defer file.Close()
	for block := make([]byte, 1<<20); err == nil; {
		_, err = file.Write(block)
	}
	if !embedded.IsDiskFull(err) {
		d.t.Fatal(err)
	}
}

func (d disk) makeRoom() { harness.Check(d.t, os.Remove(filepath.Join(d.root, "filler"))) }

func deliver(n *harness.Node) harness.Response {
	return n.Request("PUT", "/v1/tables/policy/files/more.csv?wait=true", "id\n2\n")
}

// restartOnFullDisk expects a node that has policy 1.
func restartOnFullDisk(t *testing.T, d disk, n *harness.Node) {
	d.awaitReserve()
	token := n.Token
	harness.Check(t, n.Stop())
	d.fill()
	_, err := n.Launch()
	harness.Check(t, err)
	n.Token = token
	harness.Eventually(t, "lookups are served", func() bool { return n.Request("GET", "/v1/documents/policy/1", "").Body == `{"id":1}` })
	harness.Eventually(t, "a delivery is refused for the disk", func() bool {
		answer := deliver(n)
		harness.Expect(t, answer, 503)
		return strings.Contains(answer.Body, "--min-free-disk")
	})

	d.makeRoom()
	harness.Eventually(t, "the node is ready", n.Ready)
	harness.Expect(t, deliver(n), 200, "served")
	harness.Expect(t, n.Request("GET", "/v1/documents/policy/2", ""), 200)
	d.awaitReserve()
}

func TestANodeStartsOnAFullDiskAndResumes(t *testing.T) {
	t.Parallel()
	d := mountDisk(t)
	n := harness.Start(t, d.holdData)
	n.UseModel(book)
	n.Load("policy.csv", "id\n1\n")
	restartOnFullDisk(t, d, n)
}

func TestAMemberOfAClusterStartsOnAFullDiskAndResumes(t *testing.T) {
	t.Parallel()
	d, lake := mountDisk(t), t.TempDir()
	shared, err := embedded.Open(t.TempDir(), 16<<20, slog.New(slog.DiscardHandler))
	harness.Check(t, err)
	t.Cleanup(func() { _ = shared.Close() })
	clustered := func(c *node.Config) {
		c.Cluster, c.Lake, c.Wrap = "127.0.0.1:0", lake, func(b *node.Backends) { b.Store = shared }
	}
	founder := harness.Start(t, harness.Quiet, clustered)
	joining := func(c *node.Config) {
		token, err := founder.CreateJoinToken(harness.Context(t), time.Hour)
		harness.Check(t, err)
		c.Join, c.JoinTokenFile = []string{founder.Running.Address}, harness.SecretFile(t, token.Secret)
	}
	harness.Start(t, harness.Quiet, clustered, joining)
	member := harness.Start(t, clustered, joining, d.holdData)
	member.Config.Cluster = member.Running.Address
	member.UseModel(book)
	member.Load("policy.csv", "id\n1\n")
	restartOnFullDisk(t, d, member)
}

func TestWithoutAReserveAStartEndsAndNamesTheDisk(t *testing.T) {
	for name, elsewhere := range map[string]bool{"the store cannot write": false, "Raft cannot write": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := mountDisk(t)
			n := harness.Start(t, d.holdData, func(c *node.Config) {
				if elsewhere {
					c.Lake, c.Store = t.TempDir(), t.TempDir()
				}
			})
			n.UseModel(book)
			n.Load("policy.csv", "id\n1\n")
			d.awaitReserve()
			harness.Check(t, errors.Join(n.Stop(), os.Remove(d.reserve())))
			// Each start adds to Raft's log, which for a while has room in the pages that it already has.
			var err error
			harness.Eventually(t, "a start fails", func() bool {
				d.fill()
				_, err = n.Launch()
				_ = n.Stop()
				return err != nil
			})
			harness.Has(t, err.Error(), "too full for the node to start", "free some space")
			d.makeRoom()
			harness.Eventually(t, "the node starts", func() bool { _, err = n.Launch(); return err == nil })
			harness.Eventually(t, "the node is ready", n.Ready)
			harness.Expect(t, n.Request("GET", "/v1/documents/policy/1", ""), 200)
		})
	}
}

func TestAFirstStartOnAFullDiskNamesIt(t *testing.T) {
	d := mountDisk(t)
	d.fill()
	n := harness.New(t, d.holdData)
	_, err := n.Launch()
	harness.Has(t, fmt.Sprint(err), "too full for the node to start")
	d.makeRoom()
	n.Restart()
}
