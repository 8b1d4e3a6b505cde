// Package cluster tests several nodes in one process, over real ports. They share a folder and a Pebble store, where a site would have HDFS and HBase.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"dossier/client"
	"dossier/coordinator"
	"dossier/coordinator/state"
	"dossier/model"
	"dossier/node"
	"dossier/storage/lake"
	"dossier/storage/store"
	"dossier/storage/store/embedded"
	"dossier/tests/harness"
)

const book = `
tables:
  policy: {key: [id], columns: {id: bigint, holder: {type: text, pii: true}}}
  event: {mode: append, columns: {policy: bigint, what: text}}
documents:
  policy: {table: policy, key: [id], nest: {events: {many: event, join: {id: policy}, columns: [what]}}}
`

var expect = harness.Expect

type cluster struct {
	*testing.T
	nodes     []*member
	lake      string
	store     store.Store
	configure []func(*node.Config)
	// token is an admin's, which all clients use. It is no node's own, so it outlasts them.
	token string
	// lakeDown and storeDown fail every call, on all nodes.
	lakeDown, storeDown atomic.Bool
}

type member struct {
	*harness.Node
	cluster *cluster
	// ownToken is what its admin.token has.
	ownToken string
	// frozen, if set, is all that the node knows: it hears and reaches no leader.
	frozen atomic.Pointer[state.State]
	// onOpen, if set, is called before each read of the lake.
	onOpen atomic.Pointer[func(ctx context.Context, name string)]
	ended  <-chan struct{}
}

// start forms a cluster with one node for each rack named, and loads policy 1.
func start(t *testing.T, racks string, configure ...func(*node.Config)) *cluster {
	t.Parallel()
	shared, err := embedded.Open(t.TempDir(), 64<<20, slog.New(slog.DiscardHandler))
	harness.Check(t, err)
	t.Cleanup(func() { _ = shared.Close() })
	c := &cluster{T: t, lake: t.TempDir(), store: shared, configure: configure}
	for _, rack := range racks {
		c.add(func(config *node.Config) { config.Rack = string(rack) })
	}
	c.nodes[0].UseModel(book)
	c.nodes[0].Load("policy.csv", "id,holder\n1,Ada\n")
	return c
}

// prepare makes a node that would join, or found the cluster if it is the first.
func (c *cluster) prepare(configure ...func(*node.Config)) *member {
	m := &member{cluster: c}
	m.Node = harness.New(c.T, slices.Concat([]func(*node.Config){harness.Quiet, func(config *node.Config) {
		config.Cluster, config.Lake, config.Lease, config.Wrap = "127.0.0.1:0", c.lake, 2*time.Second, m.wrap
		if len(c.nodes) > 0 {
			config.Join, config.JoinTokenFile = []string{c.leader().Running.Address}, c.invite(time.Hour)
		}
	}}, c.configure, configure)...)
	return m
}

func (c *cluster) invite(ttl time.Duration) (file string) {
	token, err := c.leader().CreateJoinToken(harness.Context(c), ttl)
	harness.Check(c, err)
	file = filepath.Join(c.TempDir(), "token")
	harness.Check(c, os.WriteFile(file, []byte(token.Secret+"\n"), 0o600))
	return file
}

func (c *cluster) add(configure ...func(*node.Config)) *member {
	m := c.prepare(configure...)
	m.launch()
	c.nodes = append(c.nodes, m)
	harness.Eventually(c, "the new node is ready", m.Ready)
	return m
}

func (m *member) launch() {
	m.cluster.Helper()
	var err error
	m.frozen.Store(nil)
	m.ended, err = m.Launch()
	harness.Check(m.cluster, err)
	m.Config.Cluster = m.Running.Address
	if m.cluster.token == "" {
		token, err := m.CreateToken(harness.Context(m.cluster), client.NewToken{Role: model.Admin})
		harness.Check(m.cluster, err)
		m.cluster.token = token.Secret
	}
	m.ownToken, m.Token = m.Token, m.cluster.token
}

