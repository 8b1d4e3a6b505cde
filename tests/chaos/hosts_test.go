//go:build chaos

package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"dossier/client"
	"dossier/tests/harness"
	"dossier/tests/sandbox"
)

// host is a machine: a network namespace, a small disk, and a node's process.
type host struct {
	*client.Client
	*fleet
	name, ip, rack, disk string
	joinFlags            []string

	process *os.Process
	exited  chan struct{}
	// supervised says that it may exit, and is started again until the cluster is whole.
	supervised bool
}

type fleet struct {
	*testing.T
	hosts         []*host
	binary, label string
	// folder has the nodes' logs, and is kept if the test fails.
	folder string
}

var hostsMade int

func newFleet(t *testing.T, binary string, size int) *fleet {
	f := &fleet{T: t, binary: binary, label: fmt.Sprint("chaos", hostsMade)}
	var err error
	f.folder, err = os.MkdirTemp("", "dossier-chaos-")
	harness.Check(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("the nodes' logs are in", f.folder)
			for _, h := range f.hosts {
				lines := strings.Split(strings.TrimSpace(h.log()), "\n")
				t.Logf("%s last said: %s", h.name, lines[len(lines)-1])
			}
		} else {
			_ = os.RemoveAll(f.folder)
		}
	})
	for i := range size {
		h := f.newHost(fmt.Sprint("rack-", i%3))
		if i > 0 {
			h.invite()
		}
		h.start()
		f.hosts = append(f.hosts, h)
		if i == 0 {
			harness.Eventually(t, "the first node has written its token", func() bool { return f.copyCredentials(h) == nil })
		}
		h.connect()
		harness.Eventually(t, h.name+" is ready", h.ready)
	}
	return f
}

func (f *fleet) newHost(rack string) *host {
	hostsMade++
	h := &host{fleet: f, name: fmt.Sprint("n", hostsMade), ip: fmt.Sprint("10.77.0.", 10+hostsMade), rack: rack}
	h.disk = "/run/disks/" + h.name
	harness.Check(f, errors.Join(sandbox.Plug(h.name, h.ip), h.makeDisk()))
	f.Cleanup(h.kill)
	return h
}

// copyCredentials keeps the CA and an admin's token, which must outlast the first node.
func (f *fleet) copyCredentials(first *host) error {
	if err := sandbox.Run("cp " + first.disk + "/data/admin.token " + first.disk + "/data/ca.pem " + f.folder); err != nil {
		return err
	}
	first.connect()
	token, err := first.CreateToken(harness.Context(f), client.NewToken{Role: "admin"})
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(f.folder, "admin.token"), []byte(token.Secret), 0o600)
}

func (h *host) connect() {
	token, _ := os.ReadFile(filepath.Join(h.folder, "admin.token"))
	h.Client = &client.Client{Address: "https://" + h.ip + ":7450", Token: strings.TrimSpace(string(token))}
	harness.Check(h, h.Trust(filepath.Join(h.folder, "ca.pem")))
	// Clients have an address of their own, so they still reach a node that is cut off from all else.
	transport := h.HTTP.Transport.(*http.Transport)
	transport.Proxy, transport.DialContext = nil, (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(clientIP)}}).DialContext
}

func (h *host) invite() {
	var token client.JoinToken
	var members []string
	others := h.others(h)
	harness.Eventually(h, "a join token is made", func() bool {
		ctx, cancel := context.WithTimeout(h.Context(), clientPatience) // another fault may have struck the node that is asked
		defer cancel()
		var err error
		token, err = others[rand.IntN(len(others))].CreateJoinToken(ctx, time.Hour)
		return err == nil
	})
	for _, other := range others {
		members = append(members, other.ip+":7451")
	}
	file := filepath.Join(h.folder, h.name+".join")
	harness.Check(h, os.WriteFile(file, []byte(token.Secret), 0o600))
	h.joinFlags = []string{"--join", strings.Join(members, ","), "--join-token-file", file}
}

