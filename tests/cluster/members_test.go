package cluster

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"dossier/client"
	"dossier/node"
	"dossier/storage/store"
	"dossier/tests/harness"
)

func refused(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want an error with %q", err, text)
	}
}

func (m *member) refusedToStart(text string) {
	m.cluster.Helper()
	_, err := m.Launch()
	refused(m.cluster.T, err, text)
}

func TestVotersSpreadOverRacksAndANodeIsDrainedAndRemoved(t *testing.T) {
	c := start(t, "aabc")
	h := c.nodes[0].awaitHealth("each rack has one voter", func(h client.Health) bool {
		racks := map[string]int{}
		for _, n := range h.Nodes {
			if n.Role != "worker" {
				racks[n.Rack]++
			}
		}
		return racks["a"] == 1 && racks["b"] == 1 && racks["c"] == 1 && healthy(4, 1)(h)
	})
	if n := shown(h, c.nodes[3]); n.Disk.FreeBytes == 0 || time.Since(n.LastContact) > harness.Patience || n.URL != c.nodes[3].Address {
		t.Errorf("a node shows as %+v", n)
	}

	leaving := c.leader()
	other, ctx := c.others(leaving)[0], harness.Context(t)
	expect(t, leaving.Request("GET", "/v1/admin/safe-to-stop", ""), 200, `"safe":true`)
	_, err := other.RemoveNode(ctx, leaving.id())
	refused(t, err, "drain")
	drained, err := other.Drain(ctx, leaving.Running.Address)
	if err != nil || drained.State != "drained" || drained.Role == "leader" {
		t.Fatalf("got %+v, %v", drained, err)
	}
	expect(t, leaving.put("1.csv", "while-drained"), 200, "served")
	expect(t, leaving.Request("GET", "/readyz", ""), 503, `"name":"drain","ok":false`)

	_, err = other.RemoveNode(ctx, leaving.id())
	harness.Check(t, err)
	<-leaving.ended
	refused(t, leaving.Stop(), "has been removed")
	expect(t, other.WithToken(leaving.ownToken).Request("GET", "/v1/admin/health", ""), 401)
	other.awaitHealth("three voters are left", healthy(3, 1))
	leaving.launch()
	<-leaving.ended
	refused(t, leaving.Stop(), "has been removed")
}

func TestAWipedNodeStartsNoSecondClusterAndReplacesItself(t *testing.T) {
	c := start(t, "abc")
	founder := c.nodes[0]
	former, formerToken := founder.id(), founder.ownToken
	founder.kill()
	harness.Check(t, os.RemoveAll(filepath.Join(founder.Config.Data, "raft")))
	founder.refusedToStart("the Raft log is lost")
	harness.Check(t, os.RemoveAll(founder.Config.Data))
	founder.refusedToStart("give --join")

	founder.Config.Join, founder.Config.JoinTokenFile = []string{founder.Config.Cluster}, c.invite(time.Hour)
	founder.refusedToStart("own address")
	founder.Config.Join = append(founder.Config.Join, "127.0.0.1:1", c.nodes[1].Running.Address)
	founder.launch()
	founder.awaitHealth("it has taken its former place", healthy(3, 1))
	if founder.id() == former {
		t.Error("it kept its ID")
	}
	expect(t, founder.put("1.csv", "back"), 200, "served")
	expect(t, founder.WithToken(formerToken).Request("GET", "/v1/admin/health", ""), 401)

	founder.kill()
	founder.Config.Cluster = ""
	founder.refusedToStart("give --cluster")
}

func TestJoiningNeedsALiveTokenOfThisClusterAndItsStorage(t *testing.T) {
	c := start(t, "a")
	rewritten := func(change func(parts []string)) func(*node.Config) {
		return func(config *node.Config) {
			text, _ := os.ReadFile(config.JoinTokenFile)
			parts := strings.Split(string(text), ".")
			change(parts)
			harness.Check(t, os.WriteFile(config.JoinTokenFile, []byte(strings.Join(parts, ".")), 0o600))
		}
	}
	c.prepare(rewritten(func(parts []string) { parts[0] = c.token })).refusedToStart("expired or been revoked")
	c.prepare(rewritten(func(parts []string) { parts[2] = "00" })).refusedToStart("not from the cluster that made the token")
	c.prepare(func(config *node.Config) { config.Lake = t.TempDir() }).refusedToStart("does not hold this cluster's files")
	c.prepare(func(config *node.Config) { config.Join[0] = strings.TrimPrefix(c.nodes[0].Address, "http://") }).refusedToStart("not a cluster port")

	brief := c.invite(time.Second)
	text, _ := os.ReadFile(brief)
	holder := c.nodes[0].WithToken(strings.Split(string(text), ".")[0])
	harness.Eventually(t, "the token expires", func() bool {
		r := holder.Request("GET", "/v1/documents/policy/1", "")
		if r.StatusCode != http.StatusUnauthorized {
			expect(t, r, 403)
		}
		return r.StatusCode == http.StatusUnauthorized
	})
	c.prepare(func(config *node.Config) { config.JoinTokenFile = brief }).refusedToStart("expired")

	var own store.Store
	stray := c.prepare(func(config *node.Config) {
		shared := config.Wrap
		config.Wrap = func(b *node.Backends) { own = b.Store; shared(b); b.Store = own }
	})
	stray.launch()
	stray.awaitHealth("it says what is wrong", func(h client.Health) bool {
		return strings.Contains(h.Store.Detail, "give every node the same --store")
	})
	expect(t, stray.get(1), 503)
	expect(t, c.nodes[0].put("1.csv", "right-store"), 200, "served")
	expect(t, c.nodes[0].get(1), 200, "right-store")
}
