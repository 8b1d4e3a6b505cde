package api

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator/state"
	"dossier/model"
	"dossier/node"
	"dossier/storage/store"
	"dossier/tests/harness"
)

const sharedBook = `
tables:
  product: {key: [id], columns: {id: bigint, name: text, margin: bigint}}
  policy: {key: [id], columns: {id: bigint, product: bigint, note: text}}
  event: {key: [id], columns: {id: bigint, policy: bigint, rank: bigint, what: text, clerk: text}}
documents:
  policy:
    table: policy
    key: [id]
    nest:
      plan: {one: product, join: {product: id}, columns: [name]}
      events: {many: event, join: {id: policy}, order: [rank], columns: [what]}
`

// gatedStore counts the policies written, and holds back writes of many while its gate is locked.
type gatedStore struct {
	store.Store
	gate    sync.RWMutex
	written atomic.Int64
}

func (g *gatedStore) Put(ctx context.Context, collection string, records []store.Record) error {
	if len(records) > 10 {
		g.gate.RLock()
		defer g.gate.RUnlock()
	}
	if collection == "policy" {
		g.written.Add(int64(len(records)))
	}
	return g.Store.Put(ctx, collection, records)
}

// Scan holds a rebuild, which looks for the keys that it must remove, and may have nothing to write.
func (g *gatedStore) Scan(ctx context.Context, collection string, scan store.Scan) ([]store.Record, error) {
	if scan.NoBodies {
		g.gate.RLock()
		defer g.gate.RUnlock()
	}
	return g.Store.Scan(ctx, collection, scan)
}

// startShared runs a node whose 300 policies share one product.
func startShared(t *testing.T) (*harness.Node, *gatedStore) {
	t.Parallel()
	gated := &gatedStore{}
	n := harness.Start(t, func(c *node.Config) {
		c.Sizes.BulkRows, c.Wrap = 400, func(b *node.Backends) { gated.Store, b.Store = b.Store, gated }
	})
	n.UseModel(sharedBook)
	policies := "id,product,note\n"
	for id := range 300 {
		policies += fmt.Sprintf("%d,1,\n", id)
	}
	n.Load("policy.csv", policies, "product.csv", "id,name,margin\n1,Home,5\n", "event.csv", "id,policy,rank,what,clerk\n1,7,1,first,a\n2,7,2,second,a\n")
	gated.written.Store(0)
	return n, gated
}

func (g *gatedStore) hold(t *testing.T) (release func()) {
	g.gate.Lock()
	release = sync.OnceFunc(g.gate.Unlock)
	t.Cleanup(release)
	return release
}

func TestAChangeThatNoDocumentSeesRebuildsNothing(t *testing.T) {
	n, gated := startShared(t)
	n.Load("product.csv", "id,name,margin\n1,Home,6\n", "event.csv", "id,policy,rank,what,clerk\n1,7,1,first,b\n")
	if written := gated.written.Load(); written != 0 {
		t.Fatalf("%d documents were written", written)
	}
	// A column that only orders or joins does count.
	n.Load("event.csv", "id,policy,rank,what,clerk\n1,7,3,first,b\n")
	expect(t, get(n, "7"), 200, `[{"what":"second"},{"what":"first"}]`)
	n.Load("event.csv", "id,policy,rank,what,clerk\n1,8,3,first,b\n")
	expect(t, get(n, "8"), 200, "first")
	if written := gated.written.Load(); written != 3 {
		t.Errorf("%d documents were written", written)
	}
	n.UseModel(strings.Replace(sharedBook, "columns: [name]", "columns: [name, margin]", 1))
	expect(t, get(n, "7"), 200, `"margin":6`)
}

func TestNorDoesSuchAChangeToEveryRootRow(t *testing.T) {
	n, gated := startShared(t)
	n.UseModel(strings.Replace(sharedBook, "    nest:", "    columns: [id]\n    nest:", 1))
	everyRow := func(note string) (rows string) {
		for id := range 1000 {
			rows += fmt.Sprintf("%d,1,%s\n", id, note)
		}
		return "id,product,note\n" + rows
	}
	n.Load("policy.csv", everyRow("before"))
	gated.written.Store(0)
	if d := n.Load("policy.csv", everyRow("after")); d.Rows.Changed != 1000 || gated.written.Load() != 0 {
		t.Errorf("%+v wrote %d documents", d.Rows, gated.written.Load())
	}
}