func (h *host) start() {
	log, err := os.OpenFile(filepath.Join(h.folder, h.name+".log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	harness.Check(h, err)
	defer log.Close()
	// `ip netns exec` would give the node its own copy of every mount, and so keep the other hosts' disks from being unmounted.
	command := exec.Command("nsenter", append([]string{
		"--net=/run/netns/" + h.name, h.binary, "serve", "--data", h.disk + "/data", "--http", h.ip + ":7450", "--cluster", h.ip + ":7451",
		"--rack", h.rack, "--lake", site.Lake(h.label), "--store", site.Store(h.label), "--min-free-disk", "32MiB",
	}, h.joinFlags...)...)
	command.Env = append(os.Environ(), "HADOOP_CONF_DIR="+site.Path("conf"), "XDG_CACHE_HOME="+h.folder, clockVariable+"="+h.clockFile())
	command.Stdout, command.Stderr = log, log
	harness.Check(h, command.Start())
	exited := make(chan struct{})
	h.process, h.exited = command.Process, exited
	go func() { _ = command.Wait(); close(exited) }()
}

func (h *host) log() string {
	text, err := os.ReadFile(filepath.Join(h.folder, h.name+".log"))
	harness.Check(h, err)
	return string(text)
}

func (h *host) running() bool {
	select {
	case <-h.exited:
		return false
	default:
		return h.process != nil
	}
}

func (h *host) kill() {
	if h.running() {
		_ = h.process.Kill()
		<-h.exited
	}
}

func (h *host) ready() bool {
	ctx, cancel := context.WithTimeout(h.Context(), time.Second)
	defer cancel()
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, h.Address+"/readyz", nil)
	response, err := h.HTTP.Do(request)
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
}

func (f *fleet) others(not ...*host) []*host {
	return slices.DeleteFunc(slices.Clone(f.hosts), func(h *host) bool { return slices.Contains(not, h) })
}

func clients(hosts []*host) (all []*client.Client) {
	for _, h := range hosts {
		all = append(all, h.Client)
	}
	return all
}

// cut drops, without a word, all that the host sends to those addresses: they get a hardware address that nobody has.
func (h *host) cut(ips ...string) {
	for _, ip := range ips {
		harness.Check(h, sandbox.Run("ip -n "+h.name+" neigh replace "+ip+" lladdr 02:00:00:00:00:ff dev eth0 nud permanent"))
	}
}

func (h *host) mend() {
	harness.Check(h, sandbox.Run("ip -n "+h.name+" neigh flush dev eth0 nud permanent"))
}

// whole waits until all nodes are ready and have one state, and the cluster could lose one, and returns the leader.
func (f *fleet) whole() (leader *host) {
	var health client.Health
	defer func() {
		if leader == nil {
			f.Logf("the last health: %+v", health)
		}
	}()
	harness.Eventually(f, "the cluster is whole", func() bool {
		time.Sleep(100 * time.Millisecond) // asking costs the nodes more than it does the test
		harness.Check(f, site.ReviveHBase())
		for _, h := range f.hosts {
			if !h.running() && h.supervised && !h.hasDiverged() {
				h.start()
			} else if !h.running() {
				f.Fatalf("%s has exited", h.name)
			}
		}
		if slices.ContainsFunc(f.hosts, func(h *host) bool { return !h.ready() }) {
			return false
		}
		health, _ = f.hosts[0].Health(harness.Context(f))
		if !health.Healthy || len(health.Nodes) != len(f.hosts) || health.FailureTolerance < 1 || !f.compareStates() {
			return false
		}
		for _, n := range health.Nodes {
			if i := slices.IndexFunc(f.hosts, func(h *host) bool { return h.Address == n.URL }); n.Role == "leader" {
				leader = f.hosts[i]
			}
		}
		return leader != nil
	})
	for _, h := range f.hosts {
		h.supervised = false
	}
	return leader
}
