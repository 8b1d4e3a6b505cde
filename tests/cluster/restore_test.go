package cluster

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator"
	"dossier/coordinator/state"
	"dossier/model"
	"dossier/node"
	"dossier/tests/harness"
)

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
	expect(t, survivor.put("3.csv", "later"), 200, "served", `"id":"10000`)
	survivor.AwaitIdle()
	survivor.Verified("policy")
	expect(t, survivor.get(1), 200, "kept", "later", "unheard-of-3")
	harness.Eventually(t, "the sweeper has run", func() bool { left, _ := filepath.Glob(c.lake + "/work/*.parquet"); return len(left) == 0 })
	for _, file := range received {
		if _, err := os.Stat(file); err != nil {
			t.Errorf("a received file was swept: %v", err)
		}
	}

	old[1].launch()
	<-old[1].ended
	refused(t, old[1].Stop(), "empty its data folder")
	_, err = node.Recover(old[0].Config.Data, true) // by mistake
	harness.Check(t, err)
	old[0].frozen.Store(nil)
	old[0].refusedToStart("empty its data folder")
	c.add()
	c.add().awaitHealth("it has three voters again", healthy(3, 1))
}

func TestARestoreBesideALiveClusterLosesNothingThatItAcknowledged(t *testing.T) {
	c := start(t, "abc", func(config *node.Config) { config.SweepEvery, config.BackupEvery = 100*time.Millisecond, time.Second })
	file, old := c.nodes[0].SaveBackup(), c.nodes
	var acknowledged sync.Map
	var senders sync.WaitGroup
	for _, m := range old {
		senders.Go(func() {
			for i := 0; m.runs() && t.Context().Err() == nil; i++ {
				what := fmt.Sprintf("%s-%d.", m.id(), i)
				_, err := m.Deliver(t.Context(),
					harness.Uploads(fmt.Sprintf("event_%d%s.csv", i, m.id()), "policy,what\n1,"+what+"\n"),
					client.DeliverOptions{})
				if err == nil {
					acknowledged.Store(what, true)
				}
			}
		})
	}
	old[0].Await("deliveries flow", func(s *state.State) bool { return s.Cluster.Delivery > 20 })
	c.nodes = nil
	restored := c.prepare()
	harness.Eventually(t, "a restore outruns the sweeper", func() bool { _, err := restored.Restore(node.RestoreOptions{File: file}); return err == nil })
	seen := old[0].Running.Coordinator.State().Cluster.Delivery
	old[0].Await("more have come since", func(s *state.State) bool { return s.Cluster.Delivery > seen+5 })
	restored.launch()
	senders.Wait()
	for _, m := range old {
		refused(t, m.Stop(), "recovered without this node")
	}

	c.nodes = []*member{restored}
	restored.UseModel(book)
	joined := c.add()
	joined.Await("all are served", func(s *state.State) bool { return s.Pending.Len()+s.Jobs.Len() == 0 && s.Documents.Get("policy").Built })
	joined.Verified("policy")
	document := joined.get(1)
	for what := range acknowledged.Range {
		expect(t, document, 200, what.(string))
	}
}

func TestANodeStopsAtAnEntryInANewerFormat(t *testing.T) {
	var logs sync.Map
	c := start(t, "abc", func(config *node.Config) {
		wrap, data := config.Wrap, config.Data
		config.Wrap = func(b *node.Backends) { logs.Store(data, b.Log); wrap(b) }
	})
	leader := c.leader()
	follower := c.others(leader)[0]
	log, _ := logs.Load(leader.Config.Data)
	_ = log.(coordinator.Log).Commit(harness.Context(t), &state.Entry{Format: catalog.StateFormat.Latest() + 1}) // the leader refuses it too
	<-follower.ended
	refused(t, follower.Stop(), "is in format 3")
	follower.refusedToStart("is in format 3")
}
