//go:build services

package upgrade

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"dossier/client"
	"dossier/tests/daemon"
	"dossier/tests/hadoop"
	"dossier/tests/harness"
)

// cluster is three real nodes on loopback, on real HDFS and HBase.
type cluster struct {
	t     *testing.T
	nodes []*harness.Process
	// storage and join are the flags that give a node its lake and store, and its way in.
	storage, join []string
}

func startCluster(t *testing.T, binary string) *cluster {
	site, err := hadoop.Open(hadoop.Options{})
	harness.Check(t, err)
	t.Cleanup(func() { _ = site.Close() })
	c := &cluster{t: t, storage: []string{"--lake", site.Lake("upgrade"), "--store", site.Store("upgrade")}}
	for i := range 3 {
		address := fmt.Sprint("127.0.0.1:", daemon.FreePort())
		c.nodes = append(c.nodes, harness.SpawnBinary(t, binary, c.flags(address)...))
		if i == 0 {
			token, err := c.nodes[0].CreateJoinToken(harness.Context(t), time.Hour)
			harness.Check(t, err)
			c.join = []string{"--join", address, "--join-token-file", harness.SecretFile(t, token.Secret)}
		}
	}
	t.Cleanup(c.showLogsOfAFailure)
	c.awaitWhole()
	return c
}

func (c *cluster) flags(address string) []string {
	return slices.Concat([]string{"--cluster", address}, c.storage, c.join)
}

func (c *cluster) showLogsOfAFailure() {
	for i, n := range c.nodes {
		if log, _ := os.ReadFile(n.Folder + "/dossier.log"); c.t.Failed() {
			c.t.Logf("the log of node %d ends:\n%s", i, log[max(0, len(log)-4000):])
		}
	}
}

func (c *cluster) clients() (all []*client.Client) {
	for _, n := range c.nodes {
		all = append(all, n.Client)
	}
	return all
}

func (c *cluster) health(n *harness.Process) client.Health {
	health, err := n.Health(harness.Context(c.t))
	harness.Check(c.t, err)
	return health
}

func (c *cluster) awaitWhole() {
	for _, n := range c.nodes {
		harness.Eventually(c.t, "the cluster is healthy, and could lose a node", func() bool {
			health, _ := n.Health(harness.Context(c.t))
			return health.Healthy && len(health.Nodes) == len(c.nodes) && health.FailureTolerance == 1 && n.Ready()
		})
	}
}

// stop does what the upgrade playbook does before it replaces a binary.
func (c *cluster) stop(n *harness.Process) {
	harness.Eventually(c.t, "the node is safe to stop", func() bool {
		_, err := n.SafeToStop(harness.Context(c.t))
		return err == nil
	})
	n.Terminate()
}

func (c *cluster) restartWith(n *harness.Process, binary string) {
	c.stop(n)
	n.Binary = binary
	n.Crash()
	c.awaitWhole()
}

// makeLead drains the other nodes for a moment, which leaves only this one to lead.
func (c *cluster) makeLead(n *harness.Process) {
	health := c.health(n)
	others := slices.DeleteFunc(health.Nodes, func(other client.NodeHealth) bool { return other.ID == health.Node })
	insist := func(what string, call func(id string) error) {
		for _, other := range others {
			harness.Eventually(c.t, what, func() bool { return call(other.ID) == nil })
		}
	}
	insist("a node is drained", func(id string) error { _, err := n.Drain(harness.Context(c.t), id); return err })
	harness.Eventually(c.t, "the node leads", func() bool { return c.health(n).Leader == health.Node })
	insist("a node is undrained", func(id string) error { _, err := n.Undrain(harness.Context(c.t), id); return err })
	c.awaitWhole()
}

// command runs the node's own binary as a client of it.
func (c *cluster) command(n *harness.Process, arguments ...string) (output string, err error) {
	command := exec.CommandContext(harness.Context(c.t), n.Binary, arguments...)
	command.Env = []string{"HOME=" + c.t.TempDir(), "DOSSIER_ADDR=" + n.Address, "DOSSIER_TOKEN=" + n.Token}
	text, err := command.CombinedOutput()
	return string(text), err
}