func (m *member) id() string { return m.Running.Coordinator.Node }

func (m *member) cutOff() { m.frozen.Store(m.Running.Coordinator.State()) }

// kill stops the node without a word to the others.
func (m *member) kill() {
	m.cutOff()
	harness.Check(m.cluster, m.Stop())
}

func (m *member) get(key int) harness.Response {
	return m.Request("GET", fmt.Sprint("/v1/documents/policy/", key), "")
}

func (m *member) put(name, what string) harness.Response {
	return m.Request("PUT", "/v1/tables/event/files/"+name+"?wait=true", "policy,what\n1,"+what+"\n")
}

func (c *cluster) leader() (leader *member) {
	c.Helper()
	harness.Eventually(c, "there is a leader", func() bool {
		i := slices.IndexFunc(c.nodes, func(m *member) bool { return m.runs() && m.Running.Coordinator.Leader() == m.id() })
		if i >= 0 {
			leader = c.nodes[i]
		}
		return i >= 0
	})
	return leader
}

func (m *member) runs() bool {
	select {
	case <-m.ended:
		return false
	default:
		return true
	}
}

func (c *cluster) others(not *member) []*member {
	return slices.DeleteFunc(slices.Clone(c.nodes), func(m *member) bool { return m == not || !m.runs() })
}

func (m *member) awaitHealth(what string, condition func(client.Health) bool) (h client.Health) {
	m.cluster.Helper()
	defer func() {
		if m.cluster.Failed() {
			m.cluster.Logf("the last health: %+v", h)
		}
	}()
	harness.Eventually(m.cluster, what, func() bool {
		var err error
		h, err = m.Health(harness.Context(m.cluster))
		return err == nil && condition(h)
	})
	return h
}

func healthy(nodes, tolerance int) func(client.Health) bool {
	return func(h client.Health) bool {
		return h.Healthy && len(h.Nodes) == nodes && h.FailureTolerance == tolerance
	}
}

func shown(h client.Health, m *member) client.NodeHealth {
	if i := slices.IndexFunc(h.Nodes, func(n client.NodeHealth) bool { return n.ID == m.id() }); i >= 0 {
		return h.Nodes[i]
	}
	return client.NodeHealth{}
}

func (m *member) wrap(b *node.Backends) {
	b.Lake, b.Store, b.Log = testLake{b.Lake, m}, testStore{m.cluster.store, m.cluster}, testLog{b.Log, m}
}

var errDown = errors.New("no route to host")

type testLake struct {
	lake.Lake
	member *member
}

func (l testLake) Open(ctx context.Context, name string) (*os.File, error) {
	if trap := l.member.onOpen.Load(); trap != nil {
		(*trap)(ctx, name)
	}
	if l.member.cluster.lakeDown.Load() {
		return nil, errDown
	}
	return l.Lake.Open(ctx, name)
}

func (l testLake) Put(ctx context.Context, name, local string) error {
	if l.member.cluster.lakeDown.Load() {
		return errDown
	}
	return l.Lake.Put(ctx, name, local)
}

type testStore struct {
	store.Store
	cluster *cluster
}

func (s testStore) Get(ctx context.Context, collection, key string, asOf uint64) (store.Record, error) {
	if s.cluster.storeDown.Load() {
		return store.Record{}, errDown
	}
	return s.Store.Get(ctx, collection, key, asOf)
}

func (s testStore) Put(ctx context.Context, collection string, records []store.Record) error {
	if s.cluster.storeDown.Load() {
		return errDown
	}
	return s.Store.Put(ctx, collection, records)
}

type testLog struct {
	coordinator.Log
	member *member
}

func (l testLog) Watch() (*state.State, <-chan struct{}) {
	latest, changed := l.Log.Watch()
	if frozen := l.member.frozen.Load(); frozen != nil {
		return frozen, changed
	}
	return latest, changed
}

func (l testLog) Leader() string {
	if l.member.frozen.Load() != nil {
		return ""
	}
	return l.Log.Leader()
}