func TestSmallChangesOvertakeASharedRow(t *testing.T) {
	n, gated := startShared(t)
	release := gated.hold(t)
	var slow []uint64
	sendSlow := func(product string) {
		d, err := n.Deliver(t.Context(), harness.Uploads("product.csv", "id,name,margin\n1,"+product+"\n"), client.DeliverOptions{})
		harness.Check(t, err)
		slow = append(slow, d.ID)
		n.Await("it is in the slow lane", func(s *state.State) bool {
			for job := range s.Jobs.All() {
				if job.Build != nil && !job.Build.Wide {
					return false
				}
			}
			return s.Delivery(d.ID).Commit != 0 && len(s.Documents.Get("policy").Changes) == 0
		})
	}
	// There are more of them than may run at once.
	for i := range 12 {
		sendSlow(fmt.Sprint("Home ", i, ",5"))
		n.Load(fmt.Sprintf("event-%d.csv", i), fmt.Sprintf("id,policy,rank,what,clerk\n%d,9,1,small %d,a\n", 10+i, i))
		expect(t, get(n, "9"), 200, fmt.Sprint("small ", i), fmt.Sprint("Home ", i))
	}
	// This one changes nothing that shows, yet its name is not served either.
	sendSlow("Home 11,99")
	expect(t, get(n, "10"), 200, `"name":"Home"`)
	for _, id := range slow {
		expect(t, n.Request("GET", fmt.Sprint("/v1/deliveries/", id), ""), 200, `"status":"committed"`)
	}
	release()
	for _, id := range slow {
		n.Settled(id)
	}
	expect(t, get(n, "10"), 200, "Home 11")
	expect(t, get(n, "9"), 200, "Home 11", "small 11")
	if written := gated.written.Load(); written > 2*300+12 {
		t.Errorf("%d documents were written, so the slow jobs were not joined", written)
	}
	n.Verified("policy")
}

func TestOnlyJobsThatAPersonStartedCanBeCancelled(t *testing.T) {
	n, gated := startShared(t)
	release := gated.hold(t)
	cancelLatest := func() harness.Response {
		s := n.Await("a build runs", func(s *state.State) bool {
			job := s.Jobs.Get(s.Cluster.Job)
			return job != nil && job.Build != nil && (job.Kind == catalog.RebuildJob || job.Build.Wide)
		})
		return n.Request("POST", fmt.Sprintf("/v1/jobs/%d/cancel", s.Cluster.Job), "")
	}
	expect(t, n.Request("POST", "/v1/jobs", `{"kind": "rebuild", "document": "policy"}`), 200, `"engine":"node"`)
	expect(t, cancelLatest(), 200, "cancelled by admin")
	expect(t, n.Request("PUT", "/v1/tables/product/files/p.csv", "id,name,margin\n1,Motor,5\n"), 202)
	expect(t, cancelLatest(), 409, "is needed")
	expect(t, n.Request("POST", "/v1/jobs/999/cancel", ""), 404)
	expect(t, n.As(model.Loader).Request("POST", "/v1/jobs/1/cancel", ""), 403)
	release()
	n.Verified("policy")
}

func TestAModelThatNeedsSparkIsRefusedWithoutIt(t *testing.T) {
	n := start(t)
	for engine, reason := range map[string]string{"spark": "--spark", "flink": "node or spark"} {
		_, err := n.Apply(t.Context(),
			[]model.File{{Name: "m.yaml", Text: book + "    engine: " + engine}},
			false)
		if err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("with %s: %v", engine, err)
		}
	}
}

func TestARebuildThatChangesNothingStoresNoVersion(t *testing.T) {
	t.Parallel()
	var documents store.Store
	n := harness.Start(t, func(c *node.Config) { c.Wrap = func(b *node.Backends) { documents = b.Store } })
	n.UseModel("tables: {policy: {key: [id], columns: {id: bigint, town: text}}}\ndocuments: {policy: {table: policy, key: [id], find: [town]}}")
	n.Load("policy.csv", "id,town\n1,Leeds\n2,York\n")

	stampOf := func(key string) uint64 {
		record, err := documents.Get(t.Context(), "policy", key, store.Latest)
		harness.Check(t, err)
		return record.Stamp
	}
	stamp := stampOf("1")
	wrong := store.NewRecord("2", stamp, store.Live, 1, []byte(`{"id":2,"town":"Hull"}`))
	harness.Check(t, documents.Put(t.Context(), "policy", []store.Record{wrong}))
	_, err := n.RunJob(harness.Context(t), catalog.RebuildJob, "policy")
	harness.Check(t, err)
	if stampOf("1") != stamp || stampOf("2") == stamp {
		t.Errorf("the stamps went from %d to %d and %d; only the wrong document needs a new one", stamp, stampOf("1"), stampOf("2"))
	}
	n.Verified("policy")
	harness.Expect(t, n.Request("GET", "/v1/documents/policy?town=leeds", ""), 200, "Leeds")
}
