package cluster

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"dossier/catalog"
	"dossier/client"
	"dossier/model"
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
	other.awaitHealth("three voters are left", healthy(3, 1))
	leaving.launch()
	<-leaving.ended
	refused(t, leaving.Stop(), "has been removed")
}

func TestAWipedNodeStartsNoSecondClusterAndReplacesItself(t *testing.T) {
	c := start(t, "abc")
	founder := c.nodes[0]
	former := founder.id()
	founder.kill()
	harness.Check(t, os.RemoveAll(filepath.Join(founder.Config.Data, "raft")))
	founder.refusedToStart("the Raft log is lost")
	harness.Check(t, os.RemoveAll(founder.Config.Data))
	founder.refusedToStart("give --join")

	founder.Config.Join, founder.Config.JoinTokenFile = []string{"127.0.0.1:1", c.nodes[1].Running.Address}, c.invite(time.Hour)
	founder.launch()
	founder.awaitHealth("it has taken its former place", healthy(3, 1))
	if founder.id() == former {
		t.Error("it kept its ID")
	}
	expect(t, founder.put("1.csv", "back"), 200, "served")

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

func TestALostQuorumIsRecoveredFromOneNode(t *testing.T) {
	c := start(t, "abc", func(config *node.Config) { config.SweepEvery = 100 * time.Millisecond })
	survivor, old := c.nodes[0], c.nodes[1:]
	reader := survivor.As(model.Reader).Token
	expect(t, survivor.put("1.csv", "kept"), 200, "served")
	_, err := node.Recover(survivor.Config.Data, true)
	refused(t, err, "another node is using")
	harness.Check(t, survivor.Stop())
	harness.Eventually(t, "the others go on", func() bool { return old[0].put("2.csv", "unheard-of").StatusCode == http.StatusOK })
	// They compact the runs that the survivor lists, and sweep all that they can.
	for i := range 4 {
		expect(t, old[0].put(fmt.Sprint("more-", i), fmt.Sprint("unheard-of-", i)), 200)
	}
	probe := filepath.Join(c.lake, catalog.NewFileName(catalog.WorkZone, old[0].AwaitIdle().Cluster.Fence, ""))
	harness.Check(t, os.WriteFile(probe, nil, 0o600))
	harness.Eventually(t, "they have swept", func() bool { _, err := os.Stat(probe); return err != nil })
	old[0].kill()
	old[1].kill()

	behind, _ := node.Recover(survivor.Config.Data, false)
	if ahead, err := node.Recover(old[0].Config.Data, false); err != nil || ahead.Index <= behind.Index {
		t.Fatalf("the logs are at %+v and %+v: %v", behind, ahead, err)
	}
	received, _ := filepath.Glob(c.lake + "/raw/*/*")
	_, err = node.Recover(survivor.Config.Data, true)
	harness.Check(t, err)
	survivor.launch()
	expect(t, survivor.WithToken(reader).Request("GET", "/v1/documents/policy/1", ""), 503, "dossier apply")
	survivor.UseModel(book)
	survivor.awaitHealth("it is the whole cluster", healthy(1, 0))
	expect(t, survivor.put("3.csv", "later"), 200, "served", `"id":"1000003"`)
	survivor.AwaitIdle()
	survivor.Verified("policy")
	expect(t, survivor.get(1), 200, "kept", "later", "!unheard-of")
	harness.Eventually(t, "the sweeper has run", func() bool { left, _ := filepath.Glob(c.lake + "/work/*.parquet"); return len(left) == 0 })
	for _, file := range received {
		if _, err := os.Stat(file); err != nil {
			t.Errorf("a received file was swept: %v", err)
		}
	}

	_, err = node.Recover(old[0].Config.Data, true) // by mistake
	harness.Check(t, err)
	old[0].Config.Cluster = ""
	for _, m := range old {
		m.launch()
	}
	for _, m := range old {
		<-m.ended
		refused(t, m.Stop(), "empty its data folder")
	}
	c.add()
	c.add().awaitHealth("it has three voters again", healthy(3, 1))
}
