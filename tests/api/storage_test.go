package api

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"dossier/catalog"
	"dossier/coordinator/state"
	"dossier/node"
	"dossier/storage/lake"
	"dossier/tests/harness"
)

func TestAnotherClustersStorageIsRefused(t *testing.T) {
	owner := start(t)
	harness.Check(t, owner.Stop())
	for kind, borrow := range map[string]func(*node.Config){
		"lake":  func(c *node.Config) { c.Lake = filepath.Join(owner.Config.Data, "lake") },
		"store": func(c *node.Config) { c.Store = filepath.Join(owner.Config.Data, "store") },
	} {
		stranger := harness.New(t, borrow)
		stopped, err := stranger.Launch()
		harness.Check(t, err)
		<-stopped
		if err := stranger.Stop(); err == nil || !strings.Contains(err.Error(), "the "+kind+" at") || !strings.Contains(err.Error(), "belongs to cluster") {
			t.Errorf("with the %s: %v", kind, err)
		}
	}
	owner.Restart()
	owner.Verified("policy")
}

func TestALostStoreIsFilledFromTheLake(t *testing.T) {
	n := start(t)
	harness.Check(t, errors.Join(n.Stop(), os.RemoveAll(filepath.Join(n.Config.Data, "store"))))
	n.Restart()
	n.AwaitIdle()
	expect(t, get(n, "P-1"), 200, firstPolicy)
}

// trappedLake calls a function whenever a received file is read.
type trappedLake struct {
	lake.Lake
	trap func() error
}

func (l trappedLake) Open(ctx context.Context, name string) (*os.File, error) {
	if strings.HasPrefix(name, catalog.RawZone) {
		if err := l.trap(); err != nil {
			return nil, err
		}
	}
	return l.Lake.Open(ctx, name)
}

func startTrapped(t *testing.T, trap func() error, configure ...func(*node.Config)) (*harness.Node, *atomic.Bool) {
	armed := &atomic.Bool{}
	n := start(t, append(configure, harness.Quiet, func(c *node.Config) {
		c.Wrap = func(b *node.Backends) {
			b.Lake = trappedLake{b.Lake, func() error {
				if armed.Load() {
					return trap()
				}
				return nil
			}}
		}
	})...)
	armed.Store(true)
	return n, armed
}

func TestADeliveryThatCrashesItsWorkerThreeTimesIsHeld(t *testing.T) {
	n, armed := startTrapped(t, func() error { panic("out of bounds") })
	expect(t, put(n, "event", "e.csv", "policy,what\n1,a\n"), 409, "crashed its worker 3 times")
	armed.Store(false)
	expect(t, n.Request("POST", "/v1/deliveries/2/release?wait=true", ""), 200, "served")
}

func TestAnOutageUsesUpNoAttemptsAndAFullBacklogIsRefused(t *testing.T) {
	n, armed := startTrapped(t, func() error { return errors.New("no route to host") }, func(c *node.Config) { c.MaxBacklog = 1 })
	expect(t, n.Request("PUT", "/v1/tables/event/files/1.csv", "policy,what\n1,a\n"), 202, "accepted")
	expect(t, n.Request("PUT", "/v1/tables/event/files/2.csv", "policy,what\n1,b\n"), 503, "--max-backlog")
	n.Await("the task has failed four times", func(s *state.State) bool {
		for task := range s.Tasks.All() {
			return task.Failures == 4
		}
		return false
	})
	expect(t, n.Request("GET", "/v1/admin/health", ""), 200, `"healthy":false`, "no route to host")
	expect(t, n.Request("GET", "/v1/jobs", ""), 200, "retrying")
	armed.Store(false)
	expect(t, n.Request("GET", "/v1/deliveries/2?wait=true", ""), 200, "served")
}
